package sqlite

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/testbed"
	"github.com/intact-el/intact/internal/vector"
)

const listObjects = "SELECT name FROM sqlite_schema WHERE sql IS NOT NULL ORDER BY name"

func TestWhatEachTypeStores(t *testing.T) {
	cases := [][3]string{
		{"INTEGER", "-9223372036854775808", "-9223372036854775808"},
		{"BOOLEAN", "true", "1"},
		{"REAL", "0.25", "0.25"},
		{"DECIMAL_TEXT(38,20)", "123456789012345678.00000000000000000001", "'123456789012345678.00000000000000000001'"},
		{"DECIMAL_TEXT(20,0)", "18446744073709551615", "'18446744073709551615'"},
		{"DECIMAL_TEXT(5,2)", "NaN", "'NaN'"},
		{"DECIMAL_TEXT", "1.50", "'1.50'"},
		{"NUMERIC(10,2)", "1.98", "1.98"},
		{"NUMERIC(10,2)", "2", "2"},
		{"NUMERIC(18,0)", "999999999999999999", "999999999999999999"},
		{"NUMERIC", "1e18", "1000000000000000000"},
		{"TEXT", "007", "'007'"},
		{"TEXT", "", "''"},
		{"ANY", "007", "'007'"},
		{"BLOB", "", "X''"},
		{"BLOB", "\x00\xff", "X'00FF'"},
		{"DATE", "0000-00-00", "'0000-00-00'"},
		{"DATE", "-0044-03-15", "'-0044-03-15'"},
		{"DATE", "infinity", "'infinity'"},
		{"TIME(1)", "-838:59:59.5", "'-838:59:59.5'"},
		{"DATETIME", "1955-02-28 00:00:00", "'1955-02-28 00:00:00'"},
		{"DATETIME", "1955-02-28 00:00:00.5", "'1955-02-28 00:00:00.500000'"},
		{"DATETIME(9)", "9999-12-31 23:59:59.999999999", "'9999-12-31 23:59:59.999999999'"},
		{"TIMESTAMPTZ", "2024-03-31 02:30:00+02:00", "'2024-03-31 00:30:00+00:00'"},
		{"DATETIMEOFFSET(0)", "2024-03-31 02:30:00-09:30", "'2024-03-31 02:30:00-09:30'"},
		{"UUID", "00000000-0000-0000-0000-0000000000e1", "'00000000-0000-0000-0000-0000000000e1'"},
		{"JSON_TEXT", "1.10", "'1.10'"},
		{"JSON", " 9223372036854775807", "9223372036854775807"},
		{"JSON", "[1.10]", "'[1.10]'"},
	}
	var definitions, values, nulls, quotes, want []string
	for i, c := range cases {
		definitions, values, want = append(definitions, fmt.Sprint("c", i, " ", c[0])), append(values, c[1]), append(want, c[2])
		quotes, nulls = append(quotes, fmt.Sprintf("quote(c%d)", i)), append(nulls, testbed.Null)
	}
	db := testbed.SQLite(t)
	s := newSink(t, db.Name)
	load := loadOf(t, s, "t", columns(definitions...)...)
	ok(t, refreshWith(t, s, load, values, nulls))
	equal(t, db.Query(t, "SELECT "+strings.Join(quotes, ", ")+" FROM t LIMIT 1")[0], want)
	equal(t, db.Query(t, "SELECT * FROM t WHERE rowid = 2")[0], nulls)
	equal(t, must(s.Inspect(t.Context(), named("t"))).Columns, load.Columns)
}

func TestNumbersThatAffinityWouldChangeAreRefused(t *testing.T) {
	s := newSink(t, filepath.Join(t.TempDir(), "a.db"))
	for native, value := range map[string]string{"NUMERIC": "1152921504606847000", "JSON": "0.10000000000000000001"} {
		wantError(t, stageRows(t, s, loadOf(t, s, "t", columns("v "+native)...), []string{value}), "would change the number "+value)
	}
}

func TestShortDecimalsSurviveAsReals(t *testing.T) {
	random, path := rand.New(rand.NewPCG(1, 2)), filepath.Join(t.TempDir(), "a.db")
	var definitions []string
	values := make([][]string, 1000)
	for scale := 1; scale <= realDigits; scale++ {
		definitions = append(definitions, fmt.Sprintf("c%d NUMERIC(15,%[1]d)", scale))
		for row := range values {
			values[row] = append(values[row], fmt.Sprintf("%de-%d", random.Int64N(2e15-1)-(1e15-1), scale))
		}
	}
	s := newSink(t, path)
	load := loadOf(t, s, "t", columns(definitions...)...)
	ok(t, refreshWith(t, s, load, values...))
	from, want := newSource(t, path), batchOf(load.Columns, values...)
	ok(t, readParts(t, from, readOf(t, from, connector.Selection{Table: named("t")}), func(got *vector.Batch) error {
		for i, v := range got.Columns {
			equal(t, string(v.Data), string(want.Columns[i].Data))
		}
		return nil
	}))
}

func TestNothingIsCreatedUntilSomethingIsWritten(t *testing.T) {
	folder := t.TempDir()
	s := newSink(t, filepath.Join(folder, "a.db"))
	load := loadOf(t, s, "t", columns("v TEXT")...)
	equal(t, len(must(s.Records(t.Context(), load.Target, "run"))), 0)
	must(s.Hold(t.Context(), load.Target, nil))()
	ok(t, s.Apply(t.Context(), connector.DropStaging{Load: load}, connector.Drop{Table: load.Target}))
	for _, finding := range s.Diagnose(t.Context(), []connector.TableName{load.Target}) {
		equal(t, finding.Status, connector.OK)
	}
	equal(t, len(must(os.ReadDir(folder))), 0)
}

func TestRefreshKeepsWhatHangsOnATarget(t *testing.T) {
	const name = `Größe "x"; DROP TABLE y`
	quoted := syntax.Name(name)
	db := testbed.SQLite(t)
	s := newSink(t, db.Name)
	load := loadOf(t, s, name, columns("order INTEGER!", `a"b DECIMAL_TEXT(9,2)`)...)
	load.Key, load.Design.Indexes = []string{"order"}, []connector.Index{{Name: "i", Columns: []string{`a"b`}, Unique: true}}
	ok(t, refreshWith(t, s, load, []string{"1", "1.5"}))
	db.Exec(t, "CREATE VIEW v AS SELECT * FROM "+quoted+"; CREATE VIEW broken AS SELECT * FROM gone; CREATE TABLE log (n)")

	load = loadOf(t, s, name)
	if !swaps(load) || load.Existing.Identity == "" || load.Existing.Empty {
		t.Errorf("intact's own table is not known as such: %+v", load.Existing)
	}
	widen := func(native, added string) {
		load.Changes = []connector.Change{{Column: columns(`a"b ` + native)[0], Was: &load.Existing.Columns[1]}, {Column: columns(added + " TEXT")[0]}}
		load.Columns = connector.Columns{load.Changes[1].Column, load.Columns[0], load.Changes[0].Column}
	}
	widen("DECIMAL_TEXT(12,4)", "note")
	ok(t, stageRows(t, s, load, []string{"new", "2", "1.2345"}))
	equal(t, rows(t, db, "SELECT * FROM v"), "1 1.50")
	ok(t, publish(t, s, load))
	equal(t, rows(t, db, "SELECT * FROM v"), "2 1.2345 new")

	db.Exec(t, "CREATE TRIGGER g AFTER INSERT ON "+quoted+` BEGIN INSERT INTO log VALUES (new."order"); END`)
	ok(t, refreshWith(t, s, loadOf(t, s, name), []string{"3", "3", ""}))
	load = loadOf(t, s, name)
	widen("DECIMAL_TEXT(13,5)", "more")
	ok(t, refreshWith(t, s, load, []string{"x", "4", "4"}))
	equal(t, rows(t, db, "SELECT * FROM v"), "4 4.00000 <null> x")
	equal(t, rows(t, db, "SELECT * FROM log"), "3; 4")
	equal(t, rows(t, db, listObjects), name+"; broken; g; i; log; v")
	equal(t, loadOf(t, s, name).Existing.Key, []string{"order"})
}

func TestALargeTableIsRenamedIntoPlace(t *testing.T) {
	db := testbed.SQLite(t)
	db.Exec(t, "CREATE VIEW v AS SELECT length(note) FROM t; CREATE VIEW broken AS SELECT * FROM gone")
	s := newSink(t, db.Name)
	for extra := range 2 {
		load := loadOf(t, s, "t", columns("note TEXT")...)
		ok(t, stageRows(t, s, load, []string{strings.Repeat("a", smallTableBytes+extra)}))
		if script := must(s.Render(connector.Refresh{Loads: []connector.Load{load}})); !strings.Contains(script.Statements[extra], "RENAME") {
			t.Errorf("got %q", script.Statements)
		}
		ok(t, publish(t, s, load))
		equal(t, db.Value(t, "SELECT * FROM v"), strconv.Itoa(smallTableBytes+extra))
	}
}

func TestRefreshOfAUsersTable(t *testing.T) {
	db := testbed.SQLite(t)
	db.Exec(t, `CREATE TABLE t (id INTEGER PRIMARY KEY, code TEXT UNIQUE ON CONFLICT REPLACE CHECK (code <> 'bad'), origin TEXT DEFAULT 'etl') STRICT;
		INSERT INTO t VALUES (9, 'old', 'hand'); CREATE VIEW v AS SELECT 1; CREATE INDEX i ON t (origin)`)
	s := newSink(t, db.Name)
	load := loadOf(t, s, "T", columns("id INTEGER!", "code TEXT")...)
	equal(t, load.Existing.Identity, "")
	wantError(t, refreshWith(t, s, load, []string{"1", "bad"}), "CHECK constraint failed")
	wantError(t, refreshWith(t, s, load, []string{"1", "a"}, []string{"2", "a"}), "changed the number of rows")
	wantError(t, refreshWith(t, s, load, []string{"1", "a"}, []string{"1", "b"}), "same key")
	equal(t, rows(t, db, "SELECT * FROM t"), "9 old hand")

	added := columns("n INTEGER!")[0]
	load.Columns, load.Changes = append(load.Columns, added), []connector.Change{{Column: added}}
	ok(t, refreshWith(t, s, load, []string{"1", "a", "5"}))
	equal(t, rows(t, db, "SELECT * FROM t"), "1 a etl 5")

	load.Changes[0].Was = &added
	_, err := s.Render(connector.Refresh{Loads: []connector.Load{load}})
	wantError(t, err, "cannot change a column in place")
	for name, words := range map[string]string{"v": "is a view", "I": "is an index"} {
		_, err := s.Inspect(t.Context(), named(name))
		wantError(t, err, words)
	}
}

func TestForeignKeys(t *testing.T) {
	db := testbed.SQLite(t)
	db.Exec(t, `CREATE TABLE parent (id INTEGER PRIMARY KEY); CREATE TABLE child (p INTEGER REFERENCES PARENT ON DELETE CASCADE);
		INSERT INTO parent VALUES (1); INSERT INTO child VALUES (1)`)
	s := newSink(t, db.Name)
	parent, child := loadOf(t, s, "parent"), loadOf(t, s, "child")
	equal(t, child.Existing.References, []connector.TableName{parent.Target})
	equal(t, parent.Existing.Dependents[1].Table, child.Target)

	const both = "SELECT * FROM parent, child"
	ok(t, refreshWith(t, s, parent, []string{"1"}))
	wantError(t, refreshWith(t, s, parent, []string{"2"}), "a row of child would refer to a row that PARENT does not have")
	wantError(t, refreshWith(t, s, child, []string{"2"}), "would refer")
	equal(t, rows(t, db, both), "1 1")
	ok(t, publish(t, s, child, parent))
	equal(t, rows(t, db, both), "2 2")
}

func TestOneTablesFailureSparesTheOthers(t *testing.T) {
	db := testbed.SQLite(t)
	s := newSink(t, db.Name)
	var group errgroup.Group
	for table := range 4 {
		load := loadOf(t, s, fmt.Sprint("t", table), columns("id INTEGER!")...)
		load.Key = []string{"id"}
		group.Go(func() error {
			err := stage(t, s, load, func(write func(*vector.Batch) error) (err error) {
				for start := 0; start < 6000 && err == nil; start += 600 {
					var ids [][]string
					for id := range 600 {
						ids = append(ids, []string{strconv.Itoa(min(start, 3000*(table+1)) + id)})
					}
					err = write(batchOf(load.Columns, ids...))
				}
				return err
			})
			if table > 0 {
				return errors.Join(err, publish(t, s, load))
			}
			wantError(t, err, "two rows have the same key: UNIQUE constraint failed: t0.id")
			return s.Apply(t.Context(), connector.DropStaging{Load: load})
		})
	}
	ok(t, group.Wait())
	equal(t, rows(t, db, listObjects), "t1; t2; t3")
	equal(t, db.Value(t, "SELECT count(*) FROM (SELECT * FROM t1 UNION ALL SELECT * FROM t2 UNION ALL SELECT * FROM t3)"), "18000")
}

func TestAFullDiskFailsEveryWriterThatLostRows(t *testing.T) {
	s := newSink(t, filepath.Join(t.TempDir(), "a.db"))
	ok(t, s.Exec(t.Context(), "PRAGMA max_page_count = 20"))
	small, large := loadOf(t, s, "small", columns("v TEXT")...), loadOf(t, s, "large", columns("v TEXT")...)
	first, second := must(must(s.Stage(t.Context(), small)).Writer(t.Context())), must(must(s.Stage(t.Context(), large)).Writer(t.Context()))
	defer first.Close()
	defer second.Close()
	a, b := batchOf(small.Columns, []string{"a"}), batchOf(large.Columns, []string{strings.Repeat("b", 1<<20)})
	ok(t, first.Write(a))
	wantError(t, second.Write(b), "the disk is full")
	wantError(t, first.Commit(), "the disk is full")
}

func TestAStalledLoadLetsOthersIn(t *testing.T) {
	db := testbed.SQLite(t)
	s := newSink(t, db.Name)
	load := loadOf(t, s, "t", columns("v TEXT")...)
	ok(t, stage(t, s, load, func(write func(*vector.Batch) error) error {
		return errors.Join(write(batchOf(load.Columns, []string{"a"})), db.Try("CREATE TABLE other (n)"), write(batchOf(load.Columns, []string{"b"})))
	}))
}

func TestWaitingForALock(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.db")
	s, other := newSink(t, path), newSink(t, path)
	ok(t, other.Exec(t.Context(), "BEGIN EXCLUSIVE"))
	put := connector.Put{Record: connector.Record{Table: named("t"), Kind: "run", Key: "1"}}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := s.Apply(ctx, put); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	time.AfterFunc(2*lockAttempt, func() { _ = other.Exec(t.Context(), "COMMIT") })
	ok(t, s.Apply(t.Context(), put))
}

func TestHold(t *testing.T) {
	folder := t.TempDir()
	first, second := newSink(t, folder+"/a.db"), newSink(t, folder+"/./a.db")
	release := must(first.Hold(t.Context(), named("Orders"), nil))
	_, err := second.Hold(t.Context(), named("orders"), nil)
	equal(t, fault.ClassOf(err), fault.Held)
	must(second.Hold(t.Context(), named("customers"), nil))()
	release()
	must(second.Hold(t.Context(), named("orders"), nil))()
	equal(t, len(must(os.ReadDir(folder))), 0)
}

func TestRecords(t *testing.T) {
	s := newSink(t, filepath.Join(t.TempDir(), "a.db"))
	record := func(table, key, body string) connector.Record {
		return connector.Record{Table: named(table), Kind: "run", Key: key, Body: body}
	}
	for _, r := range []connector.Record{record("t", "3", "c"), record("t", "1", "a"), record("t", "2", "old"), record("T", "2", `'b'\`), record("u", "1", "u")} {
		ok(t, s.Apply(t.Context(), connector.Put{Record: r}))
	}
	ok(t, s.Apply(t.Context(), connector.Remove{Table: named("t"), Kind: "run", Before: "2"}))
	missing := connector.Load{Target: named("t"), Staging: named("gone")}
	wantError(t, s.Apply(t.Context(), connector.Put{Record: record("t", "4", "d")}, connector.Refresh{Loads: []connector.Load{missing}}), "no such table")
	equal(t, must(s.Records(t.Context(), named("t"), "run")), []connector.Record{record("t", "2", `'b'\`), record("t", "3", "c")})
}

func TestDiagnoseFindsAReadOnlyDatabase(t *testing.T) {
	db := testbed.SQLite(t)
	db.Exec(t, "CREATE TABLE t (n)")
	s := newSink(t, db.Name)
	problems := func(findings []connector.Finding) (details []string) {
		for _, finding := range findings {
			if finding.Status != connector.OK {
				details = append(details, strings.TrimPrefix(finding.Detail, must(filepath.EvalSymlinks(db.Name))))
			}
		}
		return details
	}
	tables := []connector.TableName{named("t"), named("u")}
	equal(t, problems(s.Diagnose(t.Context(), tables)), nil)
	equal(t, rows(t, db, listObjects), "t")
	ok(t, s.Exec(t.Context(), "PRAGMA query_only = ON"))
	equal(t, problems(s.Diagnose(t.Context(), tables)), []string{" is read-only"})
	equal(t, problems(newSource(t, db.Name).Diagnose(t.Context(), tables)), []string{` has no table "u"; did you mean "t"?`})
}
