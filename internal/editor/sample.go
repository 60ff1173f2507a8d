package editor

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/transform"
	"github.com/intact-el/intact/internal/vector"
)

// sample is a table's first rows, or the reason that there are none.
type sample struct {
	columns connector.Columns
	batch   *vector.Batch
	err     error
}

const sampleTimeout = 10 * time.Second

var errEnough = errors.New("the sample is full")

func readSample(ctx context.Context, source connector.Source, read connector.Read) sample {
	ctx, cancel := context.WithTimeout(ctx, sampleTimeout)
	defer cancel()
	read.Columns = read.Table.Columns
	s := sample{columns: read.Columns, batch: vector.NewBatch(read.Columns.Types())}
	snapshot, err := source.Snapshot(ctx, read)
	if err != nil {
		return sample{err: err}
	}
	defer snapshot.Close()
	const mostRows = 100
	stream := vector.NewStream(read.Columns.Types(), vector.Limits{Rows: mostRows, Bytes: 4 << 20}, func(batch *vector.Batch) error {
		for row := range min(batch.Rows, mostRows) {
			s.batch.AppendRow(batch, row)
		}
		cancel() // so that no driver drains the rest
		return errEnough
	})
	for part := 0; err == nil && part < snapshot.Parts(); part++ {
		err = snapshot.Read(ctx, part, stream)
	}
	if err == nil {
		err = stream.Flush()
	}
	if s.rows() == 0 {
		s.err = err
	}
	return s
}

func (s sample) rows() int {
	if s.batch == nil {
		return 0
	}
	return s.batch.Rows
}

func (s sample) column(name string) *vector.Vector {
	if i := s.columns.Index(name); i >= 0 {
		return s.batch.Columns[i]
	}
	return nil
}

// through returns the rows that a program keeps, as they enter and leave it.
func (s sample) through(program *transform.Program) (before, after sample) {
	if program == nil || s.batch == nil {
		return s, s
	}
	after.columns = slices.DeleteFunc(slices.Clone(program.Table.Columns), func(column connector.Column) bool {
		formula := program.Formula(column.Name)
		return formula != nil && formula.Err != nil
	})
	runner := program.NewRunner(after.columns)
	in := &vector.Batch{Rows: s.rows()}
	for _, column := range runner.Input {
		in.Columns = append(in.Columns, s.column(column.Name))
	}
	var err error
	if after.batch, err = runner.Apply(in); err != nil {
		return sample{err: err}, sample{}
	}
	return sample{columns: runner.Input, batch: runner.Kept()}, after
}
