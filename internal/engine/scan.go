package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/pipeline"
	"github.com/intact-el/intact/internal/report"
	"github.com/intact-el/intact/internal/vector"
)

// scan reads a planned table through its guards, writes nothing, and returns the columns that trip one.
func (s *Session) scan(ctx context.Context, t *Table) (*report.Scan, error) {
	for {
		scan, err := s.scanOnce(ctx, t)
		if !errors.Is(err, connector.ErrDescribeAgain) {
			return scan, explainEnd(ctx, err)
		}
		if err := s.prepare(ctx, t); err != nil {
			return scan, err
		}
	}
}

func (s *Session) scanOnce(ctx context.Context, t *Table) (*report.Scan, error) {
	snapshot, err := t.Plan.Program.Snapshot(ctx, s.Source.Snapshot, t.Read(s.Readers(t.source)))
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	readers, _ := snapshot.Readers()
	tally := &scanTally{byColumn: map[int]*report.Unfit{}}
	err = s.ReadAll(ctx, snapshot, t.Plan.Read, readers, func(context.Context) (Lane, error) {
		return scanLane{tally, pipeline.NewConverter(t.Plan)}, nil
	})
	if err != nil {
		return nil, err
	}
	scan := &report.Scan{Rows: tally.rows, Unfit: []report.Unfit{}}
	for _, column := range slices.Sorted(maps.Keys(tally.byColumn)) {
		scan.Unfit = append(scan.Unfit, *tally.byColumn[column])
	}
	return scan, nil
}

type scanTally struct {
	sync.Mutex
	rows     int64
	byColumn map[int]*report.Unfit
}

type scanLane struct {
	tally     *scanTally
	converter *pipeline.Converter
}

func (s scanLane) Consume(in *vector.Batch) error {
	_, misfits := s.converter.Convert(in)
	s.tally.Lock()
	defer s.tally.Unlock()
	s.tally.rows += int64(in.Rows)
	for _, misfit := range misfits {
		if s.tally.byColumn[misfit.Column] == nil {
			s.tally.byColumn[misfit.Column] = &report.Unfit{Explanation: s.converter.Explain(in, misfit), Declared: misfit.Nulled}
		}
		s.tally.byColumn[misfit.Column].Values++
	}
	return nil
}

func (scanLane) Finish() error { return nil }
func (scanLane) Close()        {}
