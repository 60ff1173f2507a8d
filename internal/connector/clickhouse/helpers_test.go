package clickhouse

import (
	"context"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/testbed"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got the error %v, want one with %q", err, part)
		}
	}
}

func configFor(t testing.TB, url string) connector.Config {
	t.Helper()
	address, err := connector.ParseAddress(url)
	check(t, err)
	return connector.Config{Address: address, Dial: connector.DialDirect}
}

func sinkWith(t testing.TB, config connector.Config) *sink {
	t.Helper()
	opened, err := openSink(t.Context(), config)
	check(t, err)
	t.Cleanup(func() { opened.Close() })
	return opened.(*sink)
}

func sinkAt(t testing.TB, url string) *sink { t.Helper(); return sinkWith(t, configFor(t, url)) }

func sourceAt(t testing.TB, url string) connector.Source {
	t.Helper()
	opened, err := openSource(t.Context(), configFor(t, url))
	check(t, err)
	t.Cleanup(func() { opened.Close() })
	return opened
}

// endpoint is a database as one protocol reaches it.
type endpoint struct {
	*testbed.DB
	url, addr string
}

func (e endpoint) at(addr string) string { return strings.Replace(e.url, e.addr, addr, 1) }

func overBothProtocols(t *testing.T, test func(*testing.T, endpoint)) {
	t.Run("tcp", func(t *testing.T) { db := testbed.ClickHouse(t); test(t, endpoint{db, db.URL, db.Addr}) })
	t.Run("http", func(t *testing.T) { db := testbed.ClickHouse(t); test(t, endpoint{db, db.HTTPURL, db.HTTPAddr}) })
}

func named(name string) connector.TableName { return connector.TableName{Name: name} }

// columnsOf takes names and types in turn.
func columnsOf(t testing.TB, pairs ...string) (columns connector.Columns) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		parsed, err := dialect{}.Parse(pairs[i+1])
		check(t, err)
		columns = append(columns, connector.Column{Name: pairs[i], Type: parsed})
	}
	return columns
}

func batchOf(t testing.TB, columns connector.Columns, rows ...[]string) *vector.Batch {
	t.Helper()
	batch := vector.NewBatch(columns.Types())
	for i, column := range columns {
		parse := vector.NewParser(column.Type)
		for _, row := range rows {
			if row[i] == testbed.Null {
				batch.Columns[i].AppendNull()
			} else if why := parse(batch.Columns[i], []byte(row[i])); why != vector.Fits {
				t.Fatalf("%q does not fit %s", row[i], column.Type.Native)
			}
		}
	}
	batch.Rows = len(rows)
	return batch
}

func loadOf(t testing.TB, s *sink, target string, columns connector.Columns) connector.Load {
	t.Helper()
	existing, err := s.Inspect(t.Context(), named(target))
	check(t, err)
	return connector.Load{Target: named(target), Staging: named(connector.OwnPrefix + "stage__" + target), Columns: columns, Existing: existing}
}

// refresh stages, seals and publishes as the engine does, and returns the sealed count.
func refresh(t testing.TB, s *sink, load connector.Load, batches ...*vector.Batch) int64 {
	t.Helper()
	staged, err := s.Stage(t.Context(), load)
	check(t, err)
	w, err := staged.Writer(t.Context())
	check(t, err)
	defer w.Close()
	for _, batch := range batches {
		check(t, w.Write(batch))
	}
	check(t, w.Commit())
	rows, err := staged.Seal(t.Context())
	check(t, err)
	check(t, s.Apply(t.Context(), connector.Refresh{Loads: []connector.Load{load}}, connector.DropStaging{Load: load}))
	return rows
}

// readAll returns a selection as one batch. With opaque, vendor types come in their own encoding.
func readAll(ctx context.Context, s connector.Source, selection connector.Selection, opaque bool) (connector.Columns, *vector.Batch, error) {
	table, err := s.Describe(ctx, selection)
	if err != nil {
		return nil, nil, err
	}
	columns := table.Columns
	for i := range columns {
		if opaque && columns[i].Type.Verbatim {
			columns[i].Type.Kind = types.Opaque
		}
	}
	snap, err := s.Snapshot(ctx, connector.Read{Selection: selection, Table: table, Columns: columns, Readers: 1})
	if err != nil {
		return nil, nil, err
	}
	defer snap.Close()
	out := vector.NewStream(columns.Types(), vector.Limits{Rows: 1 << 30, Bytes: 1 << 30}, nil)
	return columns, out.Batch, snap.Read(ctx, 0, out)
}

func textsOf(column connector.Column, v *vector.Vector) (texts []string) {
	format := vector.NewFormatter(column.Type)
	for row := range v.Len() {
		if v.IsNull(row) {
			texts = append(texts, testbed.Null)
		} else {
			texts = append(texts, string(format(nil, v, row)))
		}
	}
	return texts
}
