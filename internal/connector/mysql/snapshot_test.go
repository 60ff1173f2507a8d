package mysql

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/testbed"
	"github.com/intact-el/intact/internal/vector"
)

// asLarge makes a small table worth every reader.
func asLarge(read connector.Read) connector.Read {
	read.Table.Bytes = 1 << 40
	return read
}

// inParallel opens a snapshot, again if a busy machine made it miss the time that writers may be paused.
func inParallel(t *testing.T, s connector.Source, read connector.Read) (snap connector.Snapshot) {
	t.Helper()
	eventually(t, "readers start together", func() bool {
		snap = must(s.Snapshot(t.Context(), asLarge(read)))(t)
		readers, why := snap.Readers()
		if readers < read.Readers {
			check(t, snap.Close())
			if !strings.Contains(why, "within a second") {
				t.Fatalf("%d readers: %s", readers, why)
			}
		}
		return readers == read.Readers
	})
	return snap
}

func session(t *testing.T, db database) *conn {
	t.Helper()
	s := newSink(t, db.URL)
	c := must(s.acquire(t.Context()))(t)
	t.Cleanup(func() { s.discard(c) })
	return c
}

func TestParallelReadersSeeOnePointInTime(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		db.Exec(t, "CREATE TABLE accounts (id int PRIMARY KEY, balance int NOT NULL); INSERT INTO accounts SELECT n, 100 FROM "+sequence(3))
		ctx, stop := context.WithCancel(t.Context())
		var transfers atomic.Int64
		var bank sync.WaitGroup
		defer bank.Wait()
		defer stop()
		teller, random := session(t, db), rand.New(rand.NewPCG(1, 2))
		bank.Go(func() {
			for ctx.Err() == nil {
				if err := teller.exec("BEGIN", fmt.Sprint("UPDATE accounts SET balance = balance - 7 WHERE id = ", random.IntN(500)),
					fmt.Sprint("UPDATE accounts SET balance = balance + 7 WHERE id = ", 500+random.IntN(500)), "COMMIT"); err != nil {
					t.Error(err)
					return
				}
				transfers.Add(1)
			}
		})
		s := newSource(t, db.URL)
		read := describe(t, s, whole("accounts"), 4)
		for range 10 {
			snap := inParallel(t, s, read)
			before := transfers.Load()
			eventually(t, "money moves", func() bool { return transfers.Load() > before })
			var total, rows atomic.Int64
			var readers sync.WaitGroup
			for part := range snap.Parts() {
				readers.Go(func() {
					err := readPart(t.Context(), snap, part, read.Columns, func(b *vector.Batch) error {
						rows.Add(int64(b.Rows))
						for _, balance := range vector.Values[int32](b.Columns[1]) {
							total.Add(int64(balance))
						}
						return nil
					})
					if err != nil {
						t.Error(err)
					}
				})
			}
			readers.Wait()
			check(t, snap.Close())
			equal(t, [2]int64{rows.Load(), total.Load()}, [2]int64{1000, 100_000})
		}
	})
}

func TestPartsAreEvenAndHoldEveryRowOnce(t *testing.T) {
	const hash = "SHA2(n, 256)"
	keys := map[string][3]string{
		"dense":     {"k int", "k", "n - 5000"},
		"sparse":    {"k bigint", "k", "IF(n = 9999, 9000000000000000000, n)"},
		"skewed":    {"k bigint unsigned", "k", "n * n * n * n"},
		"text":      {"k varchar(40)", "k", "CONCAT(ELT(1 + n % 4, 'user-', 'User-', 'Ünal ', '漢'), n)"},
		"latin1":    {"k varchar(40) CHARSET latin1", "k DESC", "CONCAT('é', LEFT(" + hash + ", 16))"},
		"bytes":     {"k binary(16)", "k", "UNHEX(LEFT(" + hash + ", 32))"},
		"composite": {"k int, day date, price decimal(9,2)", "k, day, price", "n > 9000, DATE '2020-01-01' + INTERVAL n % 3 DAY, n / 100"},
		"moment":    {"k datetime(3)", "k", "TIMESTAMP '2020-01-01 00:00:00' + INTERVAL n * n SECOND"},
		"uuid":      {"k uuid", "k", "CONCAT(LEFT(" + hash + ", 12), '4', MID(" + hash + ", 14, 3), '9', RIGHT(" + hash + ", 15))"},
	}
	onBoth(t, func(t *testing.T, db database) {
		s := newSource(t, db.URL)
		for table, key := range keys {
			if !db.mariaDB {
				key[0] = strings.Replace(key[0], "uuid", "char(36)", 1)
			}
			db.Exec(t, fmt.Sprintf("CREATE TABLE `%s` (n int, %s, PRIMARY KEY (%s)) CHARSET utf8mb4; INSERT INTO `%[1]s` SELECT n, %[4]s FROM %s", table, key[0], key[1], key[2], sequence(4)))
			read := describe(t, s, whole(table), 2)
			if rows := read.Table.Rows; rows < 5000 || rows > 20_000 {
				t.Errorf("%s: 10,000 new rows are estimated as %d", table, rows)
			}
			snap := inParallel(t, s, read)
			seen, sizes := make([]int, 10_000), make([]int, snap.Parts())
			for part := range sizes {
				check(t, readPart(t.Context(), snap, part, read.Columns, func(b *vector.Batch) error {
					sizes[part] += b.Rows
					for _, n := range vector.Values[int32](b.Columns[0]) {
						seen[n]++
					}
					return nil
				}))
			}
			check(t, snap.Close())
			equal(t, seen, slices.Repeat([]int{1}, len(seen)))
			if len(sizes) != 4 || slices.Max(sizes) > 4500 {
				t.Errorf("%s: the parts have %v rows", table, sizes)
			}
		}

		read := describe(t, s, connector.Selection{Table: name("dense"), Where: "k >= 4000 OR k < -4900"}, 2)
		snap := inParallel(t, s, read)
		defer snap.Close()
		var rows [][]string
		for part := range snap.Parts() {
			before := len(rows)
			check(t, readPart(t.Context(), snap, part, read.Columns, collect(read.Columns, &rows)))
			if len(rows)-before > 550 {
				t.Errorf("a part has %d of the 1,100 rows that meet the condition", len(rows)-before)
			}
		}
		equal(t, len(rows), 1100)
	})
}

func TestOneReaderSaysWhy(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		db.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t SELECT n, 0 FROM "+sequence(2)+`;
			CREATE TABLE keyless (id int, UNIQUE (id)); CREATE TABLE myisam (id int PRIMARY KEY) ENGINE=MyISAM;
			INSERT INTO keyless SELECT id FROM t; INSERT INTO myisam SELECT id FROM t;
			CREATE VIEW v AS SELECT * FROM t`)
		alone := func(s connector.Source, selection connector.Selection, want string) {
			t.Helper()
			read := asLarge(describe(t, s, selection, 4))
			snap := must(s.Snapshot(t.Context(), read))(t)
			defer snap.Close()
			if readers, why := snap.Readers(); readers != 1 || snap.Parts() != 1 || !strings.Contains(why, want) {
				t.Errorf("%d readers and %d parts because %q; want one because of %q", readers, snap.Parts(), why, want)
			}
			var rows [][]string
			check(t, readPart(t.Context(), snap, 0, read.Columns, collect(read.Columns, &rows)))
			equal(t, len(rows), 100)
		}
		s := newSource(t, db.URL)
		alone(s, whole("keyless"), "no primary key")
		alone(s, whole("myisam"), "MyISAM")
		alone(s, whole("v"), "view")
		alone(s, connector.Selection{Table: name("t"), Where: "NOW() > '2000-01-01'"}, "clock")

		_, reader := db.account(t, "", "SELECT")
		limited := newSource(t, reader)
		alone(limited, whole("t"), "LOCK TABLES")
		equal(t, statuses(limited.Diagnose(t.Context(), []connector.TableName{name("t"), name("missing")})),
			"version ok, tls ok, read t ok, parallel read t warning, read missing problem")
		equal(t, statuses(s.Diagnose(t.Context(), []connector.TableName{name("t")})), "version ok, tls ok, read t ok, parallel read t ok")

		proxy := testbed.Proxy(t, db.Addr)
		config := configFor(t, db.URLAt(proxy.Addr))
		config.MaxConnections = 1
		alone(sourceWith(t, config), whole("t"), "max_connections")
		_, logins := proxy.Connections()
		equal(t, logins, 1)

		// This transaction could commit between two readers' starts.
		writer := session(t, db)
		check(t, writer.exec("BEGIN", "UPDATE t SET v = 1 WHERE id = 1"))
		alone(s, whole("t"), "within a second")
		check(t, session(t, db).exec("UPDATE t SET v = 1 WHERE id = 2"))
		check(t, writer.exec("COMMIT"))
	})
}

func statuses(findings []connector.Finding) string {
	var all []string
	for _, f := range findings {
		all = append(all, f.Check+" "+string(f.Status))
	}
	return strings.Join(all, ", ")
}
