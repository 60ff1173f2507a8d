package scenario

import (
	"context"
	"fmt"
	"strings"
	"testing"

	mysql "github.com/go-mysql-org/go-mysql/client"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	events  = "CREATE TABLE t (id int PRIMARY KEY, v varchar(20) NULL, at datetime(6) NULL);"
	merge   = "name: t, strategy: incremental_merge, unique_key: id, incremental_column: at"
	appends = "name: t, strategy: incremental_append, incremental_column: at"
)

// everyWay loads t into the three targets of everyWayHas.
func (r *route) everyWay(more string) {
	r.tables(merge+", into: merged"+more, appends+", into: appended, unique_key: id"+more, appends+", into: keyless, exclude_columns: id"+more)
}

func (r *route) everyWayHas(want ...string) {
	r.Helper()
	for _, table := range []string{"merged", "appended", "keyless"} {
		r.sink.has("v FROM "+table, want...)
	}
}

// begin runs a statement in a transaction, which stays open until commit is called.
func (db database) begin(statement string) (commit func()) {
	db.t.Helper()
	must := func(_ any, err error) {
		if db.t.Helper(); err != nil {
			db.t.Fatal(err)
		}
	}
	var exec func(string)
	if db.System == "postgres" {
		conn, err := pgconn.Connect(db.t.Context(), db.URL)
		must(conn, err)
		db.t.Cleanup(func() { _ = conn.Close(context.Background()) })
		exec = func(sql string) { must(conn.Exec(db.t.Context(), sql).ReadAll()) }
	} else {
		conn, err := mysql.Connect(db.Addr, db.User, db.Password, db.Name)
		must(conn, err)
		db.t.Cleanup(func() { _ = conn.Close() })
		exec = func(sql string) { must(conn.Execute(sql)) }
	}
	exec("BEGIN")
	exec(statement)
	return func() { exec("COMMIT") }
}

// reader returns the address of an account that can read t, and see no other's transactions.
func (db database) reader() string {
	db.t.Helper()
	create, drop := "CREATE USER %s IDENTIFIED BY 'secret'; GRANT SELECT ON t TO %[1]s", "DROP USER %s"
	if db.System == "postgres" {
		create, drop = "CREATE USER %s PASSWORD 'secret'; GRANT SELECT ON t TO %[1]s", "DROP OWNED BY %s; DROP USER %[1]s"
	}
	db.do(create, db.Name)
	db.t.Cleanup(func() { db.do(drop, db.Name) })
	return db.URLAs(db.Name, "secret")
}

var transactional = []string{"postgres-clickhouse", "mysql-postgres", "mariadb-mysql"}

func TestALateCommitIsNotLost(t *testing.T) {
	on(t, transactional, func(r *route) {
		r.source.do(events + "INSERT INTO t VALUES (1, 'old', '2024-01-01 09:00:00')")
		r.tables(merge+", into: merged", appends+", into: keyless, exclude_columns: id", "name: t, into: appended, strategy: incremental_append, incremental_column: id")
		r.run()
		commit := r.source.begin("INSERT INTO t VALUES (2, 'late', '2024-01-01 10:00:00')")
		r.source.do("INSERT INTO t VALUES (3, 'prompt', '2024-01-01 10:00:05')")
		r.run()
		r.run()
		r.everyWayHas("old", "prompt")
		commit()
		r.run()
		r.everyWayHas("old", "late", "prompt")
	})
}

func TestACommitThatIsOpenDuringTheFirstRunIsNotLost(t *testing.T) {
	on(t, []string{"postgres-sqlite", "mysql-sqlite"}, func(r *route) {
		r.source.do(events)
		commit := r.source.begin("INSERT INTO t VALUES (1, 'late', '2024-01-01 10:00:00')")
		r.source.do("INSERT INTO t VALUES (2, 'prompt', '2024-01-01 10:00:05')")
		r.everyWay("")
		r.run()
		commit()
		r.run()
		r.everyWayHas("late", "prompt")
	})
}

func TestLookbackCatchesWhatOpenTransactionsHide(t *testing.T) {
	on(t, []string{"postgres-sqlite", "mysql-sqlite", "clickhouse-sqlite"}, func(r *route) {
		const late = "INSERT INTO t VALUES (2, 'late', '2024-01-01 10:00:00')"
		r.source.do(events + "INSERT INTO t VALUES (1, 'old', '2024-01-01 08:00:00'), (3, 'prompt', '2024-01-01 10:00:05')")
		commit := func() { r.source.do(late) }
		if r.source.System != "clickhouse" {
			r.from, commit = r.source.reader(), r.source.begin(late)
		}
		r.tables(merge+", into: merged", appends+", into: keyless, exclude_columns: id", "name: t, into: appended, strategy: incremental_append, incremental_column: id")
		r.intact("plan").exits(0, "cannot be seen", "1h")
		r.run()
		commit()
		equal(r, "rows read again", r.run().RowsExported, 2)
		r.everyWayHas("old", "late", "prompt")
	})
}

func TestTiesAndNullCursorsArriveOnce(t *testing.T) {
	on(t, ring, func(r *route) {
		r.source.do(events + "INSERT INTO t VALUES (1, 'old', '2020-01-01 00:00:00'), (2, 'twin', '2024-03-10 02:30:00.123456')")
		r.everyWay("")
		r.run()
		equal(r, "the watermark", plain(r.state().Watermark), "2024-03-10 02:30:00.123456")
		r.source.do("INSERT INTO t VALUES (3, 'twin', '2024-03-10 02:30:00.123456'), (4, 'unstamped', NULL)")
		for range 2 {
			r.run()
			r.everyWayHas("old", "twin", "twin", "unstamped")
		}
		// No such time exists in the zone of the ClickHouse server.
		r.sink.has("at FROM merged WHERE id = 3", "2024-03-10 02:30:00.123456")
	})
}

func TestAWatermarkKeepsItsTypeAndDigits(t *testing.T) {
	on(t, []string{"postgres-sqlite"}, func(r *route) {
		for i, c := range []struct{ kind, lower, higher, shown string }{
			{"timestamptz", "2024-01-01 12:00:00.000001+05:30", "2024-01-01 06:30:00.000002+00", "2024-01-01 06:30:00.000002+00:00"},
			{"bigint", "9007199254740992", "9007199254740993", "9007199254740993"},
			{"numeric(30,10)", "9.9999999999", "10000000000000000000.0000000001", "10000000000000000000.0000000001"},
			{"date", "2024-01-09", "2024-01-10", "2024-01-10"},
			{"text", "a'b", `b\'c`, `b\'c`},
		} {
			r.source.do("CREATE TABLE t%d (id int PRIMARY KEY, at %s NOT NULL); INSERT INTO t%[1]d VALUES (1, $$%[3]s$$), (2, $$%[4]s$$)", i, c.kind, c.lower, c.higher)
			r.tables(fmt.Sprintf("name: t%d, strategy: incremental_merge, incremental_column: at", i))
			r.run()
			equal(r, c.kind+": the watermark", r.state().Watermark, c.shown)
			equal(r, c.kind+": rows read again", r.run().RowsExported, 1)
		}
	})
}

func TestAnEmptyExtractAndAFutureCursorLeaveTheWatermark(t *testing.T) {
	on(t, []string{"postgres-clickhouse", "sqlite-sqlite"}, func(r *route) {
		r.source.do(events)
		r.tables(merge)
		r.run()
		r.source.do("INSERT INTO t VALUES (1, 'a', '2024-01-01 00:00:00'), (2, 'future', '2200-01-01 00:00:00')")
		r.run()
		r.source.do("DELETE FROM t")
		equal(r, "rows read", r.run().RowsExported, 0)
		equal(r, "the watermark", plain(r.state().Watermark), "2024-01-01 00:00:00")
		r.sink.has("v FROM t", "a", "future")
	})
}

func TestAStateThatCannotBeReadIsAnError(t *testing.T) {
	on(t, everySink, func(r *route) {
		r.source.do(events + "INSERT INTO t VALUES (1, 'a', '2024-01-01 00:00:00')")
		r.tables(merge)
		r.run()
		r.source.do("INSERT INTO t VALUES (2, 'b', '2024-01-02 00:00:00')")
		r.sink.do("UPDATE __intact__state SET body = 'torn' WHERE kind = 'target'")
		r.intact("run").exits(failed, "damaged", "intact state reset")
		r.sink.has("v FROM t", "a")
		r.intact("state reset").exits(0)
		r.run()
		r.sink.has("v FROM t", "a", "b")
	})
}

func TestATargetNeverEndsUpWithOnlyTheNewestRows(t *testing.T) {
	on(t, append(everySink[:4:4], "postgres-mariadb"), func(r *route) {
		const usersOwn = "DROP TABLE t;" + events + "INSERT INTO t VALUES (9, 'own', NULL)"
		r.source.do(events + "INSERT INTO t VALUES (1, 'a', '2020-01-01 00:00:00'), (2, 'b', '2022-01-01 00:00:00'), (3, 'c', '2024-01-01 00:00:00')")
		r.tables(merge + ", where: id > 1")
		r.run()
		r.tables(merge)
		for _, c := range []struct{ change, want string }{
			{"", "a b c"}, // where has changed
			{"DROP TABLE t", "a b c"},
			{"DELETE FROM t WHERE id > 0", "a b c"},
			{usersOwn, "a b c own"},
			{usersOwn, "a b c own"}, // the same definition, and perhaps the same second
		} {
			r.sink.do("%s", c.change)
			equal(r, c.change+": rows read", r.run().RowsExported, 3)
			r.sink.has("v FROM t", strings.Fields(c.want)...)
		}
		equal(r, "rows read with nothing changed", r.run().RowsExported, 1)
	})
}

func TestAUsersTableIsNotTakenForIntacts(t *testing.T) {
	on(t, append(everySink[:4:4], "postgres-mariadb"), func(r *route) {
		r.source.do(events + "INSERT INTO t VALUES (1, 'a', NULL)")
		for _, made := range []string{"", events} {
			r.sink.do("DROP TABLE IF EXISTS t; %s", made)
			r.tables("name: t")
			r.run()
			r.run()
			r.sink.do("DROP TABLE t;" + events + "INSERT INTO t VALUES (9, 'own', NULL)")
			r.intact("run").exits(refused, "that intact did not put there")
			r.sink.has("v FROM t", "own")
		}
	})
}

func TestAKeyThatComesTwice(t *testing.T) {
	on(t, everySink, func(r *route) {
		r.source.do(`CREATE TABLE t (id int NOT NULL, v text, at datetime(6)); INSERT INTO t VALUES
			(1, 'newest', '2024-01-03'), (1, 'old', '2024-01-01'), (1, 'unstamped', NULL), (2, 'same', '2024-01-01'), (2, 'same', '2024-01-01')`)
		r.tables(merge)
		r.run()
		r.run()
		r.sink.has("id, v FROM t", "1|newest", "2|same")

		r.source.do("INSERT INTO t VALUES (3, 'a', '2024-01-04'), (3, 'A', '2024-01-04')")
		r.intact("run").exits(failed, "id = 3", "the same at")
		r.tables("name: t, strategy: snapshot_diff, unique_key: id, where: id = 1")
		r.intact("run").exits(failed, "id = 1", "nothing says which is newer")
		r.sink.has("id, v FROM t", "1|newest", "2|same")
		r.sink.isTidy()
	})
}

func TestDistinctKeysStayDistinct(t *testing.T) {
	on(t, everySink, func(r *route) {
		r.source.do(`CREATE TABLE t (a varchar(9), b varchar(9), at int NOT NULL, PRIMARY KEY (a, b)); INSERT INTO t VALUES ('4', '56', 1), ('a', '', 1)`)
		const keys = "name: t, strategy: incremental_merge, incremental_column: at"
		r.tables(keys)
		r.run()
		r.source.do("DELETE FROM t; INSERT INTO t VALUES ('45', '6', 2), ('A', '', 2), ('a ', '', 2), ('ä', '', 2), ('', 'a', 2)")
		r.run()
		r.sink.has("a, b, at FROM t", "4|56|1", "a||1", "45|6|2", "A||2", "a ||2", "ä||2", "|a|2")

		if blind, ok := map[string]string{
			"mysql":    "CREATE TABLE blind (a varchar(9) COLLATE utf8mb4_general_ci",
			"sqlite":   "CREATE TABLE blind (a text COLLATE NOCASE",
			"postgres": "CREATE COLLATION ci (provider = icu, locale = 'und-u-ks-level2', deterministic = false); CREATE TABLE blind (a text COLLATE ci",
		}[r.sink.System]; ok {
			r.sink.do("%s, b varchar(9), at int, PRIMARY KEY (a, b))", blind)
			r.tables(keys + ", into: blind")
			r.intact("run").exits(refused, "would fuse rows")
		}
	})
}

func TestDeletedRowsComeBackWhenTheSameBlockIsLoadedAgain(t *testing.T) {
	on(t, []string{"postgres-clickhouse"}, func(r *route) {
		r.source.do(events + "INSERT INTO t VALUES (1, 'a', '2024-01-01'), (2, 'b', '2024-01-01')")
		r.everyWay(", physical_design: {settings: {non_replicated_deduplication_window: 100}}")
		r.run()
		for range 2 {
			r.sink.do("DELETE FROM merged WHERE v = 'a'; DELETE FROM appended WHERE v = 'a'; DELETE FROM keyless WHERE v = 'a'")
			r.run()
			r.everyWayHas("a", "b")
		}
	})
}

func TestAMergeWritesOnlyWhatChanged(t *testing.T) {
	on(t, everySink, func(r *route) {
		r.source.do(events + "INSERT INTO t VALUES (1, 'a', '2024-01-01'), (2, 'b', '2024-01-01')")
		r.tables(merge+", lineage: true", "name: t, into: diffed, strategy: snapshot_diff, lineage: true")
		r.run()
		first := r.state().RunID
		r.sink.do("ALTER TABLE t ADD COLUMN note varchar(9) NULL; UPDATE t SET note = 'kept' WHERE id = 2")
		r.source.do("UPDATE t SET v = 'B' WHERE id = 2")
		r.run()
		second := r.state().RunID
		r.sink.has("v, note, __intact__run_id FROM t", "a|"+null+"|"+first, "B|kept|"+second)
		r.sink.has("v, __intact__run_id FROM diffed", "a|"+first, "B|"+second)
		r.sink.has("count(DISTINCT __intact__loaded_at) FROM t", "2")
		r.sink.isTidy()
	})
}

func TestAFirstLoadInChunksResumes(t *testing.T) {
	on(t, everySink, func(r *route) {
		r.source.do(events + "INSERT INTO t SELECT i, 'v', '2024-01-01' FROM generate_series(1, 9) i; UPDATE t SET v = NULL WHERE id = 8; ANALYZE t")
		r.tables(merge + ", chunk_rows: 3, quality: [{not_null: v}]")
		r.intact("run").exits(gateFailed, "id = 8")
		r.sink.has("count(*), max(id) FROM t", "5|5")
		r.intact("state show").exits(0, "resumes at id = 6")

		r.source.do("UPDATE t SET v = 'changed', at = '2024-01-02' WHERE id = 1; UPDATE t SET v = 'mended', at = '2024-01-03' WHERE id = 8")
		equal(r, "rows read on resuming", r.run().RowsExported, 4)
		equal(r, "the watermark", plain(r.state().Watermark), "2024-01-01 00:00:00")
		r.run()
		r.sink.has("v, count(*) FROM t GROUP BY v", "changed|1", "mended|1", "v|7")
	})
}

func TestKeysAreComparedAtMostAsOftenAsStated(t *testing.T) {
	on(t, []string{"postgres-sqlite"}, func(r *route) {
		const keys = "name: t, strategy: snapshot_reconciliation, incremental_column: at, reconcile_every: "
		r.source.do(events + "INSERT INTO t VALUES (1, 'a', '2024-01-01'), (2, 'b', '2024-01-02'), (3, 'c', '2024-01-03')")
		r.tables(keys + "1h")
		r.run()
		r.source.do("DELETE FROM t WHERE id = 1")
		r.run()
		r.sink.has("v FROM t", "a", "b", "c")
		r.tables(keys + "1ms")
		r.run()
		r.sink.has("v FROM t", "b", "c")
	})
}

func TestCallsThatMakeNoSenseAreRefused(t *testing.T) {
	on(t, []string{"postgres-sqlite"}, func(r *route) {
		r.source.do("CREATE TABLE t (id int, flag boolean, day date)")
		for keys, want := range map[string]string{
			"strategy: incremental_merge, unique_key: id":                                         "needs an incremental_column",
			"strategy: incremental_append, incremental_column: dai":                               `"dai"`,
			"strategy: incremental_append, incremental_column: flag":                              "cannot be a cursor",
			"strategy: incremental_merge, incremental_column: day":                                "needs a key",
			"incremental_column: day":                                                             "It needs a strategy",
			"strategy: replace":                                                                   "which rows to replace",
			"strategy: partition_replace":                                                         "what a partition is",
			"strategy: snapshot_diff, unique_key: id, deleted_when: flag":                         "means nothing to snapshot_diff",
			"strategy: backfill, backfill: {column: id, from: 1, to: 1000000, step: 1}":           "more than 200000 chunks",
			"strategy: backfill, backfill: {column: day, from: 2024-02-01, to: 2024-01-01}":       "from is after",
			"quality: [{freshness: {column: id, max_age: 1h}}]":                                   "date or timestamp",
			"quality: [{accepted_values: {column: id, values: [1, two]}}]":                        "two",
			"strategy: partition_replace, partition: {column: day, from: May, to: 2024-01-01}":    "not a date",
			"strategy: incremental_append, incremental_column: day, delete_policy: soft_delete":   "sees deletes",
			"strategy: incremental_append, incremental_column: day, exclude_columns: [day, flag]": "not among the columns",
		} {
			r.tables("name: t, " + keys)
			r.intact("run").exits(refused, want)
		}
		equal(r, "tables", r.sink.Tables(r), nil)
	})
}

func TestClickHouseMergesByPatchesWhereTheTableAllowsThem(t *testing.T) {
	on(t, []string{"postgres-clickhouse"}, func(r *route) {
		const patched = "name: t, strategy: incremental_merge, incremental_column: at, " +
			"physical_design: {settings: {enable_block_number_column: 1, enable_block_offset_column: 1}}"
		r.source.do(readings + "INSERT INTO t VALUES (1, 1, NULL, 1), (2, 2, NULL, 1)")
		r.tables(patched)
		r.run()
		r.source.do("UPDATE t SET n = 20, at = 2 WHERE id = 2")
		r.run()
		r.sink.has("n FROM t", "1", "20")
		r.sink.has("count() > 0 FROM system.parts WHERE database = currentDatabase() AND name LIKE 'patch%'", "1")

		// A shadow links the target's parts, and must not bring back what a patch has deleted.
		r.source.do("UPDATE t SET n = 10, at = 3 WHERE id = 1")
		r.tables(patched + ", merge_policy: shadow_swap")
		r.run()
		r.sink.has("n FROM t", "10", "20")
	})
}
