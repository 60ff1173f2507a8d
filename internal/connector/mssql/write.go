package mssql

import (
	"context"

	tds "github.com/microsoft/go-mssqldb"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/sqlconn"
	"github.com/intact-el/intact/internal/vector"
)

// writer is one bulk copy.
type writer struct {
	ctx       context.Context
	conn      *sqlconn.Conn
	bulk      *tds.Bulk
	rows      *rowEncoder
	committed bool
}

func (s staging) Writer(ctx context.Context) (connector.Writer, error) {
	c, err := s.sink.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	table := s.load.Staging
	if s.sink.isCarried(s.load) {
		table = carrierTable(s.load)
	}
	bulk := c.Driver.(*tds.Conn).CreateBulk(s.sink.table(table), s.load.Columns.Names())
	bulk.Options = tds.BulkOptions{KeepNulls: true, Tablock: true}
	return &writer{ctx: ctx, conn: c, bulk: bulk, rows: newRowEncoder(s.load.Columns)}, nil
}

func (w *writer) Write(batch *vector.Batch) error {
	if err := w.rows.check(batch); err != nil {
		return err
	}
	return w.conn.During(w.ctx, func() error {
		for row := range batch.Rows {
			if err := w.bulk.AddRow(w.rows.encode(batch, row)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (w *writer) Commit() error {
	return w.conn.During(w.ctx, func() error {
		_, err := w.bulk.Done()
		w.committed = err == nil
		return err
	})
}

func (w *writer) Close() {
	if !w.committed {
		w.conn.Spoil()
	}
	w.conn.Release()
}
