package mssql

import "github.com/intact-el/intact/internal/connector"

func (dialect) Inventory() []connector.Specimen {
	return connector.Specimens(
		"bit", "tinyint", "smallint", "int", "bigint", "decimal(18,4)", "numeric(38,10)", "money", "smallmoney", "real", "float",
		"char(10)", "varchar(255)", "varchar(255) COLLATE Latin1_General_100_CI_AS_SC_UTF8", "varchar(max)",
		"nchar(10)", "nvarchar(255)", "nvarchar(max)", "sysname", "binary(16)", "varbinary(255)", "varbinary(max)", "rowversion",
		"date", "time(0)", "time(7)", "smalldatetime", "datetime", "datetime2(3)", "datetime2(7)", "datetimeoffset(3)", "datetimeoffset(7)",
		"uniqueidentifier", "xml", "json",
		"text", "ntext", "image", "sql_variant", "hierarchyid", "geometry", "geography", "vector(3)", "udt",
	)
}
