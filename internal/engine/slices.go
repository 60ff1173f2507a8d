package engine

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/strategy"
)

// loadSlices stages and publishes all that the course has left to load.
func (l *load) loadSlices() error {
	switch c := l.Course; {
	case len(c.Slices) == 0:
		return nil
	case c.Watermarked:
		return l.loadIncrement(l.Source.(connector.CursorSource))
	case c.Name == manifest.Backfill:
		return l.loadChunks()
	default:
		return l.loadSlice(l.ctx, &slice{part: c.Slices[0], whole: true, last: true})
	}
}

func (l *load) loadSlice(ctx context.Context, s *slice) error {
	s.load = l
	err := s.stage(ctx)
	if err == nil && s.last {
		l.final = s
	}
	if err == nil && (l.alone || !s.last) {
		err = l.publishInTurn(ctx, s)
	}
	if err == nil && s.working != nil && !s.last {
		_ = l.discard(ctx, *s.working)
	}
	if err != nil && !s.whole {
		return fmt.Errorf("chunk %s: %w", s.part.Label, err)
	}
	return err
}

func (l *load) publishInTurn(ctx context.Context, s *slice) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.halted == nil {
		l.halted = l.publish(ctx, s)
	}
	return l.halted
}

// loadChunks runs a backfill. The first chunk goes alone, since it may create or alter the target.
func (l *load) loadChunks() error {
	chunks := l.Course.Slices
	if err := l.loadSlice(l.ctx, &slice{part: chunks[0], readers: l.lanes}); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(l.ctx)
	var taken atomic.Int64
	away := l.crewLanes(ctx)
	for slot := range cmp.Or(away, min(l.lanes, strategy.Slots)) {
		group.Go(func() (err error) {
			defer recoverInto(&err)
			for next := taken.Add(1); next < int64(len(chunks)) && err == nil; next = taken.Add(1) {
				err = l.loadSlice(ctx, &slice{part: chunks[next], slot: slot, away: away > 0, readers: max(l.lanes/strategy.Slots, 1)})
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return l.Course.Judge(l.tally)
}

// loadIncrement reads from the watermark on. A huge full load goes in chunks, under the watermark
// taken before the first, unless foreign keys join it to others.
func (l *load) loadIncrement(source connector.CursorSource) error {
	c := l.Course
	if w := c.Result.Watermark; l.readsAll || !l.alone && w != nil && w.Resume != nil {
		c.ReadEverything()
	}
	column, rows, chunked := c.ChunkBy()
	var from string
	if w := c.Result.Watermark; w != nil && w.Resume != nil {
		from = w.Resume.From
	} else if since, err := l.advance(source); err != nil {
		return err
	} else if since != nil || !chunked || !l.alone {
		return l.loadSlice(l.ctx, &slice{part: strategy.Slice{Only: since, Recent: since != nil}, whole: true, last: true})
	}
	for {
		before, err := l.chunkEnd(source, column, from, rows)
		if err != nil {
			return fmt.Errorf("cut the table into chunks: %w", err)
		}
		if err := l.loadSlice(l.ctx, &slice{part: c.Chunk(column, from, before), last: before == "", readers: l.lanes}); err != nil || before == "" {
			return err
		}
		from = before
	}
}

// chunkEnd returns the value that follows a chunk, or "" if the chunk is the last.
func (l *load) chunkEnd(source connector.CursorSource, column connector.Column, from string, rows int64) (string, error) {
	var rest connector.Condition = connector.Not{Condition: connector.Unstamped{Column: column}}
	if from != "" {
		rest = connector.Compare{Column: column, Operator: connector.Greater, Value: from}
	}
	return source.Nth(l.ctx, l.selection(rest), column, rows-1, false)
}

// patience is how long a first run waits for the transactions that were open when it began.
// If one outlasts it, the second run has to read everything again.
const patience = time.Second

// advance takes the watermark that this run will leave, and returns the rows to read: nil for all.
func (l *load) advance(source connector.CursorSource) (connector.Condition, error) {
	c := l.Course
	highest, err := source.Nth(l.ctx, l.selection(c.Plausible(time.Now())), c.Cursor.Source, 0, true)
	if err != nil {
		return nil, fmt.Errorf("find the highest %s: %w", c.Cursor.Source.Name, err)
	}
	activity, err := source.Activity(l.ctx)
	for began := time.Now(); err == nil && c.Result.Watermark == nil && !activity.Oldest.IsZero() && time.Since(began) < patience; {
		var again connector.Activity
		if err = sleep(l.ctx, patience/8); err == nil {
			again, err = source.Activity(l.ctx)
		}
		if again.Hidden == "" && cmp.Or(again.Oldest, again.Now).After(activity.Now) {
			activity.Oldest = time.Time{}
		}
	}
	if err != nil {
		return nil, fmt.Errorf("list the open transactions: %w", err)
	}
	return c.Advance(highest, activity), nil
}

// selection returns the job's rows that also meet a condition.
func (l *load) selection(only connector.Condition) connector.Selection {
	selection := l.Selection
	if only != nil && selection.Where != "" {
		only = connector.And{connector.SQL(selection.Where), only}
	}
	if only != nil {
		selection.Where = l.Source.(connector.CursorSource).Where(only)
	}
	return selection
}
