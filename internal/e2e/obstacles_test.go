package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/testbed"
)

const accountPassword = "f3w-rights"

// account returns the address of a new user, for whom grants has been run. ClickHouse has only its reader.
func account(t *testing.T, db *testbed.DB, grants string) string {
	t.Helper()
	if db.System == "clickhouse" {
		return db.URLAs("reader", db.Password)
	}
	create, drop := "CREATE USER who IDENTIFIED BY '", "DROP USER who"
	if db.System == "postgres" {
		create, drop = "CREATE USER who PASSWORD '", "DROP OWNED BY who; DROP USER who"
	}
	named := strings.NewReplacer("who", db.Name+"_user", "this", db.Name).Replace
	db.Exec(t, named(create+accountPassword+"'; "+grants))
	t.Cleanup(func() { db.Exec(t, named(drop)) })
	return db.URLAs(named("who"), accountPassword)
}

// loaded returns a route whose target has one row, and whose source has moved on by a few megabytes.
func loaded(t *testing.T, system string) route {
	t.Helper()
	r := newRoute(t, testbed.SQLite, sinks[system])
	r.secrets = append(r.secrets, accountPassword)
	r.source.Exec(t, "CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT); INSERT INTO t VALUES (0, 'old')")
	r.copy().exits(0)
	r.source.Exec(t, "UPDATE t SET v = 'new'; INSERT INTO t SELECT value, hex(randomblob(2000)) FROM generate_series(1, 500)")
	return r
}

var waysToLoad = [][]string{{"--strategy", "full_refresh"}, {"--strategy", "snapshot_diff"}}

func wantUnchanged(t *testing.T, sink *testbed.DB) {
	t.Helper()
	wantRows(t, sink, "SELECT id, v FROM t", "0|old")
	wantTables(t, sink, "t")
}

func TestAnAccountThatMayNotWriteChangesNothing(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, system, grants, cause string }{
		{"only reads", "clickhouse", "", "privilege"},
		{"only reads", "mysql", "GRANT SELECT ON this.* TO who", "privilege"},
		{"only reads", "postgres", "GRANT SELECT ON ALL TABLES IN SCHEMA public TO who", "privilege"},
		{"has read-only sessions", "postgres", "GRANT ALL ON SCHEMA public TO who; GRANT ALL ON ALL TABLES IN SCHEMA public TO who; ALTER USER who SET default_transaction_read_only = on", "read-only"},
		{"stages but cannot publish", "mysql", "GRANT SELECT, CREATE, DROP, INSERT ON this.* TO who; GRANT UPDATE, DELETE ON __intact__state TO who", "privilege"},
		{"stages but cannot publish", "postgres", "GRANT CREATE ON SCHEMA public TO who; GRANT SELECT ON t TO who; GRANT ALL ON __intact__state TO who", "privilege"},
		{"cannot store the state", "postgres", "GRANT CREATE ON SCHEMA public TO who; GRANT ALL ON t TO who; GRANT SELECT ON __intact__state TO who", "privilege"},
	} {
		t.Run(c.system+" "+c.name, func(t *testing.T) {
			t.Parallel()
			r := loaded(t, c.system)
			address := account(t, r.sink, c.grants)
			for _, flags := range waysToLoad {
				wantOneMessage(t, r.run(append([]string{"copy", r.source.URL, address}, flags...)...), c.cause)
			}
			wantUnchanged(t, r.sink)
		})
	}
}

func TestASourceThatMayNotBeReadChangesNothing(t *testing.T) {
	t.Parallel()
	for _, system := range []string{"mysql", "postgres"} {
		r := newRoute(t, sinks[system], testbed.SQLite)
		r.source.Exec(t, "CREATE TABLE t (id integer PRIMARY KEY, v text); INSERT INTO t VALUES (0, 'old')")
		r.copy().exits(0)
		address := account(t, r.source, "GRANT INSERT ON t TO who")
		wantOneMessage(t, r.run("copy", address, r.sink.URL, "--table", "t", "--strategy", "full_refresh"), "privilege")
		wantUnchanged(t, r.sink)
	}
}

func TestAFileThatCannotGrowChangesNothing(t *testing.T) {
	t.Parallel()
	r := loaded(t, "sqlite")
	for _, flags := range waysToLoad {
		limited := append([]string{"-c", `ulimit -f 1024 && exec "$0" "$@"`, testbed.Intact(t), "copy", r.source.URL, r.sink.URL}, flags...)
		wantOneMessage(t, r.start(r.command("/bin/sh", limited...))(), "disk", "space")
	}
	wantUnchanged(t, r.sink)
}

func TestALostSinkChangesNothing(t *testing.T) {
	t.Parallel()
	for _, system := range []string{"clickhouse", "mysql", "postgres"} {
		t.Run(system, func(t *testing.T) {
			t.Parallel()
			r := loaded(t, system)
			proxy := testbed.Proxy(t, r.sink.Addr)
			for _, flags := range waysToLoad {
				proxy.CutAfter(testbed.ToServer, 500_000)
				wantOneMessage(t, r.run(append([]string{"copy", r.source.URL, r.sink.URLAt(proxy.Addr), "--retries", "0"}, flags...)...), "connection", "lost")
			}
			wantUnchanged(t, r.sink)
		})
	}
}

func TestOneTableUnderTwoAddressesIsRefused(t *testing.T) {
	forEachSink(t, testbed.SQLite, func(t *testing.T, r route) {
		r.sink.Exec(t, "CREATE TABLE t (id integer, v text, PRIMARY KEY (id)); INSERT INTO t VALUES (0, 'old')")
		alias := "sqlite:" + r.dir + "/link.db"
		if r.sink.Addr != "" {
			alias = r.sink.URLAt(testbed.Proxy(t, r.sink.Addr).Addr)
		} else if err := os.Symlink(r.sink.Name, r.dir+"/link.db"); err != nil {
			t.Fatal(err)
		}
		for _, flags := range waysToLoad {
			r.run(append([]string{"copy", alias, r.sink.URL, "--where", "id > 0"}, flags...)...).exits(2, "the same table")
		}
		wantUnchanged(t, r.sink)
	})
}
