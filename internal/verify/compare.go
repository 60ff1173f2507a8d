package verify

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/engine"
	"github.com/intact-el/intact/internal/report"
	"github.com/intact-el/intact/internal/vector"
)

// comparison is one table's two sides, and what has been found between them.
type comparison struct {
	session *engine.Session
	sides   [2]reading
	columns []column
	// key is nil where rows are matched by all their values.
	key []int
	// retains is set where the target is meant to hold more than the source does.
	retains bool
	// newPending, if set, returns the test for a source's rows that are past the watermark.
	newPending func() func(batch *vector.Batch, row int) bool
	// examples is the most rows shown of each kind, and sortMemory the bytes for sorting suspects.
	examples, sortMemory int

	result *report.Comparison
}

// reading is how one side is read.
type reading struct {
	system connector.Source
	connector.Read
}

// run sums up both sides in buckets, and reads them again only if some differ, for the rows in those.
func (c *comparison) run(ctx context.Context) error {
	tallies := [2]*tally{{lost: map[int]int64{}}, {}}
	err := c.read(ctx, func(s side, d *digester) engine.Lane { return tallyLane{d, tallies[s]} })
	if err != nil {
		return err
	}
	c.result.RowsSource, c.result.RowsTarget = tallies[source].rows, tallies[target].rows
	for i, values := range tallies[source].lost {
		c.result.DeclaredLosses[c.columns[i].name] = values
	}
	found := &suspects{interests: interests(tallies, c.examples), sorter: sorter{limit: c.sortMemory}}
	if found.interests == nil {
		return nil
	}
	defer found.sorter.close()
	err = c.read(ctx, func(s side, d *digester) engine.Lane {
		lane := &suspectLane{digester: d, side: s, suspects: found, picked: vector.NewBatch(c.sides[s].Columns.Types())}
		if s == source && c.newPending != nil {
			lane.isPending = c.newPending()
		}
		return lane
	})
	if err != nil {
		return err
	}
	m := &matcher{comparison: c, shown: map[report.DifferenceKind]int{}}
	defer m.finish()
	return found.sorter.each(func(at rank, body []byte) error {
		m.take(at, body)
		return ctx.Err()
	})
}

// read reads both sides at once.
func (c *comparison) read(ctx context.Context, newLane func(side, *digester) engine.Lane) error {
	group, ctx := errgroup.WithContext(ctx)
	for s, name := range []string{source: "source", target: "target"} {
		group.Go(func() error {
			if err := c.readSide(ctx, side(s), newLane); err != nil {
				return fmt.Errorf("read the %s: %w", name, err)
			}
			return nil
		})
	}
	return group.Wait()
}

func (c *comparison) readSide(ctx context.Context, s side, newLane func(side, *digester) engine.Lane) error {
	r := c.sides[s]
	snapshot, err := r.system.Snapshot(ctx, r.Read)
	if err != nil {
		return err
	}
	defer snapshot.Close()
	readers, _ := snapshot.Readers()
	return c.session.ReadAll(ctx, snapshot, r.Columns, readers, func(context.Context) (engine.Lane, error) {
		return newLane(s, newDigester(c.columns, c.key, s, r.Columns)), nil
	})
}
