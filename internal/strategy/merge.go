package strategy

import (
	"fmt"
	"slices"
	"time"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/plan"
	"github.com/intact-el/intact/internal/types"
)

// planMerge upserts by key. For snapshot_reconciliation it also compares all keys, when that is due.
func (c *Course) planMerge() error {
	if err := c.useKey(); err != nil {
		return err
	}
	if c.deletes() && c.passes(connector.Deletion) {
		return fault.Refuse("with a delete_policy, a topic's tombstones and op=delete are its deletes").Fix("Remove deleted_when.")
	}
	c.inPlace, c.change = true, c.merge
	if every := c.job.ReconcileEvery; c.findsAbsent() && every > 0 {
		c.Notes = append(c.Notes, fmt.Sprintf("Keys are compared, to catch deletes, at most every %s.", every))
	}
	return c.useWatermark()
}

// planDiff reads every row, and writes only those that changed.
func (c *Course) planDiff() error {
	c.change = c.merge
	if err := c.useCursor(); err != nil {
		return err
	}
	return c.useKey()
}

func (c *Course) merge(p *Publication, s Staged) {
	c.upsert(p, s)
	if deleted := c.deleted(); deleted != nil {
		c.remove(p, s, connector.Among{Rows: c.rows(s).And(deleted), Key: c.key})
	}
	if s.Keys != nil || c.Name == manifest.SnapshotDiff {
		c.remove(p, s, c.absent(s))
	}
}

func (c *Course) upsert(p *Publication, s Staged) {
	if s.Unchanged {
		return
	}
	upsert := connector.Upsert{Load: p.load, Rows: c.live(c.rows(s)), Key: c.key, Compared: c.compared()}
	if c.TakesOnce() && c.Name == manifest.Merge && !c.FromLog { // a file that comes late may hold older rows than the target
		upsert.OnlyNewer, upsert.OrTied = c.latest(s.Load).Cursor, true
	}
	p.Write = append(p.Write, upsert)
}

func (c *Course) remove(p *Publication, s Staged, rows connector.Condition) {
	switch c.job.DeletePolicy {
	case manifest.IgnoreDelete:
	case manifest.SoftDelete:
		column := c.own(deletedAt)
		p.Remove = append(p.Remove, connector.Update{
			Load: p.load, Where: connector.And{connector.IsNull{Column: column}, rows},
			Set: []connector.Assignment{{Column: column, Value: instantIn(column, s.At)}},
		})
	default:
		// A new row may take over a deleted one's unique value, but a child may leave a deleted parent only by a write.
		step := &p.Clear
		if c.hasDependent(connector.ForeignKey) {
			step = &p.Remove
		}
		*step = append(*step, connector.Delete{Load: p.load, Where: rows})
	}
}

func (c *Course) hasDependent(kind connector.DependentKind) bool {
	return slices.ContainsFunc(c.Target.Existing.Dependents, func(d connector.Dependent) bool { return d.Kind == kind })
}

// absent selects the target's rows whose keys the source no longer has.
func (c *Course) absent(s Staged) connector.Condition {
	present := connector.Rows{Table: s.Load.Staging}
	if s.Keys != nil {
		present.Table = *s.Keys
	}
	return connector.Not{Condition: connector.Among{Rows: present, Key: c.key}}
}

func seesDeletes(job manifest.Job) bool {
	switch job.Strategy {
	case manifest.SnapshotDiff, manifest.Reconciliation, manifest.SCD2:
		return true
	}
	return job.Strategy == manifest.Merge && job.DeletedWhen != ""
}

func (c *Course) findsAbsent() bool {
	return c.Name != manifest.Merge && seesDeletes(c.job) && c.job.DeletePolicy != manifest.IgnoreDelete
}

// Empties reports whether a source with no rows would remove rows from the target.
func (c *Course) Empties() bool {
	return c.change == nil || c.findsAbsent() || c.scopeOf(c.Slices[0]) != nil
}

// NeedsKeys reports whether all the source's keys must be read: to reconcile,
// or so that a row in quarantine is not taken for a deleted one.
func (c *Course) NeedsKeys(now time.Time, quarantined bool) bool {
	if !c.findsAbsent() || c.Target.Existing == nil || c.Target.Existing.Empty {
		return false
	}
	if c.Name == manifest.Reconciliation {
		return now.Sub(c.Result.ReconciledAt) >= time.Duration(c.job.ReconcileEvery)
	}
	return quarantined
}

// Reconciles reports whether the target, once a slice is published, has no key that the source lacked.
func (c *Course) Reconciles(s Staged) bool {
	return c.Name == manifest.Reconciliation && (s.Keys != nil || c.Target.Existing == nil || c.Target.Existing.Empty)
}

// Pass is one read of a slice.
type Pass struct {
	Only    connector.Condition
	Deleted bool
}

// Passes returns the reads that stage a slice. A source with SQL says itself which rows mean a
// delete. A row that changes between the two reads is above the watermark, so the next run settles it.
func (c *Course) Passes(slice Slice) []Pass {
	if !c.deletesInSource() {
		return []Pass{{Only: slice.Only}}
	}
	deleted := connector.SQL(c.job.DeletedWhen)
	return []Pass{
		{Only: connector.And{slice.Only, connector.Not{Condition: deleted}}},
		{Only: connector.And{slice.Only, deleted}, Deleted: true},
	}
}

func (c *Course) deletesInSource() bool { return c.Ranged && c.deletes() }

func (c *Course) deletes() bool {
	return c.job.DeletedWhen != "" && (c.Name == manifest.Merge || c.Name == manifest.Reconciliation)
}

// deleted selects the staged rows that mean a delete, and is nil if none can.
func (c *Course) deleted() connector.Condition {
	switch {
	case !c.deletes() && !c.passes(connector.Deletion):
		return nil
	case c.Ranged || !c.deletes():
		return connector.Compare{Column: c.deletedMarker(), Operator: connector.Equal, Value: truth(true)}
	}
	return connector.SQL(c.job.DeletedWhen)
}

func (c *Course) deletedMarker() connector.Column {
	return plan.Decide(c.Table.Pair, connector.Column{Name: connector.Deletion, Type: types.NewInt(16)}, plan.Rule{}).Target
}

func (c *Course) live(rows connector.Rows) connector.Rows {
	if deleted := c.deleted(); deleted != nil {
		return rows.And(connector.Not{Condition: deleted})
	}
	return rows
}
