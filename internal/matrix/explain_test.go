package matrix

import (
	"bytes"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/plan"
)

func explain(t *testing.T, r Route, source, target []ListedColumn, rule plan.Rule) Explanation {
	t.Helper()
	explanation, err := r.Explain(source, target, rule)
	if err != nil {
		t.Fatal(err)
	}
	return explanation
}

func TestExplainComparesByDomain(t *testing.T) {
	for _, row := range []struct {
		source, sink, from, to string
		matches                bool
		category               plan.Category
		reason                 string
	}{
		{"mssql", "clickhouse", "int nullable", "Nullable(Int32)", true, plan.AutoInferred, "the expected type"},
		{"mssql", "clickhouse", "int nullable", "Int32 nullable", true, plan.AutoInferred, "the expected type"},
		{"mssql", "clickhouse", "tinyint nullable", "Nullable(UInt8)", true, plan.AutoInferred, ""},
		{"mssql", "clickhouse", "nvarchar(510) nullable", "Nullable(String)", true, plan.AutoInferred, ""},
		{"mssql", "clickhouse", "numeric(18,4)", "Decimal64(4)", true, plan.AutoInferred, ""},
		{"mssql", "clickhouse", "rowversion", "String", true, plan.AutoInferred, ""},
		{"mssql", "clickhouse", "int", "Nullable(Int32)", true, plan.CompatibleWidening, ""},
		{"mssql", "clickhouse", "int", "Int64", true, plan.CompatibleWidening, ""},
		{"mssql", "clickhouse", "varchar(9)", "LowCardinality(String)", true, plan.CompatibleWidening, ""},
		{"mssql", "clickhouse", "datetime nullable", "Nullable(DateTime64(3))", true, plan.CompatibleWidening, "a server in UTC"},
		{"mssql", "clickhouse", "datetime2(6) nullable", "Nullable(DateTime64(6))", true, plan.CompatibleWidening, ""},
		{"mssql", "clickhouse", "smalldatetime nullable", "Nullable(DateTime64(0))", true, plan.CompatibleWidening, ""},
		{"mssql", "clickhouse", "datetime", "DateTime64(3, 'Asia/Tokyo')", false, plan.VariantRequired, "a wall clock has no zone"},
		{"mssql", "clickhouse", "bigint", "Int32", false, plan.CompatibleWidening, "widened to Int64"},
		{"mssql", "clickhouse", "int nullable", "Int32", false, plan.CompatibleWidening, "Nullable(Int32)"},
		{"mssql", "clickhouse", "decimal(18,4)", "Decimal(18,2)", false, plan.CompatibleWidening, "Decimal(20, 4)"},
		{"mssql", "clickhouse", "nvarchar(9)", "Int32", false, plan.VariantRequired, "no widening"},
		{"mssql", "clickhouse", "geography", "String", false, plan.RequiresPolicy, "vendor_types: text"},
		{"mysql", "mssql", "int nullable", "int not null", false, plan.CompatibleWidening, "made nullable"},
		{"postgres", "mssql", "integer", "int nullable", true, plan.AutoInferred, ""},
		{"clickhouse", "clickhouse", "IPv4", "Nullable(IPv4)", true, plan.CompatibleWidening, ""},
	} {
		e := explain(t, route(t, row.source, row.sink), []ListedColumn{{Name: "v", Type: row.from}}, []ListedColumn{{Name: "v", Type: row.to}}, plan.Rule{})
		if got := e.Columns[0]; e.Matches != row.matches || got.Category != row.category || !strings.Contains(got.Reason, row.reason) {
			t.Errorf("%+v\ngot %+v", row, got)
		}
	}
}

func TestExplainPairsColumnsByTheSinksNames(t *testing.T) {
	source := []ListedColumn{{Name: "Code", Type: "text", Key: true}, {Name: "size", Type: "enum('s','m')"}, {Name: "added", Type: "int"}}
	target := []ListedColumn{
		{Name: "note", Type: "int", Nullable: true}, {Name: "size", Type: "nvarchar(max)"},
		{Name: "CODE", Type: "nvarchar(450) COLLATE Latin1_General_100_BIN2"}, {Name: "required", Type: "int"},
	}
	e := explain(t, route(t, "mysql", "mssql"), source, target, plan.Rule{VendorTypes: manifest.VendorText})
	if got := e.Mismatches(); len(e.Columns) != 5 || e.Matches || !reflect.DeepEqual(got, []string{"added", "required"}) {
		t.Errorf("got %+v", e)
	}
}

func TestColumnListsAsPeopleSaveThem(t *testing.T) {
	const list = "[{\"name\": \"Größe\", \"dtype\": \"int\", \"nullable\": true},\r\n{\"name\": \"b\", \"dtype\": \"bit\"}]\r\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(list)
	if err != nil {
		t.Fatal(err)
	}
	want := []ListedColumn{{Name: "Größe", Type: "int", Nullable: true}, {Name: "b", Type: "bit"}}
	for _, text := range []string{
		list, "\ufeff" + list, utf16, strings.Replace(list, "true", `"YES"`, 1), strings.Replace(list, "true", `1, "position": 1`, 1),
	} {
		if got, err := ReadColumns("f.json", strings.NewReader(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func wantRefusal(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || fault.ClassOf(err) != fault.Refused || !strings.Contains(err.Error(), word) {
			t.Errorf("got %v, want a refusal with %q", err, word)
		}
	}
}

func TestBadColumnLists(t *testing.T) {
	for text, want := range map[string]string{
		"":                                 "line 1",
		"[]":                               "no columns",
		"[\n{\"name\": \"a\",}]":           "line 2",
		`{"name": "a"}`:                    "a JSON object cannot stand here",
		`[{"dtype": "int"}]`:               "column 1 has no name",
		`[{"name": "a", "type": "int"}]`:   `"a" has no dtype`,
		`[{"name": "a", "nullable": "?"}]`: "neither true nor false",
		`[{"name": "a", "dtype": "int"}, {"name": "a", "dtype": "int"}]`: "listed twice",
	} {
		_, err := ReadColumns("f.json", strings.NewReader(text))
		wantRefusal(t, err, "f.json", want)
	}
	_, err := route(t, "mssql", "clickhouse").Explain([]ListedColumn{{Name: "a", Type: "imt"}}, []ListedColumn{{Name: "b", Type: "Strng"}}, plan.Rule{})
	wantRefusal(t, err, `column "a"`, `"int"`, `column "b"`, `"string"`)
}

func FuzzReadColumns(f *testing.F) {
	f.Add([]byte(`[{"name": "a", "dtype": "int", "nullable": "YES"}]`))
	f.Add([]byte("\xff\xfe[\x00"))
	r := route(f, "mssql", "mssql")
	f.Fuzz(func(t *testing.T, data []byte) {
		columns, err := ReadColumns("f.json", bytes.NewReader(data))
		if err == nil {
			_, err = r.Explain(columns, columns, plan.Rule{})
		}
		if err != nil {
			wantRefusal(t, err, "")
		}
	})
}
