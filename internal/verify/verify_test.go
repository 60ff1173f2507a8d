package verify_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/intact-el/intact/internal/builtin"
	"github.com/intact-el/intact/internal/cli"
	"github.com/intact-el/intact/internal/report"
	"github.com/intact-el/intact/internal/testbed"
)

func intact(t *testing.T, wantCode int, args ...string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if code := cli.Main(t.Context(), builtin.Drivers(), args, &stdout, &stderr); code != wantCode {
		t.Fatalf("%s: exit code %d, want %d\n%s%s", args[0], code, wantCode, &stdout, &stderr)
	}
	return stdout.String()
}

func compare(t *testing.T, wantCode int, args ...string) report.Comparison {
	t.Helper()
	var result report.Verification
	if err := json.Unmarshal([]byte(intact(t, wantCode, append([]string{"verify", "--format", "json"}, args...)...)), &result); err != nil {
		t.Fatal(err)
	}
	return result.Tables[0]
}

func expect[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func counts(c report.Comparison) string {
	return fmt.Sprintf("%d:%d missing %d extra %d changed %d pending %d", c.RowsSource, c.RowsTarget, c.Missing, c.Extra, c.Changed, c.Pending)
}

func orders(t *testing.T, rows int, key string) *testbed.DB {
	db := testbed.SQLite(t)
	db.Exec(t, fmt.Sprintf(`CREATE TABLE orders (id INTEGER NOT NULL %s, total NUMERIC(12,2), note TEXT, day DATE);
		INSERT INTO orders SELECT value, value + 0.25, 'note ' || value, date('1955-05-05', '+' || (value %% 9000) || ' days') FROM generate_series(1, %d)`, key, rows))
	return db
}

func writeManifest(t *testing.T, from, to, table string) string {
	path := filepath.Join(t.TempDir(), "intact.yaml")
	if err := os.WriteFile(path, fmt.Appendf(nil, "source: {url: %q}\nsink: {url: %q}\ntables:\n  - %s\n", from, to, table), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFindsADigitASwapADuplicateAndAGap(t *testing.T) {
	from, to := orders(t, 60_000, "PRIMARY KEY"), testbed.ClickHouse(t)
	if out := intact(t, 0, "copy", from.URL, to.URL, "--verify"); !strings.Contains(out, "Equal to the source: 1 of 1 table.") {
		t.Errorf("no verification in:\n%s", out)
	}
	to.Exec(t, `SET mutations_sync = 1;
		ALTER TABLE orders UPDATE total = if(id = 777, toDecimal64('777.26', 2), total), note = multiIf(id = 10, 'note 20', id = 20, 'note 10', note) WHERE 1;
		ALTER TABLE orders DELETE WHERE id = 5;
		INSERT INTO orders SELECT * FROM orders WHERE id = 59999`)
	got := compare(t, 3, from.URL, to.URL)
	expect(t, counts(got), "60000:60000 missing 1 extra 1 changed 3 pending 0")
	expect(t, got.ChangedByColumn, map[string]int64{"total": 1, "note": 2})
	expect(t, got.Examples, []report.Difference{
		{Kind: "changed", Key: "id = 10", Column: "note", Source: `"note 10"`, Target: `"note 20"`},
		{Kind: "changed", Key: "id = 20", Column: "note", Source: `"note 20"`, Target: `"note 10"`},
		{Kind: "changed", Key: "id = 777", Column: "total", Source: "777.25", Target: "777.26"},
		{Kind: "extra", Key: "id = 59999"},
		{Kind: "missing", Key: "id = 5"},
	})
	for _, spool := range []string{"0", "3MiB"} { // none, and less than both sides need
		expect(t, compare(t, 3, from.URL, to.URL, "--spool", spool).Examples, got.Examples)
	}
	if out := intact(t, 3, "verify", from.URL, to.URL, "--format", "md"); !strings.Contains(out, "| changed | id = 777 | total | 777.25 | 777.26 |") {
		t.Errorf("no example in:\n%s", out)
	}
}

func TestWithoutAKeyRowsAreAMultiset(t *testing.T) {
	from, to := orders(t, 3, ""), testbed.SQLite(t)
	from.Exec(t, "INSERT INTO orders SELECT * FROM orders")
	intact(t, 0, "copy", from.URL, to.URL, "--verify")
	to.Exec(t, "INSERT INTO orders SELECT * FROM orders WHERE id = 1; UPDATE orders SET note = NULL WHERE id = 2")
	got := compare(t, 3, from.URL, to.URL)
	expect(t, counts(got), "6:8 missing 2 extra 4 changed 0 pending 0")
	expect(t, got.Examples[2], report.Difference{Kind: "missing", Key: `id = 2, total = 2.25, note = "note 2", day = 1955-05-07`})
	expect(t, counts(compare(t, 3, from.URL, to.URL, "--unique-key", "id")), "6:8 missing 0 extra 2 changed 2 pending 0")
}

func TestCountsAreCompleteWhenEveryRowDiffers(t *testing.T) {
	from, to := orders(t, 40_000, "PRIMARY KEY"), testbed.SQLite(t)
	intact(t, 0, "copy", from.URL, to.URL)
	to.Exec(t, "UPDATE orders SET note = upper(note); DELETE FROM orders WHERE id = 31337")
	got := compare(t, 3, from.URL, to.URL, "--memory", "32MiB", "--examples", "2")
	expect(t, counts(got), "40000:39999 missing 1 extra 0 changed 39999 pending 0")
	expect(t, got.ChangedByColumn, map[string]int64{"note": 39_999})
	expect(t, got.Examples[2:], []report.Difference{{Kind: "missing", Key: "id = 31337"}})
}

func TestRespectsWhatTheManifestDeclares(t *testing.T) {
	from, to := testbed.SQLite(t), testbed.ClickHouse(t)
	from.Exec(t, `CREATE TABLE t (id INTEGER PRIMARY KEY, price TEXT, day DATE, raw BLOB, at DATETIME(0), secret TEXT);
		INSERT INTO t VALUES (1, '1.5', '9999-12-31', x'00ff', '2021-06-01 09:00:00', 'a'), (2, NULL, '1955-05-05', NULL, NULL, 'b'), (3, 'left out', NULL, NULL, NULL, 'c')`)
	file := writeManifest(t, from.URL, to.URL, `{name: t, into: u, where: id < 3, rename: {id: nr}, exclude_columns: [secret], schema_contract: {columns: {
      price: {type: "decimal(9,2)"}, day: {on_unfit: "null"}, raw: {binary_encoding: hex},
      at: {temporal: {naive_timestamp: {mode: utc_instant, timezone: Europe/Berlin}}}}}}`)
	var run report.Run
	if err := json.Unmarshal([]byte(intact(t, 0, "run", file, "--verify", "--format", "json")), &run); err != nil {
		t.Fatal(err)
	}
	expect(t, run.Tables[0].Verification.DeclaredLosses, map[string]int64{"day": 1})

	to.Exec(t, "ALTER TABLE u UPDATE day = if(nr = 1, toDate32('2299-12-31'), NULL) WHERE 1 SETTINGS mutations_sync = 1")
	expect(t, compare(t, 3, file, "--table", "t").Examples, []report.Difference{
		{Kind: "changed", Key: "nr = 1", Column: "day", Source: "NULL, the declared loss of 9999-12-31", Target: "2299-12-31"},
		{Kind: "changed", Key: "nr = 2", Column: "day", Source: "1955-05-05", Target: "NULL"},
	})
	intact(t, 2, "verify", file, "--where", "id < 2")
}

func TestWhatWouldStopARunDoesNotStopVerify(t *testing.T) {
	from, to := orders(t, 2, "PRIMARY KEY"), testbed.SQLite(t)
	to.Exec(t, "CREATE TABLE other (id INTEGER)")
	got := compare(t, 3, from.URL, to.URL)
	expect(t, got.Findings(), "the target does not exist, 2 missing rows")

	to.Exec(t, `CREATE TABLE orders (id INTEGER, total TEXT, day UUID, own TEXT NOT NULL);
		INSERT INTO orders VALUES (2, '2.250', NULL, ''), (1, '1.2', NULL, '')`)
	intact(t, 2, "copy", from.URL, to.URL)
	got = compare(t, 3, from.URL, to.URL)
	expect(t, got.Schema, []string{`the target has no column "note"`, `the target has "day" as UUID (no conversion from date to uuid keeps a value's meaning)`})
	expect(t, got.Examples, []report.Difference{{Kind: "changed", Key: "id = 1", Column: "total", Source: "1.25", Target: `"1.2"`}})
	compare(t, 0, from.URL, to.URL, "--columns", "id")
	compare(t, 2, from.URL, from.URL)
}

func TestMarksAndOffsetsAreCompared(t *testing.T) {
	from, to := testbed.SQLite(t), testbed.SQLite(t)
	const table = "CREATE TABLE t (id INTEGER PRIMARY KEY, at DATETIMEOFFSET(0), day DATE); INSERT INTO t VALUES (1, NULL, 'never'), "
	from.Exec(t, table+"(2, '2021-06-01 09:00:00-09:30', 'soon')")
	to.Exec(t, table+"(2, '2021-06-01 18:30:00+00:00', 'late')")
	expect(t, compare(t, 3, from.URL, to.URL).Examples, []report.Difference{
		{Kind: "changed", Key: "id = 2", Column: "at", Source: "2021-06-01 09:00:00-09:30", Target: "2021-06-01 18:30:00+00:00"},
		{Kind: "changed", Key: "id = 2", Column: "day", Source: `"soon"`, Target: `"late"`},
	})
}

// A second load from a pipe would be refused, which must not keep the first from being reported.
func TestVerifiesAPipe(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	defer func(stdin *os.File) { os.Stdin = stdin }(os.Stdin)
	os.Stdin = reader
	fmt.Fprint(writer, "a,b\n1,x\n")
	writer.Close()
	if out := intact(t, 0, "copy", "-", testbed.SQLite(t).URL, "--verify"); !strings.Contains(out, "Equal to the source: 1 of 1 table.") {
		t.Errorf("no verification in:\n%s", out)
	}
}

func TestVerifiesAFileWhoseTypesWidenLate(t *testing.T) {
	path, to := filepath.Join(t.TempDir(), "codes.csv"), testbed.SQLite(t)
	if err := os.WriteFile(path, []byte("code\n"+strings.Repeat("5\n", 700_000)+"0042\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	to.Exec(t, "CREATE TABLE codes (code TEXT); INSERT INTO codes SELECT '5' FROM generate_series(1, 700000); INSERT INTO codes VALUES ('42')")
	expect(t, compare(t, 3, path, to.URL).Examples, []report.Difference{{Kind: "extra", Key: `code = "42"`}, {Kind: "missing", Key: `code = "0042"`}})
}
