package strategy

import (
	"fmt"
	"math/big"
	"slices"
	"time"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/pipeline"
	"github.com/intact-el/intact/internal/plan"
	"github.com/intact-el/intact/internal/state"
	"github.com/intact-el/intact/internal/types"
)

// MaxChunks is far above ten years of hours.
const MaxChunks = 200_000

// planBackfill cuts a range into chunks, and leaves out those that earlier runs published.
func (c *Course) planBackfill() error {
	stated := c.job.Backfill
	if !c.Ranged {
		return fault.Refuse("a backfill reads ranges, which %s cannot select", c.Table.Pair.Source).Fix("Use partition_replace.")
	}
	span, err := c.span("backfill", stated.Range)
	if err != nil {
		return err
	}
	start, err := span.stepper(span.from, stated.Step)
	if err != nil {
		return fault.Refuse("backfill.step: %w", err)
	}
	if start(MaxChunks).Cmp(span.to) <= 0 {
		return fault.Refuse("backfill.step cuts the range into more than %d chunks", MaxChunks).Fix("Take longer steps.")
	}
	if err := c.planInner(manifest.Strategy(stated.Inner), span.column.Target); err != nil {
		return err
	}
	scope := state.Digest(stated.Column, string(stated.Inner), c.job.Where)
	if done := c.Result.Backfilled; done == nil || done.Scope != scope || !c.Last.Source.Same(c.Source) || len(c.unloaded()) > 0 {
		c.Result.Backfilled = &state.Backfilled{Scope: scope}
	}
	c.Slices = nil
	done, chunks := span.read(c.Result.Backfilled), 0
	for ; start(chunks).Cmp(span.to) <= 0; chunks++ {
		chunk := interval{start(chunks), slices.MinFunc([]*big.Int{plus(start(chunks+1), -1), span.to}, (*big.Int).Cmp)}
		if slices.ContainsFunc(done, chunk.within) {
			continue
		}
		slice, err := span.slice(chunk.from, chunk.to, true)
		if err != nil {
			return err
		}
		slice.Advance = func(p *state.Publish) { p.Backfilled = span.write(scope, append(span.read(p.Backfilled), chunk)) }
		c.Slices = append(c.Slices, slice)
	}
	c.Notes = append(c.Notes, fmt.Sprintf("%d of %d chunks are left to load, each published on its own.", len(c.Slices), chunks))
	return nil
}

func (c *Course) planInner(inner manifest.Strategy, column connector.Column) error {
	switch inner {
	case manifest.Append:
		return c.appendBy(&column)
	case manifest.Merge:
		if err := c.useCursor(); err != nil {
			return err
		}
		c.inPlace, c.change = true, c.upsert
		return c.useKey()
	}
	// A copy of the whole table for every chunk would cost more than the chunks.
	c.inPlace = true
	c.replaceScope()
	return nil
}

// interval holds both its ends.
type interval struct{ from, to *big.Int }

func (i interval) within(other interval) bool {
	return other.from.Cmp(i.from) <= 0 && i.to.Cmp(other.to) <= 0
}

// span is a stated range of a column.
type span struct {
	axis
	interval
	column plan.Decision
}

func (c *Course) span(key string, stated manifest.Range) (span, error) {
	if stated.Column == "" || stated.From == "" || stated.To == "" {
		return span{}, fault.Refuse("%s needs a column, from and to", key).Fix("For example: %s: {column: day, from: 2024-01-01, to: 2024-12-31}", key)
	}
	d, err := c.column(key+".column", stated.Column)
	if err != nil {
		return span{}, err
	}
	s := span{axis: axis{d.Source.Type}, column: *d}
	if !s.exists() || !s.timed() && !d.Target.Type.IsExactNumber() && d.Read.Kind != types.Opaque {
		return s, fault.Refuse("%s.column must hold integers, dates or timestamps on both sides, and %q is %s", key, stated.Column, d.Source.Type)
	}
	if s.from, err = s.parse(stated.From); err != nil {
		return s, fault.Refuse("%s.from: %w", key, err)
	}
	if s.to, err = s.parse(stated.To); err != nil {
		return s, fault.Refuse("%s.to: %w", key, err)
	}
	if s.timed() && len(stated.To) == len(time.DateOnly) { // a date stands for its whole day
		s.to = plus(s.ofTime(s.time(s.to).AddDate(0, 0, 1)), -1)
	}
	if s.from.Cmp(s.to) > 0 {
		return s, fault.Refuse("%s.from is after %[1]s.to", key)
	}
	return s, nil
}

// slice returns the rows from one value to another.
func (s span) slice(from, to *big.Int, inSource bool) (Slice, error) {
	var only, scope connector.And
	for i, operator := range []connector.Operator{connector.AtLeast, connector.AtMost} {
		value := s.text([]*big.Int{from, to}[i])
		landed, err := pipeline.Land(s.column, value)
		if err != nil {
			return Slice{}, fault.Refuse("the range of %q cannot be stated in the target: %w", s.column.Source.Name, err).Fix("Narrow it to values that the column can hold.")
		}
		only = append(only, connector.Compare{Column: s.column.Source, Operator: operator, Value: value})
		scope = append(scope, connector.Compare{Column: s.column.Target, Operator: operator, Value: landed})
	}
	slice := Slice{Label: s.text(from) + " to " + s.text(to), Scope: scope}
	if inSource {
		slice.Only = only
	}
	return slice, nil
}

// read skips ranges that are not of the column's present type, which are then loaded again.
func (s span) read(stored *state.Backfilled) (done []interval) {
	for _, r := range stored.Ranges {
		from, fromErr := s.parse(r.From)
		if to, err := s.parse(r.To); err == nil && fromErr == nil {
			done = append(done, interval{from, to})
		}
	}
	return done
}

// write joins intervals that touch, so that the state stays small.
func (s span) write(scope string, done []interval) *state.Backfilled {
	slices.SortFunc(done, func(a, b interval) int { return a.from.Cmp(b.from) })
	stored := &state.Backfilled{Scope: scope}
	var end *big.Int
	for _, next := range done {
		if end == nil || plus(end, 1).Cmp(next.from) < 0 {
			stored.Ranges, end = append(stored.Ranges, state.Range{From: s.text(next.from)}), next.to
		} else if end.Cmp(next.to) < 0 {
			end = next.to
		}
		stored.Ranges[len(stored.Ranges)-1].To = s.text(end)
	}
	return stored
}
