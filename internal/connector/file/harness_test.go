package file

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/infer"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// write makes files, given as names and contents in turn, in a new current folder.
func write(t testing.TB, files ...string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for i := 0; i < len(files); i += 2 {
		if err := errors.Join(os.MkdirAll(filepath.Dir(files[i]), 0o700), os.WriteFile(files[i], []byte(files[i+1]), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

type request struct {
	path     string
	options  connector.FileOptions
	declared map[string]types.Type
	readers  int
	lenient  bool
	// consume replaces the gathering of rows.
	consume func(*vector.Batch) error
}

type result struct {
	name    string
	columns connector.Columns
	// rows have their values between bars, with ∅ for NULL and ! before a stray.
	rows            []string
	restarts, lanes int
	// rejected are the malformed records, as "line: text".
	rejected []string
}

func (r result) String() string {
	var header []string
	for _, c := range r.columns {
		header = append(header, c.Name+" "+c.Type.String())
	}
	return strings.Join(append([]string{strings.Join(header, "|")}, r.rows...), "\n")
}

// load reads the first table at a path as the engine does.
func (q request) load(ctx context.Context) (r result, _ error) {
	source, err := Driver().OpenSource(ctx, connector.Config{Address: connector.Address{Path: q.path}, Files: q.options})
	if err != nil {
		return r, err
	}
	defer source.Close()
	tables, err := source.Tables(ctx)
	if err != nil {
		return r, err
	}
	for r.name = tables[0].Name.Name; ; r.restarts++ {
		if err := q.read(ctx, source, &r); !errors.Is(err, connector.ErrDescribeAgain) || r.restarts > 3 {
			return r, err
		}
	}
}

func (q request) read(ctx context.Context, source connector.Source, r *result) error {
	selection := connector.Selection{Table: connector.TableName{Name: r.name}, Declared: q.declared, Lenient: q.lenient}
	table, err := source.Describe(ctx, selection)
	if err != nil {
		return err
	}
	var mu sync.Mutex
	reject := func(record infer.Malformed) error {
		mu.Lock()
		defer mu.Unlock()
		r.rejected = append(r.rejected, fmt.Sprint(record.Line, ": ", record.Text))
		return nil
	}
	snapshot, err := source.Snapshot(ctx, connector.Read{Selection: selection, Table: table, Columns: table.Columns, Readers: max(q.readers, 1), Reject: reject})
	if err != nil {
		return err
	}
	defer snapshot.Close()
	r.columns, r.rows, r.rejected, r.lanes = table.Columns, nil, nil, snapshot.Parts()
	if q.consume == nil {
		q.consume = func(batch *vector.Batch) error {
			mu.Lock()
			defer mu.Unlock()
			r.rows = append(r.rows, show(table.Columns, batch)...)
			return nil
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	for part := range snapshot.Parts() {
		group.Go(func() error {
			out := vector.NewStream(table.Columns.Types(), vector.Limits{Rows: 16384, Bytes: 4 << 20}, q.consume)
			if err := snapshot.Read(ctx, part, out); err != nil {
				return err
			}
			return out.Flush()
		})
	}
	return group.Wait()
}

func show(columns connector.Columns, batch *vector.Batch) []string {
	rows := make([][]byte, batch.Rows)
	for i, v := range batch.Columns {
		format := vector.NewFormatter(columns[i].Type)
		for row := range rows {
			if rows[row] = append(rows[row], '|'); v.IsNull(row) {
				rows[row] = append(rows[row], "∅"...)
			} else if stray, ok := v.MarkAt(row); ok {
				rows[row] = append(rows[row], "!"+stray...)
			} else {
				rows[row] = format(rows[row], v, row)
			}
		}
	}
	shown := make([]string, len(rows))
	for i, row := range rows {
		shown[i] = string(row[1:])
	}
	return shown
}

func (q request) mustLoad(t testing.TB) result {
	t.Helper()
	r, err := q.load(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func (q request) mustGive(t testing.TB, want string) {
	t.Helper()
	if got := q.mustLoad(t).String(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func (q request) mustFail(t testing.TB, parts ...string) {
	t.Helper()
	r, err := q.load(t.Context())
	if err == nil {
		t.Fatalf("no error, but\n%.500s", r)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("the error lacks %q:\n%v", part, err)
		}
	}
}
