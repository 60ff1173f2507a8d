package verify_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/builtin"
	"github.com/intact-el/intact/internal/engine"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/report"
	"github.com/intact-el/intact/internal/state"
	"github.com/intact-el/intact/internal/strategy"
	"github.com/intact-el/intact/internal/testbed"
	"github.com/intact-el/intact/internal/verify"
)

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
	m, err := manifest.Load(writeManifest(t, from.URL, to.URL, "{name: t, "+job+"}"))
	check(err)
	session, err := engine.Open(t.Context(), builtin.Drivers(), m)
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

func TestRowsPastTheWatermarkArePendingUntilTheNextRun(t *testing.T) {
	from, to := testbed.Postgres(t), testbed.SQLite(t)
	from.Exec(t, `CREATE TABLE t (id int PRIMARY KEY, v text, at timestamptz NOT NULL);
		INSERT INTO t SELECT n, 'old', '2024-01-01 00:00:00.000001+00' FROM generate_series(1, 3) n`)
	file := writeManifest(t, from.URL, to.URL, "{name: t, strategy: incremental_merge, incremental_column: at}")
	intact(t, 0, "run", file, "--verify")
	from.Exec(t, "UPDATE t SET v = 'new', at = '2024-01-02' WHERE id = 1; INSERT INTO t VALUES (4, 'new', '2024-01-02')")
	expect(t, counts(compare(t, 0, file)), "4:3 missing 0 extra 0 changed 0 pending 2")
	intact(t, 0, "run", file)
	expect(t, counts(compare(t, 0, file)), "4:4 missing 0 extra 0 changed 0 pending 0")
	to.Exec(t, "UPDATE t SET v = 'wrong' WHERE id IN (2, 4)")
	expect(t, counts(compare(t, 3, file)), "4:4 missing 0 extra 0 changed 2 pending 0")
}

func TestVersionsThatShareASortKeyAreRetained(t *testing.T) {
	from, to := testbed.ClickHouse(t), testbed.ClickHouse(t)
	from.Exec(t, "CREATE TABLE t (id Int32, version Int32) ORDER BY id; INSERT INTO t VALUES (1, 1)")
	file := writeManifest(t, from.URL, to.URL, "{name: t, strategy: incremental_append, incremental_column: version}")
	intact(t, 0, "run", file)
	from.Exec(t, "TRUNCATE t; INSERT INTO t VALUES (1, 2)")
	intact(t, 0, "run", file)
	expect(t, compare(t, 0, file).Retained, 1)
	to.Exec(t, "INSERT INTO t VALUES (1, 2)")
	expect(t, compare(t, 3, file).Extra, 1)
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
