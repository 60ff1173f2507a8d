package verify_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/builtin"
	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/engine"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/report"
	"github.com/intact-el/intact/internal/state"
	"github.com/intact-el/intact/internal/strategy"
	"github.com/intact-el/intact/internal/testbed"
	"github.com/intact-el/intact/internal/verify"
)

// integerRanges is a source that selects rows by columns of integers.
type integerRanges struct {
	connector.Source
	unused
}

type unused interface {
	Nth(context.Context, connector.Selection, connector.Column, int64, bool) (string, error)
	Activity(context.Context) (connector.Activity, error)
}

func (s integerRanges) Where(condition connector.Condition) string {
	join := func(word string, conditions []connector.Condition) string {
		var parts []string
		for _, part := range conditions {
			parts = append(parts, s.Where(part))
		}
		return "(" + strings.Join(parts, word) + ")"
	}
	switch c := condition.(type) {
	case connector.And:
		return join(" AND ", c)
	case connector.Or:
		return join(" OR ", c)
	case connector.Not:
		return "(" + s.Where(c.Condition) + " IS NOT TRUE)"
	case connector.IsNull:
		return "(" + c.Column.Name + " IS NULL)"
	case connector.Unstamped:
		return s.Where(connector.IsNull(c))
	case connector.Compare:
		return fmt.Sprintf("(%s %s %s)", c.Column.Name, c.Operator, c.Value)
	}
	return fmt.Sprintf("(%s)", condition)
}

// verifyBetweenRuns compares two tables made by hand, after remember has given the target the state of a past run.
func verifyBetweenRuns(t *testing.T, job, sourceRows, targetSQL string, remember func(*strategy.Course) error) report.Comparison {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	from, to := testbed.SQLite(t), testbed.SQLite(t)
	from.Exec(t, "CREATE TABLE t (id INTEGER PRIMARY KEY, version INTEGER, v TEXT); INSERT INTO t VALUES "+sourceRows)
	to.Exec(t, "CREATE TABLE t (id INTEGER NOT NULL, version INTEGER, v TEXT); "+targetSQL)
	drivers := builtin.Drivers()
	driver := &drivers[slices.IndexFunc(drivers, func(d connector.Driver) bool { return d.System == "sqlite" })]
	open := driver.OpenSource
	driver.OpenSource = func(ctx context.Context, config connector.Config) (connector.Source, error) {
		source, err := open(ctx, config)
		return integerRanges{Source: source}, err
	}
	m, err := manifest.Load(writeManifest(t, from.URL, to.URL, "{name: t, "+job+"}"))
	check(err)
	session, err := engine.Open(t.Context(), drivers, m)
	check(err)
	defer session.Close()
	tables, err := session.Plan(t.Context(), nil)
	check(err)
	if table := tables[0]; remember != nil {
		source := state.SourceOf(session.From.Config.Address, table.Selection, table.Plan.Source.Location)
		course, err := strategy.Plan(strategy.Request{Table: table.Plan, Source: source, Ranged: true, RowSink: true})
		check(err)
		check(remember(course))
		course.Result.Identities = []string{table.Plan.Existing.Identity}
		table.State.Published = &course.Result
	}
	result, err := verify.Tables(t.Context(), session, tables, verify.DefaultOptions())
	check(err)
	return result.Tables[0]
}

func TestQuarantinedRowsAreNoDifference(t *testing.T) {
	from, to := testbed.SQLite(t), testbed.SQLite(t)
	from.Exec(t, "CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT); INSERT INTO t VALUES (1, '7'), (2, 'x'), (3, NULL)")
	file := writeManifest(t, from.URL, to.URL, "{name: t, schema_contract: {enforcement: quarantine, columns: {v: {type: int, nullable: false}}}}")
	intact(t, 0, "run", file)
	expect(t, compare(t, 0, file).Quarantined, 2)
	to.Exec(t, "INSERT INTO t VALUES (2, 0)")
	expect(t, compare(t, 3, file).Examples, []report.Difference{{Kind: "changed", Key: "id = 2", Column: "v", Source: `"x", which does not fit`, Target: "0"}})
}

func TestATargetAnswersForWhatItsStrategyPromises(t *testing.T) {
	watermark := func(c *strategy.Course) error { return c.State("10") }
	const (
		merge  = "strategy: incremental_merge, incremental_column: version"
		insert = "INSERT INTO t VALUES "
	)
	for _, c := range []struct {
		name, job, source, target string
		remember                  func(*strategy.Course) error
		want                      string
	}{
		{"new, updated, late and unstamped rows are pending", merge,
			"(1, 5, 'a'), (2, 11, 'updated'), (3, 12, 'new'), (4, 10, 'late'), (5, NULL, 'unstamped')", insert + "(1, 5, 'a'), (2, 6, 'b')", watermark, "pending 4"},
		{"rows before the watermark are not", merge,
			"(1, 5, 'a'), (2, 6, 'b'), (3, 11, 'new')", insert + "(1, 5, 'wrong'), (9, 1, 'deleted')", watermark, "1 missing row, 1 extra row, 1 changed row, pending 1"},
		{"nor is a row that has the source's cursor", merge, "(1, 10, 'a')", insert + "(1, 10, 'wrong')", watermark, "1 changed row"},
		{"nor is any without a watermark", merge, "(1, 5, 'a'), (2, 11, 'b')", insert + "(1, 5, 'a')", nil, "1 missing row"},
		{"ignored deletes are retained, but no duplicate is", merge + ", delete_policy: ignore",
			"(1, 5, 'a')", insert + "(1, 5, 'a'), (1, 4, 'stale'), (9, 1, 'deleted')", watermark, "1 extra row, retained 1"},
		{"deleted_when", merge + `, deleted_when: "v = 'gone'"`,
			"(1, 5, 'gone'), (2, 10, 'gone'), (3, 11, 'gone'), (4, 5, 'gone')", insert + "(3, 5, 'c'), (4, 4, 'd')", watermark, "1 extra row, pending 1"},
		{"an append keeps older versions", "strategy: incremental_append, incremental_column: version",
			"(1, 7, 'c'), (2, 11, 'new')", insert + "(1, 5, 'a'), (1, 6, 'b'), (1, 7, 'c'), (2, 5, 'old')", watermark, "pending 1, retained 3"},
		{"a merge keeps one row of a key", merge + ", unique_key: [v]", "(1, 5, 'a'), (2, 6, 'a')", insert + "(2, 6, 'a')", watermark, "superseded 1"},
		{"replace", "strategy: replace, where: id < 3", "(1, 5, 'a'), (3, 5, 'c')", insert + "(1, 5, 'a'), (2, 5, 'b'), (4, 5, 'd')", nil, "1 extra row"},
		{"soft deletes", "strategy: snapshot_diff, delete_policy: soft_delete", "(1, 5, 'a')",
			"ALTER TABLE t ADD __intact__deleted_at TIMESTAMPTZ(6); " + insert + "(1, 5, 'a', NULL), (2, 5, 'b', '2024-01-01 00:00:00Z')", nil, ""},
		{"history", "strategy: scd2", "(1, 6, 'b')",
			"ALTER TABLE t ADD __intact__is_current BOOLEAN; " + insert + "(1, 5, 'a', 0), (1, 6, 'b', 1)", nil, ""},
		{"a backfill", "strategy: backfill, backfill: {inner: partition_replace, column: id, from: 1, to: 4, step: 2}",
			"(1, 5, 'a'), (2, 5, 'b'), (3, 5, 'c'), (5, 5, 'e')", insert + "(1, 5, 'a'), (9, 5, 'z')",
			func(c *strategy.Course) error { c.Slices[0].Advance(&c.Result); return nil }, "1 missing row, pending 1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := verifyBetweenRuns(t, c.job, c.source, c.target, c.remember)
			parts := []string{got.Error, got.Findings()}
			for i, rows := range []int64{got.Pending, got.Retained, got.Superseded, got.Quarantined} {
				if rows > 0 {
					parts = append(parts, fmt.Sprint([]string{"pending ", "retained ", "superseded ", "quarantined "}[i], rows))
				}
			}
			expect(t, strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", "), c.want)
		})
	}
}
