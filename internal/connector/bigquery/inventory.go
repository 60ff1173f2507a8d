package bigquery

import "github.com/intact-el/intact/internal/connector"

func (dialect) Inventory() []connector.Specimen {
	return connector.Specimens(
		"BOOL", "INT64", "NUMERIC", "NUMERIC(18,4)", "BIGNUMERIC", "BIGNUMERIC(50,20)", "FLOAT64",
		"STRING", "STRING(255)", "BYTES", "BYTES(16)", "DATE", "TIME", "DATETIME", "TIMESTAMP", "JSON",
		"GEOGRAPHY", "INTERVAL", "ARRAY<INT64>", "STRUCT<id INT64>", "RANGE<DATE>",
	)
}
