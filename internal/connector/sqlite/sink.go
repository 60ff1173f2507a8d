package sqlite

import (
	"context"
	"slices"
	"sync"

	"zombiezen.com/go/sqlite"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
)

type sink struct {
	*session
	// small has the names of the sealed staging tables that took under smallTableBytes.
	small sync.Map
}

var _ connector.SQLSink = (*sink)(nil)

// sinksByPath lets a source keep out of the way of a sink on the same file.
var sinksByPath sync.Map

func openSink(ctx context.Context, config connector.Config) (connector.Sink, error) {
	path, err := locate(config.Address)
	if err != nil {
		return nil, err
	}
	s := &sink{session: &session{path: path, turn: make(chan struct{}, 1)}}
	if err := s.open(ctx, false); err != nil {
		return nil, err
	}
	sinksByPath.Store(path, s)
	return s, nil
}

func (s *sink) Close() error {
	sinksByPath.CompareAndDelete(s.path, s)
	return s.close()
}

func (*sink) Dialect() connector.SinkDialect { return sinkDialect{} }

func (*sink) Quote(name string) string { return syntax.Name(name) }

func (s *sink) Exec(ctx context.Context, statement string) error {
	return s.unlocked(ctx, func() error {
		if err := s.open(ctx, true); err != nil {
			return err
		}
		return s.conn.exec(ctx, statement)
	})
}

func (s *sink) Inspect(ctx context.Context, name connector.TableName) (target *connector.Target, err error) {
	if err := checkSchema(name); err != nil {
		return nil, err
	}
	err = s.read(ctx, func(c *conn) error {
		target, err = c.target(ctx, name)
		return err
	})
	return target, err
}

func (s *sink) Apply(ctx context.Context, ops ...connector.Op) error {
	script, err := s.Render(ops...)
	if err != nil || !exists(s.path) && !slices.ContainsFunc(ops, creates) {
		return err
	}
	return s.transact(ctx, func(c *conn) error {
		for _, statement := range script.Statements {
			if err := c.each(ctx, statement, failedCheck); err != nil {
				return err
			}
		}
		return nil
	})
}

func creates(op connector.Op) bool {
	switch op.(type) {
	case connector.DropStaging, connector.Drop, connector.Remove:
		return false
	}
	return true
}

func failedCheck(row *sqlite.Stmt) error {
	return fault.Fail("%s", row.ColumnText(0)).Fix("Copy the tables that belong together in one run, or change the target's constraint or trigger.")
}

func (s *sink) Records(ctx context.Context, table connector.TableName, kind connector.RecordKind) (records []connector.Record, err error) {
	err = s.read(ctx, func(c *conn) error {
		if found, err := c.texts(ctx, "SELECT name FROM pragma_table_list(?1)", connector.StateTable); len(found) == 0 {
			return err
		}
		return c.each(ctx, syntax.SelectRecords(table, kind), func(row *sqlite.Stmt) error {
			records = append(records, connector.Record{Table: table, Kind: kind, Key: row.ColumnText(0), Body: row.ColumnText(1)})
			return nil
		})
	})
	return records, err
}
