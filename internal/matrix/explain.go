package matrix

import (
	"errors"
	"fmt"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/plan"
	"github.com/intact-el/intact/internal/types"
)

// Explanation sets a source's columns against a target's.
type Explanation struct {
	Heading
	// Matches is set if every column does.
	Matches bool         `json:"matches"`
	Columns []Comparison `json:"columns"`
}

// Comparison is one column of an Explanation. A type is empty where that side lacks the column.
type Comparison struct {
	Name       string `json:"name"`
	SourceType string `json:"source_type"`
	TargetType string `json:"target_type"`
	// ExpectedType is what a new target would get.
	ExpectedType string `json:"expected_target_type"`
	// Matches says that the column, as it is, takes every value that a new one would.
	Matches  bool          `json:"matches"`
	Category plan.Category `json:"decision_category"`
	Reason   string        `json:"reason"`
}

// Mismatches names the columns that do not match.
func (e Explanation) Mismatches() []string {
	var names []string
	for _, column := range e.Columns {
		if !column.Matches {
			names = append(names, column.Name)
		}
	}
	return names
}

// parsedColumn is a listed column with its domain.
type parsedColumn struct {
	ListedColumn
	domain types.Type
}

// Explain compares columns of the same name as a run would: by what they hold, not by how they are spelt.
// The source's come first, in order, and then those that only the target has.
func (r Route) Explain(source, target []ListedColumn, rule plan.Rule) (Explanation, error) {
	from, sourceErr := parseColumns(r.pair.Source, r.source, source)
	to, targetErr := parseColumns(r.pair.Sink, r.pair.Dialect, target)
	if err := errors.Join(sourceErr, targetErr); err != nil {
		return Explanation{}, fault.Refuse("%w", err).Fix("intact schema type-matrix lists a system's types.")
	}
	names := r.pair.Dialect.Capabilities().ColumnNames
	unclaimed := make(map[string]parsedColumn, len(to))
	for _, column := range to {
		unclaimed[plan.Fold(names, column.Name)] = column
	}
	explanation := Explanation{Heading: r.heading()}
	for _, column := range from {
		rule.Key = bool(column.Key)
		d := r.decide(connector.Column{Name: column.Name, Type: column.domain}, rule)
		existing, exists := unclaimed[plan.Fold(names, column.Name)]
		delete(unclaimed, plan.Fold(names, column.Name))
		comparison := Comparison{
			Name: column.Name, SourceType: column.Type, TargetType: existing.Type,
			ExpectedType: d.Target.Type.Native, Category: d.Category, Reason: d.Reason,
		}
		switch {
		case d.Verdict == types.Unsupported:
		case exists:
			comparison.Matches, comparison.Category, comparison.Reason = r.compare(d, existing.domain)
		default:
			comparison.Reason = "the target has no such column"
		}
		explanation.Columns = append(explanation.Columns, comparison)
	}
	for _, column := range to {
		if _, ok := unclaimed[plan.Fold(names, column.Name)]; ok {
			explanation.Columns = append(explanation.Columns, targetOnly(column))
		}
	}
	explanation.Matches = len(explanation.Mismatches()) == 0
	return explanation, nil
}

func parseColumns(system string, dialect connector.Dialect, listed []ListedColumn) ([]parsedColumn, error) {
	columns := make([]parsedColumn, len(listed))
	var problems []error
	for i, column := range listed {
		t, err := parseType(system, dialect, column.Type)
		if err != nil {
			problems = append(problems, fmt.Errorf("column %q: %w", column.Name, err))
		}
		columns[i] = parsedColumn{column, orNull(dialect, t, bool(column.Nullable))}
	}
	return columns, errors.Join(problems...)
}

func (r Route) compare(d plan.Decision, existing types.Type) (matches bool, category plan.Category, reason string) {
	match, wider := d.Compare(r.pair, existing)
	asItIs := d.Into(existing)
	switch match {
	case plan.Same:
		return true, d.Category, "the expected type: " + asItIs.Reason
	case plan.Holds:
		reason = "another type, which takes all that the expected one does: " + asItIs.Reason
		if d.Value().Zone == types.WallClock && existing.Zone == types.UTC {
			reason += "; a type that names no zone must be on a server in UTC, which a run checks"
		}
		return true, plan.CompatibleWidening, reason
	case plan.TooNarrow:
		change := "widened to " + wider.Native
		if wider.SameNative(existing) {
			change = "made nullable"
		}
		return false, plan.CompatibleWidening, fmt.Sprintf("too narrow, but it can be %s; as it is: %s", change, asItIs.Reason)
	}
	return false, plan.VariantRequired, "no widening makes it the expected type; as it is: " + asItIs.Reason
}

func targetOnly(column parsedColumn) Comparison {
	comparison := Comparison{Name: column.Name, TargetType: column.Type}
	if column.domain.Nullable {
		comparison.Matches, comparison.Category = true, plan.AutoInferred
		comparison.Reason = "the source has no such column, so a load leaves it out"
	} else {
		comparison.Category = plan.RequiresPolicy
		comparison.Reason = "the source has no such column, so it needs a default or must hold NULL"
	}
	return comparison
}
