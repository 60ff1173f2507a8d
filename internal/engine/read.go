package engine

import (
	"context"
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
			stream := vector.NewStream(columns.Types(), s.budget.batch, lane.Consume)
			for {
				part := int(taken.Add(1)) - 1
				if part >= snapshot.Parts() {
					break
				}
				if err := snapshot.Read(ctx, part, stream); err != nil {
					return err
				}
			}
			if err := stream.Flush(); err != nil {
				return err
			}
			return lane.Finish()
		})
	}
	return group.Wait()
}

// Readers returns how many lanes a table is worth.
func (s *Session) Readers(table connector.SourceTable) int { return s.budget.lanesFor(table) }

// Read returns the request for the columns that a table's plan needs.
func (t *Table) Read(readers int) connector.Read {
	return connector.Read{Selection: t.Selection, Table: t.source, Columns: t.Plan.Read, Readers: readers}
}
