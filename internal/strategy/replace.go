package strategy

import (
	"cmp"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/manifest"
)

// planReplace replaces the target's rows that a condition selects.
func (c *Course) planReplace() error {
	scope := cmp.Or(c.job.Scope, c.job.Where)
	if scope == "" {
		return fault.Refuse("replace needs to know which rows to replace").
			Fix("Give where, which then serves both sides, or scope, a condition in the sink's SQL. To replace every row, use full_refresh.")
	}
	c.scope, c.change = connector.SQL(scope), c.replace
	return nil
}

func (c *Course) replace(p *Publication, s Staged) {
	p.Clear = append(p.Clear, connector.Delete{Load: p.load, Where: c.scopeOf(s.Slice)})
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
		c.change = c.replace
		c.Slices[0], err = span.slice(span.from, span.to, c.Ranged)
		return err
	}
	d, err := c.column("partition.column", stated.Column)
	if err != nil {
		return err
	}
	c.change = func(p *Publication, s Staged) {
		s.Scope = connector.Among{Rows: c.rows(s), Key: connector.Columns{d.Target}}
		c.replace(p, s)
	}
	return nil
}

func (c *Course) replaceOwnPartitions() error {
	existing := c.Target.Existing
	if c.job.Partition != (manifest.Range{}) || existing == nil && c.Target.Design.PartitionBy == "" || existing != nil && !existing.Partitioned {
		return fault.Refuse("partition_replace needs to know what a partition is").
			Fix("Name a column whose values are the partitions with partition: {column: NAME}, or in ClickHouse partition the target with physical_design.partition_by.")
	}
	c.byPartition = true
	c.change = func(p *Publication, s Staged) {
		if len(s.Partitions) > 0 {
			p.Write = append(p.Write, connector.ReplacePartitions{Load: p.load, IDs: s.Partitions})
		}
	}
	return nil
}
