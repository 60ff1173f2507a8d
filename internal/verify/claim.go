package verify

import (
	"slices"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/engine"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/plan"
	"github.com/intact-el/intact/internal/state"
	"github.com/intact-el/intact/internal/strategy"
)

// standing is what a row's absence from the other side means.
type standing uint8

const (
	// settled rows must be on both sides.
	settled standing = iota
	// pending rows of the source are still to be read by a run.
	pending
	// leaving rows of the source mean a delete, which a run is still to read.
	leaving
)

// pass is one read of a side.
type pass struct {
	where    string
	standing standing
}

// claimOf returns what a table's strategy promises, and the target's name for its cursor. It plans
// the course itself, since the engine has none for a table that it would refuse to write.
func claimOf(session *engine.Session, t *engine.Table, table *plan.Table) (claim strategy.Claim, cursor string, err error) {
	if t.Job.NamedStrategy() == manifest.FullRefresh {
		return claim, "", nil
	}
	_, ranged := session.Source.(connector.CursorSource)
	course, err := strategy.Plan(strategy.Request{
		Table: table, Source: state.SourceOf(session.From.Config.Address, t.Selection, table.Source.Location),
		Last: t.State.Current(table.Existing), Ranged: ranged, RowSink: true, FromLog: session.From.Driver.Log,
	})
	if err != nil {
		return claim, "", err
	}
	if course.Watermarked {
		cursor = course.Cursor.Target.Name
	}
	claim, err = course.Claim()
	return claim, cursor, err
}

// sourcePasses reads the settled rows first, so that a row that changes meanwhile is met again and not missed.
func sourcePasses(system connector.Source, where string, claim strategy.Claim) (passes []pass, err error) {
	add := func(standing standing, conditions ...connector.Condition) {
		if err == nil {
			p := pass{standing: standing}
			p.where, err = narrow(system, where, append(conditions, claim.Source)...)
			passes = append(passes, p)
		}
	}
	add(settled, not(claim.Pending), not(claim.Deleted))
	if claim.Pending != nil {
		add(pending, claim.Pending, not(claim.Deleted))
	}
	if claim.Pending != nil && claim.Deleted != nil {
		add(leaving, claim.Pending, claim.Deleted)
	}
	return passes, err
}

func not(condition connector.Condition) connector.Condition {
	if condition == nil {
		return nil
	}
	return connector.Not{Condition: condition}
}

// narrow adds the conditions that are not nil to a user's.
func narrow(system connector.Source, where string, conditions ...connector.Condition) (string, error) {
	all := connector.And(slices.DeleteFunc(conditions, func(c connector.Condition) bool { return c == nil }))
	if len(all) == 0 {
		return where, nil
	}
	ranged, ok := system.(connector.CursorSource)
	if !ok {
		return "", fault.Refuse("the strategy answers for only some rows, which cannot be selected here")
	}
	if where != "" {
		all = append(all, connector.SQL(where))
	}
	return ranged.Where(all), nil
}
