package editor

import (
	"cmp"
	"fmt"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/pipeline"
	"github.com/intact-el/intact/internal/plan"
	"github.com/intact-el/intact/internal/report"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

type severity string

const (
	severityNone    severity = "ok"
	severityWarning severity = "warning"
	severityError   severity = "error"
)

func severityOf(d plan.Decision) severity {
	switch {
	case d.Verdict == types.Unsupported:
		return severityError
	case !d.Lossless():
		return severityWarning
	}
	return severityNone
}

// field is a source's or a computed column. Decision is nil for one that is left out.
type field struct {
	Name       string         `json:"name"`
	SourceType string         `json:"source_type"`
	Family     string         `json:"family"`
	Computed   bool           `json:"computed"`
	Masked     bool           `json:"masked"`
	Key        bool           `json:"key"`
	Decision   *report.Column `json:"decision"`
	Severity   severity       `json:"severity"`
	// Fix is a contract type under which an incompatible column would land.
	Fix     string        `json:"fix"`
	Samples []sampleValue `json:"samples"`

	// What the manifest states.
	Expression string `json:"expression"`
	Contract   string `json:"type"`
	Override   string `json:"target_type"`
	NullsUnfit bool   `json:"nulls_unfit"`
}

// sampleValue is one row's value at each end. Before is empty for a column that is masked, computed or left out.
type sampleValue struct {
	Before string `json:"before"`
	After  string `json:"after"`
	Unfit  bool   `json:"unfit"`
}

const shownSamples = 5

// fieldsOf sets a plan's decisions beside its source's columns and rows.
func fieldsOf(t *plan.Table, source connector.SourceTable, before sample) (fields []field, note string) {
	read := before.rows()
	before, after := before.through(t.Program)
	if before.err != nil {
		note = "No samples: " + before.err.Error()
	} else if t.Program.Filters() {
		note = fmt.Sprintf("The filter keeps %d of the first %s.", before.rows(), report.Count(int64(read), "row"))
	}
	for _, column := range t.Source.Columns {
		f := field{Name: column.Name, Family: column.Type.Family(), Computed: true, Masked: t.Program.Masks(column.Name)}
		if i := source.Columns.Index(column.Name); i >= 0 {
			column = source.Columns[i]
			f.Computed, f.SourceType, f.Family = false, cmp.Or(column.Type.Native, column.Type.String()), column.Type.Family()
		}
		d, included := t.Find(f.Name)
		if included {
			f.Decision, f.Severity, f.Key, f.NullsUnfit = new(report.ColumnOf(d)), severityOf(d), d.Rule.Key, d.NullsUnfit()
		}
		if f.Severity == severityError && d.Source.Type.Vendor != nil && !d.Rule.Contract.Type.Stated() && d.Rule.TargetType == "" {
			landing := d.Value()
			landing.Length = 0 // an enum may gain a longer label
			f.Fix = landing.String()
		}
		raw, results := before.column(f.Name), after.column(f.Name)
		hidden := f.Masked && t.Program.Formula(f.Name) == nil
		for _, row := range before.telling(f.Name) {
			var value sampleValue
			if included && raw != nil && !f.Masked {
				value.Before = vector.Show(column.Type, raw, row)
			}
			if included && results != nil && f.Severity != severityError && !hidden {
				var fits bool
				value.After, fits = pipeline.Landed(d, results, row)
				value.Unfit = !fits
			}
			f.Samples = append(f.Samples, value)
		}
		fields = append(fields, f)
	}
	return fields, note
}

// telling returns a few rows, and prefers those in which a column is not NULL.
func (s sample) telling(column string) []int {
	var present, absent []int
	values := s.column(column)
	for row := range s.rows() {
		if values != nil && values.IsNull(row) {
			absent = append(absent, row)
		} else {
			present = append(present, row)
		}
	}
	return append(present, absent...)[:min(s.rows(), shownSamples)]
}
