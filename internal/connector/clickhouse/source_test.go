package clickhouse

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/testbed"
	"github.com/intact-el/intact/internal/vector"
)

func TestTablesAndDescribe(t *testing.T) {
	db := testbed.ClickHouse(t)
	db.Exec(t, `CREATE TABLE t (id Int32, day Date, twice Int64 ALIAS id * 2, raw String EPHEMERAL, n Nested(a Int8)) ENGINE = MergeTree ORDER BY (day, id, -id);
		INSERT INTO t (id) VALUES (4), (4), (5); CREATE MATERIALIZED VIEW v ENGINE = Memory AS SELECT id FROM t; CREATE TABLE __intact__state (a Int8) ENGINE = Memory`)
	s := sourceAt(t, db.URLAs("reader", db.Password))
	tables, err := s.Tables(t.Context())
	check(t, err)
	if got, want := fmt.Sprint(tables), fmt.Sprintf("[{t %[1]s false} {v %[1]s true}]", db.Name); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	table, err := s.Describe(t.Context(), connector.Selection{Table: named("t")})
	check(t, err)
	if got := fmt.Sprint(table.Columns.Names(), table.Key, table.Order, table.Rows); got != "[id day twice n.a] [] [day id] 3" {
		t.Errorf("described as %s", got)
	}
	if target := loadOf(t, sinkAt(t, db.HTTPURL), "t", nil).Existing; target.Location != table.Location {
		t.Errorf("one table is at both %s and %s", target.Location, table.Location)
	}
	columns, batch, err := readAll(t.Context(), s, connector.Selection{Table: named("t"), Where: "id = 4 -- twice"}, false)
	check(t, err)
	if got := fmt.Sprint(textsOf(columns[2], batch.Columns[2])); got != "[8 8]" {
		t.Errorf("read %s", got)
	}
	for want, selection := range map[string]connector.Selection{
		`did you mean "t"`: {Table: named("T")},
		"missing":          {Table: named("t"), Where: "missing = 1"},
		"Syntax error":     {Query: "DROP TABLE t"},
	} {
		_, err := s.Describe(t.Context(), selection)
		wantError(t, err, want)
	}
}

func TestValuesBeyondTheirTypeAreMarked(t *testing.T) {
	db := testbed.ClickHouse(t)
	columns, batch, err := readAll(t.Context(), sourceAt(t, db.URL), connector.Selection{Query: `SELECT
		toDecimal32(9999999, 2) + toDecimal32(2, 2) AS small, toDecimal128('9e37', 0) + toDecimal128('2e37', 0) AS large,
		fromUnixTimestamp64Milli(253402300800000, 'UTC') AS late, [unhex('ff')] AS bytes, NULL AS nothing;`}, false)
	check(t, err)
	for i, want := range []string{"10000001.00", "11" + strings.Repeat("0", 37), "10000-01-01 00:00:00.000+00:00", "[\"\xff\"]"} {
		if got, _ := batch.Columns[i].MarkAt(0); got != want {
			t.Errorf("%s is marked %q, want %q", columns[i].Name, got, want)
		}
	}
	if !batch.Columns[4].IsNull(0) {
		t.Error("Nothing is not NULL")
	}
}

func TestPartsShareOnePointInTime(t *testing.T) {
	overBothProtocols(t, func(t *testing.T, db endpoint) {
		db.Exec(t, "CREATE TABLE t ENGINE = MergeTree ORDER BY () AS SELECT number FROM numbers(300000)")
		config := configFor(t, db.url)
		config.MaxConnections = 1
		s, err := openSource(t.Context(), config)
		check(t, err)
		defer s.Close()
		read := connector.Read{Selection: connector.Selection{Table: named("t")}, Readers: 3}
		read.Table, err = s.Describe(t.Context(), read.Selection)
		check(t, err)
		read.Columns = read.Table.Columns
		snap, err := s.Snapshot(t.Context(), read)
		check(t, err)
		defer snap.Close()
		db.Exec(t, "INSERT INTO t VALUES (7)")

		var sum atomic.Uint64
		var readers errgroup.Group
		for part := range snap.Parts() {
			readers.Go(func() error {
				out := vector.NewStream(read.Columns.Types(), vector.Limits{Rows: 1000, Bytes: 1 << 20}, func(batch *vector.Batch) error {
					for _, n := range vector.Values[uint64](batch.Columns[0]) {
						sum.Add(n + 1)
					}
					return nil
				})
				return errors.Join(snap.Read(t.Context(), part, out), out.Flush())
			})
		}
		check(t, readers.Wait())
		if snap.Parts() != 3 || sum.Load() != 300000*300001/2 {
			t.Errorf("%d parts add up to %d", snap.Parts(), sum.Load())
		}
	})
}

func TestAReadThatEndsEarlyFails(t *testing.T) {
	overBothProtocols(t, func(t *testing.T, db endpoint) {
		read := func(ctx context.Context, url, query string) error {
			_, _, err := readAll(ctx, sourceAt(t, url), connector.Selection{Query: query}, false)
			return err
		}
		const failing = "SELECT number, toString(throwIf(number = 300000, 'no such luck')) AS text FROM numbers(400000)"
		wantError(t, read(t.Context(), db.url, failing), "no such luck")
		wantError(t, read(t.Context(), db.url+"?compress=lz4", failing), "no such luck")
		wantError(t, read(t.Context(), db.url+"?settings.max_result_rows=20000&settings.result_overflow_mode=break", "SELECT * FROM numbers(400000)"), "Limit for result")

		const endless = "SELECT * FROM system.numbers"
		proxy := testbed.Proxy(t, db.addr)
		proxy.CutAfter(testbed.ToClient, 1<<20)
		wantError(t, read(t.Context(), db.at(proxy.Addr), endless), "lost the connection")

		ctx, cancel := context.WithCancel(t.Context())
		stalling := testbed.Proxy(t, db.addr)
		stalling.After(testbed.ToClient, 1<<20, func() { stalling.Stall(); cancel() })
		if err := read(ctx, db.at(stalling.Addr), endless); !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled read gives %v", err)
		}
	})
}

func TestTotalsAreNeverARow(t *testing.T) {
	overBothProtocols(t, func(t *testing.T, db endpoint) {
		_, batch, err := readAll(t.Context(), sourceAt(t, db.url), connector.Selection{Query: "SELECT number % 2 AS k, count() AS n FROM numbers(9) GROUP BY k WITH TOTALS"}, false)
		if err != nil {
			wantError(t, err, "Remove WITH TOTALS")
		} else if batch.Rows != 2 {
			t.Errorf("read %d rows", batch.Rows)
		}
	})
}

func TestLockedSettingsRefuseOnlyWhatNeedsThem(t *testing.T) {
	s := &source{&session{options: &options{user: "viewer"}, locked: settings{"output_format_json_quote_denormals": "1", "max_block_size": "1"}}}
	_, _, err := s.selectQuery(connector.Read{Columns: columnsOf(t, "id", "Int32")})
	check(t, err)
	_, _, err = s.selectQuery(connector.Read{Columns: columnsOf(t, "ratios", "Array(Float64)")})
	wantError(t, err, "output_format_json_quote_denormals = 1", "ratios", "readonly = 2")
}
