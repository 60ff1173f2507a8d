package sqlite

import (
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/testbed"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

var smallBatches = vector.Limits{Rows: 1000, Bytes: 1 << 20}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got the error %v, want one with %q", err, words)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// rows returns what the sqlite3 shell reads, as "a b; c d".
func rows(t testing.TB, db *testbed.DB, query string) string {
	t.Helper()
	var lines []string
	for _, row := range db.Query(t, query) {
		lines = append(lines, strings.Join(row, " "))
	}
	return strings.Join(lines, "; ")
}

func at(path string) connector.Config {
	return connector.Config{Address: connector.Address{Scheme: system, Path: path}}
}

func named(name string) connector.TableName { return connector.TableName{Name: name} }

func newSink(t testing.TB, path string) connector.SQLSink {
	t.Helper()
	s, err := openSink(t.Context(), at(path))
	ok(t, err)
	t.Cleanup(func() { ok(t, s.Close()) })
	return s.(connector.SQLSink)
}

func newSource(t testing.TB, path string) connector.Source {
	t.Helper()
	s, err := openSource(t.Context(), at(path))
	ok(t, err)
	t.Cleanup(func() { ok(t, s.Close()) })
	return s
}

// columns takes "name TYPE", with a ! at the end for NOT NULL.
func columns(definitions ...string) (all connector.Columns) {
	for _, definition := range definitions {
		definition, required := strings.CutSuffix(definition, "!")
		name, native, _ := strings.Cut(definition, " ")
		all = append(all, connector.Column{Name: name, Type: must(sinkDialect{}.Parse(native)).OrNull(!required)})
	}
	return all
}

// loadOf returns a load of all the target's columns, or of the given ones.
func loadOf(t testing.TB, s connector.Sink, name string, written ...connector.Column) connector.Load {
	t.Helper()
	existing, err := s.Inspect(t.Context(), named(name))
	ok(t, err)
	if written == nil {
		written = existing.Columns
	}
	return connector.Load{Target: named(name), Staging: named(connector.OwnPrefix + "stage_" + name), Columns: written, Existing: existing}
}

// batchOf parses rows of canonical text.
func batchOf(columns connector.Columns, rows ...[]string) *vector.Batch {
	batch := vector.NewBatch(columns.Types())
	batch.Rows = len(rows)
	for i, column := range columns {
		parse := vector.NewParser(column.Type)
		for _, row := range rows {
			if row[i] == testbed.Null {
				batch.Columns[i].AppendNull()
			} else if why := parse(batch.Columns[i], []byte(row[i])); why != vector.Fits {
				panic(fmt.Sprintf("%s into %s: %s", row[i], column.Type.Native, why.Describe(column.Type)))
			}
		}
	}
	return batch
}

// stage fills a staging table with what produce writes.
func stage(t testing.TB, s connector.Sink, load connector.Load, produce func(write func(*vector.Batch) error) error) error {
	staging, err := s.Stage(t.Context(), load)
	if err != nil {
		return err
	}
	writer := must(staging.Writer(t.Context()))
	defer writer.Close()
	var written int64
	err = produce(func(batch *vector.Batch) error {
		written += int64(batch.Rows)
		return writer.Write(batch)
	})
	if err != nil {
		return err
	}
	if err := writer.Commit(); err != nil {
		return err
	}
	if staged, err := staging.Seal(t.Context()); err != nil || staged != written {
		return fmt.Errorf("staged %d rows of %d: %w", staged, written, err)
	}
	return nil
}

func stageRows(t testing.TB, s connector.Sink, load connector.Load, rows ...[]string) error {
	return stage(t, s, load, func(write func(*vector.Batch) error) error { return write(batchOf(load.Columns, rows...)) })
}

func publish(t testing.TB, s connector.Sink, loads ...connector.Load) error {
	ops := []connector.Op{connector.Refresh{Loads: loads}}
	for _, load := range loads {
		ops = append(ops, connector.DropStaging{Load: load})
	}
	return s.Apply(t.Context(), ops...)
}

func refreshWith(t testing.TB, s connector.Sink, load connector.Load, rows ...[]string) error {
	if err := stageRows(t, s, load, rows...); err != nil {
		return err
	}
	return publish(t, s, load)
}

func readParts(t testing.TB, s connector.Source, read connector.Read, consume func(*vector.Batch) error) error {
	snapshot, err := s.Snapshot(t.Context(), read)
	if err != nil {
		return err
	}
	defer snapshot.Close()
	out := vector.NewStream(read.Columns.Types(), smallBatches, consume)
	for part := range snapshot.Parts() {
		if err := snapshot.Read(t.Context(), part, out); err != nil {
			return err
		}
	}
	return out.Flush()
}

func readOf(t testing.TB, s connector.Source, selection connector.Selection) connector.Read {
	t.Helper()
	table, err := s.Describe(t.Context(), selection)
	ok(t, err)
	return connector.Read{Selection: selection, Table: table, Columns: table.Columns, Readers: 4}
}

// readTexts returns each column's canonical texts. A marked value starts with a question mark.
func readTexts(t testing.TB, s connector.Source, read connector.Read) [][]string {
	t.Helper()
	texts := make([][]string, len(read.Columns))
	ok(t, readParts(t, s, read, func(batch *vector.Batch) error {
		for i, v := range batch.Columns {
			format := vector.NewFormatter(read.Columns[i].Type)
			for row := range batch.Rows {
				text := string(format(nil, v, row))
				if _, marked := v.MarkAt(row); marked {
					text = "?" + text
				} else if v.IsNull(row) {
					text = testbed.Null
				} else if read.Columns[i].Type.Kind == types.Bytes {
					text = hex.EncodeToString([]byte(text))
				}
				texts[i] = append(texts[i], text)
			}
		}
		return nil
	}))
	return texts
}

// copyStored copies a table to a new one in SQLite's own encoding.
func copyStored(t testing.TB, from connector.Source, to connector.Sink, name, into string) error {
	read := readOf(t, from, connector.Selection{Table: named(name)})
	for i := range read.Columns {
		read.Columns[i].Type.Kind = types.Opaque
	}
	load := loadOf(t, to, into, read.Columns...)
	load.Key = read.Table.Key
	if err := stage(t, to, load, func(write func(*vector.Batch) error) error { return readParts(t, from, read, write) }); err != nil {
		return err
	}
	return publish(t, to, load)
}

// series is the start of a statement that has the table n(i), from 1 to count.
func series(count int) string {
	return fmt.Sprintf("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d) ", count)
}
