package engine

import (
	"context"
	"errors"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/vector"
)

// Lane takes the batches of one reader.
type Lane interface {
	Consume(*vector.Batch) error
	// Finish follows the last batch, unless something failed. Close is called either way.
	Finish() error
	Close()
}

// ReadAll reads every part of a snapshot, in as many lanes as given.
func (s *Session) ReadAll(ctx context.Context, snapshot connector.Snapshot, columns connector.Columns, lanes int, open func(context.Context) (Lane, error)) error {
	once := func(_ context.Context, _ string, step func(bool) error) error { return step(false) }
	return s.readAll(ctx, snapshot, columns, lanes, once, open)
}

type retrier func(ctx context.Context, what string, step func(again bool) error) error

func (s *Session) readAll(ctx context.Context, snapshot connector.Snapshot, columns connector.Columns, lanes int, retry retrier, open func(context.Context) (Lane, error)) error {
	group, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for range min(lanes, snapshot.Parts()) {
		group.Go(func() (err error) {
			defer recoverInto(&err)
			lane, err := open(ctx)
			if err != nil {
				return err
			}
			defer lane.Close()
			r := &partReader{snapshot: snapshot, columns: columns, lane: lane}
			r.stream = vector.NewStream(columns.Types(), s.budget.batch, func(batch *vector.Batch) error {
				if err := s.budget.admit(ctx, batch.Rows); err != nil {
					return err
				}
				return r.consume(batch)
			})
			for part := int(taken.Add(1)) - 1; part < snapshot.Parts(); part = int(taken.Add(1)) - 1 {
				if err := r.read(ctx, part, retry); err != nil {
					return err
				}
			}
			if err := r.stream.Flush(); err != nil {
				return err
			}
			return lane.Finish()
		})
	}
	return group.Wait()
}

// partReader feeds parts to a lane. When a part is read again, it skips the rows that the lane already has.
type partReader struct {
	snapshot connector.Snapshot
	columns  connector.Columns
	lane     Lane
	stream   *vector.Stream
	// delivered counts the part's rows that the lane has taken.
	delivered, skip int
	laneErr         error
}

func (r *partReader) read(ctx context.Context, part int, retry retrier) error {
	repeatable, ok := r.snapshot.(connector.Repeatable)
	if !ok || !repeatable.Repeats(part) {
		return r.snapshot.Read(ctx, part, r.stream)
	}
	if err := r.stream.Flush(); err != nil {
		return err
	}
	r.delivered = 0
	var final error
	err := retry(ctx, "a part", func(bool) error {
		r.stream.Discard()
		r.skip = r.delivered
		if final = r.snapshot.Read(ctx, part, r.stream); final == nil {
			final = r.stream.Flush()
		}
		if r.laneErr != nil || !repeatable.Repeats(part) {
			return nil //nolint:nilerr // it ends the tries, and final has the error
		}
		return final
	})
	if err == nil && final == nil && r.skip > 0 {
		return errors.New("a part had fewer rows when it was read again")
	}
	if err != nil {
		return err
	}
	return final
}

func (r *partReader) consume(batch *vector.Batch) error {
	if skipped := min(r.skip, batch.Rows); skipped > 0 {
		rest := vector.NewBatch(r.columns.Types())
		for row := skipped; row < batch.Rows; row++ {
			rest.AppendRow(batch, row)
		}
		if r.skip, batch = r.skip-skipped, rest; batch.Rows == 0 {
			return nil
		}
	}
	r.delivered += batch.Rows
	r.laneErr = r.lane.Consume(batch)
	return r.laneErr
}

// Readers returns how many lanes a table is worth.
func (s *Session) Readers(table connector.SourceTable) int { return s.budget.lanesFor(table) }

// Read returns the request for the columns that a table's plan needs.
func (t *Table) Read(readers int) connector.Read {
	return connector.Read{Selection: t.Selection, Table: t.source, Columns: t.Plan.Read, Readers: readers}
}
