//go:build linux

package crash

import (
	"fmt"
	"slices"
)

// row is a row of the source, or of the target.
type row struct {
	id, version, part int
	v                 string
	// flagged is set where a scenario's flag column is not NULL.
	flagged bool
}

// The source goes through three generations: before the first load, before the run that fails, and before the rerun.
var generations = []struct{ written, deleted []int }{
	{written: []int{1, 2, 3, 4, 5, 6, 7, 8, 9}},
	{written: []int{2, 5, 10, 11, 12}, deleted: []int{3, 7}},
	{written: []int{3, 5, 6, 13, 16}, deleted: []int{1, 10}},
}

const tombstone = "gone"

// isLong is true of rows whose v is too long for the scenarios with a quarantine. None of them ever changes.
func (r row) isLong() bool { return r.id%4 == 0 }

func newRow(id, generation int) row {
	r := row{id: id, version: 100*generation + id, part: (id - 1) / 3, v: fmt.Sprint("g", generation)}
	if r.isLong() {
		r.v += " and more"
	}
	return r
}

// rowsAt returns the source's rows in a generation.
func (s scenario) rowsAt(generation int) (rows []row) {
	for g, changes := range generations[:generation+1] {
		for _, id := range slices.Concat(changes.written, changes.deleted) {
			r := newRow(id, g)
			if !s.files {
				rows = without(rows, sameID(r))
			}
			if slices.Contains(changes.written, id) {
				rows = append(rows, r)
			} else if r.v = tombstone; s.tombstones {
				rows = append(rows, r)
			}
		}
	}
	return rows
}

func without(rows []row, unwanted func(row) bool) []row {
	return slices.DeleteFunc(slices.Clone(rows), unwanted)
}

func sameID(r row) func(row) bool { return func(other row) bool { return other.id == r.id } }

func among(rows []row) func(row) bool { return func(r row) bool { return slices.Contains(rows, r) } }

func idAmong(rows []row) func(row) bool {
	return func(r row) bool { return slices.ContainsFunc(rows, sameID(r)) }
}

func flagged(rows []row, which func(row) bool) []row {
	rows = slices.Clone(rows)
	for i, r := range rows {
		rows[i].flagged = r.flagged || which(r)
	}
	return rows
}

// A model returns what a target holds after a load.
type model func(target, source []row) []row

func mirror(_, source []row) []row { return source }

func upsert(target, source []row) []row { return append(without(target, idAmong(source)), source...) }

func union(target, source []row) []row { return append(without(target, among(source)), source...) }

func dropTombstones(_, source []row) []row {
	return without(source, func(r row) bool { return r.v == tombstone })
}

func softDelete(target, source []row) []row {
	return upsert(flagged(target, func(row) bool { return true }), source)
}

func keepHistory(target, source []row) []row {
	return union(flagged(target, func(r row) bool { return !among(source)(r) }), source)
}

func replaceFirstParts(target, source []row) []row {
	return append(without(target, func(r row) bool { return r.part < 2 }), without(source, func(r row) bool { return r.part >= 2 })...)
}

// upsertBesideOwn is for a target in which someone has flagged the rows of the first load.
func upsertBesideOwn(target, source []row) []row {
	return flagged(upsert(target, source), func(r row) bool { return slices.Contains(generations[0].written, r.id) })
}

func upsertFitting(target, source []row) []row { return upsert(target, without(source, row.isLong)) }

func mirrorFitting(_, source []row) []row { return without(source, row.isLong) }
