package strategy

import (
	"slices"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/manifest"
)

// Claim is what a course promises of its target between two runs. A nil condition leaves no row out.
type Claim struct {
	// Source and Target select the rows that answer for each other.
	Source, Target connector.Condition
	// Pending, unless it is nil, selects the source's rows that a later run is still to read.
	Pending connector.Condition
	// Deleted, unless it is nil, selects those that mean a delete.
	Deleted connector.Condition
	// Key identifies a row in the target, where the course has a key of its own.
	Key []string
	// Retains is set where the target keeps rows whose keys the source lacks.
	Retains bool
	// Supersedes is set where, of several rows of the source with one key, the target gets one.
	Supersedes bool
}

// Claim returns what a verification may expect.
func (c *Course) Claim() (Claim, error) {
	inner := c.Name
	claim := Claim{Target: c.scope, Key: c.key.Names(), Supersedes: c.mayRepeat(), Pending: c.unread()}
	if key, cursor := c.Target.Key, c.Target.Cursor; cursor != "" && len(key) > 0 && !slices.Contains(key, cursor) {
		claim.Key = append(slices.Clip(key), cursor) // files have each version of a key
	}
	if c.Name == manifest.Backfill {
		inner = manifest.Strategy(c.job.Backfill.Inner)
		if err := c.claimBackfill(&claim); err != nil {
			return claim, err
		}
	} else if slice := c.Slices[0]; slice.Scope != nil {
		claim.Source, claim.Target = slice.Only, slice.Scope
	}
	claim.Retains = inner == manifest.Append || c.TakesOnce() || c.Name == manifest.PartitionReplace && claim.Target == nil ||
		c.job.DeletePolicy == manifest.IgnoreDelete && c.key != nil
	switch {
	case c.Table.Own.Index(isCurrent) >= 0:
		claim.Target = connector.Compare{Column: c.own(isCurrent), Operator: connector.Equal, Value: truth(true)}
	case c.Table.Own.Index(deletedAt) >= 0:
		claim.Target = connector.IsNull{Column: c.own(deletedAt)}
	}
	switch {
	case c.deletesInSource():
		claim.Deleted = connector.SQL(c.job.DeletedWhen)
	case c.deletes():
		return claim, fault.Refuse("%s cannot say which of its rows deleted_when selects, so it is not known what the target should hold", c.Table.Pair.Source)
	}
	return claim, nil
}

// unread selects the rows that the next run reads because of their cursor, or because a full load has not reached them.
func (c *Course) unread() connector.Condition {
	w := c.Result.Watermark
	if !c.Watermarked || w == nil {
		return nil
	}
	unstamped := connector.Unstamped{Column: c.Cursor.Source}
	rows := connector.Or{unstamped, connector.Not{Condition: unstamped}}
	if w.From != "" {
		rows[1] = connector.Compare{Column: c.Cursor.Source, Operator: connector.AtLeast, Value: w.From}
	}
	if columns := c.Table.Source.Columns; w.Resume != nil && columns.Index(w.Resume.Column) >= 0 {
		rows = append(rows, c.Chunk(columns[columns.Index(w.Resume.Column)], w.Resume.From, "").Only)
	}
	return rows
}

func (c *Course) claimBackfill(claim *Claim) error {
	span, err := c.span("backfill", c.job.Backfill.Range)
	if err != nil {
		return err
	}
	whole, err := span.slice(span.from, span.to, true)
	claim.Source, claim.Target = whole.Only, whole.Scope
	left := connector.And{whole.Only}
	for _, done := range span.read(c.Result.Backfilled) {
		published, err := span.slice(done.from, done.to, true)
		if err != nil {
			return err
		}
		left = append(left, connector.Not{Condition: published.Only})
	}
	if len(c.Slices) > 0 {
		claim.Pending = left
	}
	return err
}
