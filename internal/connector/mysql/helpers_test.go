package mysql

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/testbed"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

const null = testbed.Null

var testLimits = vector.Limits{Rows: 1000, Bytes: 1 << 20}

// database is a fresh one on MySQL or MariaDB.
type database struct {
	*testbed.DB
	mariaDB bool
}

func onBoth(t *testing.T, test func(t *testing.T, db database)) {
	t.Parallel()
	t.Run("mysql", func(t *testing.T) { t.Parallel(); test(t, database{testbed.MySQL(t), false}) })
	t.Run("mariadb", func(t *testing.T) { t.Parallel(); test(t, database{testbed.MariaDB(t), true}) })
}

// onEachWire also runs a test with inserts on MariaDB, which unlike MySQL allows LOAD DATA by default.
func onEachWire(t *testing.T, test func(t *testing.T, db database)) {
	onBoth(t, test)
	t.Run("mariadb inserts", func(t *testing.T) {
		t.Parallel()
		db := testbed.MariaDB(t)
		db.URL += "?local_infile=false"
		test(t, database{db, true})
	})
}

// account returns the address of a new user with privileges on the database.
func (db database) account(t *testing.T, identified, privileges string) (user, url string) {
	t.Helper()
	user = "u" + strings.ToLower(rand.Text()[:12])
	if identified == "" {
		identified = "BY '" + testPassword + "'"
	}
	db.Exec(t, fmt.Sprintf("CREATE USER %s IDENTIFIED %s; GRANT %s ON %s.* TO %[1]s", user, identified, privileges, db.Name))
	t.Cleanup(func() { db.Exec(t, "DROP USER "+user) })
	return user, db.URLAs(user, testPassword)
}

// testPassword is longer than a login's challenge, which wraps around it.
const testPassword = "s3cret/with@signs and more than twenty"

// sequence returns a table of the column n, from 0 up to 10^digits.
func sequence(digits int) string {
	const ten = "(SELECT 0 d UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 UNION SELECT 5 UNION SELECT 6 UNION SELECT 7 UNION SELECT 8 UNION SELECT 9)"
	var sum, tables []string
	for i := range digits {
		sum, tables = append(sum, fmt.Sprintf("d%d.d * %d", i, vector.Pow10[i])), append(tables, fmt.Sprintf("%s d%d", ten, i))
	}
	return "(SELECT " + strings.Join(sum, " + ") + " AS n FROM " + strings.Join(tables, ", ") + ") numbers"
}

func configFor(t testing.TB, url string) connector.Config {
	t.Helper()
	return connector.Config{Address: must(connector.ParseAddress(url))(t), Dial: connector.DialDirect}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v; want one with %q", err, part)
		}
	}
}

func wantMatch(t testing.TB, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		t.Errorf("%s is not in:\n%s", pattern, text)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%.3000s", diff)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting until %s", what)
		}
	}
}

func newSource(t testing.TB, url string) connector.Source { return sourceWith(t, configFor(t, url)) }

func sourceWith(t testing.TB, config connector.Config) connector.Source {
	t.Helper()
	s := must(openSource(t.Context(), config))(t)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func newSink(t testing.TB, url string) *sink {
	t.Helper()
	s := must(openSink(t.Context(), configFor(t, url)))(t)
	t.Cleanup(func() { _ = s.Close() })
	return s.(*sink)
}

func name(table string) connector.TableName { return connector.TableName{Name: table} }

func whole(table string) connector.Selection { return connector.Selection{Table: name(table)} }

func describe(t testing.TB, s connector.Source, selection connector.Selection, readers int) connector.Read {
	t.Helper()
	table := must(s.Describe(t.Context(), selection))(t)
	return connector.Read{Selection: selection, Table: table, Columns: table.Columns, Readers: readers}
}

func readPart(ctx context.Context, snap connector.Snapshot, part int, columns connector.Columns, consume func(*vector.Batch) error) error {
	out := vector.NewStream(columns.Types(), testLimits, consume)
	if err := snap.Read(ctx, part, out); err != nil {
		return err
	}
	return out.Flush()
}

func readBatches(ctx context.Context, s connector.Source, read connector.Read, consume func(*vector.Batch) error) error {
	snap, err := s.Snapshot(ctx, read)
	if err != nil {
		return err
	}
	defer snap.Close()
	for part := range snap.Parts() {
		if err := readPart(ctx, snap, part, read.Columns, consume); err != nil {
			return err
		}
	}
	return nil
}

// collect appends the canonical text of each row, with bytes in hexadecimal.
func collect(columns connector.Columns, rows *[][]string) func(*vector.Batch) error {
	return func(batch *vector.Batch) error {
		first := len(*rows)
		*rows = append(*rows, make([][]string, batch.Rows)...)
		for i, v := range batch.Columns {
			format := vector.NewFormatter(columns[i].Type)
			for row := range batch.Rows {
				text := null
				if !v.IsNull(row) && columns[i].Type.Kind == types.Bytes {
					text = hex.EncodeToString(v.Bytes(row))
				} else if !v.IsNull(row) {
					text = string(format(nil, v, row))
				}
				(*rows)[first+row] = append((*rows)[first+row], text)
			}
		}
		return nil
	}
}

func tryRows(t testing.TB, s connector.Source, selection connector.Selection) (rows [][]string, err error) {
	t.Helper()
	read := describe(t, s, selection, 1)
	err = readBatches(t.Context(), s, read, collect(read.Columns, &rows))
	return rows, err
}

func readRows(t testing.TB, s connector.Source, selection connector.Selection) [][]string {
	t.Helper()
	return must(tryRows(t, s, selection))(t)
}

func natives(columns connector.Columns) (all []string) {
	for _, c := range columns {
		all = append(all, c.Type.Native)
	}
	return all
}

// columnsOf parses definitions such as "id int"; a ? at the end allows NULL.
func columnsOf(t testing.TB, d dialect, definitions ...string) (columns connector.Columns) {
	t.Helper()
	for _, definition := range definitions {
		definition, nullable := strings.CutSuffix(definition, "?")
		name, native, _ := strings.Cut(definition, " ")
		columns = append(columns, connector.Column{Name: name, Type: must(d.Parse(native))(t).OrNull(nullable)})
	}
	return columns
}

func loadOf(t testing.TB, s *sink, table string, columns connector.Columns, key ...string) connector.Load {
	t.Helper()
	return connector.Load{
		Target: name(table), Staging: name(connector.OwnPrefix + "stage__" + table), Columns: columns, Key: key,
		Existing: must(s.Inspect(t.Context(), name(table)))(t),
	}
}

// stageWith fills a load's staging table from feed, and returns the sealed count.
func stageWith(ctx context.Context, s *sink, load connector.Load, feed func(write func(*vector.Batch) error) error) (int64, error) {
	staged, err := s.Stage(ctx, load)
	if err != nil {
		return 0, err
	}
	w, err := staged.Writer(ctx)
	if err != nil {
		return 0, err
	}
	defer w.Close()
	if err := feed(w.Write); err != nil {
		return 0, err
	}
	if err := w.Commit(); err != nil {
		return 0, err
	}
	w.Close()
	return staged.Seal(ctx)
}

// stage writes rows of canonical text. Strings pass no guard, so that the server is their only judge.
func stage(t testing.TB, s *sink, load connector.Load, rows ...[]string) error {
	t.Helper()
	batch := vector.NewBatch(load.Columns.Types())
	for i, v := range batch.Columns {
		parse := vector.NewParser(load.Columns[i].Type)
		for _, row := range rows {
			if row[i] == null {
				v.AppendNull()
			} else if v.Width == 0 {
				v.AppendBytes([]byte(row[i]))
			} else if parse(v, []byte(row[i])) != vector.Fits {
				t.Fatalf("%q is no %s", row[i], load.Columns[i].Type.Native)
			}
		}
	}
	batch.Rows = len(rows)
	sealed, err := stageWith(t.Context(), s, load, func(write func(*vector.Batch) error) error { return write(batch) })
	if err == nil {
		equal(t, sealed, int64(len(rows)))
	}
	return err
}

func publish(t testing.TB, s *sink, loads ...connector.Load) error {
	ops := []connector.Op{connector.Refresh{Loads: loads}}
	for _, load := range loads {
		ops = append(ops, connector.DropStaging{Load: load})
	}
	return s.Apply(t.Context(), ops...)
}

// copyTable copies within one server, as a run between two systems of one kind does.
func copyTable(t testing.TB, from connector.Source, to *sink, table, into string) {
	t.Helper()
	read := describe(t, from, whole(table), 1)
	read.Columns = append(connector.Columns{}, read.Columns...)
	var landed connector.Columns
	for i, c := range read.Columns {
		c.Type = must(to.Dialect().Land(c.Type, false))(t)
		if c.Type.Verbatim {
			c.Type.Kind, read.Columns[i].Type.Kind = types.Opaque, types.Opaque
		}
		landed = append(landed, c)
	}
	load := loadOf(t, to, into, landed, read.Table.Key...)
	must(stageWith(t.Context(), to, load, func(write func(*vector.Batch) error) error { return readBatches(t.Context(), from, read, write) }))(t)
	check(t, publish(t, to, load))
	equal(t, natives(must(to.Inspect(t.Context(), name(into)))(t).Columns), natives(landed))
}
