package pipeline

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/plan"
	"github.com/intact-el/intact/internal/vector"
)

// identifyingColumns stand for the key of a table that has none.
const identifyingColumns = 3

// Explanation is a misfit in words.
type Explanation struct {
	Column string `json:"column"`
	// Row identifies the row: "id = 7".
	Row string `json:"row"`
	// Value is empty where a transform failed to give one.
	Value  string `json:"value"`
	Reason string `json:"reason"`
	Remedy string `json:"remedy"`
}

// Err returns the error that stops a run.
func (e Explanation) Err() error {
	if e.Value == "" {
		return fault.Fail("column %q, row %s: %s", e.Column, e.Row, e.Reason).Fix("%s", e.Remedy)
	}
	return fault.Fail("column %q, row %s: the value %s does not fit: %s", e.Column, e.Row, e.Value, e.Reason).Fix("%s", e.Remedy)
}

// Explain describes a misfit of the batch that was last converted.
func (c *Converter) Explain(in *vector.Batch, misfit Misfit) Explanation {
	d := c.table.Decisions[misfit.Column]
	values := in.Columns[c.columns[misfit.Column].input]
	if misfit.Why.IsFailure() {
		return Explanation{Column: d.Source.Name, Row: c.Identify(in, misfit.Row), Reason: c.Reason(misfit), Remedy: d.TransformRemedy()}
	}
	return Explanation{
		Column: d.Source.Name,
		Row:    c.Identify(in, misfit.Row),
		Value:  vector.Show(d.Read, values, misfit.Row),
		Reason: c.Reason(misfit),
		Remedy: c.table.Remedy(d, misfit.Why.IsNull(), func(other plan.Decision) bool { return lands(other, values, misfit.Row) }),
	}
}

// Reason says which type refused a value, and why.
func (c *Converter) Reason(misfit Misfit) string {
	if reason, failed := c.in.Columns[c.columns[misfit.Column].input].Failure(misfit.Row); failed {
		return "its transform failed: " + reason
	}
	to := c.table.Decisions[misfit.Column].Steps[misfit.Step].To
	return fmt.Sprintf("%s cannot hold %s", cmp.Or(to.Native, to.String()), misfit.Why.Describe(to))
}

func lands(d plan.Decision, from *vector.Vector, row int) bool {
	value := vector.New(d.Read)
	value.AppendRow(from, row)
	_, ok := cast(d, value)
	return ok
}

// Coerce returns the contract type under which a misfit would arrive exactly, if there is one.
func (c *Converter) Coerce(in *vector.Batch, misfit Misfit) (string, bool) {
	d := c.table.Decisions[misfit.Column]
	if misfit.Why.IsNull() || misfit.Why.IsFailure() || d.Rule.Contract.Type.Stated() || d.Rule.TargetType != "" {
		return "", false
	}
	return c.table.LandingContract(d, func(other plan.Decision) bool {
		return lands(other, in.Columns[c.columns[misfit.Column].input], misfit.Row)
	})
}

// Identify names a row by its key.
func (c *Converter) Identify(in *vector.Batch, row int) string {
	var key []string
	for _, d := range c.table.Decisions {
		if d.Rule.Key {
			key = append(key, d.Source.Name)
		}
	}
	if key == nil {
		key = c.table.Read[:min(len(c.table.Read), identifyingColumns)].Names()
	}
	return ShowRow(c.table.Read, key, in, row)
}

// ShowRow returns some columns of a row, as "id = 7, region = "EU"".
func ShowRow(columns connector.Columns, names []string, batch *vector.Batch, row int) string {
	parts := make([]string, len(names))
	for i, name := range names {
		at := columns.Index(name)
		parts[i] = name + " = " + vector.Show(columns[at].Type, batch.Columns[at], row)
	}
	return strings.Join(parts, ", ")
}
