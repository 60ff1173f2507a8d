package matrix

import (
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/plan"
	"github.com/intact-el/intact/internal/types"
)

func TestBadSystemsGetTheNearestName(t *testing.T) {
	for _, row := range [][3]string{
		{"mysq", "clickhouse", `did you mean "mysql"`},
		{"mysql", "clickhose", `did you mean "clickhouse"`},
		{"mysql", "oracle", "oracle cannot be the sink"},
		{"spark", "mysql", "spark cannot be the source"},
		{"", "mysql", "The sources are"},
	} {
		_, err := NewRoute(drivers, row[0], row[1])
		wantRefusal(t, err, row[2])
	}
	if got := route(t, "SQLServer", "postgresql").heading().Profile; got != "mssql_to_postgres_native_v1" {
		t.Errorf("aliases give the profile %s", got)
	}
}

func TestBadTypesGetTheNearestForm(t *testing.T) {
	for _, row := range [][3]string{
		{"mssql", "nvarchr(50) nullable", `"nvarchar"`},
		{"mssql", "nvarchar(5000)", "nvarchar(4000), or nvarchar(max)"},
		{"mssql", "decimal(40,2)", "decimal(38,2)"},
		{"mssql", "datetime2(9)", "datetime2(7)"},
		{"mssql", "int identity(1,1)", `did you mean "int"`},
		{"mssql", "int(", "closing parenthesis"},
		{"mssql", " ", "is empty"},
		{"oracle", "NUMBER(39)", "NUMBER(38,0)"},
		{"oracle", "VARCHR2(5)", `"varchar2"`},
		{"mongodb", "objectd", `did you mean`},
		{"kafka", `["null",`, "not valid JSON"},
		{"kafka", "timestamp-milis", `"timestamp-millis"`},
		{"mysql", "datetme", `"datetime"`},
		{"postgres", "timestampz", `did you mean "timestamp`},
		{"clickhouse", "Nullable(Int33)", `"int32"`},
		{"clickhouse", strings.Repeat("Array(", 10_000), "nested more than"},
		{ContractSource, "decimal(5,9)", "decimal(9,9)"},
		{ContractSource, "strng", `"string"`},
	} {
		_, err := route(t, row[0], "postgres").Matrix([]string{row[1]}, plan.Rule{})
		wantRefusal(t, err, row[2])
	}
}

func TestSpellingsOfOneType(t *testing.T) {
	for _, row := range []struct{ system, native, spellings string }{
		{"mssql", "nvarchar(50)", "[NVARCHAR](50); national character varying (50)"},
		{"mssql", "varchar(max)", "VARCHAR(MAX); varchar(-1)"},
		{"mssql", "real", "float(24)"},
		{"mssql", "rowversion", "timestamp"},
		{"oracle", "VARCHAR2(10)", "varchar(10); VARCHAR2(10 BYTE)"},
		{"oracle", "INTERVAL DAY TO SECOND", "interval day(2) to second(6)"},
		{"mongodb", "long", "int64; NumberLong"},
		{"kafka", "int64", `long; "long"; ["null","long"]; optional sint64; google.protobuf.Int64Value; {"type":"long","logicalType":"odd"}`},
		{"kafka", "decimal(9,2)", `{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}`},
		{"kafka", "fixed(4)", `{"type":"fixed","name":"f","size":4}`},
		{"kafka", "string(date-time,9)", `{"type":["string","null"],"format":"date-time"}`},
		{"kafka", "json", `["int","string"]; {"type":"array","items":"long"}; repeated int32; map<string, Order>`},
		{"bigquery", "ARRAY<STRUCT<id INT64, price NUMERIC(9,2)>>", "array<record<id integer,price decimal(9, 2)>>"},
		{"spark", "MapType(StringType,ArrayType(LongType))", "map<string,array<bigint>>; MapType(StringType(), ArrayType(LongType(), True), True)"},
	} {
		all := dialects()
		dialect := all[slices.IndexFunc(all, func(d namedDialect) bool { return d.system == row.system })]
		for spelling := range strings.SplitSeq(row.spellings, "; ") {
			if got, err := dialect.Parse(spelling); err != nil || got.Native != row.native {
				t.Errorf("%s %s: got %s, %v; want %s", row.system, spelling, got.Native, err, row.native)
			}
		}
	}
}

func TestDeclarationsOverruleDefaults(t *testing.T) {
	const logical, physical = plan.LogicalContract, plan.PhysicalOverride
	const berlin = "timezone: Europe/Berlin}}"
	r := route(t, "mssql", "clickhouse")
	for _, row := range []struct {
		source, contract, override, target string
		category                           plan.Category
		guard                              string
	}{
		{"int", "type: bigint", "", "Int64", logical, ""},
		{"bigint", "type: smallint", "", "Int16", logical, "32767"},
		{"int nullable", "nullable: false", "", "Int32", logical, "NULL"},
		{"int", "type: bigint", "Int128", "Int128", physical, ""},
		{"int nullable", "", "UInt8", "UInt8", physical, "NULL; values outside 0 to 255"},
		{"date", `on_unfit: "null"`, "", "Nullable(Date32)", plan.AutoInferred, "1900"},
		{"geography", "type: string", "", "String", logical, ""},
		{"hierarchyid", "", "LowCardinality(String)", "LowCardinality(String)", physical, ""},
		{"rowversion", "binary_encoding: hex", "", "String", logical, ""},
		{"varbinary(max)", "binary_encoding: base64", "", "String", logical, ""},
		{"time(0)", "time_encoding: seconds_since_midnight", "", "UInt32", logical, ""},
		{"time(3)", "time_encoding: seconds_since_midnight", "", "UInt32", logical, "fractions"},
		{"datetime", "temporal: {naive_timestamp: {transfer_encoding: epoch}}", "", "DateTime64(3, 'UTC')", plan.AutoInferred, ""},
		{"datetime", "temporal: {naive_timestamp: {mode: text}}", "", "String", logical, ""},
		{"datetime", "temporal: {naive_timestamp: {mode: utc_instant, " + berlin, "", "DateTime64(3, 'UTC')", logical, ""},
		{"datetimeoffset(3)", "temporal: {offset_timestamp: {mode: utc_instant}}", "", "DateTime64(3, 'UTC')", logical, ""},
		{"datetimeoffset(3)", "temporal: {offset_timestamp: {mode: fixed_timezone, " + berlin, "", "DateTime64(3, 'Europe/Berlin')", logical, ""},
		{"datetimeoffset(3)", "temporal: {offset_timestamp: {mode: preserve_offset}}", "", "DateTime64(3, 'UTC')", logical, ""},
		{"datetimeoffset(3)", "temporal: {offset_timestamp: {mode: preserve_text}}", "", "String", logical, ""},
	} {
		got := entryFor(t, r, row.source, plan.Rule{Contract: columnContract(t, row.contract), TargetType: row.override})
		if got.TargetType != row.target || got.Category != row.category || !strings.Contains(got.Guard, row.guard) {
			t.Errorf("%+v\ngot %+v", row, got)
		}
	}
}

func columnContract(t *testing.T, keys string) (contract manifest.ColumnContract) {
	t.Helper()
	if err := yaml.Unmarshal([]byte("{"+keys+"}"), &contract); err != nil {
		t.Fatal(err)
	}
	return contract
}

func TestPreserveOffsetAddsAColumn(t *testing.T) {
	r := route(t, "mssql", "clickhouse")
	rule := plan.Rule{Contract: columnContract(t, "temporal: {offset_timestamp: {mode: preserve_offset}}")}
	offset, _ := r.decide(connector.Column{Name: "at", Type: types.NewTimestamp(3, types.Offset)}, rule).OffsetColumn(r.pair)
	if offset.Target.Name != "__intact__tz_offset_minutes__at" || offset.Target.Type.Native != "Int16" {
		t.Errorf("got %+v", offset.Target)
	}
}

func TestKeysAndPoliciesChangeTheLanding(t *testing.T) {
	key, text := plan.Rule{Key: true}, plan.Rule{VendorTypes: manifest.VendorText}
	for _, row := range []struct {
		source, native string
		rule           plan.Rule
		target         string
	}{
		{"postgres", "varchar(20)", key, "nvarchar(20) COLLATE Latin1_General_100_BIN2"},
		{"postgres", "text", key, "nvarchar(450) COLLATE Latin1_General_100_BIN2"},
		{"clickhouse", "DateTime", key, "datetime2(0)"},
		{"clickhouse", "Int128", text, "varchar(40)"},
		{"clickhouse", "Array(Int8)", text, "nvarchar(max)"},
		{"clickhouse", "Time64(9)", text, "varchar(20)"},
	} {
		if got := entryFor(t, route(t, row.source, "mssql"), row.native, row.rule); got.TargetType != row.target || !got.EvolutionCompatible {
			t.Errorf("%s %s: got %+v, want %s", row.source, row.native, got, row.target)
		}
	}
}

func BenchmarkMatrix(b *testing.B) {
	r := route(b, "postgres", "clickhouse")
	for b.Loop() {
		if _, err := r.Matrix(nil, plan.Rule{}); err != nil {
			b.Fatal(err)
		}
	}
}
