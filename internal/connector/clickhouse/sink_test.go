package clickhouse

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/testbed"
	"github.com/intact-el/intact/internal/vector"
)

func wantRows(t *testing.T, db *testbed.DB, query, want string) {
	t.Helper()
	if got := fmt.Sprint(db.Query(t, query)); got != want {
		t.Errorf("%s\ngives %s\n want %s", query, got, want)
	}
}

func TestRefreshKeepsWhatHangsOnTheTarget(t *testing.T) {
	db := testbed.ClickHouse(t)
	db.Exec(t, `CREATE TABLE t (id UInt64, price Decimal(9, 2) CODEC(ZSTD(3)), twice UInt64 MATERIALIZED id * 2, note String DEFAULT 'none',
			INDEX by_note note TYPE bloom_filter) ENGINE = MergeTree ORDER BY (id) SETTINGS non_replicated_deduplication_window = 100 COMMENT 'mine';
		INSERT INTO t (id, price) VALUES (9, 9);
		CREATE VIEW v AS SELECT id FROM t;
		CREATE DICTIONARY d (id UInt64, note String) PRIMARY KEY id SOURCE(CLICKHOUSE(TABLE 't' DB '`+db.Name+`')) LAYOUT(FLAT()) LIFETIME(0)`)
	s := sinkAt(t, db.URL)
	columns := columnsOf(t, "id", "UInt64", "price", "Nullable(Decimal(12, 4))", "added", "String")
	load := loadOf(t, s, "t", columns)
	if target := load.Existing; target.Empty || target.Key[0] != "id" || !target.Columns[2].Generated || !target.Columns[3].HasDefault {
		t.Errorf("inspected as %+v", target)
	}
	load.Changes = []connector.Change{{Column: columns[1], Was: &load.Existing.Columns[1]}, {Column: columns[2]}}

	// Equal blocks in separate inserts are what the server would take for a retry.
	staged, err := s.Stage(t.Context(), load)
	check(t, err)
	for range 2 {
		w, err := staged.Writer(t.Context())
		check(t, err)
		check(t, errors.Join(w.Write(batchOf(t, columns, []string{"1", "1.2345", "x"})), w.Commit()))
		w.Close()
	}
	wantRows(t, db, "SELECT * FROM t", "[[9 9 none]]")
	check(t, s.Apply(t.Context(), connector.Refresh{Loads: []connector.Load{load}}, connector.DropStaging{Load: load}))

	wantRows(t, db, "SELECT *, twice FROM t", "[[1 1.2345 none x 2] [1 1.2345 none x 2]]")
	wantRows(t, db, "SELECT * FROM v", "[[1] [1]]")
	wantRows(t, db, "SHOW TABLES", "[[d] [t] [v]]")
	ddl := db.Value(t, "SHOW CREATE TABLE t")
	for _, kept := range []string{"ZSTD(3)", "by_note", "deduplication_window", "'mine'"} {
		if !strings.Contains(ddl, kept) {
			t.Errorf("%s is gone from %s", kept, ddl)
		}
	}
	if after := loadOf(t, s, "t", nil).Existing; after.Identity == load.Existing.Identity || after.Location != load.Existing.Location {
		t.Errorf("the swap should change the identity and keep the location: %+v", after)
	}
}

func TestRowsAreCountedBeforeTheyCollapseOrExpire(t *testing.T) {
	db := testbed.ClickHouse(t)
	s := sinkAt(t, db.URL)
	columns := columnsOf(t, "id", "Int32", "day", "Date32", "tag", "Nullable(String)")
	rows := batchOf(t, columns, []string{"1", "2200-01-01", "a"}, []string{"1", "2200-01-02", "a"}, []string{"2", "2200-01-03", testbed.Null})
	for name, design := range map[string]connector.Design{
		"collapsing": {Engine: "ReplacingMergeTree(day)", OrderBy: []string{"tag", "abs(id)"}, PartitionBy: "toYear(day)"},
		"expiring": {
			TTL: "toDate('2000-01-01') + INTERVAL id DAY WHERE id = 1", Indexes: []connector.Index{{Columns: []string{"day"}}},
			Settings: []connector.Setting{{Name: "index_granularity", Value: "64"}, {Name: "storage_policy", Value: "default"}},
		},
	} {
		for range 2 { // a new target, then its clone
			load := loadOf(t, s, name, columns)
			load.Design = design
			if !needsInbox(load) || refresh(t, s, load, rows) != 3 {
				t.Errorf("%s: the sealed count is not of the rows written", name)
			}
		}
	}
	db.Exec(t, "OPTIMIZE TABLE expiring FINAL")
	wantRows(t, db, "SELECT day FROM collapsing FINAL ORDER BY id", "[[2200-01-02] [2200-01-03]]")
	wantRows(t, db, "SELECT id FROM expiring", "[[2]]")
	wantRows(t, db, "SHOW TABLES", "[[collapsing] [expiring]]")
}

func TestMaterializedViewsNeedConsentAndSurvive(t *testing.T) {
	db := testbed.ClickHouse(t)
	db.Exec(t, `CREATE TABLE t (id Int32) ENGINE = MergeTree ORDER BY id; CREATE MATERIALIZED VIEW reader ENGINE = Memory AS SELECT id FROM t;
		CREATE TABLE feed (id Int32) ENGINE = Null; CREATE MATERIALIZED VIEW writer TO t AS SELECT id FROM feed`)
	s, columns := sinkAt(t, db.URL), columnsOf(t, "id", "Int32")
	for range 2 {
		load := loadOf(t, s, "t", columns)
		_, err := s.Stage(t.Context(), load)
		wantError(t, err, "reader", "materialized_views: bypass")
		load.BypassViews = true
		refresh(t, s, load, batchOf(t, columns, []string{"1"}))
	}
	db.Exec(t, "INSERT INTO feed VALUES (2)")
	wantRows(t, db, "SELECT id FROM t ORDER BY id", "[[1] [2]]")
	wantRows(t, db, "SELECT id FROM reader", "[[2]]")
	for _, name := range []string{"reader", "feed"} {
		_, err := s.Inspect(t.Context(), named(name))
		wantError(t, err, "whose rows a refresh cannot replace")
	}
}

func TestNamesArriveAsTheyAre(t *testing.T) {
	overBothProtocols(t, func(t *testing.T, db endpoint) {
		const table = "x`; DROP TABLE y \\ ' Größe"
		names := []string{"order", `a"b`, "a`b", "a.b", `a\`, "{x:Int8}", "a\nb", "A.B"}
		var pairs []string
		for _, name := range names {
			pairs = append(pairs, name, "String")
		}
		s, columns := sinkAt(t, db.url), columnsOf(t, pairs...)
		for range 2 {
			load := loadOf(t, s, table, columns)
			load.Key = names[1:5]
			refresh(t, s, load, batchOf(t, columns, names))
		}
		if diff := cmp.Diff(names[1:5], loadOf(t, s, table, nil).Existing.Key); diff != "" {
			t.Error(diff)
		}
		read, batch, err := readAll(t.Context(), sourceAt(t, db.url), connector.Selection{Table: named(table)}, false)
		check(t, err)
		for i, name := range names {
			if got := textsOf(read[i], batch.Columns[i]); read[i].Name != name || got[0] != name {
				t.Errorf("%q arrived as the column %q with %q", name, read[i].Name, got)
			}
		}
	})
}

func TestRecords(t *testing.T) {
	overBothProtocols(t, func(t *testing.T, db endpoint) {
		s, table := sinkAt(t, db.url), named("it's")
		put := func(key, body string) connector.Op {
			return connector.Put{Record: connector.Record{Table: table, Kind: "run", Key: key, Body: body}}
		}
		for _, step := range []struct {
			ops  []connector.Op
			want string
		}{
			{nil, ""},
			{[]connector.Op{put("b", "1"), put("a", `"\n'"`), put("b", "2")}, `a="\n'" b=2 `},
			{[]connector.Op{connector.Remove{Table: table, Kind: "run", Before: "b"}, connector.Remove{Table: table, Kind: "other"}}, "b=2 "},
			{[]connector.Op{connector.Remove{Table: table, Kind: "run"}, put("a", `"\n'"`)}, `a="\n'" `},
		} {
			check(t, s.Apply(t.Context(), step.ops...))
			records, err := s.Records(t.Context(), table, "run")
			check(t, err)
			var got strings.Builder
			for _, record := range records {
				fmt.Fprintf(&got, "%s=%s ", record.Key, record.Body)
			}
			if got.String() != step.want {
				t.Errorf("got %s, want %s", &got, step.want)
			}
		}
	})
}

func TestHold(t *testing.T) {
	db := testbed.ClickHouse(t)
	rival := sinkAt(t, db.URL)
	for name, e := range map[string]endpoint{
		"tcp": {db, db.URL, db.Addr}, "http": {db, db.HTTPURL, db.HTTPAddr}, "few privileges": {db, db.URLAs("reader", db.Password), db.Addr},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			proxy := testbed.Proxy(t, e.addr)
			s, table, lost := sinkAt(t, e.at(proxy.Addr)), named(name), make(chan error, 2)
			hold := func(s *sink) (func(), error) { return s.Hold(t.Context(), table, func(err error) { lost <- err }) }
			release, err := hold(s)
			check(t, err)
			for _, other := range []*sink{rival, s} {
				if _, err := hold(other); fault.ClassOf(err) != fault.Held {
					t.Fatalf("a second hold gives %v", err)
				}
			}
			release()
			release, err = hold(s)
			check(t, err)
			defer release()
			if len(lost) > 0 {
				t.Fatalf("a release was reported as a loss: %v", <-lost)
			}
			proxy.Cut()
			wantError(t, <-lost, "lost the connection")
			next, err := hold(rival)
			check(t, err)
			next()
		})
	}
}

func TestConnectionsAreCappedAndReused(t *testing.T) {
	db := testbed.ClickHouse(t)
	proxy := testbed.Proxy(t, db.Addr)
	config := configFor(t, db.URLAt(proxy.Addr))
	config.MaxConnections = 2
	s, columns := sinkWith(t, config), columnsOf(t, "id", "Int32")
	t.Run("tables", func(t *testing.T) {
		for i := range 5 {
			t.Run(fmt.Sprint(i), func(t *testing.T) {
				t.Parallel()
				release, err := s.Hold(t.Context(), named(t.Name()), func(err error) { t.Error(err) })
				check(t, err)
				defer release()
				_, err = s.Records(t.Context(), named(t.Name()), "run")
				check(t, err)
				refresh(t, s, loadOf(t, s, t.Name(), columns), batchOf(t, columns, []string{"1"}))
			})
		}
	})
	if _, total := proxy.Connections(); total != 2 {
		t.Errorf("%d connections were made", total)
	}
}

func TestWritingFailsAloud(t *testing.T) {
	columns := columnsOf(t, "text", "String")
	megabyte := batchOf(t, columns, []string{strings.Repeat("x", 1<<20)})
	overBothProtocols(t, func(t *testing.T, db endpoint) {
		db.Exec(t, "CREATE TABLE checked (text String, CONSTRAINT short CHECK length(text) < 9) ENGINE = MergeTree ORDER BY ()")
		// write sends many rows, after arranging some trouble.
		write := func(table string, arrange func(*testbed.FaultProxy, context.CancelFunc)) error {
			proxy := testbed.Proxy(t, db.addr)
			s := sinkAt(t, db.at(proxy.Addr)+"?settings.min_insert_block_size_rows=1")
			staged, err := s.Stage(t.Context(), loadOf(t, s, table, columns))
			check(t, err)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			arrange(proxy, cancel)
			w, err := staged.Writer(ctx)
			check(t, err)
			defer w.Close()
			for range 24 {
				if err := w.Write(megabyte); err != nil {
					return err
				}
			}
			return w.Commit()
		}
		wantError(t, write("checked", func(*testbed.FaultProxy, context.CancelFunc) {}), "Constraint `short`")
		wantError(t, write("cut", func(p *testbed.FaultProxy, _ context.CancelFunc) { p.CutAfter(testbed.ToServer, 2<<20) }), "lost the connection")
		err := write("stalled", func(p *testbed.FaultProxy, cancel context.CancelFunc) {
			p.After(testbed.ToServer, 2<<20, func() { p.Stall(); time.AfterFunc(50*time.Millisecond, cancel) })
		})
		if !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled write gives %v", err)
		}

		reader := sinkAt(t, strings.Replace(db.url, "//"+db.User+":", "//reader:", 1))
		_, err = reader.Stage(t.Context(), loadOf(t, reader, "t", columns))
		wantError(t, err, "lacks a privilege")
	})
}

func TestAPauseEndsOneInsertAndLosesNoBatch(t *testing.T) {
	var rows int
	ended := make(chan struct{}, 2)
	w := startWriter(t.Context(), time.Millisecond, func(ctx context.Context, next nextBatch) error {
		for batch := next(ctx); batch != nil; batch = next(ctx) {
			rows += batch.Rows
		}
		ended <- struct{}{}
		return nil
	})
	defer w.Close()
	check(t, w.Write(&vector.Batch{Rows: 1}))
	<-ended
	check(t, errors.Join(w.Write(&vector.Batch{Rows: 2}), w.Commit()))
	if rows != 3 || len(ended) != 1 {
		t.Errorf("%d rows in %d inserts", rows, 1+len(ended))
	}
}

// typicalBatch has the kinds of column that most tables are made of.
func typicalBatch(t testing.TB, rows int) (connector.Columns, *vector.Batch) {
	columns := columnsOf(t, "id", "Int64", "name", "String", "note", "Nullable(String)", "price", "Nullable(Decimal(12, 2))",
		"at", "DateTime64(6, 'UTC')", "guid", "UUID", "large", "Decimal(38, 10)", "code", "FixedString(2)")
	all := make([][]string, rows)
	for i := range all {
		all[i] = []string{fmt.Sprint(i), strings.Repeat("n", i%200), testbed.Null, "1.25",
			"2024-02-29 12:00:00.000001Z", "01020304-0506-0708-090a-0b0c0d0e0f10", "-7.5", "DE"}
	}
	return columns, batchOf(t, columns, all...)
}

func TestEncodingDoesNotAllocate(t *testing.T) {
	columns, batch := typicalBatch(t, 1000)
	native, err := newWire(columns, connector.Config{})
	check(t, err)
	text, err := newWire(columns, connector.Config{ExportFormat: formatTSV})
	check(t, err)
	if n := testing.AllocsPerRun(5, func() {
		check(t, native.(*nativeWire).load(batch))
		check(t, text.write(io.Discard, batch))
	}); n > 0 {
		t.Errorf("%v allocations a batch", n)
	}
}

func BenchmarkEncode(b *testing.B) {
	columns, batch := typicalBatch(b, 16384)
	w, err := newWire(columns, connector.Config{})
	check(b, err)
	b.SetBytes(int64(batch.Size()))
	for b.Loop() {
		check(b, w.write(io.Discard, batch))
	}
}
