package clickhouse

import (
	"context"
	"math"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
)

type sink struct {
	*session
	config connector.Config
	// hasState has the databases in which the state table has been seen.
	hasState sync.Map

	// holding has the tables that this sink holds, or is waiting to.
	holding          sync.Map
	holdSlots        *semaphore.Weighted
	cannotInsertNull atomic.Bool
}

var _ connector.SQLSink = (*sink)(nil)

func openSink(ctx context.Context, config connector.Config) (connector.Sink, error) {
	if config.ExportFormat != "" && config.ExportFormat != formatTSV {
		return nil, fault.Refuse("export_format %s would change values on the way into ClickHouse", config.ExportFormat).
			Fix("Remove export_format, or write %s.", formatTSV)
	}
	s, err := openSession(ctx, config, merged(wholeResults, exactBinary, exactInserts), merged(exactChanges, sinkTuning))
	if err != nil {
		return nil, err
	}
	// Each hold takes a connection, and under a cap only one is set aside for them.
	holds := int64(math.MaxInt64)
	if config.MaxConnections > 0 {
		holds = 1
	}
	return &sink{session: s, config: config, holdSlots: semaphore.NewWeighted(holds)}, nil
}

func (s *sink) Dialect() connector.SinkDialect { return s.dialect }

func (*sink) Quote(name string) string { return syntax.Name(name) }

func (s *sink) Apply(ctx context.Context, ops ...connector.Op) error {
	for _, op := range ops {
		if _, err := s.findPlace(ctx, s.qualify(tableOf(op)).Schema); err != nil {
			return err
		}
	}
	steps, err := s.steps(ops)
	if err != nil {
		return err
	}
	for _, step := range steps {
		if err := s.run(ctx, step); err != nil {
			return err
		}
	}
	for _, op := range ops {
		if put, ok := op.(connector.Put); ok {
			s.hasState.Store(s.qualify(put.Record.Table).Schema, true)
		}
	}
	return nil
}

// tableOf returns the table of an operation that can come with no Inspect before it.
func tableOf(op connector.Op) connector.TableName {
	switch op := op.(type) {
	case connector.CreateStaging:
		return op.Load.Target
	case connector.DropStaging:
		return op.Load.Target
	case connector.Drop:
		return op.Table
	case connector.Put:
		return op.Record.Table
	case connector.Remove:
		return op.Table
	}
	return connector.TableName{}
}
