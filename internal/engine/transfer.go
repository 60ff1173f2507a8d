package engine

import (
	"context"
	"fmt"
	"sync"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/pipeline"
	"github.com/intact-el/intact/internal/vector"
)

// transfer fills the staging table, and checks that it holds every row that was read.
func (l *load) transfer() error {
	l.progress.enter(Extracting)
	l.progress.rows.Store(0)
	l.result.Altered, l.result.ValuesAltered = nil, 0

	l.staged = true
	staging, err := l.Sink.Stage(l.ctx, l.Course.Load)
	if err != nil {
		return fmt.Errorf("create the staging table: %w", err)
	}
	err = l.extract(staging)
	if l.result.RowsExported = l.progress.Rows(); err != nil {
		return err
	}

	l.progress.enter(Staging)
	rows, err := staging.Seal(l.ctx)
	switch existing := l.Plan.Existing; {
	case err != nil:
		return err
	case rows != l.result.RowsExported:
		return fault.Fail("%d rows were read, but the staging table holds %d", l.result.RowsExported, rows).
			Fix("The sink dropped or merged rows. Check the target's engine, keys and triggers.")
	case rows == 0 && l.source.MayBeTruncated && existing != nil && !existing.Empty && !l.Job.AllowEmpty:
		return fault.Fail("the source has no rows, and loading it would empty the target").Fix("If that is meant, add --allow-empty, or allow_empty: true.")
	}
	return nil
}

func (l *load) extract(staging connector.Staging) error {
	if most := staging.Writers(); most > 0 && most < l.lanes {
		l.release(l.lanes - most)
	}
	snapshot, err := l.Source.Snapshot(l.ctx, l.Read(l.lanes))
	if err != nil {
		return err
	}
	defer snapshot.Close()
	readers, why := snapshot.Readers()
	if why != "" {
		l.observer.Noted(l.Job.Label(), "read serially: "+why)
	}
	l.release(l.lanes - max(min(readers, l.lanes), 1))

	var tally sync.Mutex
	return l.ReadAll(l.ctx, snapshot, l.Plan.Read, l.lanes, func(ctx context.Context) (Lane, error) {
		return &writeLane{
			load: l, tally: &tally, converter: pipeline.NewConverter(l.Plan),
			open: func() (connector.Writer, error) { return staging.Writer(ctx) },
		}, nil
	})
}

// writeLane converts batches and writes them to staging.
type writeLane struct {
	load      *load
	tally     *sync.Mutex
	converter *pipeline.Converter
	// The writer opens with the first batch, so that a slow query does not leave it idle.
	open   func() (connector.Writer, error)
	writer connector.Writer
}

func (w *writeLane) Consume(in *vector.Batch) (err error) {
	out, misfits := w.converter.Convert(in)
	for _, misfit := range misfits {
		if !misfit.Nulled {
			return w.converter.Explain(in, misfit).Err()
		}
	}
	w.count(misfits)
	if w.writer == nil {
		writer, err := w.open()
		if err != nil {
			return err
		}
		w.writer = writer
	}
	w.load.progress.rows.Add(int64(in.Rows))
	return w.writer.Write(out)
}

func (w *writeLane) count(nulled []pipeline.Misfit) {
	if len(nulled) == 0 {
		return
	}
	w.tally.Lock()
	defer w.tally.Unlock()
	for _, misfit := range nulled {
		w.load.result.CountAltered(w.load.Plan.Decisions[misfit.Column].Source.Name)
	}
}

func (w *writeLane) Finish() error {
	if w.writer == nil {
		return nil
	}
	return w.writer.Commit()
}

func (w *writeLane) Close() {
	if w.writer != nil {
		w.writer.Close()
	}
}
