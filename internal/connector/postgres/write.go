package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/vector"
)

// Staging need not wait for the disk: the publish does, and its commit flushes all that came before.
const unhurried = "SET LOCAL synchronous_commit = off;"

// sortMemory lets a key be sorted in memory, where shared_buffers shows that the server has some.
const sortMemory = `SELECT set_config('maintenance_work_mem', greatest(pg_size_bytes(current_setting('maintenance_work_mem')),
  least(pg_size_bytes(current_setting('shared_buffers')), 512 << 20)) / 1024 || 'kB', true);`

type staging struct {
	sink sink
	load connector.Load
	// oids are the types that the server reads the columns as.
	oids []uint32
	// frozen rows are visible to every snapshot. A table that replaces another needs them, or an older
	// transaction would see neither the old rows nor the new. Only one COPY, into an emptied table, writes them.
	frozen bool
	opened atomic.Bool
	rows   atomic.Int64
}

func (s sink) Stage(ctx context.Context, load connector.Load) (connector.Staging, error) {
	if err := cmp.Or(s.checkSchema(load.Target), checkDesign(load)); err != nil {
		return nil, err
	}
	st := &staging{sink: s, load: load, frozen: load.Existing != nil && becomesTarget(load)}
	err := s.with(ctx, func(c *session) error {
		if err := c.exec(ctx, s.prelude+unhurried+strings.Join(s.createStaging(load), ";\n")); err != nil {
			return err
		}
		description, err := c.Prepare(ctx, "", "SELECT "+syntax.Names(load.Columns.Names())+" FROM "+s.table(load.Staging), nil)
		if err != nil {
			return explain(ctx, err)
		}
		for _, field := range description.Fields {
			st.oids = append(st.oids, field.DataTypeOID)
		}
		return st.checkUserTypes(ctx, c)
	})
	if err != nil {
		return nil, err
	}
	return st, nil
}

// checkUserTypes refuses a type that the sink already had, under the same name, with another meaning.
func (st *staging) checkUserTypes(ctx context.Context, c *session) error {
	if !slices.ContainsFunc(st.load.Columns, func(c connector.Column) bool { return c.Type.Shape != "" }) {
		return nil
	}
	made, err := st.sink.lookUp(ctx, c, st.load.Staging)
	if err != nil || made == nil {
		return err
	}
	for _, column := range st.load.Columns {
		if found := made.types[made.table.Columns.Index(column.Name)]; !stagedAsText(column.Type) && found.Shape != column.Type.Shape {
			return fault.Refuse("the column %q has the type %s, which is a %s in the source but a %s in the sink",
				column.Name, column.Type.Native, column.Type.Shape, found.Shape).Fix("Make the two alike, or give the column a target_type.")
		}
	}
	return nil
}

func (st *staging) Writers() int {
	if st.frozen {
		return 1
	}
	return 0
}

// Seal returns the sum of the counts that the server gave for each COPY, which spares it a scan.
func (st *staging) Seal(ctx context.Context) (int64, error) {
	statements := st.sink.sealStaging(st.load)
	if len(statements) == 0 {
		return st.rows.Load(), nil
	}
	return st.rows.Load(), st.sink.with(ctx, func(c *session) error {
		return c.exec(ctx, sortMemory+st.sink.prelude+unhurried+strings.Join(statements, ";\n"))
	})
}

// writer feeds one COPY, which runs in a goroutine so that the server's errors are seen as they come.
type writer struct {
	rows *rowEncoder
	pipe *io.PipeWriter
	stop context.CancelFunc
	// done is closed once err is set.
	done chan struct{}
	err  error
}

func (st *staging) Writer(ctx context.Context) (connector.Writer, error) {
	reader, pipe := io.Pipe()
	rows, err := newRowEncoder(st.load.Columns, st.oids, pipe)
	if err != nil {
		return nil, err
	}
	c, err := st.sink.acquire(ctx)
	if err != nil {
		return nil, err
	}
	table, before, options := st.sink.table(st.load.Staging), "", ""
	if st.frozen && !st.opened.Swap(true) {
		before, options = "TRUNCATE "+table+";", ", FREEZE"
	}
	statements := fmt.Sprintf("%s%s%sCOPY %s (%s) FROM STDIN (FORMAT binary%s)",
		st.sink.prelude, unhurried, before, table, syntax.Names(st.load.Columns.Names()), options)

	w := &writer{rows: rows, pipe: pipe, done: make(chan struct{})}
	ctx, w.stop = context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { pipe.CloseWithError(ctx.Err()) })
	go func() {
		defer close(w.done)
		defer c.release()
		defer reader.Close()
		tag, err := c.CopyFrom(ctx, reader, statements)
		w.err = explain(ctx, err)
		if err == nil {
			st.rows.Add(tag.RowsAffected())
		}
	}()
	return w, nil
}

func (w *writer) Write(batch *vector.Batch) error { return w.outcome(w.rows.write(batch)) }

func (w *writer) Commit() error {
	if err := w.rows.finish(); err != nil {
		return w.outcome(err)
	}
	w.pipe.Close()
	<-w.done
	return w.err
}

// outcome replaces a broken pipe with what ended the COPY.
func (w *writer) outcome(err error) error {
	if !errors.Is(err, io.ErrClosedPipe) {
		return err
	}
	<-w.done
	if w.err != nil {
		return w.err
	}
	return err
}

func (w *writer) Close() {
	w.stop()
	<-w.done
}
