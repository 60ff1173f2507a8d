package scenario

import (
	"fmt"
	"testing"

	"github.com/intact-el/intact/internal/report"
)

func TestStateIsSetAdoptedAndReset(t *testing.T) {
	on(t, everySink, func(r *route) {
		r.source.do(events + "INSERT INTO t VALUES (1, 'a', '2024-01-01'), (2, 'b', '2024-01-02 00:00:00.000001'), (3, 'c', '2024-01-03')")
		r.tables(merge)
		r.intact("state set", "--from-target").exits(refused, "does not exist")
		r.sink.do(events + "INSERT INTO t VALUES (2, 'from another tool', '2024-01-02 00:00:00.000001')")
		r.intact("state set", "--from-target").exits(0, "2024-01-02 00:00:00.000001")
		r.run()
		r.sink.has("v FROM t", "b", "c")

		r.intact("state set", "--watermark", "yesterday").exits(refused, "not a date or time")
		r.intact("state set", "--watermark", "2024-01-02").exits(0)
		equal(r, "rows read from the stated watermark", r.run().RowsExported, 2)

		r.intact("state reset").exits(0)
		r.sink.has("v FROM t", "b", "c")
		r.run()
		r.sink.has("v FROM t", "a", "b", "c")
	})
}

func TestHistoryListsRunsAndFailedRepeatsOnlyFailures(t *testing.T) {
	on(t, everySink, func(r *route) {
		r.source.do(events + "INSERT INTO t VALUES (1, NULL, '2024-01-01')")
		r.tables(merge, "name: t, into: checked, quality: [{not_null: v}]")
		r.intact("run").exits(gateFailed)
		r.source.do("UPDATE t SET v = 'a', at = '2024-01-02'")
		equal(r, "the table that runs again", r.run("--failed").Target, "checked")
		r.sink.has("v FROM t UNION ALL SELECT v FROM checked", null, "a")
		r.run()

		var runs []string
		for _, run := range decode[report.History](r.intact("history", "--format", "json").exits(0)).Runs {
			runs = append(runs, fmt.Sprintf("%s %s %d %.10s %.24s", run.Strategy, run.Status, run.RowsLoaded, run.Watermark, run.Error))
		}
		sameSet(r, runs,
			"incremental_merge succeeded 1 2024-01-01 ", "incremental_merge succeeded 1 2024-01-02 ",
			`full_refresh failed 0  table "t": the gate not_`, "full_refresh succeeded 1  ", "full_refresh succeeded 1  ")
	})
}
