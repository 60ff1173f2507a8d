package e2e

import (
	"testing"

	"github.com/intact-el/intact/internal/testbed"
)

func TestADefaultRefreshReplacesOnlyItsOwnRows(t *testing.T) {
	forEachSink(t, testbed.SQLite, func(t *testing.T, r route) {
		const query = "SELECT id FROM t ORDER BY id"
		create := "CREATE TABLE t (id bigint PRIMARY KEY)"
		if r.sink.System == "clickhouse" {
			create = "CREATE TABLE t (id Int64) ENGINE = MergeTree ORDER BY id"
		}
		r.source.Exec(t, "CREATE TABLE t (id integer PRIMARY KEY); INSERT INTO t VALUES (1); CREATE TABLE other (id integer PRIMARY KEY); INSERT INTO other VALUES (7)")

		r.copy("--table", "t").exits(0)
		r.source.Exec(t, "UPDATE t SET id = 2")
		r.copy("--table", "t").exits(0)
		r.copy("--table", "other", "--into", "t").exits(2, "from another source", "--strategy full_refresh")
		wantRows(t, r.sink, query, "2")

		r.sink.Exec(t, "DROP TABLE t")
		r.sink.Exec(t, create)
		r.sink.Exec(t, "INSERT INTO t VALUES (99)")
		r.copy("--table", "t").exits(2, "intact did not put there", "--strategy full_refresh")
		wantRows(t, r.sink, query, "99")
		r.copy("--table", "t", "--strategy", "full_refresh").exits(0)
		wantRows(t, r.sink, query, "2")

		r.source.Exec(t, "DELETE FROM t")
		r.copy("--table", "t").exits(0)
		wantRows(t, r.sink, query)
		r.copy("--table", "other", "--into", "t").exits(0) // an empty table has nothing to lose
		wantRows(t, r.sink, query, "7")
	})
}

func TestAFileReplacesNoOtherFilesRowsAndEmptiesNoTarget(t *testing.T) {
	t.Parallel()
	sink := testbed.SQLite(t)
	u := newUser(t)
	u.run("copy", u.write("week1.csv", "id\n1\n"), sink.URL, "--into", "t").exits(0)
	u.run("copy", u.write("week2.csv", "id\n2\n"), sink.URL, "--into", "t").exits(2, "week1.csv", "--strategy")
	u.run("copy", u.write("week1.csv", "id\n"), sink.URL, "--into", "t").exits(1, "no rows", "--allow-empty")
	u.run("copy", "week1.csv", sink.URL, "--into", "t", "--strategy", "full_refresh").exits(1, "--allow-empty")
	wantRows(t, sink, "SELECT id FROM t", "1")
	u.run("copy", "week1.csv", sink.URL, "--into", "t", "--allow-empty").exits(0)
	wantRows(t, sink, "SELECT id FROM t")
}
