package mssql

import (
	"strings"

	"github.com/intact-el/intact/internal/connector"
)

// Inventory leaves without values what cannot be inserted, or what only some servers have.
func (dialect) Inventory() []connector.Specimen {
	nines := strings.Repeat("9", 28) + "." + strings.Repeat("9", 10)
	numbers := func(native string, values ...string) connector.Specimen {
		return connector.Printed(func(text string) string { return text }, native, values...)
	}
	texts := func(native string, values ...string) connector.Specimen {
		return connector.Printed(quoteText, native, values...)
	}
	bytes := func(native string, values ...string) connector.Specimen {
		return connector.Printed(func(digits string) string { return "0x" + digits }, native, values...)
	}
	// The T keeps the session's language from swapping day and month.
	times := func(native string, values ...string) connector.Specimen {
		return connector.Printed(func(text string) string {
			return "CAST(" + quoteText(strings.Replace(text, " ", "T", 1)) + " AS " + native + ")"
		}, native, values...)
	}
	shapes := func(native string) connector.Specimen {
		return connector.Sampled(native, native+"::STGeomFromText('POINT (13.5 52.25)', 4326)", "SRID=4326;POINT (13.5 52.25)")
	}
	return []connector.Specimen{
		connector.Sampled("bit", "1", "true", "0", "false"),
		numbers("tinyint", "0", "255"),
		numbers("smallint", "-32768", "32767"),
		numbers("int", "-2147483648", "2147483647"),
		numbers("bigint", "-9223372036854775808", "9223372036854775807"),
		numbers("decimal(18,4)", "-99999999999999.9999", "0.0000", "0.0001", "99999999999999.9999"),
		numbers("numeric(38,10)", "-"+nines, "0.0000000001", nines),
		numbers("money", "-922337203685477.5808", "0.0001", "922337203685477.5807"),
		numbers("smallmoney", "-214748.3648", "214748.3647"),
		numbers("real", "-3.4028235e+38", "1.2345678", "16777216"),
		numbers("float", "-1.7976931348623157e+308", "2.2250738585072014e-308", "0.30000000000000004"),
		connector.Sampled("char(10)", "N'ab'", "ab        ", "N'0123456789'", "0123456789"),
		texts("varchar(255)", "", " padded ", "NULL", "it's\t\\\n"),
		texts("varchar(255) COLLATE Latin1_General_100_CI_AS_SC_UTF8", "Größe", "🙂 漢字"),
		texts("varchar(max)", "", strings.Repeat("x", 8001)),
		connector.Sampled("nchar(10)", "N'漢字'", "漢字        "),
		texts("nvarchar(255)", "", " padded ", "🙂 漢字", "\uFFFD"),
		texts("nvarchar(max)", "", strings.Repeat("é", 4001)),
		texts("sysname", "name"),
		bytes("binary(16)", "000102030405060708090a0b0c0d0eff"),
		bytes("varbinary(255)", "", "00ff5c0a00"),
		bytes("varbinary(max)", "", strings.Repeat("ab", 8001)),
		{Native: rowversion},
		times("date", "0001-01-01", "1955-05-05", "9999-12-31"),
		times("time(0)", "00:00:00", "23:59:59"),
		times("time(7)", "00:00:00.0000000", "12:00:00.1234560", "23:59:59.9999999"),
		times("smalldatetime", "1900-01-01 00:00:00", "2079-06-06 23:59:00"),
		times("datetime", "1753-01-01 00:00:00.000", "1955-05-05 10:00:00.003", "2024-03-10 02:30:00.007", "9999-12-31 23:59:59.997"),
		times("datetime2(3)", "0001-01-01 00:00:00.000", "1969-12-31 23:59:59.999", "9999-12-31 23:59:59.999"),
		times("datetime2(7)", "0001-01-01 00:00:00.0000000", "1955-05-05 10:00:00.1234567", "9999-12-31 23:59:59.9999999"),
		times("datetimeoffset(3)", "1955-05-05 10:00:00.500+05:45", "2024-01-01 00:00:00.000-14:00"),
		times("datetimeoffset(7)", "0001-01-01 00:00:00.0000000+00:00", "2021-06-01 09:00:00.0000001+09:00", "9999-12-31 23:59:59.9999999+14:00"),
		texts("uniqueidentifier", "00000000-0000-0000-0000-000000000000", "01020304-0506-0708-090a-0b0c0d0e0f10"),
		texts("xml", `<a b="1">é</a>`),
		{Native: "json"},
		texts("text", "", "it's"), texts("ntext", "🙂 漢字"), bytes("image", "00ff"),
		connector.Sampled("sql_variant", "CAST(CAST(7 AS int) AS sql_variant)", `{"type":"int","value":"7"}`,
			"CAST(CAST(1.2345 AS money) AS sql_variant)", `{"type":"money","value":"1.2345"}`),
		texts("hierarchyid", "/", "/1/3.5/"), shapes("geometry"), shapes("geography"),
		{Native: "vector(3)"}, {Native: "udt"},
	}
}
