package oracle

import "github.com/intact-el/intact/internal/connector"

func (dialect) Inventory() []connector.Specimen {
	return connector.Specimens(
		"BOOLEAN", "NUMBER", "NUMBER(9)", "NUMBER(18,4)", "NUMBER(38)", "NUMBER(5,-2)", "NUMBER(2,5)", "INTEGER", "FLOAT",
		"BINARY_FLOAT", "BINARY_DOUBLE",
		"CHAR(10)", "VARCHAR2(255)", "VARCHAR2(255 CHAR)", "NCHAR(10)", "NVARCHAR2(255)", "CLOB", "NCLOB", "LONG",
		"RAW(16)", "LONG RAW", "BLOB", "ROWID", "UROWID", "JSON", "XMLTYPE",
		"DATE", "TIMESTAMP(6)", "TIMESTAMP(9)", "TIMESTAMP(6) WITH TIME ZONE", "TIMESTAMP(6) WITH LOCAL TIME ZONE",
		"INTERVAL YEAR TO MONTH", "INTERVAL DAY TO SECOND", "VECTOR", "SDO_GEOMETRY", "BFILE", "ANYDATA",
		"VARRAY", "NESTED TABLE", "OBJECT", "REF",
	)
}
