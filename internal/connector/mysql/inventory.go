package mysql

import (
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/connector"
)

// numbers is a specimen whose literals are their own text.
func numbers(native string, texts ...string) connector.Specimen {
	return spelled(native, func(text string) string { return text }, texts)
}

func quoted(native string, texts ...string) connector.Specimen {
	return spelled(native, quoteText, texts)
}

func hexadecimal(native string, texts ...string) connector.Specimen {
	return spelled(native, func(text string) string { return "x'" + text + "'" }, texts)
}

func shapes(native string, texts ...string) connector.Specimen {
	return spelled(native, func(text string) string {
		srid, shape, _ := strings.Cut(strings.TrimPrefix(text, "SRID="), ";")
		return "ST_GeomFromText(" + quoteText(shape) + ", " + srid + ")"
	}, texts)
}

func spelled(native string, literal func(string) string, texts []string) connector.Specimen {
	return connector.Printed(literal, native, texts...)
}

// Inventory has the types of one server or, with no server, those of MySQL.
func (d dialect) Inventory() []connector.Specimen {
	nines := func(n int) string { return strings.Repeat("9", n) }
	awkward := []string{"", " padded ", "NULL", `\N`, "a\tb\nc\rd\\", `say "hi", it's`, "🙂 漢字", "a\x00b"}
	all := []connector.Specimen{
		numbers("tinyint(1)", "0", "1", "5", "-128"),
		numbers("tinyint", "-128", "127"),
		numbers("tinyint unsigned", "0", "255"),
		numbers("smallint", "-32768", "32767"),
		numbers("smallint unsigned", "0", "65535"),
		numbers("mediumint", "-8388608", "8388607"),
		numbers("mediumint unsigned", "0", "16777215"),
		numbers("int", "-2147483648", "2147483647"),
		numbers("int unsigned", "0", "4294967295"),
		numbers("bigint", "-9223372036854775808", "9223372036854775807"),
		numbers("bigint unsigned", "0", "18446744073709551615"),
		numbers("decimal(9,2)", "-9999999.99", "0.01", "9999999.99"),
		numbers("decimal(18,4)", "-99999999999999.9999", "0.0000", "99999999999999.9999"),
		numbers("decimal(38,20)", "-0.00000000000000000001", nines(18)+"."+nines(20)),
		numbers("decimal(65,30)", "-"+nines(35)+"."+nines(30), nines(35)+"."+nines(30)),
		connector.Sampled("float", "16777216", "16777216", "1.2345678", "1.2345678", "-3.4028234e38", "-3.4028235e+38", "1.17549435e-38", "1.1754944e-38"),
		connector.Sampled("double", "0.30000000000000004e0", "0.30000000000000004", "-1.7976931348623157e308", "-1.7976931348623157e+308", "1e-300", "1e-300"),
		connector.Sampled("bit(1)", "0", "false", "1", "true"),
		numbers("bit(12)", "0", "2348", "4095"),
		numbers("bit(64)", "0", "18446744073709551615"),
		quoted("date", "1955-05-05", "2024-02-29", "1000-01-01", "9999-12-31"),
		quoted("datetime", "1955-05-05 10:00:00", "2024-03-10 02:30:00", "1000-01-01 00:00:00", "9999-12-31 23:59:59"),
		quoted("datetime(6)", "1969-12-31 23:59:59.999999", "2290-01-01 00:00:00.000001", "9999-12-31 23:59:59.999999"),
		connector.Sampled("timestamp", "FROM_UNIXTIME(1)", "1970-01-01 00:00:01+00:00", "FROM_UNIXTIME(2147483647)", "2038-01-19 03:14:07+00:00"),
		connector.Sampled("timestamp(6)", "FROM_UNIXTIME(1622505600.000001)", "2021-06-01 00:00:00.000001+00:00"),
		quoted("time", "00:00:00", "23:59:59", "-838:59:59", "838:59:59"),
		quoted("time(6)", "23:59:59.999999", "-00:00:00.500000", "30:15:00.000001"),
		numbers("year", "0", "1901", "2155"),
		quoted("char(10)", "", " a", "🙂 漢字", "0123456789"),
		quoted("varchar(255)", append(awkward, strings.Repeat("🙂", 255))...),
		quoted("varchar(20) CHARACTER SET latin1", "€™é"),
		quoted("tinytext", "", strings.Repeat("x", 255)),
		quoted("text", awkward...),
		quoted("mediumtext", "", "Größe"),
		quoted("longtext", "", "Größe"),
		hexadecimal("binary(4)", "00000000", "ff5c0a20"),
		hexadecimal("varbinary(255)", "", "00ff5c0a09c3", "5c4e"),
		hexadecimal("tinyblob", "", "00"),
		hexadecimal("blob", "", "00ff5c0a09c32700"),
		hexadecimal("mediumblob", "", "ff"),
		hexadecimal("longblob", "", "ff"),
		quoted("json", `{"k": 9007199254740993}`, "null", `[1, 0.5, "🙂\n\\"]`),
		quoted("enum('','a,b','2','it''s')", "", "a,b", "2", "it's"),
		quoted("set('a','b','c')", "", "a,c"),
		shapes("geometry", "SRID=0;POINT(1 2)", "SRID=3857;LINESTRING(0 0,0.30000000000000004 -1.5)"),
		shapes("point", "SRID=3857;POINT(1491681.2 6891041.7)"),
		shapes("linestring", "SRID=0;LINESTRING(0 0,1 1,2 0)"),
		shapes("polygon", "SRID=0;POLYGON((0 0,9 0,9 9,0 0),(5 1,8 1,8 4,5 1))"),
		shapes("multipoint", "SRID=0;MULTIPOINT(0 0,1 2)"),
		shapes("multilinestring", "SRID=0;MULTILINESTRING((0 0,1 1),(2 2,3 3))"),
		shapes("multipolygon", "SRID=0;MULTIPOLYGON(((0 0,1 0,1 1,0 0)),((5 5,6 5,6 6,5 5)))"),
		shapes("geometrycollection", "SRID=0;GEOMETRYCOLLECTION(POINT(1 2),LINESTRING(0 0,1 1))", "SRID=0;GEOMETRYCOLLECTION EMPTY"),
		connector.Sampled("vector(2)", "x'0000803f000020c0'", "[1,-2.5]"),
	}
	if d.mariaDB {
		all = append(all,
			quoted("uuid", "00000000-0000-0000-0000-000000000000", "01020304-0506-1708-890a-0b0c0d0e0f10"),
			quoted("inet4", "0.0.0.0", "255.255.255.255"),
			quoted("inet6", "::", "2001:db8::ff00:42:8329", "::ffff:192.0.2.1"),
		)
	}
	return slices.DeleteFunc(all, func(s connector.Specimen) bool {
		name, _, _ := strings.Cut(s.Native, "(")
		return !d.hasType(name)
	})
}
