package certify

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/intact-el/intact/internal/connector"
)

// memory keeps the records of one scratch target, so that the sink's state table is neither made nor changed.
type memory struct {
	mutex   sync.Mutex
	records []connector.Record
}

// statelessSink is a sink whose records are in memory.
type statelessSink struct {
	connector.Sink
	*memory
}

func isRecordOp(op connector.Op) bool {
	switch op.(type) {
	case connector.Put, connector.Remove:
		return true
	}
	return false
}

func (s statelessSink) Apply(ctx context.Context, ops ...connector.Op) error {
	if rest := slices.DeleteFunc(slices.Clone(ops), isRecordOp); len(rest) > 0 {
		if err := s.Sink.Apply(ctx, rest...); err != nil {
			return err
		}
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, op := range ops {
		switch op := op.(type) {
		case connector.Put:
			s.records = append(slices.DeleteFunc(s.records, func(r connector.Record) bool { return r.Kind == op.Record.Kind && r.Key == op.Record.Key }), op.Record)
		case connector.Remove:
			s.records = slices.DeleteFunc(s.records, func(r connector.Record) bool { return r.Kind == op.Kind && (op.Before == "" || r.Key < op.Before) })
		}
	}
	return nil
}

func (s statelessSink) Records(_ context.Context, _ connector.TableName, kind connector.RecordKind) ([]connector.Record, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	records := slices.DeleteFunc(slices.Clone(s.records), func(r connector.Record) bool { return r.Kind != kind })
	slices.SortFunc(records, func(a, b connector.Record) int { return cmp.Compare(a.Key, b.Key) })
	return records, nil
}
