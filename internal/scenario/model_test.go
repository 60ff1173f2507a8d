package scenario

import (
	"fmt"
	"maps"
	"slices"
)

// row holds each column's plain text. A column that it lacks is NULL.
type row map[string]string

func (r row) cells(columns ...string) []string {
	cells := make([]string, len(columns))
	for i, column := range columns {
		if cells[i] = null; r[column] != "" {
			cells[i] = r[column]
		}
	}
	return cells
}

func (r row) agrees(other row, columns ...string) bool {
	return slices.Equal(r.cells(columns...), other.cells(columns...))
}

// ended is set in a row that is soft-deleted, or is no longer the current version.
const ended = "ended"

func (r row) end() { r[ended] = "1" }

// moment is what a run finds.
type moment struct {
	rows    []row
	columns []string
	// region is the scope of a replace, and lastDay the end of a backfill.
	region, lastDay int
	// backfilled is the last day that earlier runs have loaded with these columns.
	backfilled int
}

func day(n int) string { return fmt.Sprintf("2024-01-%02d", n) }

// model returns what a target holds after a run, given what it held before. It knows nothing of watermarks.
type model func(target []row, now moment) []row

func mirrors(_ []row, now moment) []row { return cloned(now.rows) }

func cloned(rows []row) (clones []row) {
	for _, r := range rows {
		clones = append(clones, maps.Clone(r))
	}
	return clones
}

func those(rows []row, test func(row) bool) []row {
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !test(r) })
}

func holds(rows []row, like row, columns ...string) bool {
	return slices.ContainsFunc(rows, func(r row) bool { return r.agrees(like, columns...) })
}

func upserts(key ...string) model {
	return func(target []row, now moment) []row {
		return append(those(target, func(r row) bool { return !holds(now.rows, r, key...) }), cloned(now.rows)...)
	}
}

func softDeletes(target []row, now moment) []row {
	for _, r := range target {
		r.end()
	}
	return upserts("id")(target, now)
}

// deletesWhenGone is a merge with deleted_when.
func deletesWhenGone(soft bool) model {
	return func(target []row, now moment) []row {
		gone := those(now.rows, func(r row) bool { return r["gone"] == "1" })
		for _, r := range those(target, func(r row) bool { return holds(gone, r, "id") }) {
			r.end()
		}
		target = those(target, func(r row) bool { return soft || r[ended] == "" })
		return upserts("id")(target, moment{rows: those(now.rows, func(r row) bool { return r["gone"] != "1" })})
	}
}

// topsUp adds as many copies of each row as the target lacks.
func topsUp(target []row, now moment) []row {
	unmatched := slices.Clone(target)
	for _, r := range now.rows {
		if i := slices.IndexFunc(unmatched, func(old row) bool { return old.agrees(r, "region", "day", "name", "amount", "gone", "at") }); i >= 0 {
			unmatched = slices.Delete(unmatched, i, i+1)
		} else {
			target = append(target, maps.Clone(r))
		}
	}
	return target
}

func keepsVersions(target []row, now moment) []row {
	for _, r := range target {
		if !holds(now.rows, r, now.columns...) {
			r.end()
		}
	}
	current := those(target, func(r row) bool { return r[ended] == "" })
	return append(target, cloned(those(now.rows, func(r row) bool { return !holds(current, r, "id") }))...)
}

type scope func(row, moment) bool

func replaces(in scope) model {
	return func(target []row, now moment) []row {
		return append(those(target, func(r row) bool { return !in(r, now) }), cloned(those(now.rows, func(r row) bool { return in(r, now) }))...)
	}
}

// reading shows a model only some of the source's rows.
func reading(in scope, inner model) model {
	return func(target []row, now moment) []row {
		now.rows = those(now.rows, func(r row) bool { return in(r, now) })
		return inner(target, now)
	}
}

func inRegion(r row, now moment) bool    { return r["region"] == fmt.Sprint(now.region) }
func inLoadedDay(r row, now moment) bool { return holds(now.rows, r, "day") }
func inStatedDays(r row, _ moment) bool  { return day(2) <= r["day"] && r["day"] <= day(5) }
func inNewChunk(r row, now moment) bool {
	return day(now.backfilled) < r["day"] && r["day"] <= day(now.lastDay)
}
