package verify

import (
	"context"
	"fmt"
	"sync/atomic"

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
	spoolRoom            *atomic.Int64

	result *report.Comparison
}

// reading is how one side is read.
type reading struct {
	system connector.Source
	connector.Read
}

// run sums up both sides in buckets, and takes a second look only if some differ, at the rows in those.
func (c *comparison) run(ctx context.Context) error {
	tallies := [2]*tally{{lost: map[int]int64{}}, {}}
	spools := [2]*spool{{room: c.spoolRoom}, {room: c.spoolRoom}}
	defer spools[source].close()
	defer spools[target].close()
	err := bothSides(ctx, func(ctx context.Context, s side) error {
		return c.read(ctx, s, func() engine.Lane { return tallyLane{c.newDigester(s), tallies[s], spools[s].newReel()} })
	})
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
	err = bothSides(ctx, func(ctx context.Context, s side) error {
		newLane := func() engine.Lane { return c.newSuspectLane(s, found) }
		if spools[s].dropped.Load() {
			return c.read(ctx, s, newLane)
		}
		return spools[s].replay(ctx, c.sides[s].Columns.Types(), newLane)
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

func (c *comparison) newDigester(s side) *digester {
	return newDigester(c.columns, c.key, s, c.sides[s].Columns)
}

func (c *comparison) newSuspectLane(s side, found *suspects) engine.Lane {
	lane := &suspectLane{digester: c.newDigester(s), side: s, suspects: found, picked: vector.NewBatch(c.sides[s].Columns.Types())}
	if s == source && c.newPending != nil {
		lane.isPending = c.newPending()
	}
	return lane
}

// bothSides reads the source and the target at once.
func bothSides(ctx context.Context, read func(context.Context, side) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for s, name := range []string{source: "source", target: "target"} {
		group.Go(func() error {
			if err := read(ctx, side(s)); err != nil {
				return fmt.Errorf("read the %s: %w", name, err)
			}
			return nil
		})
	}
	return group.Wait()
}

func (c *comparison) read(ctx context.Context, s side, newLane func() engine.Lane) error {
	r := c.sides[s]
	snapshot, err := r.system.Snapshot(ctx, r.Read)
	if err != nil {
		return err
	}
	defer snapshot.Close()
	readers, _ := snapshot.Readers()
	return c.session.ReadAll(ctx, snapshot, r.Columns, readers, func(context.Context) (engine.Lane, error) { return newLane(), nil })
}
