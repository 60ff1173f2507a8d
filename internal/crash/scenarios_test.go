//go:build linux

package crash

import "slices"

// scenario is a way of loading the table t.
type scenario struct {
	name string
	// job holds the table's keys in the manifest. First, if set, replaces it for the first load.
	job, first string
	model      model
	// only lists the sinks that it is for, if not all.
	only []string
	// fresh is set where there is no first load, so that the run that fails has to create the target.
	fresh bool
	// tamper is SQL that the sink runs after the first load.
	tamper string
	// flag names a column of the target, of which the model knows whether it is NULL.
	flag string

	// files makes the source a folder that gains a file in each generation.
	files bool
	// keyless leaves out the source's primary key, and narrow its column part in the first generation.
	keyless, narrow bool
	// tombstones makes the source keep deleted rows.
	tombstones bool

	// chunked is set where one run publishes several times. Its rerun finishes that job, so the source stays as it is.
	chunked bool
	// stepwise is set where ClickHouse changes the target in several statements.
	stepwise bool
	// quarantines is set where long rows are set aside.
	quarantines bool
}

const (
	refresh    = "strategy: full_refresh"
	appendNew  = "strategy: incremental_append, incremental_column: version"
	merge      = "strategy: incremental_merge, incremental_column: version, delete_policy: ignore"
	mergeGone  = `strategy: incremental_merge, incremental_column: version, deleted_when: "v = 'gone'"`
	reconcile  = "strategy: snapshot_reconciliation, incremental_column: version"
	backfill   = "strategy: backfill, backfill: {column: id, from: 1, to: 12, step: 4"
	quarantine = `, schema_contract: {enforcement: quarantine, columns: {v: {type: "varchar(4)"}}}`
)

var clickHouse = []string{"clickhouse"}

var scenarios = []scenario{
	// With no strategy named, a rerun is refused unless the state says who put the rows there.
	{name: "first refresh", model: mirror, fresh: true},
	{name: "refresh", model: mirror},
	{name: "refresh with a new column", model: mirror, narrow: true},
	{name: "refresh under a view", model: mirror, narrow: true, only: []string{"postgres", "sqlite"}, tamper: "CREATE VIEW w AS SELECT id FROM t"},
	{name: "refresh under a constraint", model: mirror, narrow: true, only: []string{"mysql"}, tamper: "ALTER TABLE t ADD CHECK (id > 0)"},
	{name: "refresh with a quarantine", job: refresh + quarantine, model: mirrorFitting, quarantines: true},

	{name: "append", job: appendNew, model: union, stepwise: true},
	{name: "append without a key", job: appendNew, model: union, keyless: true, stepwise: true},
	{name: "first append of files", job: "strategy: incremental_append", model: mirror, files: true, fresh: true},
	{name: "append of files", job: "strategy: incremental_append", model: mirror, files: true},
	{name: "append of files with lineage", job: "strategy: incremental_append, lineage: true", model: mirror, files: true, only: clickHouse, stepwise: true},

	{name: "merge", job: merge, model: upsert, stepwise: true},
	{name: "merge by a swap", job: merge + ", merge_policy: shadow_swap", model: upsert, only: clickHouse},
	{name: "first merge with deletes", job: mergeGone, model: dropTombstones, tombstones: true, fresh: true, stepwise: true},
	{name: "merge with deletes", job: mergeGone, model: dropTombstones, tombstones: true, stepwise: true},
	{name: "merge with a quarantine", job: merge + quarantine, model: upsertFitting, quarantines: true, stepwise: true},
	{name: "first merge in chunks", job: merge + ", chunk_rows: 5", model: upsert, fresh: true, chunked: true},
	{
		name: "merge beside a column of the target's", job: merge, model: upsertBesideOwn, flag: "own", only: clickHouse, stepwise: true,
		tamper: "SET mutations_sync = 1; ALTER TABLE t ADD COLUMN own Nullable(Int8); ALTER TABLE t UPDATE own = 1 WHERE 1",
	},
	{name: "reconciliation with a new column", job: reconcile, model: mirror, narrow: true, stepwise: true},

	{name: "diff", job: "strategy: snapshot_diff", model: mirror},
	{name: "diff with soft deletes", job: "strategy: snapshot_diff, delete_policy: soft_delete", model: softDelete, flag: "__intact__deleted_at"},
	{name: "scd2", job: "strategy: scd2", model: keepHistory, flag: "__intact__valid_to"},
	{name: "scd2 in place", job: "strategy: scd2, merge_policy: delete_insert", model: keepHistory, flag: "__intact__valid_to", only: clickHouse, stepwise: true},

	{name: "replace", job: "strategy: replace, where: part < 2", first: refresh, model: replaceFirstParts},
	{name: "range of partitions", job: "strategy: partition_replace, partition: {column: part, from: 0, to: 1}", first: refresh, model: replaceFirstParts},
	{
		name: "native partitions", job: "strategy: partition_replace, where: part < 2", first: refresh + ", physical_design: {partition_by: part}",
		model: replaceFirstParts, only: clickHouse, stepwise: true,
	},
	{name: "backfill", job: backfill + "}", first: refresh, model: mirror, chunked: true},
	{name: "first backfill by appends", job: backfill + ", inner: incremental_append}", model: mirror, keyless: true, fresh: true, chunked: true},
}

func (s scenario) isFor(system string) bool { return s.only == nil || slices.Contains(s.only, system) }

// isAtomic reports whether the target must at all times hold the old rows or the new.
func (s scenario) isAtomic(system string) bool {
	return !s.chunked && (!s.stepwise || system != "clickhouse")
}

// after returns what the target holds once some generations have been loaded in turn.
func (s scenario) after(loaded ...int) (target []row) {
	if s.first != "" {
		target = s.rowsAt(0)
	} else if !s.fresh {
		target = s.model(nil, s.rowsAt(0))
	}
	for _, generation := range loaded {
		target = s.model(target, s.rowsAt(generation))
	}
	return target
}
