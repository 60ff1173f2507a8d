package oracle

import (
	"strings"

	"github.com/intact-el/intact/internal/connector"
)

// Inventory leaves without values the types that a table can have only one of, and those that only some servers have.
func (d dialect) Inventory() []connector.Specimen {
	nines := strings.Repeat("9", 38)
	// own writes values as the literals of a cursor are written.
	own := func(native string, values ...string) connector.Specimen {
		t, _ := d.Parse(native)
		return connector.Printed(func(text string) string { return literal(connector.Column{Type: t}, text) }, native, values...)
	}
	raw := func(native string, values ...string) connector.Specimen {
		return connector.Printed(func(digits string) string { return "HEXTORAW('" + digits + "')" }, native, values...)
	}
	return append([]connector.Specimen{
		{Native: "BOOLEAN"},
		own("NUMBER", "0", "7.654321", "-"+nines, "0."+strings.Repeat("0", 60)+"1", "1"+strings.Repeat("0", 100)),
		own("NUMBER(9)", "-999999999", "999999999"),
		own("NUMBER(18,4)", "-99999999999999.9999", "0.0001", "100.0000"),
		own("NUMBER(38)", "-"+nines, nines),
		own("NUMBER(5,-2)", "9999900"),
		own("NUMBER(2,5)", "0.00099"),
		own("INTEGER", "0", nines),
		own("FLOAT", "0.1", "-1.5"),
		connector.Sampled("BINARY_FLOAT", "1.2345678f", "1.2345678", "BINARY_FLOAT_NAN", "NaN", "-BINARY_FLOAT_INFINITY", "-Infinity"),
		connector.Sampled("BINARY_DOUBLE", "0.30000000000000004d", "0.30000000000000004", "BINARY_DOUBLE_MAX_NORMAL", "1.7976931348623157e+308", "BINARY_DOUBLE_NAN", "NaN"),
		connector.Sampled("CHAR(10)", "'ab'", "ab        "),
		own("VARCHAR2(255)", " padded ", "NULL", "it's"),
		own("VARCHAR2(255 CHAR)", "Größe"),
		connector.Sampled("NCHAR(10)", `UNISTR('\6F22')`, "漢         "),
		connector.Sampled("NVARCHAR2(255)", `UNISTR('\D83D\DE42\6F22')`, "🙂漢"),
		connector.Sampled("CLOB", "EMPTY_CLOB()", "", "'Größe'", "Größe", "TO_CLOB(RPAD('x', 4000, 'x')) || RPAD('x', 4000, 'x')", strings.Repeat("x", 8000)),
		connector.Sampled("NCLOB", `UNISTR('\D83D\DE42\6F22')`, "🙂漢"),
		{Native: "LONG"},
		raw("RAW(16)", "00", "00ff5c0a"),
		{Native: "LONG RAW"},
		connector.Sampled("BLOB", "EMPTY_BLOB()", "", "HEXTORAW('00ff5c0a')", "00ff5c0a"),
		connector.Sampled("ROWID", "CHARTOROWID('AAAAECAABAAAAgiAAA')", "AAAAECAABAAAAgiAAA"),
		{Native: "UROWID"}, {Native: "JSON"},
		connector.Sampled("XMLTYPE", `XMLTYPE('<a b="1">c</a>')`, `<a b="1">c</a>`),
		own("DATE", "-4711-01-01 00:00:00", "0001-01-01 00:00:00", "1955-05-05 10:00:00", "2024-03-10 02:30:00", "9999-12-31 23:59:59"),
		own("TIMESTAMP(6)", "1955-05-05 10:00:00.500000", "9999-12-31 23:59:59.999999"),
		own("TIMESTAMP(9)", "1969-12-31 23:59:59.999999999", "9999-12-31 23:59:59.999999999"),
		own("TIMESTAMP(6) WITH TIME ZONE", "1955-05-05 10:00:00.500000+05:45", "2024-01-01 00:00:00.000001-12:00"),
		own("TIMESTAMP(6) WITH LOCAL TIME ZONE", "2021-06-01 00:00:00.000001+00:00"),
		connector.Sampled("INTERVAL YEAR TO MONTH", "INTERVAL '-1-2' YEAR TO MONTH", "-P1Y2M"),
		connector.Sampled("INTERVAL DAY TO SECOND", "INTERVAL '3 04:05:06.000007' DAY TO SECOND", "P3DT4H5M6.000007S"),
	}, connector.Specimens("VECTOR", "SDO_GEOMETRY", "BFILE", "ANYDATA", "VARRAY", "NESTED TABLE", "OBJECT", "REF")...)
}
