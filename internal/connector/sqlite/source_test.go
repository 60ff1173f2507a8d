package sqlite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/testbed"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

func TestInventoryReadsAsItsText(t *testing.T) {
	for _, encoding := range []string{"UTF-8", "UTF-16be"} {
		db, inventory := testbed.SQLite(t), dialect{}.Inventory()
		script := []string{"PRAGMA encoding = '" + encoding + "'; BEGIN;"}
		for i, specimen := range inventory {
			script = append(script, fmt.Sprintf("CREATE TABLE t%d (v %s); INSERT INTO t%[1]d VALUES (NULL)", i, specimen.Native))
			for _, value := range specimen.Values {
				script = append(script, ", ("+value.Literal+")")
			}
			script = append(script, ";")
		}
		db.Exec(t, strings.Join(script, "")+"COMMIT")
		s := newSource(t, db.Name)
		for i, specimen := range inventory {
			want := []string{testbed.Null}
			for _, value := range specimen.Values {
				want = append(want, value.Text)
			}
			equal(t, readTexts(t, s, readOf(t, s, connector.Selection{Table: named(fmt.Sprint("t", i))}))[0], want)
		}
	}
}

func TestValuesOfAnotherTypeAreMarked(t *testing.T) {
	db := testbed.SQLite(t)
	db.Exec(t, `CREATE TABLE t (i INTEGER, n NUMERIC(10,2), d DATETIME, b BOOLEAN, j JSON, r REAL);
		INSERT INTO t VALUES (1.5, 0.1 + 0.2, 1700000000, 2, '{', 'n/a'),
			('', 1e20, '2024-01-01 10:00:00+02:00', 'true', x'5b5d', 7), (x'3132', 1.98, '2024-02-30', 0, 1.5, x'')`)
	s := newSource(t, db.Name)
	equal(t, readTexts(t, s, readOf(t, s, connector.Selection{Table: named("T")})), [][]string{
		{"?1.5", "?", "?x'3132'"},
		{"?0.30000000000000004", "?100000000000000000000", "1.98"},
		{"?1700000000", "?2024-01-01 10:00:00+02:00", "?2024-02-30"},
		{"?2", "true", "false"},
		{"?{", "[]", "1.5"},
		{"?n/a", "7", "?x''"},
	})
}

func TestContractOverrulesADeclaration(t *testing.T) {
	db := testbed.SQLite(t)
	db.Exec(t, `CREATE TABLE t (unix DATETIME, zoned DATETIME, spelled DATETIME, bare);
		INSERT INTO t VALUES (1700000000, '2024-01-01T10:00:00Z', '2024-01-01T10:00', '2024-01-01')`)
	s := newSource(t, db.Name)
	declared := map[string]types.Type{"unix": types.NewInt(64), "zoned": types.NewTimestamp(0, types.Instant), "spelled": types.NewText(3), "bare": types.NewDate()}
	read := readOf(t, s, connector.Selection{Table: named("t"), Declared: declared})
	equal(t, readTexts(t, s, read), [][]string{{"1700000000"}, {"2024-01-01 10:00:00+00:00"}, {"2024-01-01T10:00"}, {"2024-01-01"}})
	equal(t, read.Columns[2].Type.Length, 0) // the cast has yet to check it
	equal(t, read.Columns[3].Type.Kind, types.Date)
}

func describeTypes(read connector.Read) string {
	var names []string
	for _, column := range read.Columns {
		names = append(names, column.Name+" "+column.Type.String())
	}
	return strings.Join(names, ", ")
}

func TestUntypedColumnsAreInferredFromEveryRow(t *testing.T) {
	db := testbed.SQLite(t)
	db.Exec(t, "CREATE TABLE t (i, r MONEY, wide, s, b, none);"+series(5000)+"INSERT INTO t SELECT i, i, 0.5, i, 'a', NULL FROM n;"+
		"INSERT INTO t VALUES (NULL, 1.5, 9007199254740993, 'x', x'00', NULL)")
	read := readOf(t, newSource(t, db.Name), connector.Selection{Table: named("t")})
	equal(t, describeTypes(read), "i bigint, r double, wide decimal, s string, b binary, none string")
	equal(t, read.Table.Rows, 5001)
}

func TestViewsQueriesAndWhere(t *testing.T) {
	db := testbed.SQLite(t)
	db.Exec(t, `CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT, total NUMERIC(10,2), twice INT AS (id * 2));
		INSERT INTO t VALUES (1, 1.98), (2, 3); CREATE VIEW v AS SELECT total, id || 'x' AS code FROM t;
		CREATE VIRTUAL TABLE f USING fts5(body); INSERT INTO f VALUES ('word'); CREATE TABLE __intact__own (a)`)
	before := must(os.ReadFile(db.Name))
	s := newSource(t, db.Name)
	var listed []string
	for _, listing := range must(s.Tables(t.Context())) {
		if !listing.OnlyByName {
			listed = append(listed, listing.Name.Name)
		}
	}
	equal(t, listed, []string{"f", "t", "v"})

	for _, c := range []struct {
		selection connector.Selection
		types     string
		texts     [][]string
	}{
		{connector.Selection{Table: named("t"), Where: "id = 2 -- note"}, "id bigint, total decimal(10,2), twice bigint", [][]string{{"2"}, {"3.00"}, {"4"}}},
		{connector.Selection{Table: named("v")}, "total decimal(10,2), code string", [][]string{{"1.98", "3.00"}, {"1x", "2x"}}},
		{connector.Selection{Table: named("f")}, "body string", [][]string{{"word"}}},
		{connector.Selection{Query: "SELECT total, count(*) AS n FROM t GROUP BY 1;", Where: "total > 2"}, "total decimal(10,2), n bigint", [][]string{{"3.00"}, {"1"}}},
		{connector.Selection{Query: "SELECT id FROM t WHERE id = 1 UNION ALL SELECT '007'"}, "id string", [][]string{{"1", "007"}}},
	} {
		read := readOf(t, s, c.selection)
		equal(t, describeTypes(read), c.types)
		equal(t, readTexts(t, s, read), c.texts)
	}
	for words, selection := range map[string]connector.Selection{
		`did you mean "t"`:        {Table: named("tt")},
		"no schemas":              {Table: connector.TableName{Schema: "shop", Name: "t"}},
		"no such column: totl":    {Table: named("t"), Where: "totl > 1"},
		`no such column: "draft"`: {Table: named("t"), Where: `id <> "draft"`},
		"cannot run the query":    {Query: "DELETE FROM t RETURNING id"},
		"more than one statement": {Query: "SELECT 1); DROP TABLE t; --"},
	} {
		_, err := s.Describe(t.Context(), selection)
		wantError(t, err, words)
		equal(t, fault.ClassOf(err), fault.Refused)
	}
	equal(t, must(os.ReadFile(db.Name)), before)
}

func TestKeysAndIndexes(t *testing.T) {
	db := testbed.SQLite(t)
	db.Exec(t, `CREATE TABLE a (x TEXT COLLATE NOCASE, y INT, z, PRIMARY KEY (y, x)); CREATE INDEX ON_z ON a (z, lower(x));
		CREATE TABLE b (id INTEGER PRIMARY KEY); CREATE TABLE c (id INTEGER PRIMARY KEY DESC)`)
	s := newSource(t, db.Name)
	describe := func(name string) connector.SourceTable {
		return must(s.Describe(t.Context(), connector.Selection{Table: named(name)}))
	}
	a, b, c := describe("a"), describe("b").Columns[0], describe("c").Columns[0]
	equal(t, a.Key, []string{"y", "x"})
	equal(t, []bool{a.Columns[0].LooseEquality, a.Columns[0].Indexed, a.Columns[1].Indexed, a.Columns[2].Indexed}, []bool{true, false, true, true})
	// Only a key that is the rowid cannot hold NULL or text.
	equal(t, []bool{b.Type.Nullable, b.Type.Special.Has(types.Stray), c.Type.Nullable, c.Type.Special.Has(types.Stray)}, []bool{false, false, true, true})

	link := filepath.Join(t.TempDir(), "link.db")
	ok(t, os.Symlink(db.Name, link))
	equal(t, must(newSink(t, link).Inspect(t.Context(), named("A"))).Location, a.Location)
}

func TestPartsAreEvenAndOfOneMoment(t *testing.T) {
	const count = 2*rowsPerPart + 7
	db := testbed.SQLite(t)
	db.Exec(t, "PRAGMA journal_mode = WAL; CREATE TABLE t (id INTEGER PRIMARY KEY, rowid TEXT);"+series(count-2)+"INSERT INTO t (id) SELECT i FROM n;"+
		"INSERT INTO t (id) VALUES (-9223372036854775808), (9223372036854775807)")
	s := newSource(t, db.Name)
	read := readOf(t, s, connector.Selection{Table: named("t")})
	snapshot := must(s.Snapshot(t.Context(), read))
	defer snapshot.Close()
	db.Exec(t, "DELETE FROM t WHERE id % 2 = 0")

	readers, _ := snapshot.Readers()
	equal(t, readers, 3)
	counts := make([]int, snapshot.Parts())
	var group errgroup.Group
	for part := range counts {
		group.Go(func() error {
			out := vector.NewStream(read.Columns.Types(), smallBatches, func(b *vector.Batch) error { counts[part] += b.Rows; return nil })
			return errors.Join(snapshot.Read(t.Context(), part, out), out.Flush())
		})
	}
	ok(t, group.Wait())
	equal(t, counts, []int{rowsPerPart, rowsPerPart, 7})
}

func TestStorageClassesSurviveInOneFile(t *testing.T) {
	db := testbed.SQLite(t)
	db.Exec(t, "CREATE TABLE t (i INTEGER, n NUMERIC(10,2), d DATETIME, s TEXT, b BLOB, bare, r REAL); CREATE TABLE exact (v ANY) STRICT;"+
		"INSERT INTO exact VALUES (1), (1.0), ('1'), ('007'), (x'31'), (''), (x''), (NULL), (0.1 + 0.2), (CAST(x'ff00' AS TEXT));"+
		series(500)+"INSERT INTO t SELECT v, v, v, v, v, v, v FROM exact, n")
	from, to := newSource(t, db.Name), newSink(t, db.Name)
	var group errgroup.Group
	for _, name := range []string{"t", "exact"} {
		for i := range 2 {
			group.Go(func() error { return copyStored(t, from, to, name, fmt.Sprint(name, i)) })
		}
	}
	ok(t, group.Wait())
	stored := func(table string, columns ...string) string {
		for i, column := range columns {
			columns[i] = fmt.Sprintf("typeof(%s), hex(%[1]s), quote(%[1]s + 0)", column)
		}
		return rows(t, db, "SELECT "+strings.Join(columns, ", ")+" FROM "+table)
	}
	equal(t, stored("t1", "i", "n", "d", "s", "b", "bare", "r"), stored("t", "i", "n", "d", "s", "b", "bare", "r"))
	equal(t, stored("exact0", "v"), stored("exact", "v"))
}

func TestCancellingStopsAQuery(t *testing.T) {
	db := testbed.SQLite(t)
	db.Exec(t, "CREATE TABLE t (i INTEGER)")
	s := newSource(t, db.Name)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err := s.Describe(ctx, connector.Selection{Query: series(1<<60) + "SELECT count(*) FROM n"})
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	equal(t, len(must(s.Tables(t.Context()))), 1)
}

func TestBadAddresses(t *testing.T) {
	folder := t.TempDir()
	csv := filepath.Join(folder, "a.csv")
	ok(t, os.WriteFile(csv, []byte(strings.Repeat("a,b\n", 200)), 0o600))
	for path, words := range map[string]string{
		csv: "not a SQLite database", folder: "not a file", folder + "/no/a.db": "folder", ":memory:": ":memory:", folder + "/a.db?mode=ro": "neither options",
	} {
		_, err := openSource(t.Context(), at(path))
		wantError(t, err, words)
		_, err = openSink(t.Context(), at(path))
		wantError(t, err, words)
	}
	_, err := openSource(t.Context(), at(folder+"/missing.db"))
	wantError(t, err, "does not exist")
	equal(t, len(must(os.ReadDir(folder))), 1)
}
