// Package client runs SQL through each server's own client, so that what tests
// and benchmarks read back has not passed through intact's code or drivers.
package client

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strings"

	"github.com/intact-el/intact/internal/testbed/tool"
)

// Null stands for SQL NULL in results.
const Null = "<null>"

// A Server is a kind of database server.
type Server struct {
	// Name is the lower-case product name.
	Name string
	// System is the name of the connector that speaks to it.
	System string
	// dropOptions follow DROP DATABASE name.
	dropOptions string
	// run runs statements once and returns the rows printed.
	run func(ctx context.Context, db Database, sql string) ([][]string, error)
	// refine, if set, runs a query again to recover what the client's output lost.
	refine func(ctx context.Context, db Database, sql string, rows [][]string) ([][]string, error)
}

// Variable names the environment variable that holds the server's URL.
func (s Server) Variable() string { return "INTACT_TEST_" + strings.ToUpper(s.Name) + "_URL" }

// A Database is one database of a server, or a SQLite file.
type Database struct {
	Server Server
	// Name is the database's name, or the file's path.
	Name string
	// URL is the database's address as intact takes it.
	URL url.URL
	// HTTPURL is the address of ClickHouse's HTTP interface.
	HTTPURL url.URL
}

// Open returns the database that the server's variables point to.
func (s Server) Open() (Database, error) {
	db := Database{Server: s}
	var err error
	if db.URL, err = urlFrom(s.Variable()); err != nil {
		return db, err
	}
	db.Name = strings.TrimPrefix(db.URL.Path, "/")
	if s.Name == ClickHouse.Name {
		db.HTTPURL, err = urlFrom(ClickHouseHTTPVariable)
	}
	return db, err
}

func urlFrom(variable string) (url.URL, error) {
	value := os.Getenv(variable)
	if value == "" {
		return url.URL{}, fmt.Errorf("%s is not set: use `make test`, which starts the servers, or `go test -short`", variable)
	}
	u, err := url.Parse(value)
	if err != nil {
		return url.URL{}, fmt.Errorf("%s is not a URL; escape special characters in its password", variable)
	}
	return *u, nil
}

// Sibling returns another database of the same server, which need not exist.
func (db Database) Sibling(name string) Database {
	db.Name = name
	db.URL.Path = "/" + name
	if db.HTTPURL.Host != "" {
		db.HTTPURL.Path = db.URL.Path
	}
	return db
}

// Create creates a sibling database. The name must be a plain identifier.
func (db Database) Create(ctx context.Context, name string) (Database, error) {
	return db.Sibling(name), db.Exec(ctx, "CREATE DATABASE "+name)
}

// Drop drops a sibling database if it exists.
func (db Database) Drop(ctx context.Context, name string) error {
	return db.Exec(ctx, "DROP DATABASE IF EXISTS "+name+db.Server.dropOptions)
}

// Exec runs statements in one session, and stops at the first error.
func (db Database) Exec(ctx context.Context, sql string) error {
	_, err := db.Server.run(ctx, db, sql)
	return err
}

// Query returns the rows of a query as the client prints them, with Null for
// NULL. SET statements may come before it. It must not write: it may run twice.
func (db Database) Query(ctx context.Context, sql string) ([][]string, error) {
	rows, err := db.Server.run(ctx, db, sql)
	if err != nil || len(rows) == 0 || db.Server.refine == nil {
		return rows, err
	}
	return db.Server.refine(ctx, db, sql, rows)
}

// Password is the password in the database's URL.
func (db Database) Password() string {
	password, _ := db.URL.User.Password()
	return password
}

// pipe feeds input to a client program and returns what it prints.
func pipe(ctx context.Context, input string, env []string, program string, args ...string) (string, error) {
	path, err := tool.Find(program)
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = append(os.Environ(), env...)
	cmd.Stdin = strings.NewReader(input)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", program, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(out), nil
}

// splitQuoted parses lines of comma-separated cells in which text is enclosed
// in quote, and a quote in it doubled. bare decodes the other cells.
// encoding/csv would drop carriage returns and hide whether a cell was quoted.
func splitQuoted(out string, quote byte, bare func(string) string) [][]string {
	var (
		rows   [][]string
		row    []string
		start  int
		quoted bool
		q      = string(quote)
	)
	for i := range len(out) {
		c := out[i]
		if c == quote {
			quoted = !quoted
		}
		if quoted || (c != ',' && c != '\n') {
			continue
		}
		if cell := out[start:i]; strings.HasPrefix(cell, q) {
			row = append(row, strings.ReplaceAll(cell[1:len(cell)-1], q+q, q))
		} else {
			row = append(row, bare(cell))
		}
		start = i + 1
		if c == '\n' {
			rows, row = append(rows, row), nil
		}
	}
	return rows
}
