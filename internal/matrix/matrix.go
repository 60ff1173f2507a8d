package matrix

import (
	"errors"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/plan"
	"github.com/intact-el/intact/internal/types"
)

// Matrix is the decision table of a route.
type Matrix struct {
	Heading
	Entries []Entry `json:"entries"`
}

// Entry is the decision for one source type.
type Entry struct {
	SourceType    string `json:"source_type"`
	CanonicalType string `json:"canonical_type"`
	Family        string `json:"family"`
	// TargetType is empty for an unsupported type. For one that only lacks a policy, it is where the policy would land it.
	TargetType      string `json:"target_type"`
	Nullable        bool   `json:"nullable"`
	NativeTransport string `json:"native_transport"`
	Verdict         string `json:"verdict"`
	Lossless        bool   `json:"lossless"`
	// Guard names the values that stop a run.
	Guard string `json:"guard"`
	// EvolutionCompatible says that a second run accepts the column that the first one made.
	EvolutionCompatible bool          `json:"schema_evolution_compatible"`
	Category            plan.Category `json:"decision_category"`
	Reason              string        `json:"reason"`
}

// Matrix decides each of sourceTypes under one rule, or with none the source's whole inventory.
// The error lists every type that the source does not have.
func (r Route) Matrix(sourceTypes []string, rule plan.Rule) (Matrix, error) {
	if len(sourceTypes) == 0 {
		for _, specimen := range r.source.Inventory() {
			sourceTypes = append(sourceTypes, specimen.Native)
		}
	}
	matrix := Matrix{Heading: r.heading()}
	var problems []error
	for _, text := range sourceTypes {
		t, err := parseType(r.pair.Source, r.source, text)
		if err != nil {
			problems = append(problems, err)
			continue
		}
		matrix.Entries = append(matrix.Entries, r.entry(text, r.decide(connector.Column{Type: t}, rule)))
	}
	if problems != nil {
		return Matrix{}, fault.Refuse("%w", errors.Join(problems...)).
			Fix("Leave out --source-type to list the types of %s.", r.pair.Source)
	}
	return matrix, nil
}

func (r Route) entry(sourceType string, d plan.Decision) Entry {
	entry := Entry{
		SourceType:    sourceType,
		CanonicalType: d.Source.Type.String(),
		Family:        d.Source.Type.Family(),
		TargetType:    d.Target.Type.Native,
		Nullable:      d.Target.Type.Nullable,
		Verdict:       d.Verdict.String(),
		Lossless:      d.Lossless(),
		Guard:         strings.Join(d.Guards, "; "),
		Category:      d.Category,
		Reason:        d.Reason,
	}
	if entry.TargetType != "" {
		entry.NativeTransport = r.pair.Dialect.Capabilities().Wire
	}
	entry.EvolutionCompatible = d.Verdict != types.Unsupported && r.acceptsOwnTarget(d)
	return entry
}

// acceptsOwnTarget reads the decision's target back from its spelling, as the next run will.
func (r Route) acceptsOwnTarget(d plan.Decision) bool {
	existing, err := r.pair.Dialect.Parse(d.Target.Type.Native)
	if err != nil {
		return false
	}
	match, _ := d.Compare(r.pair, existing.OrNull(d.Target.Type.Nullable))
	return match == plan.Same
}
