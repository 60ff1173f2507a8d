package postgres

import (
	"context"
	"encoding/hex"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/plan"
	"github.com/intact-el/intact/internal/testbed"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

var testLimits = vector.Limits{Rows: 4096, Bytes: 1 << 20}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func fails(t testing.TB, err error, class fault.Class, words ...string) {
	t.Helper()
	if err == nil || fault.ClassOf(err) != class {
		t.Fatalf("want an error of class %d, got %v", class, err)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("want %q in: %v", word, err)
		}
	}
}

func configOf(url string) connector.Config {
	return connector.Config{Address: must(connector.ParseAddress(url)), Dial: connector.DialDirect}
}

func sourceAt(t testing.TB, url string) connector.Source {
	t.Helper()
	s, err := openSource(t.Context(), configOf(url))
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func sinkAt(t testing.TB, url string) connector.Sink {
	t.Helper()
	s, err := openSink(t.Context(), configOf(url))
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// newUser returns the name and address of a user who has no privileges yet.
func newUser(t testing.TB, db *testbed.DB) (name, url string) {
	name = db.Name + "_user"
	db.Exec(t, "CREATE USER "+name+" PASSWORD 'secret'")
	t.Cleanup(func() { db.Exec(t, "DROP OWNED BY "+name+" CASCADE; DROP USER "+name) })
	return name, db.URLAs(name, "secret")
}

// connectTo returns a session that outlives one statement, as the server's client does not.
func connectTo(t testing.TB, url string) *session {
	c := must(sourceAt(t, url).(source).connect(t.Context()))
	t.Cleanup(c.close)
	return c
}

func named(name string) connector.TableName {
	if schema, table, ok := strings.Cut(name, "."); ok {
		return connector.TableName{Schema: schema, Name: table}
	}
	return connector.TableName{Name: name}
}

func whole(name string) connector.Selection { return connector.Selection{Table: named(name)} }

func snapshotOf(t testing.TB, s connector.Source, selection connector.Selection, readers int) (connector.Snapshot, connector.Columns) {
	t.Helper()
	table, err := s.Describe(t.Context(), selection)
	check(t, err)
	snap, err := s.Snapshot(t.Context(), connector.Read{Selection: selection, Table: table, Columns: table.Columns, Readers: readers})
	check(t, err)
	t.Cleanup(func() { _ = snap.Close() })
	return snap, table.Columns
}

// drain reads every part, with as many readers as the snapshot has.
func drain(ctx context.Context, snap connector.Snapshot, columns connector.Columns, consume func(part int, batch *vector.Batch) error) error {
	var readers errgroup.Group
	n, _ := snap.Readers()
	readers.SetLimit(n)
	for part := range snap.Parts() {
		readers.Go(func() error {
			out := vector.NewStream(columns.Types(), testLimits, func(batch *vector.Batch) error { return consume(part, batch) })
			if err := snap.Read(ctx, part, out); err != nil {
				return err
			}
			return out.Flush()
		})
	}
	return errors.Join(readers.Wait(), snap.Close())
}

func textOf(t types.Type, v *vector.Vector, row int) string {
	switch {
	case v.IsNull(row):
		return testbed.Null
	case t.Kind == types.Bytes:
		return hex.EncodeToString(v.Bytes(row))
	}
	return string(vector.NewFormatter(t)(nil, v, row))
}

func readText(t testing.TB, s connector.Source, selection connector.Selection) (rows [][]string) {
	t.Helper()
	snap, columns := snapshotOf(t, s, selection, 1)
	check(t, drain(t.Context(), snap, columns, func(_ int, batch *vector.Batch) error {
		for row := range batch.Rows {
			cells := make([]string, len(columns))
			for i, column := range columns {
				cells[i] = textOf(column.Type, batch.Columns[i], row)
			}
			rows = append(rows, cells)
		}
		return nil
	}))
	return rows
}

// copier moves tables between two servers as the engine does, a step at a time.
type copier struct {
	t      *testing.T
	source connector.Source
	sink   connector.Sink
	design connector.Design
}

func (c copier) stage(from, into string) (connector.Load, error) {
	ctx, target := c.t.Context(), named(into)
	table, err := c.source.Describe(ctx, whole(from))
	check(c.t, err)
	load := connector.Load{Target: target, Staging: target.Sibling(connector.OwnPrefix + "stage_" + target.Name), Key: table.Key, Design: c.design}
	if load.Existing, err = c.sink.Inspect(ctx, target); err != nil {
		return load, err
	}
	read := connector.Read{Selection: whole(from), Table: table, Readers: 1}
	for _, column := range table.Columns {
		d := plan.Decide(plan.Pair{Source: system, Sink: system, Dialect: c.sink.Dialect()}, column, plan.Rule{})
		if existing := load.Existing; existing != nil {
			if at := existing.Columns.Index(column.Name); at < 0 {
				load.Changes = append(load.Changes, connector.Change{Column: d.Target})
			} else if was := existing.Columns[at]; was.Type.Native != column.Type.Native {
				load.Changes = append(load.Changes, connector.Change{Column: d.Target, Was: &was})
			}
		}
		column.Type = d.Read
		read.Columns, load.Columns = append(read.Columns, column), append(load.Columns, d.Target)
	}
	staging, err := c.sink.Stage(ctx, load)
	if err != nil {
		return load, err
	}
	writer := must(staging.Writer(ctx))
	defer writer.Close()
	var sent int64
	err = drain(ctx, must(c.source.Snapshot(ctx, read)), read.Columns, func(_ int, batch *vector.Batch) error {
		sent += int64(batch.Rows)
		return writer.Write(batch)
	})
	if err == nil {
		err = writer.Commit()
	}
	if err != nil {
		return load, err
	}
	rows, err := staging.Seal(ctx)
	if err == nil {
		equal(c.t, rows, sent)
	}
	return load, err
}

func (c copier) publish(loads ...connector.Load) error {
	ops := []connector.Op{connector.Refresh{Loads: loads}}
	for _, load := range loads {
		ops = append(ops, connector.DropStaging{Load: load})
	}
	return c.sink.Apply(c.t.Context(), ops...)
}

// copy refreshes tables of the connection's own schema from those of the schema src, as one group.
func (c copier) copy(names ...string) error {
	var loads []connector.Load
	for _, name := range names {
		load, err := c.stage("src."+name, name)
		if err != nil {
			return err
		}
		loads = append(loads, load)
	}
	return c.publish(loads...)
}

// within returns a database with the schema src, and a copier inside it.
func within(t *testing.T, setup string) (*testbed.DB, copier) {
	t.Parallel()
	db := testbed.Postgres(t)
	db.Exec(t, "CREATE SCHEMA src;"+setup)
	return db, copier{t: t, source: sourceAt(t, db.URL), sink: sinkAt(t, db.URL)}
}
