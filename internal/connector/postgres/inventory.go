package postgres

import (
	"strings"

	"github.com/intact-el/intact/internal/connector"
)

// Inventory leaves the types of extensions without values, since a server may lack them.
func (dialect) Inventory() []connector.Specimen {
	nines := strings.Repeat("9", 38)
	all := []connector.Specimen{
		printed("boolean", "true", "false"),
		printed("smallint", "-32768", "0", "32767"),
		printed("integer", "-2147483648", "0", "2147483647"),
		printed("bigint", "-9223372036854775808", "0", "9223372036854775807"),
		printed("numeric(9,2)", "-9999999.99", "0.00", "0.01", "9999999.99", "NaN"),
		printed("numeric(18,4)", "-99999999999999.9999", "0.0001", "10000.0000", "99999999999999.9999"),
		printed("numeric(38,0)", "-"+nines, "0", nines),
		printed("numeric(38,20)", "-0.00000000000000000001", "123456789012345678.00000000000000000001"),
		printed("numeric(76,38)", "-"+nines+"."+nines, nines+"."+nines),
		printed("numeric(100,1)", "-0.1", nines+nines+nines[:23]+".9"),
		printed("numeric", "0", "1.50", "-7.654321", "1"+strings.Repeat("0", 60), "0."+strings.Repeat("0", 49)+"1", "NaN", "Infinity", "-Infinity"),
		connector.Sampled("money", "(-92233720368547758.08)::money", "-92233720368547758.08", "0.01::money", "0.01"),
		printed("real", "-3.4028235e+38", "1e-45", "1.2345678", "16777216", "NaN", "Infinity", "-Infinity"),
		printed("double precision", "-1.7976931348623157e+308", "5e-324", "0.30000000000000004", "NaN", "Infinity", "-Infinity"),

		printed("text", "", " padded ", "NULL", `\N`, "a\tb\nc\rd", `say "hi", it's`, "🙂 漢字"),
		printed("varchar(4)", "", "a ", "🙂漢字é"),
		connector.Sampled("char(4)", "'ab'", "ab  ", "'🙂漢字é'", "🙂漢字é"),
		printed("name", "", strings.Repeat("n", maxNameBytes)),
		printed(`"char"`, "a"),
		connector.Sampled("bytea", "''", "", quoteText(`\x00ff5c0a`), "00ff5c0a"),
		printed("uuid", "00000000-0000-0000-0000-000000000000", "01020304-0506-0708-090a-0b0c0d0e0f10", "ffffffff-ffff-ffff-ffff-ffffffffffff"),
		printed("json", "null", `{"b": 1,  "a": [9007199254740993]}`, `{"a": 1, "a": 2}`, `"\u0000"`),
		printed("jsonb", "null", `{"k": 9007199254740993}`, `[0.12345678901234567890123]`, `"🙂"`),
		printed("xml", "<a b='1'>é</a>", `<?xml version="1.0" encoding="ISO-8859-1"?><a>é</a>`),

		connector.Sampled("date", "'1955-05-05'", "1955-05-05", "'0001-01-01'", "0001-01-01", "'9999-12-31'", "9999-12-31",
			"'4714-11-24 BC'", "-4713-11-24", "'5874897-12-31'", "5874897-12-31", "'infinity'", "infinity", "'-infinity'", "-infinity"),
		printed("time", "00:00:00.000000", "23:59:59.999999", "24:00:00.000000"),
		printed("time(0)", "00:00:00", "23:59:59"),
		printed("timestamp", "0001-01-01 00:00:00.000000", "1955-05-05 10:00:00.500000", "2024-03-10 02:30:00.000000",
			"9999-12-31 23:59:59.999999", "294276-12-31 23:59:59.999999", "infinity", "-infinity"),
		connector.Sampled("timestamp(3)", "'1969-12-31 23:59:59.999'", "1969-12-31 23:59:59.999", "'4714-11-24 BC'", "-4713-11-24 00:00:00.000"),
		connector.Sampled("timestamptz", "'2021-06-01 09:00:00.000001+09'", "2021-06-01 00:00:00.000001+00:00",
			"'1955-05-05 10:00:00+00'", "1955-05-05 10:00:00.000000+00:00",
			"'294276-12-31 23:59:59.999999+00'", "294276-12-31 23:59:59.999999+00:00", "'infinity'", "infinity", "'-infinity'", "-infinity"),
		printed("timetz", "00:00:00+00", "23:59:59.999999+15:59:59", "24:00:00-08"),
		printed("interval", "00:00:00", "1 year 2 mons -3 days +04:05:06.000007", "178956970 years 7 mons"),

		printed("inet", "192.168.0.1", "10.0.0.1/8", "::ffff:1.2.3.4"),
		printed("cidr", "10.0.0.0/8", "2001:db8::/32"),
		printed("macaddr", "08:00:2b:01:02:03"),
		printed("macaddr8", "08:00:2b:01:02:03:04:05"),
		printed("bit(4)", "0101"),
		printed("varbit", "", "000000001"),

		connector.Sampled("integer[]", "'{}'", "[]", "'{{1,2},{NULL,4}}'", "[[1,2],[null,4]]", "'[0:1]={7,8}'", `{"bounds" : "[0:1]", "values" : [7,8]}`),
		connector.Sampled("text[]", `ARRAY['', NULL, 'NULL', 'a,"b"']`, `["",null,"NULL","a,\"b\""]`),
		connector.Sampled("numeric[]", "'{0.12345678901234567890123,NaN}'", `[0.12345678901234567890123,"NaN"]`),
		connector.Sampled("jsonb[]", "ARRAY['null', NULL, '[1]']::jsonb[]", `["null",null,"[1]"]`),
		printed("int4range", "empty", "[1,5)", "(,)"),
		printed("int8range", "[-9223372036854775808,9223372036854775807)"),
		printed("numrange", "(1.50,2.5]"),
		printed("daterange", "[1955-05-05,infinity)"),
		printed("tsrange", `["2024-03-10 02:30:00",)`),
		printed("tstzrange", `["2021-06-01 00:00:00.000001+00",)`),
		printed("int4multirange", "{}", "{[1,5),[7,9)}"),
		printed("int8multirange", "{[1,5)}"),
		printed("nummultirange", "{(1.5,2.5]}"),
		printed("datemultirange", "{[1955-05-05,1955-05-06)}"),
		printed("tsmultirange", `{["2024-03-10 02:30:00",)}`),
		printed("tstzmultirange", `{["2021-06-01 00:00:00+00",)}`),

		printed("point", "(0.30000000000000004,-1e+300)"),
		printed("line", "{1,-1,0}"),
		printed("lseg", "[(0,0),(1,1)]"),
		printed("box", "(1,1),(0,0)"),
		printed("path", "[(0,0),(1,1)]", "((0,0),(1,1))"),
		printed("polygon", "((0,0),(1,1),(1,0))"),
		printed("circle", "<(0,0),1.5>"),
		printed("tsvector", "'a':1A 'größe':2"),
		printed("tsquery", "'a' & !'b'"),
		printed("jsonpath", `$."a"[*]`),
		printed("oid", "0", "4294967295"),
		printed("xid", "4294967295"),
		printed("xid8", "18446744073709551615"),
		printed("cid", "7"),
		printed("tid", "(4294967295,65535)"),
		printed("pg_lsn", "FFFFFFFF/FFFFFFFF"),
		printed("pg_snapshot", "10:20:10,14"),
		printed("txid_snapshot", "10:20:"),
		printed("regclass", "pg_class"),
		printed("regcollation", `"C"`),
		printed("regconfig", "english"),
		printed("regdictionary", "simple"),
		printed("regnamespace", "pg_catalog"),
		printed("regoper", "||/"),
		printed("regoperator", "+(integer,integer)"),
		printed("regproc", "now"),
		printed("regprocedure", "abs(integer)"),
		printed("regrole", "pg_monitor"),
		printed("regtype", "integer"),
		printed("aclitem", "pg_monitor=r/pg_monitor"),

		userDefined(printed(connector.OwnPrefix+"enum", "", "a,b", "größe")),
		userDefined(printed(connector.OwnPrefix+"domain", "1", "2147483647")),
		userDefined(connector.Sampled(connector.OwnPrefix+"composite", "'(1,a)'", `{"n":1,"s":"a"}`, "'(,)'", `{"n":null,"s":null}`)),
	}
	return append(all, connector.Specimens("citext", "hstore", "ltree", "cube", "vector(3)", "geometry", "geography")...)
}

func printed(native string, values ...string) connector.Specimen {
	return connector.Printed(quoteText, native, values...)
}

func userDefined(specimen connector.Specimen) connector.Specimen {
	t, _ := exampleUserType(specimen.Native)
	specimen.Setup, specimen.Teardown = t.Requires[0].SQL, "DROP TYPE IF EXISTS "+t.Native
	return specimen
}
