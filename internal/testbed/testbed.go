// Package testbed gives tests fresh databases on real servers, and reads them
// through each server's own client. `make test` starts the servers; under
// `go test -short` a test that asks for one is skipped.
package testbed

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/intact-el/intact/internal/testbed/client"
	"github.com/intact-el/intact/internal/testbed/server"
)

// Null stands for SQL NULL in the results of Query and Value.
const Null = client.Null

// A DB is an empty database that is dropped when the test ends.
type DB struct {
	// System is "mysql" (for MariaDB too), "postgres", "clickhouse" or "sqlite".
	System string
	// Name is the database's name; for SQLite, the file's path.
	Name string
	// URL is the database's address as intact takes it.
	URL string
	// HTTPURL is ClickHouse's clickhouse+http:// address.
	HTTPURL string

	// Addr (host:port), User and Password are the parts of URL.
	Addr, User, Password string
	// HTTPAddr is the host:port of HTTPURL.
	HTTPAddr string

	// TLSAddr is where the server speaks TLS: Addr itself, except on ClickHouse.
	TLSAddr string
	// HTTPSAddr is where ClickHouse speaks HTTPS.
	HTTPSAddr string
	// CAFile holds the authority of the servers' certificate, which is valid
	// for 127.0.0.1 and localhost.
	CAFile string

	database client.Database
}

func MySQL(t testing.TB) *DB    { t.Helper(); return create(t, client.MySQL) }
func MariaDB(t testing.TB) *DB  { t.Helper(); return create(t, client.MariaDB) }
func Postgres(t testing.TB) *DB { t.Helper(); return create(t, client.Postgres) }

// MSSQL returns a database on a server of the user's own.
func MSSQL(t testing.TB) *DB { t.Helper(); return create(t, client.MSSQL) }

// ClickHouse returns a database on a server whose time zone is America/New_York.
func ClickHouse(t testing.TB) *DB {
	t.Helper()
	db := create(t, client.ClickHouse)
	db.HTTPURL, db.HTTPAddr = db.database.HTTPURL.String(), db.database.HTTPURL.Host
	db.TLSAddr, db.HTTPSAddr = os.Getenv(server.ClickHouseTLSVariable), os.Getenv(server.ClickHouseHTTPSVariable)
	return db
}

// SQLite returns a database whose file does not exist until something writes to it.
func SQLite(t testing.TB) *DB {
	t.Helper()
	Tool(t, "sqlite3")
	// A subtest's name, and so t.TempDir, may hold characters that mean something in a URL.
	dir, err := os.MkdirTemp("", "intact-sqlite-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return newDB(client.SQLiteFile(filepath.Join(dir, "test.db")))
}

func create(t testing.TB, s client.Server) *DB {
	t.Helper()
	skipIfShort(t)
	admin, err := s.Open()
	if err != nil {
		t.Fatal(err)
	}
	name := "test_" + strings.ToLower(rand.Text()[:12])
	database, err := admin.Create(context.Background(), name)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), dropTimeout)
		defer cancel()
		if err := admin.Drop(ctx, name); err != nil {
			t.Errorf("dropping %s (is a transaction still open?): %v", name, err)
		}
	})
	return newDB(database)
}

const dropTimeout = time.Minute

func newDB(d client.Database) *DB {
	return &DB{
		System: d.Server.System, Name: d.Name, URL: d.URL.String(),
		Addr: d.URL.Host, User: d.URL.User.Username(), Password: d.Password(),
		TLSAddr: d.URL.Host, CAFile: os.Getenv(server.CAFileVariable),
		database: d,
	}
}

func skipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs the test bed")
	}
}

// OverHTTP returns the same ClickHouse database, with URL and Addr those of its HTTP interface.
func (db *DB) OverHTTP() *DB {
	same := *db
	same.URL, same.Addr, same.database.URL = db.HTTPURL, db.HTTPAddr, db.database.HTTPURL
	return &same
}

// URLAt returns URL with another host:port, such as a proxy's or TLSAddr.
func (db *DB) URLAt(addr string) string {
	u := db.database.URL
	u.Host = addr
	return u.String()
}

// URLAs returns URL with other credentials. For ClickHouse, a wrong password gives
// HTTPURL, because a failed login on the native port ends clickhouse-local.
func (db *DB) URLAs(user, password string) string {
	u := db.database.URL
	if db.HTTPURL != "" && password != db.Password {
		u = db.database.HTTPURL
	}
	u.User = url.UserPassword(user, password)
	return u.String()
}

// Try runs statements in one session and returns the first error. Sessions on
// MySQL, MariaDB and PostgreSQL are in UTC.
func (db *DB) Try(sql string) error { return db.database.Exec(context.Background(), sql) }

// Exec is Try, failing the test on an error.
func (db *DB) Exec(t testing.TB, sql string) {
	t.Helper()
	if err := db.Try(sql); err != nil {
		t.Fatalf("%v\nin: %.2000s", err, sql)
	}
}

// Query returns the rows of a query, which SET statements may precede, and
// which must not write. Strings come back byte for byte, NULL as Null, and
// other values as the client prints them: PostgreSQL's bytea as \x and hex.
func (db *DB) Query(t testing.TB, sql string) [][]string {
	t.Helper()
	rows, err := db.database.Query(context.Background(), sql)
	if err != nil {
		t.Fatalf("%v\nin: %.2000s", err, sql)
	}
	return rows
}

// Value returns the result of a query with one row and one column.
func (db *DB) Value(t testing.TB, sql string) string {
	t.Helper()
	rows := db.Query(t, sql)
	if len(rows) != 1 || len(rows[0]) != 1 {
		t.Fatalf("want one value, got %q\nin: %.2000s", rows, sql)
	}
	return rows[0][0]
}
