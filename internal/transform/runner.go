package transform

import (
	"errors"
	"fmt"
	"slices"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// Runner applies a program to one reader's batches. It is not safe for concurrent use.
type Runner struct {
	// Input is the source's columns that Apply takes, in order.
	Input connector.Columns

	program *Program
	at      position
	outputs []output
	filter  *expr
	// deletion is the place of a log's mark for deletes, or -1.
	deletion int
	kept     *vector.Batch
	out      vector.Batch
}

// output is a column of the input, or else the results of a formula.
type output struct {
	input   int
	formula *Formula
	expr    *expr
	write   writer
	values  *vector.Vector
}

// NewRunner returns a runner for some columns of p.Table, whose formulas must have no Err.
func (p *Program) NewRunner(columns connector.Columns) *Runner {
	r := &Runner{program: p, out: vector.Batch{Columns: make([]*vector.Vector, len(columns))}}
	for _, column := range columns {
		if f := p.formulas[column.Name]; f != nil {
			r.outputs = append(r.outputs, output{formula: f, expr: r.bind(f), write: newWriter(f.result), values: vector.New(f.result)})
		} else {
			r.outputs = append(r.outputs, output{input: r.locate(column)})
		}
	}
	if p.filter != nil && p.filter.Err == nil {
		r.filter = r.bind(p.filter)
		for _, name := range p.Source.Key { // to name a row that fails it
			r.locate(p.Source.Columns[p.Source.Columns.Index(name)])
		}
	}
	if len(r.Input) == 0 { // only constants are asked for, but rows must still be counted
		r.locate(p.Source.Columns[0])
	}
	r.kept = vector.NewBatch(r.Input.Types())
	r.deletion = slices.IndexFunc(r.Input, func(c connector.Column) bool { return c.Name == connector.Deletion && c.Type.Kind == types.Int })
	return r
}

func (r *Runner) bind(f *Formula) *expr {
	b := &binder{columns: r.program.Source.Columns, secrets: r.program.secrets, at: &r.at, locate: r.locate}
	bound, err := b.bind(f.tree)
	if err != nil {
		panic(err) // Compile has bound it before
	}
	return bound
}

// locate adds a column to the input. One that is also copied in its system's own encoding is read twice.
func (r *Runner) locate(column connector.Column) int {
	i := slices.IndexFunc(r.Input, func(c connector.Column) bool { return c.Name == column.Name && c.Type.Kind == column.Type.Kind })
	if i < 0 {
		i, r.Input = len(r.Input), append(r.Input, column)
	}
	return i
}

// Apply returns the rows that pass the filter, with a vector.Failure wherever a formula failed.
// Columns with no formula are not copied. The result is valid until the next call.
func (r *Runner) Apply(in *vector.Batch) (_ *vector.Batch, err error) {
	if r.at.batch = in; r.filter != nil {
		if r.at.batch, err = r.keep(in); err != nil {
			return nil, err
		}
	}
	r.out.Rows = r.at.batch.Rows
	for i, o := range r.outputs {
		if o.formula == nil {
			r.out.Columns[i] = r.at.batch.Columns[o.input]
			continue
		}
		o.values.Reset()
		for r.at.row = range r.out.Rows {
			v, err := o.expr.eval()
			if err == nil {
				err = o.write(o.values, v)
			}
			if err != nil {
				o.values.AppendFailure(r.explain(o.formula, err))
			}
		}
		r.out.Columns[i] = o.values
	}
	return &r.out, nil
}

// Kept returns the input of the rows that Apply last returned.
func (r *Runner) Kept() *vector.Batch { return r.at.batch }

// keep copies the rows that pass the filter, a stretch at a time.
func (r *Runner) keep(in *vector.Batch) (*vector.Batch, error) {
	r.kept.Reset()
	first := 0
	endStretch := func(end int) {
		if end > first {
			for i, column := range r.kept.Columns {
				column.AppendRows(in.Columns[i], first, end)
			}
		}
		r.kept.Rows, first = r.kept.Rows+end-first, end+1
	}
	for r.at.row = range in.Rows {
		if r.deletes() {
			continue
		}
		passes, err := r.filter.test()
		if err != nil {
			return nil, r.filterFailed(err)
		}
		if passes.null || !passes.truth {
			endStretch(r.at.row)
		}
	}
	if first == 0 {
		return in, nil
	}
	endStretch(in.Rows)
	return r.kept, nil
}

// deletes reports whether the row is a log's delete, which has no values for a filter to judge.
func (r *Runner) deletes() bool {
	return r.deletion >= 0 && r.at.batch.Columns[r.deletion].Int(r.at.row) != 0
}

func (r *Runner) filterFailed(err error) error {
	row := "a row"
	if key := r.program.Source.Key; len(key) > 0 {
		row = "row " + r.show(key)
	}
	return fault.Fail("the filter failed on %s: %s", row, r.explain(r.program.filter, err)).Fix("Have the filter test for such values first, with AND or if().")
}

// explain words a failure, with the values that led to it.
func (r *Runner) explain(f *Formula, err error) string {
	if _, foreign := errors.AsType[foreignError](err); foreign && slices.ContainsFunc(f.reads, r.program.Masks) {
		err = errors.New("a Go function failed, and its error is withheld since it may quote a masked value")
	}
	if len(f.reads) == 0 {
		return err.Error()
	}
	return fmt.Sprintf("%v, given %s", err, r.show(f.reads))
}

// show returns the source's values of some columns, but for masked ones.
func (r *Runner) show(names []string) (shown string) {
	for i, name := range names {
		if i > 0 {
			shown += ", "
		}
		column := r.program.Source.Columns[r.program.Source.Columns.Index(name)]
		if r.program.Masks(name) {
			shown += name + " (masked)"
		} else {
			shown += name + " = " + vector.Show(column.Type, r.at.batch.Columns[r.locate(column)], r.at.row)
		}
	}
	return shown
}
