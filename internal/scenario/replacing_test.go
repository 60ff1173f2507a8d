package scenario

import (
	"fmt"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/report"
	"github.com/intact-el/intact/internal/testbed"
)

const sales = `CREATE TABLE t (id int PRIMARY KEY, day date NOT NULL, v varchar(20) NULL);
	INSERT INTO t VALUES (1, '2024-01-31', 'a'), (2, '2024-02-29', 'b'), (3, '2024-03-01', 'c');`

func TestARowOutsideTheScopeStopsAReplace(t *testing.T) {
	on(t, everySink, func(r *route) {
		r.source.do(sales)
		r.tables("name: t, strategy: replace, where: id < 3")
		r.run()
		r.tables("name: t, strategy: replace, scope: id < 3")
		r.intact("run").exits(failed, "id = 3", "outside the scope")
		r.sink.has("v FROM t", "a", "b")
	})
}

func TestARowThatHasLeftAnotherScopeIsNeverThereTwice(t *testing.T) {
	on(t, everySink, func(r *route) {
		ways := []string{
			"name: t, into: scoped, strategy: replace, where: id < 9, scope: day > 'SINCE'",
			"name: t, into: ranged, strategy: partition_replace, partition: {column: day, from: SINCE, to: 2024-12-31}",
			"name: t, into: listed, strategy: partition_replace, partition: {column: day}",
		}
		if r.sink.System == "clickhouse" {
			ways = append(ways, "name: t, into: native, strategy: partition_replace, physical_design: {partition_by: toYYYYMM(day)}")
		}
		since := func(day string) {
			r.tables(strings.Split(strings.ReplaceAll(strings.Join(ways, "\n"), "SINCE", day), "\n")...)
		}
		r.source.do(sales)
		since("2024-01-01")
		r.run()
		r.source.do("UPDATE t SET day = '2024-03-01' WHERE id = 1")
		since("2024-02-01")
		for _, table := range decode[report.Run](r.intact("run", "--format", "json").exits(failed)).Tables {
			if !strings.Contains(table.Error, "id = 1") || !strings.Contains(table.Error, "incremental_merge") {
				r.Errorf("%s: the error is %q", table.Target, table.Error)
			}
			r.sink.has("day FROM "+table.Target+" WHERE id = 1", "2024-01-31")
		}
	})
}

func TestABackfillResumesWhereItStopped(t *testing.T) {
	on(t, ring, func(r *route) {
		r.source.do(sales + "INSERT INTO t VALUES (4, '2024-04-30', NULL), (5, '2024-05-01', 'beyond')")
		r.tables("name: t, strategy: backfill, backfill: {column: day, from: 2024-01-01, to: 2024-04-30, step: 1mo}, quality: [{not_null: v}]")
		r.intact("run").exits(gateFailed, "chunk 2024-04-01 to 2024-04-30")
		published := len(r.sink.rows("SELECT id FROM t"))
		r.source.do("UPDATE t SET v = 'mended' WHERE id IN (1, 4)")
		equal(r, "rows read on resuming", int(r.run().RowsExported), 4-published)
		r.sink.has("v FROM t", "a", "b", "c", "mended")
		r.intact("state show").exits(0, "backfilled from 2024-01-01 to 2024-04-30")
		equal(r, "rows read with nothing left", r.run().RowsExported, 0)

		r.intact("state reset").exits(0)
		r.run()
		r.sink.has("v FROM t", "mended", "b", "c", "mended")
		r.sink.isTidy()
	})
}

func TestChunksOfTimesAndIntegersLeaveNoGap(t *testing.T) {
	on(t, []string{"mysql-postgres", "postgres-sqlite"}, func(r *route) {
		r.source.do(events + `INSERT INTO t VALUES (-1, 'out', '2023-12-31 23:59:59.999999'), (0, 'a', '2024-01-01 00:00:00'),
			(9, 'b', '2024-01-01 11:59:59.999999'), (10, 'c', '2024-01-01 12:00:00'), (25, 'd', '2024-01-01 23:59:59.999999'), (26, 'out', '2024-01-02 00:00:00')`)
		r.tables("name: t, into: times, strategy: backfill, backfill: {column: at, from: 2024-01-01, to: 2024-01-01, step: 12h}",
			"name: t, into: numbers, strategy: backfill, backfill: {inner: replace, column: id, from: 0, to: 25, step: 10}")
		r.run()
		r.sink.has("v FROM times", "a", "b", "c", "d")
		r.sink.has("v FROM numbers", "a", "b", "c", "d")
	})
}

func TestAVersionEndsWhereTheNextBegins(t *testing.T) {
	on(t, everySink, func(r *route) {
		r.source.do(sales)
		r.tables("name: t, strategy: scd2")
		r.run()
		r.source.do("UPDATE t SET v = 'A' WHERE id = 1; DELETE FROM t WHERE id = 2")
		r.run()
		r.sink.has("v, __intact__is_current, __intact__valid_to IS NULL FROM t", "a|0|0", "A|1|1", "b|0|0", "c|1|1")
		r.sink.has("a.v, b.v FROM t a JOIN t b ON a.__intact__valid_to = b.__intact__valid_from", "a|A", "b|A")
	})
}

func TestReadersOfAReplaceSeeTheOldRowsOrTheNew(t *testing.T) {
	on(t, everySink, func(r *route) {
		r.source.do("CREATE TABLE t AS SELECT generate_series(1, 1001) AS id")
		r.tables("name: t, strategy: replace, scope: id > 0, where: id <= 1000")
		r.run()
		r.tables("name: t, strategy: replace, scope: id > 0")
		done := make(chan outcome, 1)
		go func() { done <- r.intact("run") }()
		for len(done) == 0 {
			if rows := r.sink.Value(r, "SELECT count(*) FROM t"); rows != "1000" && rows != "1001" {
				r.Errorf("a reader saw %s rows", rows)
			}
		}
		(<-done).exits(0)
		r.sink.has("count(*) FROM t", "1001")
	})
}

// bulk fills t with so much that a proxy can act in the middle of it.
func (db database) bulk() {
	db.t.Helper()
	const digits = "(SELECT 0 AS n UNION ALL SELECT 1 UNION ALL SELECT 2 UNION ALL SELECT 3 UNION ALL SELECT 4 UNION ALL SELECT 5 UNION ALL SELECT 6 UNION ALL SELECT 7)"
	const id = "10 + a.n * 512 + b.n * 64 + c.n * 8 + d.n"
	text := map[string]string{"postgres": "md5((%s)::text)", "mysql": "sha2(%s, 256)", "clickhouse": "hex(MD5(toString(%s)))"}[db.System]
	db.do("INSERT INTO t SELECT %s, %s, '2024-01-02 00:00:00' FROM %s a, %[3]s b, %[3]s c, %[3]s d", id, fmt.Sprintf(text, id), digits)
}

const bulkRows, halfway = "4097", 100_000

func (r *route) throughProxy() *testbed.FaultProxy {
	proxy := testbed.Proxy(r, r.source.Addr)
	r.from = r.source.URLAt(proxy.Addr)
	r.source.do("CREATE TABLE t (id int PRIMARY KEY, v varchar(64) NULL, at datetime(6) NULL); INSERT INTO t VALUES (1, 'a', '2024-01-01 00:00:00')")
	return proxy
}

func TestASourceThatDiesHalfwayChangesNothing(t *testing.T) {
	on(t, ring[:3], func(r *route) {
		proxy := r.throughProxy()
		r.tables(merge + ", retries: 0")
		r.run()
		before := r.state()
		r.source.bulk()
		proxy.CutAfter(testbed.ToClient, halfway)
		r.intact("run").exits(failed)
		r.sink.has("v FROM t", "a")
		equal(r, "the state", r.state(), before)
		r.sink.isTidy()

		r.tables(merge)
		proxy.CutAfter(testbed.ToClient, halfway)
		r.intact("run").exits(0, "again (1 of 2)")
		r.sink.has("count(*) FROM t", bulkRows)
	})
}

func TestASecondRunOnOneTargetExitsWithCode4(t *testing.T) {
	on(t, everySink, func(r *route) {
		proxy := r.throughProxy()
		r.source.bulk()
		r.tables(merge)
		stalled, done := make(chan struct{}), make(chan outcome)
		proxy.After(testbed.ToClient, halfway, func() {
			proxy.Stall()
			close(stalled)
		})
		go func() { done <- r.intact("run") }()
		<-stalled
		r.from = r.source.URL
		r.tables(merge)
		r.intact("run").exits(held, "another run")
		proxy.Resume()
		(<-done).exits(0)
		r.sink.has("count(*) FROM t", bulkRows)
	})
}

func TestFilesAreAppendedAndMergedOnce(t *testing.T) {
	on(t, everySink, func(r *route) {
		r.write("week1.csv", "id,v,gone\n1,a,0\n2,b,0\n")
		r.from = r.dir + "/week*.csv"
		r.tables("name: '*', into: appended, strategy: incremental_append")
		r.run()
		r.write("week2.csv", "id,v,gone\n1,a,0\n2,b,1\n3,c,0\n")
		r.run()
		equal(r, "rows read with no new file", r.run().RowsExported, 0)
		r.sink.has("v FROM appended", "a", "b", "a", "b", "c")

		for _, week := range []string{"/week1.csv", "/week2.csv"} {
			r.from = r.dir + week
			r.tables("name: '*', into: merged, strategy: incremental_merge, unique_key: id, deleted_when: gone = 1")
			r.run()
		}
		r.sink.has("v FROM merged", "a", "c")
	})
}
