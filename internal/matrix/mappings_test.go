package matrix

import (
	"os"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/plan"
)

func entryFor(t *testing.T, r Route, sourceType string, rule plan.Rule) Entry {
	t.Helper()
	m, err := r.Matrix([]string{sourceType}, rule)
	if err != nil {
		t.Error(err)
		return Entry{}
	}
	return m.Entries[0]
}

func outcome(e Entry) string {
	switch {
	case e.Category == plan.RequiresPolicy && e.TargetType == "":
		return "refused"
	case e.Category == plan.RequiresPolicy:
		return "policy"
	case e.Lossless && e.Guard == "":
		return "lossless"
	case !e.Lossless && e.Guard != "":
		return "guarded"
	}
	return "inconsistent"
}

func TestDefaultMappings(t *testing.T) {
	table, err := os.ReadFile("testdata/mappings.txt")
	if err != nil {
		t.Fatal(err)
	}
	var r Route
	for i, line := range strings.Split(string(table), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if source, sink, ok := strings.Cut(line, " -> "); ok {
			r = route(t, source, sink)
			continue
		}
		cells := strings.Split(line+"|", "|")
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		got := entryFor(t, r, cells[0], plan.Rule{})
		if got.TargetType != cells[1] || outcome(got) != cells[2] || !strings.Contains(got.Reason, cells[3]) {
			t.Errorf("line %d: %s %s into %s is %q, %s (%s); want %q, %s %s",
				i+1, r.pair.Source, cells[0], r.pair.Sink, got.TargetType, outcome(got), got.Reason, cells[1], cells[2], cells[3])
		}
		if lands := got.Category != plan.RequiresPolicy; got.EvolutionCompatible != lands {
			t.Errorf("line %d: schema_evolution_compatible is %t", i+1, got.EvolutionCompatible)
		}
	}
}

func TestProfileNames(t *testing.T) {
	named := map[string]bool{}
	for _, name := range []string{
		"mssql_to_clickhouse_lossless_v1", "mssql_to_postgres_native_v1", "mssql_to_bigquery_analytics_v1", "mssql_to_mssql_identity_v1",
		"mysql_to_mssql_native_v1", "mysql_to_postgres_native_v1", "mysql_to_clickhouse_analytics_v1", "mysql_to_bigquery_analytics_v1",
		"postgres_to_mssql_native_v2", "postgres_to_bigquery_analytics_v1", "postgres_to_postgres_identity_v1",
		"postgres_to_clickhouse_analytics_v1", "clickhouse_to_mssql_landing_v1",
	} {
		words := strings.Split(name, "_")
		named[words[0]+words[2]] = true
		if got := route(t, words[0], words[2]).heading().Profile; got != name {
			t.Errorf("got %s, want %s", got, name)
		}
	}
	forEachRoute(t, func(t *testing.T, r Route) {
		if got := r.heading().Profile; !named[r.pair.Source+r.pair.Sink] && got != plan.GeneralProfile {
			t.Errorf("got %s", got)
		}
	})
}

func TestFamilies(t *testing.T) {
	for _, row := range []struct{ source, family, natives string }{
		{"oracle", "string", "CHAR; VARCHAR2(10); CLOB; JSON"},
		{"oracle", "big_decimal", "NUMBER; NUMBER(38); NUMERIC; DECIMAL(9,2); FLOAT"},
		{"oracle", "byte_array", "BLOB; RAW(16); LONG RAW"},
		{"oracle", "date_time", "DATE; TIMESTAMP"},
		{"oracle", "offset_date_time", "TIMESTAMP WITH TIME ZONE; TIMESTAMP WITH LOCAL TIME ZONE"},
		{"mssql", "string", "VARCHAR; NVARCHAR; TEXT; NTEXT; XML; UNIQUEIDENTIFIER"},
		{"mssql", "big_decimal", "DECIMAL; NUMERIC; MONEY"},
		{"mssql", "byte_array", "VARBINARY; IMAGE; ROWVERSION"},
		{"mssql", "short", "TINYINT; SMALLINT"},
		{"mssql", "integer", "INT"},
		{"mssql", "long", "BIGINT"},
		{"mssql", "float", "REAL"},
		{"mssql", "double", "FLOAT"},
		{"mssql", "boolean", "BIT"},
		{"mssql", "date", "DATE"},
		{"mssql", "time", "TIME"},
	} {
		for native := range strings.SplitSeq(row.natives, "; ") {
			if got := entryFor(t, route(t, row.source, "mongodb"), native, plan.Rule{}).Family; got != row.family {
				t.Errorf("%s %s is of the family %s, want %s", row.source, native, got, row.family)
			}
		}
	}
}
