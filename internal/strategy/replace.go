package strategy

import (
	"cmp"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/state"
)

// planReplace replaces the target's rows that a condition selects.
func (c *Course) planReplace() error {
	scope := cmp.Or(c.job.Scope, c.job.Where)
	if scope == "" {
		return fault.Refuse("replace needs to know which rows to replace").
			Fix("Give where, which then serves both sides, or scope, a condition in the sink's SQL. To replace every row, use full_refresh.")
	}
	c.scope = connector.SQL(scope)
	c.replaceScope()
	return nil
}

func (c *Course) replaceScope() {
	c.change, c.replaced = c.replace, func(s Staged) connector.Condition { return c.scopeOf(s.Slice) }
}

// Replaces returns a digest of the rows that a slice reads and replaces as a whole, or "" if it does not.
func (c *Course) Replaces(slice Slice) string {
	if c.replaced == nil && !c.byPartition || !c.Ranged && c.scopeOf(slice) == nil {
		return ""
	}
	return state.Digest(c.job.Query, c.job.Where, c.job.Scope, slice.Label, c.job.Partition.From, c.job.Partition.To)
}

// sharing selects the rows that have a value in a column that a staged row has.
func sharing(column connector.Column) func(Staged) connector.Condition {
	return func(s Staged) connector.Condition {
		key := connector.Columns{column}
		return connector.Among{Rows: connector.Rows{Table: s.Load.Staging}, Key: key, Same: key.Texts()}
	}
}

func (c *Course) replace(p *Publication, s Staged) {
	p.Clear = append(p.Clear, connector.Delete{Load: p.load, Where: c.replaced(s)})
	p.Write = append(p.Write, connector.Insert{Load: p.load, Rows: c.rows(s)})
}

func (c *Course) scopeOf(slice Slice) connector.Condition {
	if slice.Scope != nil {
		return slice.Scope
	}
	return c.scope
}

// planPartitions replaces a stated range, or else the partitions that the load has rows in.
func (c *Course) planPartitions() error {
	stated := c.job.Partition
	if stated.Column == "" {
		return c.replaceOwnPartitions()
	}
	if stated.From != "" || stated.To != "" {
		span, err := c.span("partition", stated)
		if err != nil {
			return err
		}
		c.replaceScope()
		c.Slices[0], err = span.slice(span.from, span.to, c.Ranged)
		return err
	}
	d, err := c.column("partition.column", stated.Column)
	if err != nil {
		return err
	}
	c.change, c.replaced = c.replace, sharing(d.Target)
	return nil
}

func (c *Course) replaceOwnPartitions() error {
	existing := c.Target.Existing
	if c.job.Partition != (manifest.Range{}) || existing == nil && c.Target.Design.PartitionBy == "" || existing != nil && !existing.Partitioned {
		return fault.Refuse("partition_replace needs to know what a partition is").
			Fix("Name a column whose values are the partitions with partition: {column: NAME}, or in ClickHouse partition the target with physical_design.partition_by.")
	}
	if c.byPartition = true; existing != nil {
		c.replaced = sharing(connector.Column{Name: existing.PartitionID})
	}
	c.change = func(p *Publication, s Staged) {
		if len(s.Partitions) > 0 {
			p.Write = append(p.Write, connector.ReplacePartitions{Load: p.load, IDs: s.Partitions})
		}
	}
	return nil
}
