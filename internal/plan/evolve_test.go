package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/plan"
)

// driftOf lists each drift as "action column", and then each change as the column that results.
func driftOf(table *plan.Table) string {
	var items []string
	for _, drift := range table.Drift {
		items = append(items, fmt.Sprintf("%s %s", drift.Action, drift.Column))
	}
	for _, change := range table.Load.Changes {
		items = append(items, listOf(connector.Columns{change.Column}))
	}
	return strings.Join(items, ", ")
}

// after returns a request whose target is as a run of table leaves it.
func after(table *plan.Table, request plan.Request) plan.Request {
	target := &connector.Target{Columns: table.Load.Columns, Key: table.Load.Key}
	if table.Existing != nil {
		target.Columns = append(connector.Columns{}, table.Existing.Columns...)
		for _, change := range table.Load.Changes {
			if i := target.Columns.Index(change.Column.Name); i >= 0 {
				target.Columns[i] = change.Column
			} else {
				target.Columns = append(target.Columns, change.Column)
			}
		}
	}
	request.Existing, request.Past = target, plan.Past{Created: table.Existing == nil || table.Past.Created, Written: table.Written()}
	return request
}

// wantDrift also checks that a plan which stops is refused, and that a rerun of any other changes nothing more.
func wantDrift(t *testing.T, request plan.Request, want string) {
	t.Helper()
	table := plan.New(request)
	if got := driftOf(table); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if strings.Contains(want, "stop") {
		wantRefused(t, table)
		return
	}
	rerun := plan.New(after(table, request))
	if table.Err() != nil || rerun.Err() != nil || len(rerun.Load.Changes) > 0 || listOf(rerun.Load.Columns) != listOf(table.Load.Columns) {
		t.Errorf("the run gives %v, and a rerun %q, %v", table.Err(), driftOf(rerun), rerun.Err())
	}
}

func TestATargetFollowsItsSource(t *testing.T) {
	for _, c := range []struct{ name, was, now, keys, want string }{
		{"nothing changed", "v decimal(9,2)?", "v decimal(9,2)?", "", ""},
		{"another order", "a int; v text", "v text; a int", "", ""},
		{"a narrower source", "v bigint?", "v int", "", ""},
		{"a new column holds NULL", "a int", "a int; v int", "", "add v, v integer?"},
		{"a wider integer", "v int", "v bigint", "", "widen v, v bigint"},
		{"an integer beyond 64 bits", "v bigint", "v bigint unsigned", "", "widen v, v numeric(20,0)"},
		{"a wider decimal", "v decimal(9,2)", "v decimal(12,4)", "", "widen v, v numeric(12,4)"},
		{"more scale, fewer whole digits", "v decimal(9,2)", "v decimal(6,4)", "", "widen v, v numeric(11,4)"},
		{"NULL allowed", "v int", "v int?", "", "widen v, v integer?"},
		{"a widening keeps NULL", "v int?", "v bigint", "", "widen v, v bigint?"},
		{"a new contract", "v int", "v int", "schema_contract: {columns: {v: {type: string}}}", "retype v, v text"},
		{"a declared loss", "v date", "v date", "schema_contract: {columns: {v: {on_unfit: null}}}", "widen v, v date?"},

		{"strict adds nothing", "a int", "a int; v int", "schema_evolution: {mode: strict}", "stop v"},
		{"additive adds", "a int", "a int; v int", "schema_evolution: {mode: additive}", "add v, v integer?"},
		{"additive widens nothing", "v int", "v bigint", "schema_evolution: {mode: additive}", "stop v"},
		{"another kind", "v int", "v text", "", "stop v"},
		{"an integer never becomes a float", "v bigint", "v double", "", "stop v"},
		{
			"another kind, in a new column", "v int", "v text", "schema_evolution: {on_type_change: new_column}",
			"new_column v, widen v, add __intact__nc__v, v integer?, __intact__nc__v text?",
		},
		{"a key has no new column", "id int", "id text", "schema_evolution: {on_type_change: new_column}", "stop id"},
		{"a dropped column", "a int; v int?", "a int", "", "stop v"},
		{"a dropped column that is kept", "a int; v int", "a int", "schema_evolution: {on_dropped_column: keep}", "widen v, v integer?"},
		{"a dropped key", "id int; a int", "a int", "schema_evolution: {on_dropped_column: keep}", "stop id"},
		{"a renamed column", "v int", "w int", "rename: {w: v}", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			first := plan.New(requestFor(t, "postgres", c.was, ""))
			wantDrift(t, after(first, requestFor(t, "postgres", c.now, c.keys)), c.want)
		})
	}
}

func TestATargetOfTheUsersDesign(t *testing.T) {
	for _, c := range []struct{ name, sink, source, target, keys, want string }{
		{"another spelling", "postgres", "v int", "v int4", "", ""},
		{"a wider type", "postgres", "v int", "v numeric?", "", ""},
		{"a wrapped type", "clickhouse", "v varchar(9)?", "v LowCardinality(Nullable(String))", "", ""},
		{"another letter case", "sqlite", "v int", "V INTEGER", "", ""},
		{"a narrower type is guarded, not altered", "postgres", "v bigint", "v smallint", "", "guard v"},
		{"NOT NULL is guarded, not dropped", "postgres", "v int?", "v integer", "", "guard v"},
		{"unless widening is asked for", "postgres", "v bigint", "v smallint", "schema_evolution: {mode: widening}", "widen v, v bigint"},
		{"no conversion", "postgres", "v date", "v uuid", "", "stop v"},
		{"its own columns", "postgres", "v int", "v integer; a text?; b date=; c integer!", "", ""},
		{"a column that nothing fills", "postgres", "v int", "v integer; a text", "", "stop a"},
		{"a computed column", "postgres", "v int; c int", "v integer; c integer!", "", "keep c"},
	} {
		t.Run(c.name, func(t *testing.T) {
			request := requestFor(t, c.sink, c.source, c.keys)
			request.Existing = &connector.Target{Columns: columnsOf(t, request.Pair.Dialect, c.target)}
			wantDrift(t, request, c.want)
		})
	}
}
