package pipeline

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/plan"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

const (
	// longestShown cuts a value in a message.
	longestShown = 200
	// identifyingColumns stand for the key of a table that has none.
	identifyingColumns = 3
)

// Explanation is a misfit in words.
type Explanation struct {
	Column string `json:"column"`
	// Row identifies the row: "id = 7".
	Row    string `json:"row"`
	Value  string `json:"value"`
	Reason string `json:"reason"`
	Remedy string `json:"remedy"`
}

// Err returns the error that stops a run.
func (e Explanation) Err() error {
	return fault.Fail("column %q, row %s: the value %s does not fit: %s", e.Column, e.Row, e.Value, e.Reason).Fix("%s", e.Remedy)
}

// Explain describes a misfit of the batch that was last converted.
func (c *Converter) Explain(in *vector.Batch, misfit Misfit) Explanation {
	d := c.table.Decisions[misfit.Column]
	values := in.Columns[c.columns[misfit.Column].input]
	return Explanation{
		Column: d.Source.Name,
		Row:    c.Identify(in, misfit.Row),
		Value:  Show(d.Read, values, misfit.Row),
		Reason: c.Reason(misfit),
		Remedy: c.table.Remedy(d, misfit.Why.IsNull(), func(other plan.Decision) bool { return lands(other, values, misfit.Row) }),
	}
}

// Reason says which type refused a value, and why.
func (c *Converter) Reason(misfit Misfit) string {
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
	if misfit.Why.IsNull() || d.Rule.Contract.Type.Stated() || d.Rule.TargetType != "" {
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
		parts[i] = name + " = " + Show(columns[at].Type, batch.Columns[at], row)
	}
	return strings.Join(parts, ", ")
}

// Show returns a value for a message: text in quotes, bytes in hexadecimal, long values cut.
func Show(t types.Type, values *vector.Vector, row int) string {
	if values.IsNull(row) {
		return "NULL"
	}
	_, marked := values.MarkAt(row)
	text, rest := values.Bytes(row), ""
	if values.Width > 0 || marked { // the rest is its own text, and may be too long to copy
		text = vector.NewFormatter(t)(nil, values, row)
	}
	if len(text) > longestShown {
		end := longestShown
		for t.Kind != types.Bytes && end > longestShown-utf8.UTFMax && !utf8.RuneStart(text[end]) {
			end--
		}
		text, rest = text[:end], fmt.Sprintf("... (%d bytes)", len(text))
	}
	switch {
	case t.Kind == types.Text || t.Kind == types.JSON || marked && t.Special.Has(types.Stray):
		return strconv.Quote(string(text)) + rest
	case t.Kind == types.Bytes || t.Kind == types.Opaque:
		return "0x" + hex.EncodeToString(text) + rest
	}
	return string(text) + rest
}
