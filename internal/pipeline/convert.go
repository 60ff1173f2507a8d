// Package pipeline carries batches from a source's types to a target's, as a plan decided.
package pipeline

import (
	"slices"

	"github.com/intact-el/intact/internal/plan"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// Converter runs a table's casts on one reader's batches. It is not safe for concurrent use.
type Converter struct {
	table   *plan.Table
	columns []column
	types   []types.Type
	in      *vector.Batch
	out     vector.Batch
	kept    *vector.Batch
	unfit   []vector.Unfit
	misfits []Misfit
	refused []bool
}

type column struct {
	input int
	casts []*vector.Cast
}

// Misfit is a value that a cast could not deliver.
type Misfit struct {
	// Column indexes the plan's decisions, and Step that decision's steps.
	Row, Column, Step int
	Why               vector.Misfit
	// Nulled is set where on_unfit has made the value NULL, so the row can be written.
	Nulled bool
}

// NewConverter returns a converter for batches laid out as table.Read.
func NewConverter(table *plan.Table) *Converter {
	c := &Converter{table: table}
	for _, d := range slices.Concat(table.Decisions, table.Passing) {
		c.out.Columns, c.types = append(c.out.Columns, nil), append(c.types, d.Target.Type)
		c.columns = append(c.columns, column{input: table.Read.Index(d.Source.Name), casts: newCasts(d)})
	}
	return c
}

func newCasts(d plan.Decision) []*vector.Cast {
	casts := make([]*vector.Cast, len(d.Steps))
	for i, step := range d.Steps {
		casts[i] = step.NewCast()
	}
	return casts
}

// Convert returns a batch in the target's layout, and its misfits in row order. A row with a misfit
// that is not Nulled must not be written. Both results are valid until the next call.
func (c *Converter) Convert(in *vector.Batch) (*vector.Batch, []Misfit) {
	c.in, c.misfits, c.out.Rows = in, c.misfits[:0], in.Rows
	for i, column := range c.columns {
		values, first := in.Columns[column.input], len(c.misfits)
		for step, cast := range column.casts {
			if values, c.unfit = cast.Apply(values, c.unfit[:0]); len(c.unfit) > 0 {
				c.record(i, step, c.misfits[first:], in.Rows)
			}
		}
		if len(c.misfits) > first && c.table.Decisions[i].NullsUnfit() {
			values = nulled(values, values == in.Columns[column.input], c.misfits[first:])
		}
		c.out.Columns[i] = values
	}
	slices.SortStableFunc(c.misfits, func(a, b Misfit) int { return a.Row - b.Row })
	return &c.out, c.misfits
}

// FirstStop returns the first misfit that keeps its row from being written.
func FirstStop(misfits []Misfit) (Misfit, bool) {
	if i := slices.IndexFunc(misfits, func(m Misfit) bool { return !m.Nulled }); i >= 0 {
		return misfits[i], true
	}
	return Misfit{}, false
}

// WithoutStops returns the batch that was last converted, less the rows that must not be written.
func (c *Converter) WithoutStops() *vector.Batch {
	if _, stops := FirstStop(c.misfits); !stops {
		return &c.out
	}
	c.refused = append(c.refused[:0], make([]bool, c.out.Rows)...)
	for _, misfit := range c.misfits {
		c.refused[misfit.Row] = c.refused[misfit.Row] || !misfit.Nulled
	}
	if c.kept == nil {
		c.kept = vector.NewBatch(c.types)
	}
	c.kept.Reset()
	for row, refused := range c.refused {
		if !refused {
			c.kept.AppendRow(&c.out, row)
		}
	}
	return c.kept
}

// record notes a step's unfit rows, but not the placeholders that an earlier step left.
func (c *Converter) record(column, step int, earlier []Misfit, rows int) {
	c.refused = append(c.refused[:0], make([]bool, rows)...)
	for _, misfit := range earlier {
		c.refused[misfit.Row] = true
	}
	for _, unfit := range c.unfit {
		if !c.refused[unfit.Row] {
			c.misfits = append(c.misfits, Misfit{Row: unfit.Row, Column: column, Step: step, Why: unfit.Why})
		}
	}
}

// nulled makes misfits NULL. The source's own vector is copied first, since errors still quote it.
func nulled(values *vector.Vector, shared bool, misfits []Misfit) *vector.Vector {
	if shared {
		values = values.View()
	}
	for i := range misfits {
		values.SetNull(misfits[i].Row)
		misfits[i].Nulled = true
	}
	return values
}
