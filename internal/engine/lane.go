package engine

import (
	"iter"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/pipeline"
	"github.com/intact-el/intact/internal/vector"
)

// writeLane converts batches and writes them to staging.
type writeLane struct {
	converter *pipeline.Converter
	// constants is nil where there are none.
	constants *pipeline.Constants
	// unfit decides whether the run goes on without the rows that do not fit.
	unfit   func(misfitBatch) error
	written func(read, kept int)
	// The writer opens with the first batch, so that a slow query does not leave it idle.
	open   func() (connector.Writer, error)
	writer connector.Writer
}

type misfitBatch struct {
	converter *pipeline.Converter
	in        *vector.Batch
	misfits   []pipeline.Misfit
}

func (b misfitBatch) byRow() iter.Seq2[int, []pipeline.Misfit] {
	return func(yield func(int, []pipeline.Misfit) bool) {
		for rest := b.misfits; len(rest) > 0; {
			n := 1
			for n < len(rest) && rest[n].Row == rest[0].Row {
				n++
			}
			if !yield(rest[0].Row, rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

func skipUnfit(misfitBatch) error { return nil }

func (w *writeLane) Consume(in *vector.Batch) error {
	out, misfits := w.converter.Convert(in)
	if len(misfits) > 0 {
		if err := w.unfit(misfitBatch{w.converter, in, misfits}); err != nil {
			return err
		}
		out = w.converter.WithoutStops()
	}
	if w.written(in.Rows, out.Rows); out.Rows == 0 {
		return nil
	}
	if w.constants != nil {
		out = w.constants.After(out)
	}
	if w.writer == nil {
		writer, err := w.open()
		if err != nil {
			return err
		}
		w.writer = writer
	}
	return w.writer.Write(out)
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
