package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/intact-el/intact/internal/testbed"
	"github.com/intact-el/intact/internal/tunnel/tunneltest"
)

// bastion starts an SSH server that the user knows and has a key for.
func (u *user) bastion(routes map[string]string) (server *tunneltest.Server, login string) {
	server = tunneltest.Start(u.t, routes)
	home := tunneltest.Home(u.t, map[string]string{"known_hosts": server.KnownHostsLine(), "id_ed25519": tunneltest.PEM(server.UserKey, "")})
	u.env, u.secrets = append(u.env, "HOME="+home), append(u.secrets, tunneltest.Password)
	return server, tunneltest.User + "@" + server.Addr
}

func TestEveryDatabaseIsWrittenAndReadThroughATunnel(t *testing.T) {
	t.Parallel()
	const rows = 20_000
	origin := testbed.SQLite(t)
	origin.Exec(t, fmt.Sprintf("CREATE TABLE t (id integer PRIMARY KEY, v text); INSERT INTO t SELECT value, printf('%%.100c', 'x') FROM generate_series(1, %d)", rows))
	for _, name := range []string{"mysql", "postgres", "clickhouse", "clickhouse+http"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db, back := sinks[strings.TrimSuffix(name, "+http")](t), testbed.SQLite(t)
			address, addr := db.URL, db.Addr
			if strings.HasSuffix(name, "+http") {
				address, addr = db.HTTPURL, db.HTTPAddr
			}
			// Only the SSH server can resolve the one, and the other is its loopback, not ours.
			byName, byLoopback := "db.invalid:1", hangingUp(t)
			u := newUser(t, db)
			server, login := u.bastion(map[string]string{byName: addr, byLoopback: addr})

			u.run("copy", origin.URL, strings.Replace(address, addr, byLoopback, 1), "--sink-ssh", login).exits(0)
			if sent := server.Forwarded.Load(); db.System == "clickhouse" && sent > rows*50 {
				t.Errorf("%d bytes crossed the tunnel, so they were not compressed", sent)
			}
			u.run("copy", strings.Replace(address, addr, byName, 1), back.URL, "--source-ssh", login).exits(0)
			for _, db := range []*testbed.DB{db, back} {
				wantRows(t, db, "SELECT count(*), sum(id), sum(length(v)) FROM t", "20000|200010000|2000000")
			}
			if logins := server.Logins.Load(); logins != 2 {
				t.Errorf("two runs logged in %d times", logins)
			}
		})
	}
}

func TestTheSSHKeyOfAManifest(t *testing.T) {
	t.Parallel()
	r := newRoute(t, testbed.Postgres, testbed.SQLite)
	r.source.Exec(t, "CREATE TABLE t AS SELECT 7 AS id")
	server, _ := r.bastion(map[string]string{r.source.Addr: r.source.Addr})
	r.env = append(r.env, "SSH_PASSWORD="+tunneltest.Password)
	job := r.manifest(fmt.Sprintf("  ssh: {host: %s, port: %d, user: etl, password: '${SSH_PASSWORD}', known_hosts: hosts}", server.Host, server.Port))

	fingerprint := ssh.FingerprintSHA256(server.HostKey)
	r.run("doctor", job).exits(3).prints(fingerprint, "is not in hosts", "SQLite")
	lines := strings.Split(strings.TrimSpace(r.run("run", job).exits(2, fingerprint, "add this line").stderr), "\n")
	r.write("hosts", lines[len(lines)-1])
	r.run("doctor", job).exits(0).prints("logged in as etl@"+server.Addr, "PostgreSQL")
	r.run("run", job).exits(0)
	wantRows(t, r.sink, "SELECT id FROM t", "7")

	r.write("hosts", knownhosts.Line([]string{server.Addr}, tunneltest.PublicKey(tunneltest.NewKey())))
	wantOneMessage(t, r.run("run", job).exits(2, "has changed", fingerprint))
}

func TestOneAddressBehindTwoTunnelsIsTwoSources(t *testing.T) {
	t.Parallel()
	first, second, sink := testbed.MySQL(t), testbed.MariaDB(t), testbed.SQLite(t)
	const seed = "CREATE TABLE t (id int); INSERT INTO t VALUES (1)"
	first.Exec(t, seed)
	second.Exec(t, fmt.Sprintf("CREATE DATABASE %s; USE %[1]s; %s", first.Name, seed))
	t.Cleanup(func() { second.Exec(t, "DROP DATABASE "+first.Name) })
	through := func(db *testbed.DB) result {
		u := newUser(t, db)
		_, login := u.bastion(map[string]string{"db.invalid:1": db.Addr})
		return u.run("copy", strings.Replace(db.URLAt("db.invalid:1"), db.Name, first.Name, 1), sink.URL, "--source-ssh", login)
	}
	through(first).exits(0)
	through(second).exits(2, "from another source")
}

func TestATunnelCutInMidTableIsMadeAgain(t *testing.T) {
	t.Parallel()
	r := newRoute(t, testbed.Postgres, testbed.SQLite)
	r.source.Exec(t, "CREATE TABLE t AS SELECT n, repeat('x', 100) FROM generate_series(1, 20000) n")
	server, _ := r.bastion(map[string]string{r.source.Addr: r.source.Addr})
	wire := testbed.Proxy(t, server.Addr)
	wire.CutAfter(testbed.ToClient, 1<<20)
	r.write("hosts", knownhosts.Line([]string{wire.Addr}, server.HostKey))
	host, port, _ := strings.Cut(wire.Addr, ":")
	r.run("run", r.manifest(fmt.Sprintf("  ssh: {host: %s, port: %s, user: etl, known_hosts: hosts}", host, port))).exits(0, "ssh tunnel", "was lost")
	wantTables(t, r.sink, "t")
	wantRows(t, r.sink, "SELECT count(*), sum(n) FROM t", "20000|200010000")
}

func TestAnInterruptStopsTheServersWorkThroughATunnel(t *testing.T) {
	t.Parallel()
	r := newRoute(t, testbed.Postgres, testbed.SQLite)
	_, login := r.bastion(map[string]string{"db.invalid:1": r.source.Addr})
	awaitSleepers := func(want string) {
		t.Helper()
		const count = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"
		for deadline := time.Now().Add(patience / 4); r.source.Value(t, count) != want; time.Sleep(50 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("the server never had %s sleeping queries", want)
			}
		}
	}
	cmd := r.command(testbed.Intact(t), "copy", r.source.URLAt("db.invalid:1"), r.sink.URL, "--source-ssh", login, "--query", "SELECT 1 AS n FROM pg_sleep(100)", "--into", "t")
	wait := r.start(cmd)
	awaitSleepers("1")
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	wait().exits(130)
	awaitSleepers("0")
}
