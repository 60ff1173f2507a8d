package verify

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/digest"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/plan"
	"github.com/intact-el/intact/internal/types"
)

// column is a column of the target, and the source's values that it should hold.
type column struct {
	name    string
	meaning digest.Meaning
	ends    [2]end
}

// end says how one side comes by a column's values.
type end struct {
	read connector.Column
	// steps are run on what is read. The result of the first encoded of them is compared,
	// and the rest only tell which values are declared losses.
	steps                 []plan.Step
	encoded               int
	nullsUnfit, setsAside bool
}

// compared returns the type of the values that are digested.
func (e end) compared() types.Type {
	if e.encoded == 0 {
		return e.read.Type
	}
	return e.steps[e.encoded-1].To
}

// sourceEnd keeps those of a decision's steps that change what is expected in the target.
func sourceEnd(d plan.Decision) end {
	e := end{read: d.Source}
	for i, step := range d.Steps {
		if step.Encoding != nil {
			e.encoded = i + 1
		}
	}
	e.steps = d.Steps[:e.encoded]
	// What travels in the system's own encoding has no steps for the logical form in which it is read here.
	if d.Read.Kind == d.Source.Type.Kind {
		e.nullsUnfit = d.Verdict == types.Lossy
		if e.setsAside = d.Verdict == types.Guarded && d.Rule.Enforcement == manifest.Quarantine; e.nullsUnfit || e.setsAside {
			e.steps = d.Steps
		}
	}
	return e
}

// pairColumns sets a plan's columns against those that the target has. The texts are the differences between the two.
func pairColumns(table *plan.Table, targets connector.Columns) (columns []column, differences []string) {
	for _, d := range table.Decisions {
		at := targets.Index(d.Target.Name)
		if at < 0 {
			differences = append(differences, fmt.Sprintf("the target has no column %q", d.Target.Name))
			continue
		}
		from, to := sourceEnd(d), end{read: targets[at]}
		if !digest.IsString(d.Value()) {
			if why := incomparable(d.Value(), to.read.Type); why != "" {
				differences = append(differences, fmt.Sprintf("the target has %q as %s (%s)", d.Target.Name, cmp.Or(to.read.Type.Native, to.read.Type.String()), why))
				continue
			}
		}
		journey := []types.Type{from.compared()}
		for _, step := range d.Steps[from.encoded:max(len(d.Steps)-1, from.encoded)] {
			journey = append(journey, step.To)
		}
		columns = append(columns, column{d.Target.Name, digest.MeaningOf(append(journey, to.read.Type)), [2]end{from, to}})
	}
	return columns, differences
}

// incomparable says why no value of one type can mean the same as any of the other.
func incomparable(from, to types.Type) string {
	from.Origin, to.Origin = types.Origin{}, types.Origin{}
	if fit := types.Compare(from, to); fit.Verdict == types.Unsupported {
		return fit.Note
	}
	return ""
}

// checkDecisions refuses a plan that does not say what the target should hold.
// What only keeps a run from writing, such as drift or a missing policy, is no obstacle.
func checkDecisions(table *plan.Table) error {
	if len(table.Decisions) == 0 || table.Program.Err() != nil {
		return table.Err()
	}
	for _, name := range table.Job.UniqueKey {
		if !slices.ContainsFunc(table.Decisions, func(d plan.Decision) bool { return d.Source.Name == name }) && table.Load.Key == nil {
			return table.Err()
		}
	}
	for _, d := range table.Decisions {
		if d.Target.Type.Kind == 0 && d.Source.Type.Vendor == nil {
			return fault.Refuse("column %q: %s", d.Source.Name, d.Reason).Fix("Leave it out with --exclude-columns, or state what the copy stated.")
		}
	}
	return nil
}
