package e2e

import (
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/intact-el/intact/internal/testbed"
)

func TestPlanChangesNothingAndARerunShowsNoDrift(t *testing.T) {
	forEachSink(t, testbed.MySQL, func(t *testing.T, r route) {
		r.source.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, total decimal(9,2), at datetime(3)); INSERT INTO t VALUES (1, 1.25, NULL)")
		job := r.manifest("")
		planned := r.run("plan", job).exits(0).prints("t -> t (full_refresh; new table", "decimal(9,2)", "CREATE ", "Publish: ")
		if dry := r.copy("--dry-run").exits(0); dry.stdout != planned.stdout {
			t.Errorf("copy --dry-run differs from plan:\n%s", cmp.Diff(planned.stdout, dry.stdout))
		}
		r.run("plan", job, "--scan", "--format", "md").exits(0).prints("## t", "| Column | Source |", "Scanned 1 row: every value fits.")
		if _, err := os.Stat(r.sink.Name); r.sink.System == "sqlite" && err == nil {
			t.Error("a plan created the file")
		}
		wantTables(t, r.sink)

		r.run("run", job).exits(0)
		r.run("plan", job).exits(0).prints("existing table", "needs no change").lacks("Drift")

		r.source.Exec(t, "ALTER TABLE t MODIFY total decimal(12,4), ADD note text; INSERT INTO t VALUES (2, 1.2345, NULL, 'new')")
		r.run("plan", job).exits(0).prints("Drift in total (widen)", "Drift in note (add)")
		r.run("run", r.manifest("defaults: {schema_evolution: {mode: strict}}")).exits(2, `"note"`, "strict")
		r.run("run", r.manifest("")).exits(0)
		wantRows(t, r.sink, "SELECT total, note FROM t WHERE id = 2", "1.2345|new")
	})
}

func TestScanListsEveryColumnThatWouldTripAGuard(t *testing.T) {
	t.Parallel()
	r := newRoute(t, testbed.MySQL, testbed.ClickHouse)
	r.source.Exec(t, `SET sql_mode = ''; CREATE TABLE t (id int PRIMARY KEY, flag tinyint(1), fine date, at datetime, declared tinyint(1));
		INSERT INTO t VALUES (1, 1, '2024-01-01', '0000-00-00', 0), (2, 5, NULL, NULL, 9), (3, 7, NULL, NULL, 1)`)
	job := r.manifest("defaults: {schema_contract: {columns: {declared: {on_unfit: 'null'}}}}")
	r.run("plan", job).exits(0).prints("guarded", "lossy")
	r.run("plan", job, "--scan").exits(3, `"flag"`, `"at"`).prints("2 values would stop the run, such as 5 in row id = 2", "--type flag=tinyint", "1 value would become NULL")

	type unfit struct {
		Column   string
		Values   int
		Declared bool
	}
	plan := decode[struct {
		Tables []struct{ Scan struct{ Unfit []unfit } }
	}](r.run("plan", job, "--scan", "--format", "json").exits(3))
	if diff := cmp.Diff([]unfit{{"flag", 2, false}, {"at", 1, false}, {"declared", 1, true}}, plan.Tables[0].Scan.Unfit); diff != "" {
		t.Error(diff)
	}
	wantTables(t, r.sink)
}

func TestAllVendorTypesAreListedAtOnceAndNothingIsLoaded(t *testing.T) {
	t.Parallel()
	r := newRoute(t, testbed.MySQL, testbed.ClickHouse)
	r.source.Exec(t, "CREATE TABLE a (e enum('x'), s set('y')); CREATE TABLE b (p point); CREATE TABLE plain (id int)")
	for _, run := range []result{r.copy(), r.copy("--dry-run")} {
		run.exits(2, `table "a"`, `"e" (`, `"s" (`, `table "b"`, `"p" (`, "--vendor-types text")
	}
	wantTables(t, r.sink)
}
