package transform

import (
	"context"
	"fmt"
	"sync"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/infer"
	"github.com/intact-el/intact/internal/vector"
)

// Opener opens a read of a source's own columns, as connector.Source.Snapshot does.
type Opener func(context.Context, connector.Read) (connector.Snapshot, error)

// Snapshot opens a read of some columns of p.Table. Every read of a planned table must go through it.
func (p *Program) Snapshot(ctx context.Context, open Opener, read connector.Read) (connector.Snapshot, error) {
	if p == nil {
		return open(ctx, read)
	}
	if err := p.Err(); err != nil {
		return nil, err
	}
	s := &snapshot{program: p, columns: read.Columns, lanes: map[*vector.Stream]*vector.Stream{}}
	read.Table, read.Columns = p.Source, p.NewRunner(read.Columns).Input
	if reject := read.Reject; reject != nil && len(p.masked) > 0 {
		read.Reject = func(record infer.Malformed) error {
			record.Text, record.Reason = "", fmt.Sprintf("%s, line %d is malformed; its text is withheld, since it may hold a masked value", record.File, record.Line)
			return reject(record)
		}
	}
	var err error
	if s.Snapshot, err = open(ctx, read); err != nil {
		return nil, err
	}
	if positioned, ok := s.Snapshot.(connector.Positioned); ok {
		return struct {
			*snapshot
			connector.Positioned
		}{s, positioned}, nil
	}
	return s, nil
}

type snapshot struct {
	connector.Snapshot
	program *Program
	columns connector.Columns

	mutex sync.Mutex
	// lanes has, for each reader's stream, the one that feeds it, so that buffers last from part to part.
	lanes map[*vector.Stream]*vector.Stream
}

func (s *snapshot) Read(ctx context.Context, part int, out *vector.Stream) error {
	in := s.feeding(out)
	in.Discard()
	if err := s.Snapshot.Read(ctx, part, in); err != nil {
		return err
	}
	return in.Flush()
}

func (s *snapshot) feeding(out *vector.Stream) *vector.Stream {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.lanes[out] == nil {
		runner := s.program.NewRunner(s.columns)
		s.lanes[out] = vector.NewStream(runner.Input.Types(), out.Limits, func(in *vector.Batch) error {
			batch, err := runner.Apply(in)
			if err != nil {
				return err
			}
			return out.Pass(batch)
		})
	}
	return s.lanes[out]
}

func (s *snapshot) Repeats(part int) bool {
	repeatable, ok := s.Snapshot.(connector.Repeatable)
	return ok && repeatable.Repeats(part)
}
