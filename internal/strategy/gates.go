package strategy

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/pipeline"
	"github.com/intact-el/intact/internal/types"
)

// Tally is what the gates that judge a whole load have seen of its slices.
type Tally struct {
	Rows int64
	// Fresh holds the columns that had a recent value.
	Fresh []string
}

// Plus returns the tally of two slices.
func (t Tally) Plus(other Tally) Tally {
	fresh := slices.Concat(t.Fresh, other.Fresh)
	slices.Sort(fresh)
	return Tally{t.Rows + other.Rows, slices.Compact(fresh)}
}

// checkGates refuses, while planning, a gate that could not be run.
func (c *Course) checkGates() error {
	var asked bool
	dryRun := func(connector.Question) ([][]string, error) {
		asked = true
		return nil, nil
	}
	_, err := c.Gates(Staged{At: time.Now()}, 0, dryRun)
	if err == nil && c.Table.Pair.Dialect.Capabilities().Files && (asked || c.job.ChecksHash()) {
		return fault.Refuse("files cannot be queried, so the only quality gates are row_count and min_rows").Fix("Compare the values with --verify.")
	}
	if err == nil && c.Sends() && (asked || c.job.ChecksHash()) {
		return fault.Refuse("a topic cannot be queried, so the only quality gates are row_count and min_rows").Fix("Compare the values with --verify.")
	}
	if err == nil && asked && !c.RowSink {
		return fault.Refuse("%s cannot be queried, so the only quality gates are row_count, min_rows and typed_hash", c.Table.Pair.Sink)
	}
	return err
}

// Gates runs the quality gates on a staged slice of so many rows, and reports all that fail.
func (c *Course) Gates(s Staged, rows int64, ask Ask) (Tally, error) {
	g := gatekeeper{Course: c, ask: ask, staged: s, tally: Tally{Rows: rows}}
	var failures []error
	for _, gate := range c.job.Quality {
		for _, name := range gate.NotNull {
			failures = append(failures, g.notNull(name))
		}
		failures = append(failures, g.unique(gate.Unique), g.accepted(gate.AcceptedValues), g.fresh(gate.Freshness), g.custom(gate.SQL))
	}
	return g.tally, errors.Join(failures...)
}

// Judge runs the gates that need all of a load's slices.
func (c *Course) Judge(tally Tally) error {
	var failures []error
	for _, gate := range c.job.Quality {
		if tally.Rows < gate.MinRows {
			failures = append(failures, gateFailed("min_rows", "the load has %d rows, and needs %d", tally.Rows, gate.MinRows))
		}
		if name := gate.Freshness.Column; name != "" && !slices.Contains(tally.Fresh, name) {
			failures = append(failures, gateFailed("freshness", "no row has a %q within the last %s", name, gate.Freshness.MaxAge))
		}
	}
	return errors.Join(failures...)
}

func gateFailed(gate, format string, args ...any) *fault.Error {
	return fault.New(fault.Differs, "the gate "+gate+" failed: "+format, args...)
}

type gatekeeper struct {
	*Course
	ask    Ask
	staged Staged
	tally  Tally
}

// arriving returns the staged rows that are bound for the target.
func (g *gatekeeper) arriving() connector.Rows { return g.live(g.rows(g.staged)) }

func (g *gatekeeper) notNull(name string) error {
	d, err := g.column("not_null", name)
	if err != nil {
		return err
	}
	if row, err := g.anyRow(g.ask, g.arriving().And(connector.IsNull{Column: d.Target})); row != "" || err != nil {
		return orElse(err, gateFailed("not_null", "%q is NULL in the row %s", name, row))
	}
	return nil
}

func (g *gatekeeper) unique(names []string) error {
	rows, key := g.arriving(), connector.Columns(nil)
	for _, name := range names {
		d, err := g.column("unique", name)
		if err != nil {
			return err
		}
		rows, key = rows.And(connector.Not{Condition: connector.IsNull{Column: d.Target}}), append(key, d.Target)
	}
	if key == nil {
		return nil
	}
	found, err := g.ask(connector.Repeated{Rows: rows, Key: key, Exactly: true})
	if len(found) > 0 {
		return gateFailed("unique", "several rows have %s", showRow(key, found[0]))
	}
	return err
}

func (g *gatekeeper) accepted(gate manifest.AcceptedValues) error {
	if gate.Column == "" && len(gate.Values) == 0 {
		return nil
	}
	d, err := g.column("accepted_values.column", gate.Column)
	if err != nil {
		return err
	}
	accepted := connector.Or{connector.IsNull{Column: d.Target}}
	for _, value := range gate.Values {
		landed, err := pipeline.Land(*d, value)
		if err != nil {
			return fault.Refuse("accepted_values: %w", err)
		}
		accepted = append(accepted, connector.Compare{Column: d.Target, Operator: connector.Equal, Value: landed})
	}
	if row, err := g.anyRow(g.ask, g.arriving().And(connector.Not{Condition: accepted}), d.Target); row != "" || err != nil {
		return orElse(err, gateFailed("accepted_values", "%q is not one of %s in the row %s", gate.Column, strings.Join(gate.Values, ", "), row))
	}
	return nil
}

func (g *gatekeeper) fresh(gate manifest.Freshness) error {
	if gate == (manifest.Freshness{}) {
		return nil
	}
	d, err := g.column("freshness.column", gate.Column)
	if err != nil {
		return err
	}
	t := d.Target.Type
	if t.Kind != types.Date && t.Kind != types.Timestamp || gate.MaxAge == 0 {
		return fault.Refuse("freshness needs a date or timestamp column, and a max_age such as 2h")
	}
	axis := axis{t}
	since := axis.text(axis.ofTime(g.staged.At.Add(-time.Duration(gate.MaxAge))))
	row, err := g.anyRow(g.ask, g.arriving().And(connector.Compare{Column: d.Target, Operator: connector.AtLeast, Value: since}))
	if row != "" {
		g.tally.Fresh = append(g.tally.Fresh, gate.Column)
	}
	return err
}

// custom passes a query that finds no rows, or counts none.
func (g *gatekeeper) custom(query string) error {
	if query == "" {
		return nil
	}
	found, err := g.ask(connector.Custom{SQL: query, Staging: g.staged.Load.Staging})
	if len(found) == 0 || len(found) == 1 && slices.Equal(found[0], []string{"0"}) {
		return err
	}
	return gateFailed("sql", "%s returned %s", query, strings.Join(found[0], ", "))
}
