// Package plan decides what each column becomes and how an existing target must change. It does no I/O.
package plan

import (
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/transform"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// Category says what settled a decision.
type Category string

const (
	AutoInferred       Category = "auto_inferred"
	LogicalContract    Category = "explicit_logical_contract"
	PhysicalOverride   Category = "explicit_physical_override"
	CompatibleWidening Category = "compatible_widening"
	RequiresPolicy     Category = "incompatible_requires_policy"
	QuarantineRequired Category = "quarantine_required"
	VariantRequired    Category = "variant_column_required"
)

// Pair is a source system and a sink.
type Pair struct {
	Source, Sink string
	Dialect      connector.SinkDialect
}

// Rule is what the user declared for one column.
type Rule struct {
	Contract manifest.ColumnContract
	// Fidelity is the source's choices; the contract's own go over them.
	Fidelity manifest.Fidelity
	// TargetType is the physical override for this sink.
	TargetType  string
	VendorTypes manifest.VendorPolicy
	Enforcement manifest.Enforcement
	Key         bool
	// Formula is nil for a column that has the source's own values.
	Formula *transform.Formula
}

// Decision is the one record of a column's journey. It drives the DDL, the kernels and every report.
type Decision struct {
	Source connector.Column
	// Read is the type that the source is asked for.
	Read types.Type
	// Steps lead from Read to the target's type.
	Steps []Step
	// Target's type has Kind 0 where there is no landing.
	Target   connector.Column
	Category Category
	Verdict  types.Verdict
	// Guards name the values that do not fit.
	Guards []string
	Reason string
	Rule   Rule

	// value is the domain just before the last step, and landing the type that a new target would have.
	value, landing types.Type
	// preface is how many Steps come before the last, and notes explains them.
	preface int
	notes   []string
	// chosen is set where a declaration, not the source, picked the landing.
	chosen bool
	// own is set for a column that intact adds.
	own bool
}

// Step is one conversion: an encoding if there is one, else a cast.
type Step struct {
	From, To types.Type
	Encoding *vector.Encoding
}

// NewCast returns the step's kernel.
func (s Step) NewCast() *vector.Cast {
	if s.Encoding != nil {
		return s.Encoding.NewCast()
	}
	return vector.NewCast(s.From, s.To)
}

func (s Step) fit() types.Fit {
	if s.Encoding == nil {
		return types.Compare(s.From, s.To)
	}
	fit := types.Fit{Verdict: types.Reencoded, Guard: s.Encoding.Guard, Note: s.Encoding.Note}
	if fit.Guard.Any() {
		fit.Verdict = types.Guarded
	}
	return fit
}

// Value returns the domain of the values that reach the target, after any encoding and contract.
func (d Decision) Value() types.Type { return d.value }

// Lossless reports whether every value of the source's type arrives.
func (d Decision) Lossless() bool { return d.Verdict <= types.Reencoded }

// NullsUnfit reports whether a value that does not fit becomes NULL, as a declared loss.
func (d Decision) NullsUnfit() bool { return d.Rule.Contract.OnUnfit == manifest.UnfitNull }

// Into returns the decision with its values landing in a column of another type.
func (d Decision) Into(target types.Type) Decision {
	d.Read, d.Target.Type = d.Source.Type, target
	from := d.value
	if d.preface == 0 && from.Verbatim && from.SameNative(target) {
		from.Kind, target.Kind = types.Opaque, types.Opaque
		d.Read, d.Target.Type = from, target
	}
	d.Steps = append(slices.Clip(d.Steps[:d.preface]), Step{From: from, To: target})
	d.summarize()
	return d
}

// summarize derives the verdict, guards and reason from the steps.
func (d *Decision) summarize() {
	d.Verdict, d.Guards = types.Exact, nil
	notes := slices.Clone(d.notes)
	for _, step := range d.Steps {
		fit := step.fit()
		if fit.Verdict == types.Unsupported {
			d.Verdict, d.Guards, d.Reason = fit.Verdict, nil, fit.Note
			return
		}
		d.Verdict = max(d.Verdict, fit.Verdict)
		d.Guards = append(d.Guards, fit.Guard.Describe(step.To)...)
		if fit.Note != "" && !slices.Contains(notes, fit.Note) {
			notes = append(notes, fit.Note)
		}
	}
	if f := d.Rule.Formula; f != nil && f.Fallible {
		d.Verdict, d.Guards = max(d.Verdict, types.Guarded), append(d.Guards, "values that its transform fails on")
	}
	if len(d.notes) > 0 && d.Source.Type.Vendor != nil {
		d.Verdict = max(d.Verdict, types.Reencoded)
	}
	switch guards := strings.Join(d.Guards, "; "); {
	case guards != "" && d.NullsUnfit():
		d.Verdict = types.Lossy
		notes = append(notes, "on_unfit turns into NULL, and counts: "+guards)
	case guards != "" && d.Rule.Enforcement == manifest.Quarantine:
		if notes = append(notes, "quarantines rows with "+guards); d.Category == AutoInferred {
			d.Category = QuarantineRequired
		}
	case guards != "":
		notes = append(notes, "stops on "+guards)
	case len(notes) == 0:
		notes = append(notes, "every value fits")
	}
	d.Reason = strings.Join(notes, "; ")
}

func (d Decision) refused(reason string) Decision {
	d.Category, d.Verdict, d.Guards, d.Reason = RequiresPolicy, types.Unsupported, nil, reason
	return d
}
