package strategy

import (
	"time"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/manifest"
)

// Replay turns the course into one that loads quarantined rows. It moves no watermark, deletes
// nothing, and overwrites a row only with one that is known to be newer. Outdated says
// that a later load may have brought newer rows.
func (c *Course) Replay(outdated bool) error {
	switch {
	case c.Last == nil:
		return fault.Refuse("the target %q is gone, and its quarantine with it", c.Target.Target).Fix("Run the table again.")
	case c.Name == manifest.SCD2 || c.deletes() || !c.RowSink || len(c.Table.Passing) > 0:
		return fault.Refuse("rows cannot be replayed into this table, since their place in its history is not known").
			Fix("Run it again, after intact state reset if it has a watermark: that reads them anew.")
	}
	// The run that set a row aside may itself have loaded a newer version.
	outdated = outdated && !c.ReadsAll() || c.mayRepeat() && c.Cursor != nil
	rereads, columns := c.Rereads(), c.Result.Columns
	for _, d := range c.unloaded() {
		delete(columns, d.Target.Name)
	}
	if c.Result = *c.Last; c.Table.Existing.Empty {
		c.Result = *c.Last.Restarted()
	}
	// A row may have been deleted since it was set aside, so the next run compares keys.
	c.Result.Columns, c.Result.ReconciledAt = columns, time.Time{}
	if c.key == nil && c.Name != manifest.Append && len(c.Target.Key) > 0 {
		if err := c.useKey(); err != nil {
			return err
		}
	}
	c.Name, c.Slices, c.job.Strategy, c.job.Quality = manifest.Append, []Slice{{}}, manifest.Append, nil
	c.replaying, c.Watermarked, c.scope, c.replaced, c.byPartition = true, false, nil, nil, false
	switch {
	case c.key != nil:
		c.undecidable = outdated && c.latest(c.Target).Cursor == nil
		c.inPlace, c.change = true, func(p *Publication, s Staged) { c.replayByKey(p, s, outdated) }
	case outdated && rereads:
		c.appendMissing(nil)
	default:
		c.appendAll()
	}
	return nil
}

func (c *Course) replayByKey(p *Publication, s Staged, outdated bool) {
	upsert := connector.Upsert{Load: p.load, Rows: c.rows(s), Key: c.key, Compared: c.compared()}
	if outdated {
		upsert.OnlyNewer = c.latest(s.Load).Cursor
	}
	p.Write = append(p.Write, upsert)
}
