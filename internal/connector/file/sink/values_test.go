package sink_test

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/builtin"
	"github.com/intact-el/intact/internal/testbed"
)

var formats = []string{"csv", "tsv.zst", "jsonl.gz", "json", "sesam", "xlsx", "parquet", "arrow"}

// boundaries makes a table with every boundary value of a system, and returns its columns' types by name.
func boundaries(t *testing.T, db *testbed.DB) map[string]string {
	driver, err := builtin.Drivers().ForSystem(db.System)
	must(t, err)
	var setup, columns []string
	var values [][]string
	natives, rows := map[string]string{}, 0
	for i, specimen := range driver.SourceDialect.Inventory() {
		if len(specimen.Values) == 0 {
			continue
		}
		if specimen.Setup != "" {
			setup = append(setup, specimen.Setup+";")
		}
		name := fmt.Sprint("c", i)
		natives[name], columns, rows = specimen.Native, append(columns, name+" "+specimen.Native), max(rows, len(specimen.Values)+1)
		values = append(values, nil)
		for _, sample := range specimen.Values {
			values[len(values)-1] = append(values[len(values)-1], sample.Literal)
		}
	}
	sql := strings.Join(setup, "") + "CREATE TABLE edges (id int NOT NULL PRIMARY KEY, " + strings.Join(columns, ", ") + ");"
	if db.System == "mysql" {
		sql = "SET sql_mode = 'ALLOW_INVALID_DATES';" + sql
	}
	for row := range rows {
		sql += fmt.Sprint("INSERT INTO edges VALUES (", row)
		for _, literals := range values {
			sql += ", " + append(literals, "NULL")[min(row, len(literals))]
		}
		sql += ");"
	}
	db.Exec(t, sql)
	return natives
}

func TestBoundaryValuesReadBackEqualOrAreRefused(t *testing.T) {
	t.Parallel()
	for system, open := range map[string]func(testing.TB) *testbed.DB{"postgres": testbed.Postgres, "mysql": testbed.MySQL} {
		t.Run(system, func(t *testing.T) {
			t.Parallel()
			db := open(t)
			natives := boundaries(t, db)
			args := []string{"--vendor-types", "text"}
			for name := range natives {
				args = append(args, "--on-unfit", name+"=null")
			}
			for _, format := range formats {
				dir := t.TempDir() + "/"
				result := load(t, append(args, db.URL, dir, "--sink-format", format)...)
				var refused []string
				for _, name := range slices.Sorted(maps.Keys(result.Altered)) {
					if natives[name] != "tinyint(1)" { // which lands as a boolean everywhere
						refused = append(refused, natives[name])
					}
				}
				t.Logf("%s refuses values of %q", format, refused)
				if mayRefuse := regexp.MustCompile(refusable[strings.Split(format, ".")[0]]); slices.ContainsFunc(refused, func(native string) bool { return !mayRefuse.MatchString(native) }) {
					t.Errorf("%s needlessly refuses values among those of %q", format, refused)
				}
				// A row that is read again must be known for the one that was written.
				appending := append(slices.Clip(args), db.URL, dir+"parts/", "--sink-format", format, "--strategy", "incremental_append", "--incremental-column", "id")
				call(t, 0, append([]string{"copy"}, appending...)...)
				call(t, 0, append([]string{"copy", "--where", "id >= 0"}, appending...)...)
				expect(t, len(list(t, dir+"parts/edges")), 1)
			}
		})
	}
}

// refusable matches the types that have values which a format cannot hold.
var refusable = map[string]string{
	"csv": "^$", "tsv": "^$", "xlsx": "^$",
	"parquet": "numeric|date|timestamp", "arrow": "numeric|date|time", // NaN, infinity and 24:00:00
	"jsonl": "numeric|real|double|json", "json": "numeric|real|double|json", "sesam": "numeric|real|double|date|timestamp",
}

const awkward = `CREATE TABLE t (id INTEGER PRIMARY KEY, note TEXT, total DECIMAL_TEXT(30,4), big INTEGER, ratio REAL, day DATE, at DATETIME(6), data BLOB);
INSERT INTO t VALUES
  (1, '', '12345678901234567890123456.7891', 9223372036854775807, 0.1, '0001-01-01', '2024-03-10 02:30:00.000001', x'00ff'),
  (2, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
  (3, 'NULL', '-0.5', 999999999999999, 1e300, '2024-02-29', '2024-02-29 12:00:00.5', x''),
  (4, '\N', '1', 1000000000000001, 2, '1900-02-28', '1899-12-31 23:59:59', x'41'),
  (5, '=1+1', NULL, NULL, NULL, NULL, NULL, NULL),
  (6, '~f"a",' || char(9, 13, 10) || '_x000D_<🙂', NULL, NULL, NULL, NULL, NULL, NULL)`

func TestDuckDBReadsWhatWasWritten(t *testing.T) {
	t.Parallel()
	db, dir := sqlite(t, awkward), t.TempDir()
	const columns = `columns = {id: 'int', note: 'text', total: 'decimal(30,4)', big: 'bigint', ratio: 'double', day: 'date', "at": 'timestamp', data: 'text'}`
	for name, source := range map[string]string{
		"t.csv":       `unhex(data[3:]) FROM read_csv('DIR/t.csv', allow_quoted_nulls = false, ` + columns + `)`,
		"t.tsv.gz":    `unhex(data[3:]) FROM read_csv('DIR/t.tsv.gz', delim = '\t', allow_quoted_nulls = false, ` + columns + `)`,
		"t.jsonl.zst": `from_base64(data) FROM read_json('DIR/t.jsonl.zst', ` + columns + `)`,
		"t.json":      `from_base64(data) FROM read_json('DIR/t.json', ` + columns + `)`,
	} {
		load(t, db.URL, filepath.Join(dir, name))
		// DuckDB takes a number in JSON through a double, so the widest decimal is checked as text below.
		expect(t, duck(t, dir, `SELECT id, to_json(note), if(id = 1, 0, total), big, ratio, day, "at", `+source),
			`1|""|0.0000|9223372036854775807|0.1|0001-01-01|2024-03-10 02:30:00.000001|\x00\xFF
2|∅|∅|∅|∅|∅|∅|∅
3|"NULL"|-0.5000|999999999999999|1e+300|2024-02-29|2024-02-29 12:00:00.5|
4|"\\N"|1.0000|1000000000000001|2.0|1900-02-28|1899-12-31 23:59:59|A
5|"=1+1"|∅|∅|∅|∅|∅|∅
6|"~f\"a\",\t\r\n_x000D_<🙂"|∅|∅|∅|∅|∅|∅`)
	}
	for _, name := range []string{"t.csv", "t.json"} {
		expect(t, strings.Contains(read(t, filepath.Join(dir, name)), "12345678901234567890123456.7891,"), true)
	}
}

func TestEmptyTextNullAndTheirSpellingsSurviveAnUnrelatedReadOfCSV(t *testing.T) {
	t.Parallel()
	for _, filler := range []int{0, 1_100_000} { // which decides whether the header is written before the row of NULLs
		from := sqlite(t, fmt.Sprintf(`CREATE TABLE t (a TEXT, b TEXT);
			INSERT INTO t VALUES ('x', printf('%%.%dc', 'y')), ('', NULL), ('NULL', 'z'), ('\N', ' '), (NULL, NULL)`, filler))
		dir, back := t.TempDir(), testbed.SQLite(t)
		load(t, from.URL, dir+"/t.csv")
		save(t, dir+"/moved/t.csv", read(t, dir+"/t.csv"))
		load(t, dir+"/moved/t.csv", back.URL)
		expect(t, back.Value(t, "SELECT group_concat(quote(a) || quote(nullif(b, 'z') = ' '), ' ') FROM t"), `'x'0 ''NULL 'NULL'NULL '\N'1 NULLNULL`)
		load(t, from.URL, dir+"/plain.csv", "--where", "a = 'NULL'")
		expect(t, read(t, dir+"/plain.csv"), "a,b\n\"NULL\",z\n")
	}
}

func TestCellsAreNumbersOnlyWhereExcelKeepsThemExact(t *testing.T) {
	t.Parallel()
	db, path := sqlite(t, awkward), t.TempDir()+"/t.xlsx"
	load(t, db.URL, path)
	book, err := zip.OpenReader(path)
	must(t, err)
	defer book.Close()
	sheet, err := fs.ReadFile(book, "xl/worksheets/sheet1.xml")
	must(t, err)
	cells := map[string]string{}
	for _, cell := range regexp.MustCompile(`(?s)<c r="(\w+)".*?<(v|t)\b[^>]*>(.*?)</`).FindAllStringSubmatch(string(sheet), -1) {
		cells[cell[1]] = cell[2] + ":" + cell[3]
	}
	for cell, want := range map[string]string{
		"B2": "t:", "B3": "", "B6": "t:=1+1", "B7": "t:~f&#34;a&#34;,\t_x000D_\n_x005F_x000D_&#60;🙂",
		"C2": "t:12345678901234567890123456.7891", "C4": "v:-0.5000", "D4": "v:999999999999999", "D5": "t:1000000000000001", "E2": "v:0.1",
		"F2": "t:0001-01-01", "F4": "v:45351", "F5": "t:1900-02-28", "G2": "t:2024-03-10 02:30:00.000001", "G4": "v:45351.500005787035", "H2": `t:\x00ff`,
	} {
		expect(t, cell+" "+cells[cell], cell+" "+want)
	}
	stops(t, 1, "32767", db.URL, path, "--strategy", "full_refresh", "--into", "t", "--query", "SELECT 1 AS id, CAST(printf('%.32768c', 'x') AS TEXT) AS long", "--type", "long=string")
	stops(t, 1, "NULL in every column", db.URL, path, "--columns", "note")
	stops(t, 2, "compressed already", db.URL, path+".gz")
}

func TestSesamEntitiesHaveIdsAndTags(t *testing.T) {
	t.Parallel()
	db, dir := testbed.MySQL(t), t.TempDir()
	db.Exec(t, `CREATE TABLE t (a varchar(9), b int, total decimal(9,2), wide double, ratio float, at datetime(3), day date, data blob,
		size enum('s','~m'), tags set('x','~y'), flag boolean, id char(36), PRIMARY KEY (a, b));
		INSERT INTO t VALUES ('~a:b', 1, 1.5, 0.1, 2, '2024-07-01 12:00:00.120', '9999-12-31', x'00ff', '~m', 'x,~y', true, '531a379e-31bb-4ce1-8690-158dceb64be6')`)
	load(t, db.URL, dir+"/t.json", "--sink-format", "sesam", "--type", "id=uuid", "--vendor-types", "text")
	expect(t, read(t, dir+"/t.json"), `[
{"_id":"~~a\\:b:1","a":"~~a:b","b":1,"total":"~f1.50","wide":"~f0.1","ratio":2.0,"at":"~t2024-07-01T12:00:00.12Z","day":"~t9999-12-31T00:00:00Z",`+
		`"data":"~bAP8=","size":"~~m","tags":["x","~~y"],"flag":1,"id":"~u531a379e-31bb-4ce1-8690-158dceb64be6"}
]
`)
	save(t, dir+"/zoned.yaml", fmt.Sprintf(`source: {url: %q, options: {type_fidelity: {temporal: {naive_timestamp: {mode: utc_instant, timezone: Europe/Oslo}}}}}
sink: {url: zoned/, options: {format: sesam}}
defaults: {schema_contract: {vendor_types: text}}`, db.URL))
	if plan, _ := call(t, 0, "plan", dir+"/zoned.yaml"); !strings.Contains(plan, "~t is a time in UTC, so a wall clock is read as UTC unless") {
		t.Errorf("the plan does not explain ~t:\n%s", plan)
	}
	call(t, 0, "run", dir+"/zoned.yaml", "--verify")
	expect(t, duck(t, dir, `SELECT "at" FROM 'DIR/zoned/t.json'`), "~t2024-07-01T10:00:00.12Z")
	stops(t, 2, "--unique-key", db.URL, dir+"/", "--sink-format", "sesam", "--into", "keyless", "--columns", "a")
	stops(t, 2, "drops a field", db.URL, dir+"/", "--sink-format", "sesam", "--into", "hidden", "--rename", "total=_total", "--vendor-types", "text")
}

func TestJSONRefusesWhatItHasNoWordFor(t *testing.T) {
	t.Parallel()
	db, path := testbed.Postgres(t), t.TempDir()+"/t.jsonl"
	db.Exec(t, `CREATE TABLE t (id int PRIMARY KEY, ratio float8, doc json, at timestamptz);
		INSERT INTO t VALUES (7, 'NaN', 'null', NULL), (8, 1, E'{"a":\n 1e999}', '2024-01-01 00:00+02')`)
	stops(t, 1, "--type ratio=string", db.URL, path, "--exclude-columns", "doc")
	stops(t, 1, "--type doc=string", db.URL, path, "--exclude-columns", "ratio")
	load(t, db.URL, path, "--type", "ratio=string", "--on-unfit", "doc=null")
	expect(t, read(t, path), `{"id":7,"ratio":"NaN","doc":null,"at":null}
{"id":8,"ratio":"1","doc":{"a":1e999},"at":"2023-12-31T22:00:00.000000Z"}
`)
}

func TestDuckDBReadsParquetWithItsTypes(t *testing.T) {
	t.Parallel()
	db, dir := testbed.Postgres(t), t.TempDir()
	db.Exec(t, `CREATE TABLE t (id int PRIMARY KEY, flag boolean, small smallint, big bigint, ratio real, total numeric(5,2), wide numeric(38,6),
			note text, data bytea, day date, wall timestamp, instant timestamptz, doc jsonb);
		INSERT INTO t VALUES (0, true, -32768, 9223372036854775807, 0.1, -999.99, -12345678901234567890123456789012.345678,
			'漢🙂', '\x00ff', '0001-01-01', '2024-03-10 02:30:00.000001', '1955-06-01 12:00+02', '{"a": 1.10}');
		INSERT INTO t (id, note) SELECT n, CASE WHEN n % 3 > 0 THEN repeat(md5(n::text), 5) END FROM generate_series(1, 150000) n`)
	load(t, db.URL, dir+"/t.parquet", "--workers", "3")
	expect(t, duck(t, dir, `SELECT string_agg(column_type, ' ') FROM (DESCRIBE 'DIR/t.parquet')`),
		"INTEGER BOOLEAN SMALLINT BIGINT FLOAT DECIMAL(5,2) DECIMAL(38,6) VARCHAR BLOB DATE TIMESTAMP TIMESTAMP WITH TIME ZONE JSON")
	expect(t, duck(t, dir, `SET TimeZone = 'America/New_York'; FROM 'DIR/t.parquet' WHERE id = 0`),
		`0|true|-32768|9223372036854775807|0.1|-999.99|-12345678901234567890123456789012.345678|漢🙂|\x00\xFF|0001-01-01|2024-03-10 02:30:00.000001|1955-06-01 06:00:00-04|{"a": 1.10}`)
	expect(t, duck(t, dir, `SELECT count(DISTINCT id), count(*) FILTER (note IS NOT DISTINCT FROM if(id % 3 > 0, repeat(md5(id::text), 5), NULL)),
		(SELECT num_row_groups > 1 FROM parquet_file_metadata('DIR/t.parquet')) FROM 'DIR/t.parquet' WHERE id > 0`), "150000|150000|true")
}
