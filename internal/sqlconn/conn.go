package sqlconn

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/jackc/puddle/v2"
)

// farewell bounds a driver's goodbye to its server.
const farewell = time.Second

// Conn is one session. Its methods return errors that are already explained.
type Conn struct {
	Driver driver.Conn

	dialer  *Dialer
	explain func(error) error
	lent    *puddle.Resource[*Conn]
	spoilt  bool
}

// Spoil keeps the connection from being lent again.
func (c *Conn) Spoil() { c.spoilt = true }

// Spoilt reports whether the connection has failed, or has been left in mid-statement.
func (c *Conn) Spoilt() bool { return c.spoilt }

// Release returns the connection to its pool.
func (c *Conn) Release() {
	if c.spoilt {
		c.lent.Destroy()
	} else {
		c.lent.Release()
	}
}

// Close ends a connection that no pool lent.
func (c *Conn) Close() {
	if c.spoilt {
		c.dialer.cut()
	}
	defer time.AfterFunc(farewell, c.dialer.cut).Stop()
	_ = c.Driver.Close() // the socket is closed either way
	c.dialer.cut()
}

// During runs calls of the driver, and cuts the socket if ctx ends. The server then ends the statement and rolls back.
func (c *Conn) During(ctx context.Context, calls func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, c.dialer.cut)
	err := calls()
	if !stop() || err != nil {
		c.spoilt = true
	}
	switch own, isOwn := errors.AsType[ownError](err); {
	case err == nil:
		return nil
	case isOwn:
		return own.error
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return c.explain(err)
}

// ownError is not the driver's, and so needs no explaining.
type ownError struct{ error }

// Exec runs statements one by one, and stops at the first that fails.
func (c *Conn) Exec(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if err := c.Call(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// Call runs a statement that has parameters.
func (c *Conn) Call(ctx context.Context, statement string, arguments ...driver.NamedValue) error {
	return c.prepared(ctx, statement, func(s driver.Stmt) error {
		_, err := s.(driver.StmtExecContext).ExecContext(context.WithoutCancel(ctx), arguments)
		return err
	})
}

func (c *Conn) prepared(ctx context.Context, text string, use func(driver.Stmt) error) error {
	return c.During(ctx, func() error {
		statement, err := c.Driver.Prepare(text)
		if err != nil {
			return err
		}
		defer statement.Close()
		return use(statement)
	})
}

// Query gives each row to a function, which does not keep it, and returns that function's error unchanged.
func (c *Conn) Query(ctx context.Context, query string, each func(row []driver.Value) error) error {
	return c.prepared(ctx, query, func(s driver.Stmt) error {
		rows, err := s.(driver.StmtQueryContext).QueryContext(context.WithoutCancel(ctx), nil)
		if err != nil {
			return err
		}
		row := make([]driver.Value, len(rows.Columns()))
		for err == nil {
			if err = rows.Next(row); err == nil {
				if err = each(row); err != nil {
					err = ownError{err}
				}
			}
		}
		// A driver ends its rows with io.EOF itself, but may also pass that of a closed socket on.
		if valid, ok := c.Driver.(driver.Validator); err != io.EOF || ok && !valid.IsValid() { //nolint:errorlint // a wrapped one is the socket's
			c.dialer.cut()
			_ = rows.Close()
			return err
		}
		return rows.Close()
	})
}

// Null stands for NULL in what Texts returns.
const Null = "NULL"

// Texts returns a query's rows as text. A boolean is 1 or 0.
func (c *Conn) Texts(ctx context.Context, query string) (rows [][]string, err error) {
	err = c.Query(ctx, query, func(row []driver.Value) error {
		texts := make([]string, len(row))
		for i, value := range row {
			texts[i] = text(value)
		}
		rows = append(rows, texts)
		return nil
	})
	return rows, err
}

func text(value driver.Value) string {
	switch value := value.(type) {
	case nil:
		return Null
	case []byte:
		return string(value)
	case bool:
		if value {
			return "1"
		}
		return "0"
	case time.Time:
		return value.Format("2006-01-02 15:04:05.999999999")
	}
	return fmt.Sprint(value)
}
