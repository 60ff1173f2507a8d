package scenario

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/builtin"
	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/report"
)

func TestAFailedGateLeavesTheTargetAndTheWatermark(t *testing.T) {
	on(t, everySink, func(r *route) {
		r.source.do(events + "INSERT INTO t VALUES (1, 'open', now() - interval '1 hour'), (2, 'it''s paid', now() - interval '1 hour')")
		r.tables(merge + `, quality: [{min_rows: 2}, {not_null: [id, v]}, {unique: v}, {accepted_values: {column: v, values: [open, "it's paid"]}},
			{freshness: {column: at, max_age: 2h}}, {typed_hash: true}, {sql: "SELECT id FROM {staging} WHERE id > 2"}, {sql: "SELECT count(*) FROM {staging} WHERE id > 2"}]`)
		r.run()
		before := r.state()
		r.source.do("INSERT INTO t VALUES (3, NULL, now() - interval '50 minutes'), (4, 'open', now() - interval '50 minutes'), (5, 'OPEN', now() - interval '50 minutes')")
		r.intact("run").exits(gateFailed, `"v" is NULL in the row id = 3`, "several rows have v = open", "id = 5, v = OPEN", "WHERE id > 2 returned", "returned 3")
		r.tables(merge + ", quality: [{min_rows: 6}, {freshness: {column: at, max_age: 40m}}]")
		r.intact("run").exits(gateFailed, "the load has 5 rows, and needs 6", "within the last 40m")
		r.tables(merge + `, quality: [{sql: "DELETE FROM t"}]`)
		if o := r.intact("run"); o.code == 0 {
			r.Errorf("a gate that writes has passed:\n%s", o.stdout)
		}
		r.sink.has("id FROM t", "1", "2")
		equal(r, "the state", r.state(), before)
		r.sink.isTidy()
	})
}

func TestTextThatDiffersOnlyInCaseIsDifferent(t *testing.T) {
	on(t, everySink, func(r *route) {
		const keys = "name: t, strategy: partition_replace, partition: {column: v}, quality: [{unique: v}]"
		r.source.do(events + "INSERT INTO t VALUES (1, 'a', NULL), (2, 'A', NULL), (3, 'a ', NULL), (4, NULL, NULL)")
		r.tables(keys)
		r.run()
		r.source.do("DELETE FROM t; INSERT INTO t VALUES (5, 'a', NULL), (6, NULL, NULL)")
		r.run()
		r.sink.has("id FROM t", "2", "3", "5", "6")
	})
}

// meddler is a sink in which a statement runs on each staging table, once it has been written.
type meddler struct {
	connector.RowSink
	db        database
	statement string
}

type meddled struct {
	connector.Staging
	meddle func()
}

func (m meddler) Stage(ctx context.Context, load connector.Load) (connector.Staging, error) {
	staging, err := m.RowSink.Stage(ctx, load)
	return meddled{staging, func() {
		if err := m.Exec(ctx, m.db.spell(fmt.Sprintf(m.statement, load.Staging.Name))); err != nil {
			m.db.t.Error(err)
		}
	}}, err
}

func (m meddled) Seal(ctx context.Context) (int64, error) {
	m.meddle()
	return m.Staging.Seal(ctx)
}

func (r *route) runWithMeddling(statement string) outcome {
	drivers := builtin.Drivers()
	for i, driver := range drivers {
		if driver.System == r.sink.System {
			drivers[i].OpenSink = func(ctx context.Context, config connector.Config) (connector.Sink, error) {
				sink, err := driver.OpenSink(ctx, config)
				if err != nil {
					return nil, err
				}
				return meddler{sink.(connector.RowSink), r.sink, statement}, nil
			}
		}
	}
	return r.call(drivers, "run")
}

func TestGatesNoticeASinkThatAltersOrDropsRows(t *testing.T) {
	on(t, everySink, func(r *route) {
		r.source.do(`CREATE TABLE t (id int PRIMARY KEY, v text, at timestamptz, n numeric(20,4), big numeric, f real, d float8, b bytea, j jsonb, u uuid, ok boolean, day date, clock time);
			INSERT INTO t VALUES (1, 'a', '2024-01-01 00:00:00.000001+02', -1.5, 1e40, 0.1, 1e-300, '\x00ff', '{"b": [1.10, null], "a": "ü"}', gen_random_uuid(), true, '1969-12-31', '23:59:59.5');
			INSERT INTO t (id, v) VALUES (2, 'b')`)
		r.tables(merge+", lineage: true, deleted_when: id = 0, quality: [{typed_hash: true}]", "name: t, into: refreshed, quality: [{typed_hash: true}]")
		r.run()
		r.runWithMeddling("UPDATE %s SET v = 'B' WHERE id = 2").exits(gateFailed, "typed_hash", `other values in "v"`)
		r.runWithMeddling("UPDATE %s SET v = CASE id WHEN 1 THEN 'b' ELSE 'a' END WHERE id > 0").exits(gateFailed, "the same values, but in other rows")
		r.runWithMeddling("DELETE FROM %s WHERE id = 2").exits(gateFailed, "the gate")
		r.sink.has("id, v FROM t UNION ALL SELECT id, v FROM refreshed", "1|a", "2|b", "1|a", "2|b")
	})
}

const (
	readings = "CREATE TABLE t (id int PRIMARY KEY, n int NULL, note bytea NULL, at int NOT NULL);"
	// Only values up to 32767 fit under tight.
	tight = ", schema_contract: {enforcement: quarantine, max_quarantined: 4, columns: {n: {type: smallint}}}"
	roomy = ", schema_contract: {enforcement: quarantine}"
)

func (r *route) quarantineHas(want ...string) {
	r.Helper()
	var rows []string
	for _, row := range decode[report.Quarantine](r.intact("quarantine list", "--format", "json").exits(0)).Rows {
		rows = append(rows, *row.Values["id"]+"|"+*row.Values[row.Column])
	}
	sameSet(r, rows, want...)
}

func TestQuarantinedRowsAreKeptWholeAndReplayed(t *testing.T) {
	on(t, everySink, func(r *route) {
		r.source.do(readings + `INSERT INTO t VALUES (1, 1, NULL, 1), (2, 40002, '\x6869ff', 2), (3, 40003, NULL, 3), (4, 4, NULL, 3)`)
		r.tables(merge + tight)
		result := r.run()
		equal(r, "exported, loaded and quarantined", []int64{result.RowsExported, result.RowsLoaded, result.RowsQuarantined}, []int64{4, 2, 2})
		r.run()
		r.quarantineHas("2|40002", "3|40003")
		r.intact("quarantine export").exits(0, `"values":{"at":"2","id":"2","n":"40002","note":"6869ff"}`, `"reason":"`)
		r.intact("quarantine replay").exits(0)
		r.quarantineHas("2|40002", "3|40003")

		r.source.do("UPDATE t SET n = 3, at = 4 WHERE id = 3; UPDATE t SET n = 40001, at = 4 WHERE id = 1; DELETE FROM t WHERE id = 2")
		r.run()
		r.sink.has("id, n FROM t", "1|1", "3|3", "4|4")

		before := r.state().Watermark
		r.source.do("INSERT INTO t VALUES (5, 40005, NULL, 5), (6, 40006, NULL, 5)")
		r.intact("run").exits(failed, "more than 4 rows", "max_quarantined")
		r.tables(merge + roomy)
		r.intact("quarantine replay").exits(0)
		r.sink.has("id, n, length(note) FROM t", "1|40001|"+null, "2|40002|3", "3|3|"+null, "4|4|"+null)
		r.quarantineHas()
		equal(r, "the watermark", r.state().Watermark, before)
		r.sink.isTidy()
	})
}

func TestAReplayFollowsItsStrategy(t *testing.T) {
	on(t, everySink, func(r *route) {
		manifest := func(contract string, more ...string) {
			r.tables(append(more,
				"name: t, into: refreshed"+contract, "name: t, into: diffed, strategy: snapshot_diff"+contract,
				"name: t, into: reconciled, strategy: snapshot_reconciliation, incremental_column: at"+contract,
				appends+", into: appended"+contract, appends+", into: keyless, exclude_columns: id"+contract)...)
		}
		r.source.do(readings + "INSERT INTO t VALUES (1, 1, NULL, 1), (2, 2, NULL, 1)")
		manifest(tight)
		r.run()
		r.source.do("UPDATE t SET n = 40002, at = 2 WHERE id = 2")
		r.run()
		r.run()
		all := "'refreshed', n FROM refreshed"
		for _, table := range []string{"diffed", "reconciled", "appended", "keyless"} {
			all += fmt.Sprintf(" UNION ALL SELECT '%s', n FROM %[1]s", table)
		}
		// A row in quarantine is not taken for a deleted one.
		r.sink.has(all, strings.Fields("refreshed|1 diffed|1 diffed|2 reconciled|1 reconciled|2 appended|1 appended|2 keyless|1 keyless|2")...)
		manifest(roomy)
		for _, command := range []string{"quarantine replay", "run"} {
			r.intact(command).exits(0)
			r.sink.has(all, strings.Fields(`refreshed|1 refreshed|40002 diffed|1 diffed|40002 reconciled|1 reconciled|40002
				appended|1 appended|2 appended|40002 keyless|1 keyless|2 keyless|40002`)...)
		}
	})
}

func TestAReplayStopsWhereNothingSaysWhichRowIsNewer(t *testing.T) {
	on(t, []string{"postgres-sqlite"}, func(r *route) {
		const keys = "name: '*', into: t, strategy: incremental_merge, unique_key: id"
		r.from = r.dir + "/*.csv"
		r.tables(keys + tight)
		r.write("1.csv", "id,n\n1,40001\n2,2\n")
		r.run()
		r.write("2.csv", "id,n\n1,1\n")
		r.run()
		r.tables(keys + ", schema_contract: {columns: {n: {type: bigint}}}")
		r.intact("quarantine replay").exits(failed, "id = 1", "nothing says which is newer")
		r.sink.has("id, n FROM t", "1|1", "2|2")
		r.intact("quarantine clear").exits(0, "0 rows in quarantine")
	})
}

func TestKeysAreComparedAfterAReplay(t *testing.T) {
	on(t, []string{"postgres-sqlite"}, func(r *route) {
		const keys = "name: t, strategy: snapshot_reconciliation, incremental_column: at, reconcile_every: 1h"
		r.source.do(readings + "INSERT INTO t VALUES (1, 40001, NULL, 1), (2, 40002, NULL, 1), (3, 3, NULL, 2)")
		r.tables(keys + tight)
		r.run()
		r.source.do("DELETE FROM t WHERE id = 1")
		r.tables(keys + roomy)
		r.intact("quarantine replay").exits(0)
		r.run()
		r.sink.has("id FROM t", "2", "3")
	})
}

func TestARowThatALaterReplaceLackedIsNotReplayed(t *testing.T) {
	on(t, everySink, func(r *route) {
		const replaces = "name: t, strategy: replace, where: at = 1"
		r.source.do(readings + "INSERT INTO t VALUES (1, 1, NULL, 1), (2, 40002, NULL, 1), (3, 40003, NULL, 1), (4, 40004, NULL, 1)")
		r.tables(replaces + tight)
		r.run()
		r.source.do("DELETE FROM t WHERE id = 2; UPDATE t SET n = 3 WHERE id = 3")
		r.run()
		r.tables(replaces + roomy)
		r.intact("quarantine replay").exits(0)
		r.sink.has("n FROM t", "1", "3", "40004")
	})
}
