package sqlite

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"zombiezen.com/go/sqlite"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/sqlgen"
)

var syntax = sqlgen.Standard

const (
	// lockPatience is how long another program may keep the file locked.
	lockPatience = 30 * time.Second
	// lockAttempt is one wait inside SQLite, which a context cannot end.
	lockAttempt = 100 * time.Millisecond
)

// touchSchema reads the file, and so reloads the schema if another program has changed it.
const touchSchema = "SELECT 1 FROM sqlite_schema LIMIT 1"

var addressOptions = regexp.MustCompile(`\?\w+=`)

// locate returns the one absolute path of an address's file, which need not exist.
func locate(address connector.Address) (string, error) {
	path, err := filepath.Abs(address.Path)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(path)
	switch {
	case err == nil && !info.Mode().IsRegular():
		return "", fault.Refuse("%s is not a file", path).Fix("Write sqlite:PATH, with the path of the database's file.")
	case err == nil:
		return filepath.EvalSymlinks(path)
	case !errors.Is(err, fs.ErrNotExist):
		return "", fault.Refuse("%w", err).Fix("Check the path and the permissions of its folders.")
	case filepath.Base(path) == ":memory:" || addressOptions.MatchString(path):
		return "", fault.Refuse("a SQLite address is a file's path, and takes neither options nor :memory:").Fix("Write sqlite:PATH.")
	}
	folder, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err != nil {
		return "", fault.Refuse("the folder %s does not exist", filepath.Dir(path)).Fix("Create it, or correct the path.")
	}
	return filepath.Join(folder, filepath.Base(path)), nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// conn is a connection, for one goroutine at a time.
type conn struct {
	*sqlite.Conn
	path string
}

func connect(ctx context.Context, path string, flags sqlite.OpenFlags) (*conn, error) {
	raw, err := sqlite.OpenConn(path, flags)
	if err != nil {
		return nil, explain(path, err)
	}
	raw.SetBusyTimeout(lockAttempt)
	c := &conn{Conn: raw, path: path}
	if err := c.addFunctions(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	// Opening reads nothing, so it would not notice a file of another kind.
	if err := c.exec(ctx, touchSchema); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// errSeveralStatements is returned for SQL that goes on after its first statement.
var errSeveralStatements = errors.New("the SQL holds more than one statement")

// each runs a statement with text arguments, and calls row for each result.
// It returns an error of row unchanged.
func (c *conn) each(ctx context.Context, sql string, row func(*sqlite.Stmt) error, args ...string) error {
	c.SetInterrupt(ctx.Done())
	defer c.SetInterrupt(nil)
	stmt, found, err := c.start(sql, args)
	for deadline := time.Now().Add(lockPatience); isBusy(err) && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond) // some locks are reported with no wait
		stmt, found, err = c.start(sql, args)
	}
	if err == nil {
		defer stmt.Finalize() //nolint:errcheck // it repeats the error of the last step
	}
	for ; found && err == nil; found, err = stmt.Step() {
		if err := row(stmt); err != nil {
			return err
		}
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return explain(c.path, err)
}

// start prepares a statement and takes its first step, which is the one that waits for locks.
func (c *conn) start(sql string, args []string) (stmt *sqlite.Stmt, found bool, err error) {
	stmt, trailing, err := c.PrepareTransient(sql)
	if err != nil {
		return nil, false, err
	}
	for i, arg := range args {
		stmt.BindText(i+1, arg)
	}
	if strings.Trim(sql[len(sql)-trailing:], "; \t\r\n") != "" {
		err = errSeveralStatements
	} else if found, err = stmt.Step(); err == nil {
		return stmt, found, nil
	}
	_ = stmt.Finalize()
	return nil, false, err
}

func isBusy(err error) bool {
	return err != nil && sqlite.ErrCode(err).ToPrimary() == sqlite.ResultBusy
}

func (c *conn) exec(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if err := c.each(ctx, statement, func(*sqlite.Stmt) error { return nil }); err != nil {
			return err
		}
	}
	return nil
}

// texts returns the first column of a query's rows.
func (c *conn) texts(ctx context.Context, sql string, args ...string) (texts []string, err error) {
	err = c.each(ctx, sql, func(row *sqlite.Stmt) error {
		texts = append(texts, row.ColumnText(0))
		return nil
	}, args...)
	return texts, err
}

// number returns the first column of a query's last row.
func (c *conn) number(ctx context.Context, sql string) (n int64, err error) {
	err = c.each(ctx, sql, func(row *sqlite.Stmt) error {
		n = row.ColumnInt64(0)
		return nil
	})
	return n, err
}

// rollback ends the open transaction, unless an error already has.
func (c *conn) rollback() error {
	if c.AutocommitEnabled() {
		return nil
	}
	return c.exec(context.Background(), "ROLLBACK")
}
