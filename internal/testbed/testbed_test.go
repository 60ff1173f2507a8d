package testbed_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/intact-el/intact/internal/testbed"
)

const awkward = "a\tb\r\n'\",;\\<é😀>\n"

var systems = []struct {
	name string
	open func(testing.TB) *testbed.DB
	// text turns hex digits, which replace the ?, into a string.
	text string
	// strings is what the system can hold besides ordinary text.
	strings []string
}{
	{"mysql", testbed.MySQL, "CONVERT(x'?' USING utf8mb4)", []string{"a\x00b"}},
	{"mysql binary", testbed.MySQL, "x'?'", []string{"\x00\xff\xf0\t\xc3\\"}},
	{"mariadb", testbed.MariaDB, "CONVERT(x'?' USING utf8mb4)", []string{"a\x00b"}},
	{"mariadb binary", testbed.MariaDB, "x'?'", []string{"\x00\xff\xf0\t\xc3\\"}},
	{"postgres", testbed.Postgres, `convert_from('\x?', 'UTF8')`, nil},
	{"clickhouse", testbed.ClickHouse, "unhex('?')", []string{"a\x00\xffb"}},
	{"sqlite", testbed.SQLite, "CAST(x'?' AS TEXT)", []string{"a\x00b", "\x01\x1b"}},
	{"sqlite blob", testbed.SQLite, "x'?'", []string{"a\x00\xffb"}},
}

func TestQueryReturnsStringsExactly(t *testing.T) {
	for _, system := range systems {
		t.Run(system.name, func(t *testing.T) {
			t.Parallel()
			db := system.open(t)
			want := append([]string{"", "NULL", `\N`, `\0`, "x'00'", awkward}, system.strings...)
			var columns []string
			for _, s := range want {
				columns = append(columns, strings.Replace(system.text, "?", hex.EncodeToString([]byte(s)), 1))
			}
			columns, want = append(columns, "NULL", "42"), append(want, testbed.Null, "42")
			row := "SELECT " + strings.Join(columns, ", ")
			if diff := cmp.Diff([][]string{want, want}, db.Query(t, row+" UNION ALL "+row)); diff != "" {
				t.Error(diff)
			}
			if got := db.Value(t, "SELECT ''"); got != "" {
				t.Errorf("an empty string came back as %q", got)
			}
		})
	}
}

func TestExecUsesOneSessionAndStopsAtAnError(t *testing.T) {
	for name, open := range map[string]func(testing.TB) *testbed.DB{
		"mysql": testbed.MySQL, "mariadb": testbed.MariaDB, "postgres": testbed.Postgres,
		"clickhouse": testbed.ClickHouse, "sqlite": testbed.SQLite,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := open(t)
			db.Exec(t, `CREATE TABLE kept (s varchar(9) PRIMARY KEY); -- it's a comment; really
				CREATE TEMPORARY TABLE scratch (s varchar(9));
				INSERT INTO scratch VALUES ('a;''é'); /* ; */
				INSERT INTO kept SELECT s FROM scratch;`)
			err := db.Try("SELECT * FROM absent; INSERT INTO kept VALUES ('late')")
			if err == nil || !strings.Contains(err.Error(), "absent") {
				t.Errorf("got %v, want an error that names the table", err)
			}
			if got := db.Value(t, "SELECT s FROM kept"); got != "a;'é" {
				t.Errorf("got %q", got)
			}
			if rows := db.Query(t, "SELECT s FROM kept WHERE s = ''"); len(rows) != 0 {
				t.Errorf("got %q, want no rows", rows)
			}
		})
	}
}

func TestServersOfferVerifiableTLS(t *testing.T) {
	t.Run("postgres", func(t *testing.T) {
		db := testbed.Postgres(t)
		succeed(t, "psql", db.URL+"?sslmode=verify-full&sslrootcert="+url.QueryEscape(db.CAFile), "-c", "SELECT 1")
	})
	for program, c := range map[string]struct {
		open   func(testing.TB) *testbed.DB
		verify string
	}{
		"mysql":   {testbed.MySQL, "--ssl-mode=VERIFY_IDENTITY"},
		"mariadb": {testbed.MariaDB, "--ssl-verify-server-cert"},
	} {
		t.Run(program, func(t *testing.T) {
			db := c.open(t)
			host, port, _ := strings.Cut(db.TLSAddr, ":")
			succeed(t, program, "--no-defaults", "-h", host, "-P", port, "-u", db.User, "-p"+db.Password,
				"--ssl-ca="+db.CAFile, c.verify, "-e", "SELECT 1")
		})
	}
	t.Run("clickhouse", func(t *testing.T) {
		db := testbed.ClickHouse(t)
		ca, err := os.ReadFile(db.CAFile)
		if err != nil {
			t.Fatal(err)
		}
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(ca)
		for _, addr := range []string{db.TLSAddr, db.HTTPSAddr} {
			conn, err := tls.Dial("tcp", addr, &tls.Config{RootCAs: roots, ServerName: "localhost"})
			if err != nil {
				t.Fatal(err)
			}
			_ = conn.Close()
		}
	})
}

func succeed(t *testing.T, program string, args ...string) {
	t.Helper()
	if out, err := exec.Command(testbed.Tool(t, program), args...).CombinedOutput(); err != nil {
		t.Errorf("%s: %v\n%s", program, err, out)
	}
}
