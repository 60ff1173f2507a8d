// Package strategy turns a load into operations on a sink. It does no I/O.
package strategy

import (
	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/plan"
	"github.com/intact-el/intact/internal/state"
)

// Request is what a strategy decides from.
type Request struct {
	Table  *plan.Table
	Source state.Source
	// Last is the load that the target holds, or nil.
	Last *state.Publish
}

// Course is how one load reaches its target.
type Course struct {
	// Load is what is staged.
	Load connector.Load
	// Publish changes the target.
	Publish []connector.Op
	// Result is the state that the publish leaves, but for what only the run knows.
	Result state.Publish
}

// Plan returns the course of a load, or refuses it.
func Plan(r Request) (Course, error) {
	t := r.Table
	course := Course{Load: t.Load, Result: state.Publish{
		Strategy: manifest.FullRefresh, Source: r.Source, Created: t.Existing == nil || t.Past.Created, Columns: t.Written(),
	}}
	course.Publish = []connector.Op{connector.Refresh{Loads: []connector.Load{t.Load}}}
	return course, checkConsent(r)
}
