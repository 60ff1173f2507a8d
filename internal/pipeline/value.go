package pipeline

import (
	"fmt"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/plan"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// Land returns the canonical text that a source value, given as text, has in the target.
func Land(d plan.Decision, text string) (string, error) {
	t := d.Source.Type
	value := vector.New(t)
	if why := vector.NewParser(t)(value, []byte(text)); why != vector.Fits {
		return "", fmt.Errorf("%q is not a value of %s", text, t)
	}
	if d.Read.Kind != types.Opaque {
		var ok bool
		if value, ok = cast(d, value); !ok {
			return "", fmt.Errorf("%s cannot hold %q", d.Target.Type.Native, text)
		}
		t = d.Target.Type
	}
	return string(vector.NewFormatter(t)(nil, value, 0)), nil
}

// Landed shows what a row of the source's values becomes in the target, and reports whether it fits.
func Landed(d plan.Decision, from *vector.Vector, row int) (string, bool) {
	value := vector.New(d.Source.Type)
	if value.AppendRow(from, row); d.Read.Kind == types.Opaque {
		return vector.Show(d.Source.Type, value, 0), true
	}
	landed, ok := cast(d, value)
	if !ok {
		return vector.Show(d.Source.Type, value, 0), false
	}
	return vector.Show(d.Target.Type, landed, 0), true
}

func cast(d plan.Decision, values *vector.Vector) (*vector.Vector, bool) {
	for _, cast := range newCasts(d) {
		var unfit []vector.Unfit
		if values, unfit = cast.Apply(values, nil); len(unfit) > 0 {
			return nil, false
		}
	}
	return values, true
}

// Constants fills the columns that hold the same value in every row.
type Constants struct {
	values []*vector.Vector
	out    vector.Batch
	// filled has a vector for each value.
	filled []*vector.Vector
}

// NewConstants reads values from their canonical text. An empty text is NULL.
func NewConstants(assignments []connector.Assignment) (*Constants, error) {
	c := &Constants{}
	for _, a := range assignments {
		value := vector.New(a.Column.Type)
		if a.Value == "" {
			value.AppendNull()
		} else if why := vector.NewParser(a.Column.Type)(value, []byte(a.Value)); why != vector.Fits {
			return nil, fmt.Errorf("the target's column %s cannot hold %s", a.Column.Name, a.Value)
		}
		c.values, c.filled = append(c.values, value), append(c.filled, vector.New(a.Column.Type))
	}
	return c, nil
}

// After returns a batch with the constant columns after its own. It is valid until the next call.
func (c *Constants) After(batch *vector.Batch) *vector.Batch {
	for i, column := range c.filled {
		if column.Len() > batch.Rows {
			column.Reset()
		}
		for range batch.Rows - column.Len() {
			column.AppendRow(c.values[i], 0)
		}
	}
	c.out.Rows, c.out.Columns = batch.Rows, append(append(c.out.Columns[:0], batch.Columns...), c.filled...)
	return &c.out
}
