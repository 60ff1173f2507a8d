package scenario

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

var (
	seed   = flag.Uint64("seed", 1, "the seed of the random changes")
	rounds = flag.Int("rounds", 6, "the runs that follow the first, each after random changes")
)

// variant is a target of the random table.
type variant struct {
	name, keys string
	model      model
	rows       []row
}

func variants(sink string) []*variant {
	const (
		merge    = "strategy: incremental_merge, incremental_column: at"
		appends  = "strategy: incremental_append, incremental_column: at"
		compares = "strategy: snapshot_reconciliation, incremental_column: at"
		soft     = ", delete_policy: soft_delete"
		byDay    = "strategy: partition_replace, unique_key: [id, day]"
		backfill = "strategy: backfill, backfill: {column: day, from: 2024-01-01, to: LAST_DAY, step: 2d, inner: "
	)
	all := []*variant{
		{name: "refreshed", keys: "strategy: full_refresh", model: mirrors},
		{name: "merged", keys: merge, model: upserts("id")},
		{name: "merged_in_chunks", keys: merge + ", chunk_rows: 12, lineage: true", model: upserts("id")},
		{name: "merged_by_day", keys: merge + ", unique_key: [id, day]", model: upserts("id", "day")},
		{name: "merged_hard", keys: merge + ", deleted_when: gone = 1", model: deletesWhenGone(false)},
		{name: "merged_soft", keys: merge + ", deleted_when: gone = 1" + soft, model: deletesWhenGone(true)},
		{name: "appended", keys: appends, model: upserts("id", "at")},
		{name: "appended_keyless", keys: appends + ", exclude_columns: id", model: topsUp},
		{name: "reconciled", keys: compares, model: mirrors},
		{name: "reconciled_soft", keys: compares + soft, model: softDeletes},
		{name: "diffed", keys: "strategy: snapshot_diff", model: mirrors},
		{name: "diffed_soft", keys: "strategy: snapshot_diff" + soft, model: softDeletes},
		{name: "diffed_ignoring", keys: "strategy: snapshot_diff, delete_policy: ignore", model: upserts("id")},
		{name: "versioned", keys: "strategy: scd2", model: keepsVersions},
		{name: "replaced", keys: "strategy: replace, where: region = REGION", model: replaces(inRegion)},
		{name: "days", keys: byDay + ", partition: {column: day}", model: replaces(inLoadedDay)},
		{name: "days_stated", keys: byDay + ", partition: {column: day, from: 2024-01-02, to: 2024-01-05}", model: replaces(inStatedDays)},
		{name: "backfilled", keys: backfill + "partition_replace}, unique_key: [id, day]", model: replaces(inNewChunk)},
		{name: "backfilled_merged", keys: backfill + "incremental_merge}", model: reading(inNewChunk, upserts("id"))},
		{name: "backfilled_appended", keys: backfill + "incremental_append}", model: reading(inNewChunk, upserts("id", "day"))},
	}
	if sink != "clickhouse" {
		return all
	}
	const partitioned = ", physical_design: {partition_by: day}"
	return append(all,
		&variant{name: "days_native", keys: byDay + partitioned, model: replaces(inLoadedDay)},
		&variant{name: "merged_moving", keys: merge + ", physical_design: {partition_by: day, order_by: [gone, id]}", model: upserts("id")},
		&variant{name: "merged_shadow", keys: merge + ", merge_policy: shadow_swap" + partitioned, model: upserts("id")},
		&variant{name: "diffed_in_place", keys: "strategy: snapshot_diff, merge_policy: delete_insert" + soft, model: softDeletes},
		&variant{name: "versioned_in_place", keys: "strategy: scd2, merge_policy: delete_insert", model: keepsVersions},
	)
}

func TestEveryStrategyAgreesWithItsModel(t *testing.T) {
	on(t, []string{"postgres-clickhouse", "postgres-mysql", "mysql-postgres", "mariadb-mariadb", "postgres-sqlite"}, func(r *route) {
		table := newRandomTable(r.source, rand.New(rand.NewPCG(*seed, 0)))
		targets := variants(r.sink.System)
		for round := 0; round <= *rounds && !r.Failed(); round++ {
			if round > 0 {
				table.change()
			}
			table.region, table.lastDay = round%regions, min(2*round+2, days)
			stated := strings.NewReplacer("REGION", fmt.Sprint(table.region), "LAST_DAY", day(table.lastDay))
			var entries []string
			for _, v := range targets {
				entries = append(entries, "name: t, into: "+v.name+", schema_evolution: {on_dropped_column: keep}, "+stated.Replace(v.keys))
				v.rows = v.model(v.rows, table.moment)
			}
			table.backfilled = table.lastDay
			r.tables(entries...)
			r.run()
			compare(r, targets, table.columns)
			if r.Failed() {
				r.Logf("-seed %d, round %d, after:\n%s", *seed, round, table.script)
			}
		}
		for _, v := range targets {
			if strings.Contains(v.keys, "scd2") {
				versionsNeverOverlap(r.sink, v.name)
			}
		}
		r.sink.isTidy()
	})
}

// compare reads all the targets with one query.
func compare(r *route, targets []*variant, columns []string) {
	r.Helper()
	var queries, want []string
	for _, v := range targets {
		shown, isEnded := slices.Clone(columns), "1 = 0"
		switch {
		case strings.Contains(v.keys, "soft_delete"):
			isEnded = "__intact__deleted_at IS NOT NULL"
		case strings.Contains(v.keys, "scd2"):
			isEnded = "NOT __intact__is_current AND __intact__valid_to IS NOT NULL"
		case strings.Contains(v.keys, "exclude_columns: id"):
			shown[0] = "NULL"
		}
		queries = append(queries, fmt.Sprintf("SELECT '%s', %s, CASE WHEN %s THEN 1 END FROM %[1]s", v.name, strings.Join(shown, ", "), isEnded))
		for _, held := range v.rows {
			want = append(want, v.name+"|"+strings.Join(held.cells(append(shown, ended)...), "|"))
		}
	}
	slices.Sort(want)
	equal(r, "rows", r.sink.rows(strings.Join(queries, " UNION ALL ")), want)
}

func versionsNeverOverlap(sink database, table string) {
	sink.t.Helper()
	sink.has(fmt.Sprintf(`a.id FROM %s a JOIN %[1]s b ON a.id = b.id WHERE a.__intact__valid_from < b.__intact__valid_from
		AND (a.__intact__valid_to IS NULL OR a.__intact__valid_to > b.__intact__valid_from)`, table))
}

const regions, days, ids = 3, 8, 40

// randomTable makes the same changes in a source's table and in its model.
type randomTable struct {
	moment
	db     database
	random *rand.Rand
	clock  time.Time
	// cents is 100 until the amount is widened.
	cents       int
	alterations []func()
	script      string
}

func newRandomTable(db database, random *rand.Rand) *randomTable {
	t := &randomTable{db: db, random: random, clock: time.Date(2024, 3, 10, 2, 30, 0, 0, time.UTC), cents: 100}
	t.columns = []string{"id", "region", "day", "name", "amount", "gone", "at", "spare"}
	t.say(`CREATE TABLE t (id int PRIMARY KEY, region int NOT NULL, day date NOT NULL, name varchar(20) NULL,
		amount decimal(9,2) NULL, gone int NOT NULL, at datetime(6) NULL, spare int NOT NULL)`)
	for id := 1; id <= ids; id += 2 {
		t.insert(id)
	}
	t.say("%s", map[string]string{"postgres": "ANALYZE t", "mysql": "ANALYZE TABLE t"}[db.System])
	db.do("%s", t.script)
	t.alterations = []func(){
		func() { t.addColumn("blank", "NULL", "") },
		func() { t.addColumn("filled", "NOT NULL DEFAULT 7", "7") },
		func() {
			t.say("ALTER TABLE t MODIFY COLUMN amount decimal(12,4) NULL")
			t.cents = 10_000
		},
		func() {
			t.say("ALTER TABLE t DROP COLUMN spare")
			t.columns = slices.DeleteFunc(t.columns, func(name string) bool { return name == "spare" })
		},
	}
	random.Shuffle(len(t.alterations), func(i, j int) { t.alterations[i], t.alterations[j] = t.alterations[j], t.alterations[i] })
	return t
}

func (t *randomTable) say(format string, args ...any) {
	t.script += fmt.Sprintf(format, args...) + ";\n"
}

func (t *randomTable) addColumn(name, definition, value string) {
	t.say("ALTER TABLE t ADD COLUMN %s int %s", name, definition)
	t.columns, t.backfilled = append(t.columns, name), 0
	for _, r := range t.rows {
		r[name] = value
	}
}

func (t *randomTable) change() {
	t.script = ""
	if len(t.alterations) > 0 && t.random.IntN(5) > 0 {
		t.alterations[0]()
		t.alterations = t.alterations[1:]
	}
	for range 1 + t.random.IntN(ids/2) {
		id := 1 + t.random.IntN(ids)
		switch at := slices.IndexFunc(t.rows, func(r row) bool { return r["id"] == fmt.Sprint(id) }); {
		case at < 0:
			t.insert(id)
		case t.random.IntN(3) == 0:
			t.say("DELETE FROM t WHERE id = %d", id)
			t.rows = slices.Delete(t.rows, at, at+1)
		default:
			t.update(t.rows[at])
		}
	}
	t.db.do("%s", t.script)
}

// insert sometimes repeats the last row that was inserted, if that is still the newest, in all but its id.
func (t *randomTable) insert(id int) {
	r := row{"region": fmt.Sprint(id % regions)}
	for _, column := range t.columns[2:] {
		r[column] = t.value(column)
	}
	if last := len(t.rows) - 1; last >= 0 && t.rows[last]["at"] == t.now() && t.rows[last]["region"] == r["region"] {
		r = maps.Clone(t.rows[last])
	}
	r["id"], t.rows = fmt.Sprint(id), append(t.rows, r)
	t.say("INSERT INTO t (%s) VALUES (%s)", strings.Join(t.columns, ", "), literals(r, t.columns...))
}

func (t *randomTable) update(r row) {
	for _, column := range slices.Compact([]string{t.columns[2+t.random.IntN(len(t.columns)-2)], "at"}) {
		r[column] = t.value(column)
		t.say("UPDATE t SET %s = %s WHERE id = %s", column, literals(r, column), r["id"])
	}
}

func literals(r row, columns ...string) string {
	return strings.ReplaceAll("'"+strings.Join(r.cells(columns...), "', '")+"'", "'"+null+"'", "NULL")
}

func (t *randomTable) now() string { return t.clock.Format("2006-01-02 15:04:05.999999") }

// value draws from few values, so that rows tie, and differ only in what a loose comparison would miss.
func (t *randomTable) value(column string) string {
	pick := func(values ...string) string { return values[t.random.IntN(len(values))] }
	switch column {
	case "day":
		return day(1 + t.random.IntN(days))
	case "name":
		return pick("", "a", "A", "a ", "ä")
	case "amount":
		return pick("", plain(fmt.Sprintf("%.4f", float64(t.random.IntN(5*t.cents))/float64(t.cents))))
	case "gone":
		return pick("0", "0", "1")
	case "at":
		t.clock = t.clock.Add(time.Duration(t.random.IntN(2)) * time.Microsecond)
		return pick("", t.now(), t.now(), t.now(), t.now(), t.now())
	}
	return pick("1", "2", "3")
}
