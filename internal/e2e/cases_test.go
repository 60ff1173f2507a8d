package e2e

// valueCase is a column of values that data movers are known to change.
type valueCase struct {
	table, sqlType string
	// setup runs in the session that inserts.
	setup    string
	literals []string
	// want is what the values must mean in any sink.
	want []string
	as   meaning
	// mayRefuse lists the sinks whose default type cannot hold one of them.
	mayRefuse []string
	// vendor is set for a type that needs a policy outside its own system.
	vendor bool
}

var mysqlValues = []valueCase{
	{
		table: "unsigned_64", sqlType: "BIGINT UNSIGNED", as: asNumber,
		literals: []string{"0", "9223372036854775808", "18446744073709551615"},
		want:     []string{"0", "9223372036854775808", "18446744073709551615"},
	},
	{
		table: "unsigned_32", sqlType: "INT UNSIGNED", as: asNumber,
		literals: []string{"4294967295", "NULL"},
		want:     []string{"4294967295", null},
	},
	{
		table: "decimal_38", sqlType: "DECIMAL(38,20)", as: asNumber,
		literals: []string{"123456789012345678.00000000000000000001", "-0.00000000000000000001"},
		want:     []string{"123456789012345678.00000000000000000001", "-0.00000000000000000001"},
	},
	{
		table: "decimal_65", sqlType: "DECIMAL(65,30)", as: asNumber,
		literals: []string{"12345678901234567890123456789012345.123456789012345678901234567891"},
		want:     []string{"12345678901234567890123456789012345.123456789012345678901234567891"},
	},
	{
		table: "plain_float", sqlType: "FLOAT", as: asFloat32,
		literals: []string{"16777216", "1.2345678"},
		want:     []string{"16777216", "1.2345678"},
	},
	{
		table: "plain_double", sqlType: "DOUBLE", as: asFloat64,
		literals: []string{"1.7976931348623157e308", "0.30000000000000004e0", "1e-300"},
		want:     []string{"1.7976931348623157e308", "0.30000000000000004", "1e-300"},
	},
	{
		table: "tinyint1_holding_five", sqlType: "TINYINT(1)", as: asNumber, mayRefuse: []string{"clickhouse", "postgres", "sqlite"},
		literals: []string{"0", "1", "5", "-3"},
		want:     []string{"0", "1", "5", "-3"},
	},
	{
		table: "date_before_1970", sqlType: "DATE", as: asTemporal,
		literals: []string{"'1955-05-05'", "'2200-01-01'", "NULL"},
		want:     []string{"1955-05-05", "2200-01-01", null},
	},
	{
		table: "date_9999", sqlType: "DATE", as: asTemporal, mayRefuse: []string{"clickhouse"},
		literals: []string{"'9999-12-31'", "'1000-01-01'"},
		want:     []string{"9999-12-31", "1000-01-01"},
	},
	{
		table: "datetime_after_2262", sqlType: "DATETIME(6)", as: asTemporal,
		literals: []string{"'2290-01-01 00:00:00.000001'", "'1955-05-05 10:00:00.5'"},
		want:     []string{"2290-01-01 00:00:00.000001", "1955-05-05 10:00:00.5"},
	},
	{
		table: "zero_date", sqlType: "DATETIME", as: asTemporal, setup: "SET sql_mode = ''", mayRefuse: []string{"clickhouse", "postgres"},
		literals: []string{"'0000-00-00 00:00:00'", "'1970-01-01 00:00:00'", "NULL"},
		want:     []string{"0000-00-00", "1970-01-01", null},
	},
	{
		table: "wall_clock_in_dst_gap", sqlType: "DATETIME", as: asTemporal,
		literals: []string{"'2024-03-10 02:30:00'"},
		want:     []string{"2024-03-10 02:30:00"},
	},
	{
		table: "timestamp_instant", sqlType: "TIMESTAMP(3)", as: asTemporal, setup: "SET time_zone = '+09:00'",
		literals: []string{"'2021-06-01 09:00:00.123'"},
		want:     []string{"2021-06-01 00:00:00.123"},
	},
	{
		table: "time_beyond_a_day", sqlType: "TIME(1)", as: asTemporal, mayRefuse: []string{"postgres"},
		literals: []string{"'30:15:00'", "'-00:00:00.5'", "'838:59:59'"},
		want:     []string{"30:15:00", "-00:00:00.5", "838:59:59"},
	},
	{
		table: "null_and_lookalikes", sqlType: "VARCHAR(20)", as: asText,
		literals: []string{"''", "NULL", "'NULL'", `'\\N'`, "' padded '", "'007'"},
		want:     []string{"", null, "NULL", `\N`, " padded ", "007"},
	},
	{
		table: "control_characters", sqlType: "TEXT", as: asText,
		literals: []string{`'a\tb\nc\rd'`, `'say "hi", it''s'`, "'🙂 漢字'"},
		want:     []string{"a\tb\nc\rd", `say "hi", it's`, "🙂 漢字"},
	},
	{
		table: "nul_in_text", sqlType: "TEXT", as: asText, mayRefuse: []string{"postgres"},
		literals: []string{`'a\0b'`},
		want:     []string{"a\x00b"},
	},
	{
		table: "latin1_is_cp1252", sqlType: "VARCHAR(9) CHARACTER SET latin1", as: asText,
		literals: []string{"_latin1 x'8099E9'"},
		want:     []string{"€™é"},
	},
	{
		table: "plain_blob", sqlType: "BLOB", as: asHex,
		literals: []string{"x'00FF5C0A09C3'", "x''", "NULL"},
		want:     []string{"00ff5c0a09c3", "", null},
	},
	{
		table: "json_big_integer", sqlType: "JSON", as: asJSON,
		literals: []string{`'{"k": 9007199254740993}'`, "'null'", "NULL"},
		want:     []string{`{"k": 9007199254740993}`, "null", null},
	},
	{
		table: "plain_enum", sqlType: "ENUM('', 'a,b', '2')", as: asText, vendor: true,
		literals: []string{"''", "'a,b'", "NULL"},
		want:     []string{"", "a,b", null},
	},
	{
		table: "plain_year", sqlType: "YEAR", as: asNumber,
		literals: []string{"1901", "2155"},
		want:     []string{"1901", "2155"},
	},
}

var postgresValues = []valueCase{
	{
		table: "unbounded_numeric", sqlType: "numeric", as: asNumber,
		literals: []string{"1e60", "1e-50", "7.654321"},
		want:     []string{"1e60", "1e-50", "7.654321"},
	},
	{
		table: "numeric_nan", sqlType: "numeric(10,2)", as: asNumber, mayRefuse: []string{"clickhouse", "mysql"},
		literals: []string{"'NaN'", "1.5"},
		want:     []string{"NaN", "1.5"},
	},
	{
		table: "float_specials", sqlType: "double precision", as: asFloat64, mayRefuse: []string{"mysql", "sqlite"},
		literals: []string{"'NaN'", "'Infinity'", "'-Infinity'", "NULL"},
		want:     []string{"NaN", "Infinity", "-Infinity", null},
	},
	{
		table: "infinite_timestamp", sqlType: "timestamptz", as: asTemporal, mayRefuse: []string{"clickhouse", "mysql"},
		literals: []string{"'infinity'", "'-infinity'"},
		want:     []string{"infinity", "-infinity"},
	},
	{
		table: "timestamp_9999", sqlType: "timestamp", as: asTemporal, mayRefuse: []string{"clickhouse"},
		literals: []string{"'9999-12-31 23:59:59.999999'"},
		want:     []string{"9999-12-31 23:59:59.999999"},
	},
	{
		table: "offset_instant", sqlType: "timestamptz", as: asTemporal,
		literals: []string{"'2021-06-01 09:00:00.000001+09'"},
		want:     []string{"2021-06-01 00:00:00.000001"},
	},
	{
		table: "birthday", sqlType: "date", as: asTemporal,
		literals: []string{"'1960-02-29'", "NULL"},
		want:     []string{"1960-02-29", null},
	},
	{
		table: "end_of_day", sqlType: "time", as: asTemporal,
		literals: []string{"'24:00:00'", "'23:59:59.999999'"},
		want:     []string{"24:00:00", "23:59:59.999999"},
	},
	{
		table: "jsonb_exact_numbers", sqlType: "jsonb", as: asJSON, mayRefuse: []string{"mysql"},
		literals: []string{`'{"k": 9007199254740993, "p": 0.12345678901234567890123}'`},
		want:     []string{`{"k": 9007199254740993, "p": 0.12345678901234567890123}`},
	},
	{
		table: "nested_array", sqlType: "integer[]", as: asJSON, vendor: true,
		literals: []string{"'{{1,2,3},{4,NULL,6}}'", "'{}'"},
		want:     []string{"[[1,2,3],[4,null,6]]", "[]"},
	},
	{
		table: "plain_uuid", sqlType: "uuid", as: asText,
		literals: []string{"'01020304-0506-0708-090a-0b0c0d0e0f10'"},
		want:     []string{"01020304-0506-0708-090a-0b0c0d0e0f10"},
	},
	{
		table: "plain_bytea", sqlType: "bytea", as: asHex,
		literals: []string{`'\x00ff5c0a'`, "''"},
		want:     []string{"00ff5c0a", ""},
	},
	{
		table: "null_and_lookalikes", sqlType: "text", as: asText,
		literals: []string{"''", "NULL", "'NULL'", `'\N'`, "'true'"},
		want:     []string{"", null, "NULL", `\N`, "true"},
	},
}
