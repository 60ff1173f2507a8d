// Package matrix answers, with no connection, what a column will become in another system and why.
// Every answer is a plan.Decision, so it is what a run would do.
package matrix

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/plan"
	"github.com/intact-el/intact/internal/suggest"
	"github.com/intact-el/intact/internal/types"
)

// Route is a pair of systems, each with its dialect.
type Route struct {
	pair   plan.Pair
	source connector.Dialect
}

// NewRoute finds two systems by name. The source may also be ContractSource.
func NewRoute(drivers connector.Registry, source, sink string) (Route, error) {
	drivers = append(connector.Registry{contractDriver}, drivers...)
	from, err := findSystem(drivers, source, "source", isSource)
	if err != nil {
		return Route{}, err
	}
	to, err := findSystem(drivers, sink, "sink", isSink)
	if err != nil {
		return Route{}, err
	}
	return Route{plan.Pair{Source: from.System, Sink: to.System, Dialect: to.SinkDialect}, from.SourceDialect}, nil
}

func isSource(d connector.Driver) bool { return d.SourceDialect != nil }
func isSink(d connector.Driver) bool   { return d.SinkDialect != nil }

func systems(drivers connector.Registry, hasRole func(connector.Driver) bool) []string {
	var names []string
	for _, driver := range drivers {
		if hasRole(driver) {
			names = append(names, driver.System)
		}
	}
	return names
}

func findSystem(drivers connector.Registry, name, role string, hasRole func(connector.Driver) bool) (connector.Driver, error) {
	valid := systems(drivers, hasRole)
	driver, err := drivers.ForSystem(strings.TrimSpace(name))
	switch {
	case err != nil:
		return driver, fault.Refuse("unknown %s system %q%s", role, name, suggest.Hint(name, valid)).
			Fix("The %ss are: %s.", role, strings.Join(valid, ", "))
	case !hasRole(driver):
		return driver, fault.Refuse("%s cannot be the %s of a type matrix", driver.System, role).
			Fix("The %ss are: %s.", role, strings.Join(valid, ", "))
	}
	return driver, nil
}

// Heading names a route at the top of a report.
type Heading struct {
	Source  string `json:"source"`
	Sink    string `json:"sink"`
	Profile string `json:"profile"`
	// Runbook is the page of the docs that lists the source's types.
	Runbook string `json:"runbook"`
}

func (r Route) heading() Heading {
	return Heading{Source: r.pair.Source, Sink: r.pair.Sink, Profile: r.pair.Profile(), Runbook: runbook(r.pair.Source)}
}

func runbook(source string) string { return "docs/types/" + source + ".md" }

func (r Route) decide(column connector.Column, rule plan.Rule) plan.Decision {
	if r.pair.Source == ContractSource {
		rule.Contract.Type = manifest.LogicalType{Type: column.Type}
	}
	return plan.Decide(r.pair, column, rule)
}

var nullSuffix = regexp.MustCompile(`(?i)\s(not\s+)?(null|nullable)$`)

// parseType reads a native type, which may end in "nullable", "null" or "not null".
func parseType(system string, dialect connector.Dialect, text string) (types.Type, error) {
	native := strings.TrimSpace(text)
	if native == "" {
		return types.Type{}, fmt.Errorf("a type is empty; write one of %s's, such as %s", system, dialect.Inventory()[0].Native)
	}
	nullable := false
	if suffix := nullSuffix.FindStringSubmatch(native); suffix != nil {
		native, nullable = strings.TrimSpace(strings.TrimSuffix(native, suffix[0])), suffix[1] == ""
	}
	t, err := dialect.Parse(native)
	if err != nil {
		return t, fmt.Errorf("%s type %.200q: %w", system, text, suggest.ForType(err))
	}
	return orNull(dialect, t, nullable), nil
}

// orNull lets t hold NULL, if asked to. Where a system spells that in the type, the spelling changes too.
func orNull(dialect connector.Dialect, t types.Type, nullable bool) types.Type {
	if !nullable || t.Nullable {
		return t
	}
	sink, ok := dialect.(connector.SinkDialect)
	if !ok || !sink.Capabilities().NullableInType {
		return t.OrNull(true)
	}
	if wrapped, err := sink.Land(t.OrNull(true), false); err == nil {
		return wrapped
	}
	return t // such as an array, which cannot be NULL there
}
