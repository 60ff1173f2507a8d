package strategy

import (
	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/manifest"
)

// planHistory keeps every version of a row. A version ends at the very time at which the next begins.
func (c *Course) planHistory() error {
	if existing := c.Target.Existing; existing != nil && existing.Columns.Index(isCurrent) < 0 {
		return fault.Refuse("the target %q keeps no history: it has no column %s", c.Target.Target, isCurrent).
			Fix("Load scd2 into a new table, with --into.")
	}
	if err := c.useCursor(); err != nil {
		return err
	}
	if err := c.useKey(); err != nil {
		return err
	}
	c.Target.Key, c.change = append(c.key.Names(), validFrom), c.recordHistory
	return nil
}

func (c *Course) recordHistory(p *Publication, s Staged) {
	rows := c.rows(s)
	current := connector.Compare{Column: c.own(isCurrent), Operator: connector.Equal, Value: truth(true)}
	ended := connector.Or{connector.And{
		connector.Among{Rows: rows, Key: c.key},
		connector.Not{Condition: c.heldBy(rows)},
	}}
	if c.job.DeletePolicy != manifest.IgnoreDelete {
		ended = append(ended, c.absent(s))
	}
	for _, condition := range ended {
		p.Clear = append(p.Clear, connector.Update{Load: p.load, Where: connector.And{current, condition}, Set: []connector.Assignment{
			{Column: c.own(validTo), Value: instantIn(c.own(validTo), s.At)},
			{Column: c.own(isCurrent), Value: truth(false)},
		}})
	}
	stillCurrent := connector.Among{Rows: connector.Rows{Table: p.load.Target, Where: current}, Key: c.key}
	p.Write = append(p.Write, connector.Insert{Load: p.load, Rows: rows.And(connector.Not{Condition: stillCurrent})})
}
