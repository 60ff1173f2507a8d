package sqlite

import (
	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/sqlgen"
)

func (dialect) Inventory() []connector.Specimen {
	return []connector.Specimen{
		{Native: "INTEGER", Values: numbers("-9223372036854775808", "0", "9223372036854775807")},
		{Native: "BOOLEAN", Values: []connector.Sample{{Literal: "0", Text: "false"}, {Literal: "1", Text: "true"}}},
		{Native: "REAL", Values: append(numbers("0.1", "-1.5", "5e-324", "1.7976931348623157e+308"),
			connector.Sample{Literal: "9e999", Text: "Infinity"}, connector.Sample{Literal: "-9e999", Text: "-Infinity"})},
		{Native: "NUMERIC", Values: numbers("-9223372036854775808", "0.1", "9223372036854775807")},
		{Native: "NUMERIC(10,2)", Values: numbers("-99999999.99", "0.01", "1.00", "99999999.99")},
		{Native: "DECIMAL_TEXT", Values: texts("-0.000000000000000000000000000001", "123456789012345678901234567890.5")},
		{Native: "DECIMAL_TEXT(38,10)", Values: texts("-9999999999999999999999999999.9999999999", "0.0000000001", "9999999999999999999999999999.9999999999")},
		{Native: "TEXT", Values: append(texts("", "007", "it's \"Größe\" 漢 😀", "a\\b\tc\nd ", "NULL"),
			connector.Sample{Literal: "'a' || char(0) || 'b'", Text: "a\x00b"})},
		{Native: "VARCHAR(5)", Values: texts("longer than declared")},
		{Native: "BLOB", Values: []connector.Sample{{Literal: "x''"}, {Literal: "x'00ff80'", Text: "00ff80"}}},
		{Native: "DATE", Values: texts("0001-01-01", "1955-02-28", "9999-12-31")},
		{Native: "TIME(6)", Values: texts("00:00:00.000000", "23:59:59.999999")},
		{Native: "DATETIME", Values: append(texts("0001-01-01 00:00:00.000000", "9999-12-31 23:59:59.999999"),
			connector.Sample{Literal: "'2024-03-10T02:30'", Text: "2024-03-10 02:30:00.000000"})},
		{Native: "TIMESTAMPTZ(3)", Values: append(texts("1955-02-28 23:59:59.999+00:00"),
			connector.Sample{Literal: "'2024-03-31 02:30:00+02:00'", Text: "2024-03-31 00:30:00.000+00:00"})},
		{Native: "DATETIMEOFFSET(0)", Values: texts("1955-02-28 23:59:59-09:30", "2024-03-31 02:30:00+14:00")},
		{Native: "UUID", Values: texts("00000000-0000-0000-0000-000000000000", "01020304-0506-0708-090a-0b0c0d0e0f10")},
		{Native: "JSON", Values: texts(`{"a":[1,null,"é"]}`, "7")},
		{Native: "JSON_TEXT", Values: texts(`{"a":[1,null,"é"]}`, "1.5", "null")},
	}
}

func numbers(values ...string) []connector.Sample {
	samples := make([]connector.Sample, len(values))
	for i, value := range values {
		samples[i] = connector.Sample{Literal: value, Text: value}
	}
	return samples
}

func texts(values ...string) []connector.Sample {
	samples := numbers(values...)
	for i := range samples {
		samples[i].Literal = sqlgen.Standard.Text(samples[i].Text)
	}
	return samples
}
