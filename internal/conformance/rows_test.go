package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/testbed"
	"github.com/intact-el/intact/internal/vector"
)

// Between two loads, row 1 stays, 2 changes only in letter case, 3 goes, 4 loses its value and 5 comes.
const (
	firstRows  = "(1, 1, 'same'), (2, 2, 'case'), (3, 3, 'gone'), (4, 4, 'lost')"
	secondRows = "(1, 1, 'same'), (2, 12, 'CASE'), (4, 14, NULL), (5, 15, 'new')"
)

type rowJob struct {
	into     string
	strategy manifest.Strategy
	keys     string
	// rows is how many the target ends up with.
	rows int
}

// rowJobs need every row operation between them.
var rowJobs = []rowJob{
	{"appended", "incremental_append", "name: keyed, incremental_column: version", 7},
	{"topped_up", "incremental_append", "name: keyless, incremental_column: version", 7},
	{"merged", "incremental_merge", "name: keyed, incremental_column: version, delete_policy: ignore", 5},
	{"reconciled", "snapshot_reconciliation", "name: keyed, incremental_column: version", 4},
	{"softly", "snapshot_diff", "name: keyed, delete_policy: soft_delete", 5},
	{"history", "scd2", "name: keyed", 7},
	{"replaced", "replace", "name: keyed, where: id > 1, quality: [{unique: [version]}, {not_null: [version]}]", 3},
}

func TestRowOperations(t *testing.T) {
	onEveryBed(t, func(d connector.Driver) bool { return isSink(d) && d.OpenSource != nil }, func(r rig) {
		if _, ok := r.openSink().(connector.RowSink); !ok {
			r.Skip("it only replaces whole tables")
		}
		from := testbed.SQLite(r)
		text := fmt.Appendf(nil, "source: {url: %q}\nsink: {url: %q}\ntables:\n", from.URL, r.url)
		jobs := slices.DeleteFunc(slices.Clone(rowJobs), func(job rowJob) bool { return !offers(r.driver, job.strategy) })
		for _, job := range jobs {
			text = fmt.Appendf(text, "  - {into: %s, strategy: %s, %s}\n", job.into, job.strategy, job.keys)
		}
		path := filepath.Join(r.TempDir(), "intact.yaml")
		must(r, os.WriteFile(path, text, 0o600))
		from.Exec(r, "CREATE TABLE keyed (id INTEGER PRIMARY KEY, version INTEGER, v TEXT); CREATE TABLE keyless (id INTEGER, version INTEGER, v TEXT)")
		for _, rows := range []string{firstRows, secondRows} {
			from.Exec(r, "DELETE FROM keyed; DELETE FROM keyless; INSERT INTO keyed VALUES "+rows+"; INSERT INTO keyless SELECT * FROM keyed")
			r.intact(0, "run", path)
		}
		r.intact(0, "run", path, "--verify") // which finds nothing new, and must add nothing
		reader := r.openSource()
		for _, job := range jobs {
			if got := r.countRows(reader, connector.Selection{Table: connector.TableName{Name: job.into}}); got != job.rows {
				r.Errorf("%s has %d rows, want %d", job.into, got, job.rows)
			}
		}
		expectNoStaging(r, r.db)
	})
}

func (r rig) countRows(source connector.Source, selection connector.Selection) (rows int) {
	r.Helper()
	must(r, readAll(r.Context(), source, selection, func(_ connector.Columns, batch *vector.Batch) error {
		rows += batch.Rows
		return nil
	}))
	return rows
}

func readsByCursor(r rig) {
	source, ok := r.openSource().(connector.CursorSource)
	if !ok {
		r.Skip("it has no cursors")
	}
	whole := connector.Selection{Table: orders}
	table, err := source.Describe(r.Context(), whole)
	must(r, err)
	id, total, placed := table.Columns[0], table.Columns[1], table.Columns[3]
	is := func(column connector.Column, operator connector.Operator, value string) connector.Condition {
		return connector.Compare{Column: column, Operator: operator, Value: value}
	}
	only := func(conditions ...connector.Condition) connector.Selection {
		return connector.Selection{Table: orders, Where: source.Where(connector.And(conditions))}
	}
	last, err := source.Nth(r.Context(), whole, placed, 0, true)
	if err != nil || !strings.HasPrefix(last, "2024-03-10 02:30:00") {
		r.Fatalf("the highest time is %q, with error %v", last, err)
	}
	few := is(id, connector.AtMost, "10")
	for _, c := range []struct {
		selection  connector.Selection
		column     connector.Column
		skip       int64
		descending bool
		want       string
	}{
		{whole, id, 0, true, fmt.Sprint(sourceRows)},
		{only(few), total, 9, false, "10.25"}, // as text, it would come before 2.25
		{only(few), id, 10, false, ""},
	} {
		if got, err := source.Nth(r.Context(), c.selection, c.column, c.skip, c.descending); got != c.want || err != nil {
			r.Errorf("%s after %d others is %q, with error %v; want %q", c.column.Name, c.skip, got, err, c.want)
		}
	}
	for want, selection := range []connector.Selection{
		only(few, connector.Unstamped{Column: placed}),
		only(few, is(total, connector.Greater, "9.25")),
		only(few, is(total, connector.AtLeast, "9.25"), is(placed, connector.AtLeast, last)),
		only(few, connector.Not{Condition: is(id, connector.Less, "8")}, is(placed, connector.AtMost, last)),
	} {
		if got := r.countRows(source, selection); got != want {
			r.Errorf("%d rows, not %d, meet %s", got, want, selection.Where)
		}
	}
	if activity, err := source.Activity(r.Context()); err != nil || activity.Now.IsZero() {
		r.Errorf("the activity is %+v, with error %v", activity, err)
	}
}
