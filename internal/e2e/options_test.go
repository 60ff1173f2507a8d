package e2e

import (
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/testbed"
)

func TestTypeFidelity(t *testing.T) {
	t.Parallel()
	source := testbed.Postgres(t)
	source.Exec(t, `CREATE TABLE t (id int PRIMARY KEY, bytes bytea NOT NULL, clock time(0) NOT NULL, naive timestamp(3) NOT NULL, instant timestamptz(3) NOT NULL);
		INSERT INTO t VALUES (1, '\x00fffe', '01:02:03', '2024-07-01 12:00:00.5', '2024-07-01 12:00:00.5+00')`)
	for _, c := range []struct {
		name, column, fidelity string
		// clickhouse and postgres are the landed type and value.
		clickhouse, postgres string
	}{
		{"raw", "bytes", "binary_encoding: raw", "String|\x00\xff\xfe", `bytea|\x00fffe`},
		{"hex", "bytes", "binary_encoding: hex", "String|00fffe", "text|00fffe"},
		{"base64", "bytes", "binary_encoding: base64", "String|AP/+", "text|AP/+"},
		{"time as text", "clock", "time_encoding: text", "String|01:02:03", "time without time zone|01:02:03"},
		{"time as seconds", "clock", "time_encoding: seconds_since_midnight", "UInt32|3723", "bigint|3723"},
		{
			"wall clock", "naive", "temporal: {naive_timestamp: {mode: wall_clock}}",
			"DateTime64(3, 'UTC')|2024-07-01 12:00:00.500", "timestamp without time zone|2024-07-01 12:00:00.5",
		},
		{
			"wall clock in a zone", "naive", "temporal: {naive_timestamp: {mode: utc_instant, timezone: Asia/Tokyo}}",
			"DateTime64(3, 'UTC')|2024-07-01 03:00:00.500", "timestamp with time zone|2024-07-01 03:00:00.5+00",
		},
		{"wall clock as text", "naive", "temporal: {naive_timestamp: {mode: text}}", "String|2024-07-01 12:00:00.500", "text|2024-07-01 12:00:00.500"},
		{
			"instant", "instant", "temporal: {offset_timestamp: {mode: utc_instant}}",
			"DateTime64(3, 'UTC')|2024-07-01 12:00:00.500", "timestamp with time zone|2024-07-01 12:00:00.5+00",
		},
		{
			"instant in a zone", "instant", "temporal: {offset_timestamp: {mode: fixed_timezone, timezone: Asia/Tokyo}}",
			"DateTime64(3, 'Asia/Tokyo')|2024-07-01 21:00:00.500", "timestamp with time zone|2024-07-01 12:00:00.5+00",
		},
		{"instant as text", "instant", "temporal: {offset_timestamp: {mode: preserve_text}}", "String|2024-07-01 12:00:00.500+00:00", "text|2024-07-01 12:00:00.500+00:00"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			// One target takes the option from the source's, and one from its column, over another choice of the source's.
			for sink, want := range map[*testbed.DB]string{testbed.ClickHouse(t): c.clickhouse, testbed.Postgres(t): c.postgres} {
				r := between(t, source, sink)
				table := "tables:\n- name: t\n  columns: [id, " + c.column + "]\n  rename: {" + c.column + ": v}\n"
				manifest, query := "  options: {type_fidelity: {"+c.fidelity+"}}\n"+table, "SELECT toTypeName(v), toString(v) FROM t"
				if sink.System == "postgres" {
					manifest = "  options: {type_fidelity: {binary_encoding: hex, time_encoding: seconds_since_midnight, temporal: {naive_timestamp: {mode: text}}}}\n" +
						table + "  schema_contract: {columns: {" + c.column + ": {type_fidelity: {" + c.fidelity + "}}}}"
					query = "SELECT replace(pg_typeof(v)::text, 'character varying', 'text'), v::text FROM t"
				}
				r.run("run", r.manifest(manifest)).exits(0)
				wantRows(t, sink, query, want)
			}
		})
	}
}

func TestOffsetsOfAFileAreKeptOnRequest(t *testing.T) {
	t.Parallel()
	sink := testbed.ClickHouse(t)
	u := newUser(t, sink)
	u.env = append(u.env, "SINK="+sink.URL)
	u.write("t.csv", "id,a,b\n1,2024-07-01T12:00:00+05:30,2024-07-01T12:00:00+05:30\n2,2024-01-01T00:00:00-08:00,2024-01-01T00:00:00-08:00\n3,,\n")
	u.run("run", u.write("job.yaml", `
source: {url: t.csv, options: {type_fidelity: {temporal: {offset_timestamp: {mode: preserve_offset}}}}}
sink: {url: "${SINK}"}
defaults: {schema_contract: {columns: {b: {temporal: {offset_timestamp: {mode: preserve_text}}}}}}`)).exits(0)
	wantRows(t, sink, "SELECT toString(a), __intact__tz_offset_minutes__a, b FROM t ORDER BY id",
		"2024-07-01 06:30:00|330|2024-07-01 12:00:00+05:30", "2024-01-01 08:00:00|-480|2024-01-01 00:00:00-08:00", "<null>|<null>|<null>")
}

func TestFidelityOptionsNeverGuess(t *testing.T) {
	t.Parallel()
	r := newRoute(t, testbed.MySQL, testbed.ClickHouse)
	r.source.Exec(t, `CREATE TABLE skipped (id int PRIMARY KEY, v datetime); INSERT INTO skipped VALUES (1, '2024-03-31 02:30:00');
		CREATE TABLE repeated LIKE skipped; INSERT INTO repeated VALUES (1, '2024-10-27 02:30:00');
		CREATE TABLE fraction (id int PRIMARY KEY, v time(1)); INSERT INTO fraction VALUES (1, '00:00:00.5');
		CREATE TABLE negative (id int PRIMARY KEY, v time); INSERT INTO negative VALUES (1, '-00:00:01')`)
	r.run("run", r.manifest("  options: {type_fidelity: {temporal: {naive_timestamp: {mode: utc_instant}}}}")).exits(2, "needs a timezone")
	r.run("run", r.manifest(`
  options:
    type_fidelity:
      time_encoding: seconds_since_midnight
      temporal: {naive_timestamp: {mode: utc_instant, timezone: Europe/Berlin}}`)).
		exits(1, "2024-03-31 02:30:00", "2024-10-27 02:30:00", "00:00:00.5", "-00:00:01")
	wantTables(t, r.sink)
}

func TestTheTextWireHonoursTransferEncoding(t *testing.T) {
	t.Parallel()
	r := newRoute(t, testbed.MySQL, testbed.ClickHouse)
	r.source.Exec(t, `CREATE TABLE t (id int PRIMARY KEY, v datetime(3)); INSERT INTO t VALUES (1, '2024-03-10 02:30:00.5'), (2, '1955-05-05 10:00:00.25'), (3, NULL)`)
	for _, encoding := range []string{"auto", "text", "epoch"} {
		r.run("run", r.manifest("  options: {export_format: clickhouse_tsv, type_fidelity: {temporal: {naive_timestamp: {transfer_encoding: "+encoding+"}}}}\ndefaults: {into: "+encoding+"}")).exits(0)
		wantRows(t, r.sink, "SELECT toString(v) FROM `"+encoding+"` ORDER BY id", "2024-03-10 02:30:00.500", "1955-05-05 10:00:00.250", null)
	}
	r.run("run", r.manifest("  options: {export_format: csv}")).exits(2, `"csv"`, "clickhouse_tsv")
}

func TestSchemaContract(t *testing.T) {
	t.Parallel()
	r := newRoute(t, testbed.MySQL, testbed.ClickHouse)
	r.source.Exec(t, `CREATE TABLE t (id int PRIMARY KEY, total decimal(9,2), code int NOT NULL, size bigint NOT NULL, amount varchar(9) NOT NULL, day varchar(10));
		INSERT INTO t VALUES (1, 19.90, 7, 300, '1.50', '2024-02-29'), (2, 0.01, -7, 40000, '-2', NULL)`)
	job := r.manifest(`
tables:
- name: t
  schema_contract:
    columns:
      total: {type: "decimal(18,4)", nullable: false}
      code: {type: string, nullable: true}
      size: {type: smallint, on_unfit: null}
      amount: {type: "decimal(5,2)"}
      day: {type: date}`)
	if report := r.run("run", job, "--format", "json").exits(0).table("t"); report.Altered != 1 {
		t.Errorf("got %+v", report)
	}
	wantColumns(t, r.sink, "t", "id Int32", "total Decimal(18, 4)", "code Nullable(String)", "size Nullable(Int16)", "amount Decimal(5, 2)", "day Nullable(Date32)")
	const query = "SELECT toString(total), code, size, toString(amount), day FROM t ORDER BY id"
	loaded := []string{"19.9|7|300|1.5|2024-02-29", "0.01|-7|<null>|-2|<null>"}
	wantRows(t, r.sink, query, loaded...)
	r.run("plan", job).exits(0).prints("needs no change")

	for row, message := range map[string]string{
		"(3, NULL, 0, 0, '0', NULL)":      `column "total", row id = 3: the value NULL`,
		"(3, 0, 0, 0, '1.005', NULL)":     `column "amount", row id = 3: the value "1.005"`,
		"(3, 0, 0, 0, '0', '2023-02-29')": `column "day", row id = 3: the value "2023-02-29"`,
	} {
		r.source.Exec(t, "REPLACE INTO t VALUES "+row)
		r.run("run", job).exits(1, message)
	}
	wantRows(t, r.sink, query, loaded...)
}

func TestOnUnfitDecidesBeforeEnforcement(t *testing.T) {
	t.Parallel()
	r := newRoute(t, testbed.MySQL, testbed.Postgres)
	r.source.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, a tinyint(1), b tinyint(1)); INSERT INTO t VALUES (1, 1, 1), (2, 5, 0), (3, 0, 5)")
	load := func(enforcement string) result {
		return r.copy("--on-unfit", "a=null", "--enforcement", enforcement, "--into", enforcement+"_t", "--format", "json")
	}
	load("strict").exits(1, `column "b", row id = 3`)
	for enforcement, want := range map[string]struct {
		altered, quarantined int
		rows                 []string
	}{
		"coerce":     {1, 0, []string{"1|t|1", "2|<null>|0", "3|f|5"}},
		"quarantine": {1, 1, []string{"1|t|t", "2|<null>|f"}},
	} {
		if report := load(enforcement).exits(0).table("t"); report.Altered != want.altered || report.Quarantined != want.quarantined {
			t.Errorf("%s: got %+v", enforcement, report)
		}
		wantRows(t, r.sink, "SELECT * FROM "+enforcement+"_t ORDER BY id", want.rows...)
	}
}

func TestPhysicalDesign(t *testing.T) {
	t.Parallel()
	source := testbed.MySQL(t)
	source.Exec(t, `CREATE TABLE t (id int PRIMARY KEY, status varchar(9) NOT NULL, day date NOT NULL, n bigint NOT NULL);
		INSERT INTO t VALUES (1, 'paid', '2024-01-31', 1), (2, 'open', '2024-02-01', 255)`)
	const columns = `
tables:
- name: t
  rename: {status: state}
  physical_design:
    columns:
      status: {target_type: {clickhouse: LowCardinality(String), postgres: varchar(4)}}
      n: {target_type: {clickhouse: UInt8, postgres: smallint}}
`
	t.Run("clickhouse", func(t *testing.T) {
		t.Parallel()
		r := between(t, source, testbed.ClickHouse(t))
		job := r.manifest(columns + `    engine: ReplacingMergeTree
    order_by: [status, id]
    partition_by: toYYYYMM(day)
    ttl: day + INTERVAL 70 YEAR
    settings: {index_granularity: 1024}`)
		for range 2 { // the layout outlives a refresh
			r.run("run", job).exits(0)
			wantColumns(t, r.sink, "t", "id Int32", "state LowCardinality(String)", "day Date32", "n UInt8")
			wantParts(t, r.sink.Value(t, "SELECT engine_full FROM system.tables WHERE database = currentDatabase() AND name = 't'"),
				"ReplacingMergeTree", "PARTITION BY toYYYYMM(day)", "ORDER BY (state, id)", "TTL day + toIntervalYear(70)", "index_granularity = 1024")
		}
		wantRows(t, r.sink, "SELECT id, state, n, _partition_id FROM t ORDER BY id", "1|paid|1|202401", "2|open|255|202402")
		r.run("run", r.manifest(strings.Replace(columns, "UInt8", "Int8", 1)+"  into: narrow")).exits(1, `column "n", row id = 2: the value 255`, "target_type")
		wantTables(t, r.sink, "t")
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		r := between(t, source, testbed.Postgres(t))
		r.run("run", r.manifest(columns+"    engine: MergeTree")).exits(2, "physical_design.engine means nothing in postgres")
		job := r.manifest(columns + "    indexes: [{name: by_state, columns: [status, day], unique: true}, {name: by_day, columns: [day], type: brin}]")
		for range 2 {
			r.run("run", job).exits(0)
			wantRows(t, r.sink, "SELECT indexdef FROM pg_indexes WHERE indexname LIKE 'by%' ORDER BY indexname",
				"CREATE INDEX by_day ON public.t USING brin (day)", "CREATE UNIQUE INDEX by_state ON public.t USING btree (state, day)")
		}
		wantRows(t, r.sink, "SELECT state, pg_typeof(state), n, pg_typeof(n) FROM t ORDER BY id", "paid|character varying|1|smallint", "open|character varying|255|smallint")
	})
}

func TestSelection(t *testing.T) {
	t.Parallel()
	r := newRoute(t, testbed.MySQL, testbed.SQLite)
	r.source.Exec(t, `CREATE TABLE a1 (id int PRIMARY KEY, name text, card text); INSERT INTO a1 VALUES (1, 'x', 'c'), (2, 'y', 'd');
		CREATE TABLE a2 LIKE a1; CREATE TABLE a_old LIKE a1; CREATE TABLE b LIKE a1`)
	r.copy("--table", "a*", "--exclude-tables", "*_old", "--into", "raw_{table}", "--where", "id > 1 -- the rest is old", "--exclude-columns", "card", "--rename", "name=label").exits(0)
	r.copy("--query", "SELECT count(*) AS n FROM a1", "--into", "counted").exits(0)
	r.run("run", r.manifest("defaults: {columns: [card, id]}"), "--table", "a1").exits(0)
	wantTables(t, r.sink, "raw_a1", "raw_a2", "counted", "a1")
	wantRows(t, r.sink, "SELECT r.*, r.label, n, a1.* FROM raw_a1 r, counted, a1 WHERE a1.id = 1", "2|y|y|2|c|1")
}
