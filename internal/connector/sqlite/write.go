package sqlite

import (
	"context"
	"fmt"
	"strings"

	"zombiezen.com/go/sqlite"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/vector"
)

// valuesPerInsert spreads the cost of starting a statement over several rows.
const valuesPerInsert = 512

const smallTableBytes = 256 << 10

type staging struct {
	*sink
	load  connector.Load
	bytes int
}

func (s *sink) Stage(ctx context.Context, load connector.Load) (connector.Staging, error) {
	if err := s.Apply(ctx, connector.CreateStaging{Load: load}); err != nil {
		return nil, err
	}
	s.small.Delete(load.Staging)
	return &staging{sink: s, load: load}, nil
}

// Writers is 1 because more would only wait, and would take the rows out of order.
func (*staging) Writers() int { return 1 }

func (s *staging) Writer(ctx context.Context) (connector.Writer, error) {
	w := &writer{staging: s, ctx: ctx, many: insert{rows: max(valuesPerInsert/len(s.load.Columns), 1)}, one: insert{rows: 1}}
	for _, column := range s.load.Columns {
		w.binders = append(w.binders, newBinder(column.Type))
	}
	return w, nil
}

func (s *staging) Seal(ctx context.Context) (rows int64, err error) {
	if s.bytes < smallTableBytes {
		s.small.Store(s.load.Staging, true)
	}
	err = s.read(ctx, func(c *conn) error {
		rows, err = c.number(ctx, "SELECT count(*) FROM "+syntax.Table(s.load.Staging))
		return err
	})
	return rows, err
}

type writer struct {
	*staging
	ctx       context.Context
	binders   []binder
	many, one insert
	// last holds the latest rows.
	last *transaction
}

// insert is a statement for a number of rows, prepared when it is first needed.
type insert struct {
	rows int
	stmt *sqlite.Stmt
}

func (w *writer) Write(batch *vector.Batch) error {
	if w.ctx.Err() != nil {
		return context.Cause(w.ctx)
	}
	return w.inTurn(w.ctx, func() (err error) {
		if err := w.lost(); err != nil {
			return err
		}
		if w.last, err = w.joinStaged(w.ctx); err != nil {
			return err
		}
		w.bytes += batch.Size()
		whole := batch.Rows - batch.Rows%w.many.rows
		if err = w.insert(&w.many, batch, 0, whole); err == nil {
			err = w.insert(&w.one, batch, whole, batch.Rows)
		}
		if err != nil && w.conn.AutocommitEnabled() { // SQLite has rolled back the other writers' rows too
			w.endStaged(err)
		}
		return err
	})
}

func (w *writer) lost() error {
	if w.last == nil {
		return nil
	}
	return w.last.err
}

func (w *writer) insert(in *insert, batch *vector.Batch, row, end int) (err error) {
	if row == end {
		return nil
	}
	if in.stmt == nil {
		if in.stmt, _, err = w.conn.PrepareTransient(w.insertSQL(in.rows)); err != nil {
			return w.explain(err)
		}
	}
	for row < end {
		parameter := 1
		for stop := row + in.rows; row < stop; row++ {
			for i, column := range batch.Columns {
				if column.IsNull(row) {
					in.stmt.BindNull(parameter)
				} else if err := w.binders[i](in.stmt, parameter, column, row); err != nil {
					return fmt.Errorf("column %s: %w", w.load.Columns[i].Name, err)
				}
				parameter++
			}
		}
		if _, err = in.stmt.Step(); err == nil {
			err = in.stmt.Reset()
		}
		if err != nil {
			return w.explain(err)
		}
	}
	return in.stmt.ClearBindings() // they are copies, and may be large
}

// insertSQL says OR FAIL, which spares SQLite a journal for undoing half of one statement.
func (w *writer) insertSQL(rows int) string {
	row := "(?" + strings.Repeat(",?", len(w.binders)-1) + ")"
	return fmt.Sprintf("INSERT OR FAIL INTO %s (%s) VALUES %s",
		syntax.Table(w.load.Staging), syntax.Names(w.load.Columns.Names()), row+strings.Repeat(","+row, rows-1))
}

// explain speaks of the target, as the staging table's name means nothing to the user.
func (w *writer) explain(err error) error {
	return explain(w.path, err, w.load.Staging.Name, w.load.Target.Name)
}

func (w *writer) Commit() error { return w.unlocked(w.ctx, w.lost) }

func (w *writer) Close() {
	_ = w.inTurn(context.Background(), func() error {
		for _, in := range []*insert{&w.many, &w.one} {
			if in.stmt != nil {
				_ = in.stmt.Finalize() // it repeats the error of the last step
				in.stmt = nil
			}
		}
		return nil
	})
}
