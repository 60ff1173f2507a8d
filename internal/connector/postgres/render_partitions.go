package postgres

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/types"
)

const (
	partitionedEngine = "partitioned"
	maxHashPartitions = 1024
)

// periodNames spell a partition's period at the end of its name.
var periodNames = map[string]string{"year": "_YYYY", "month": "_YYYY_MM", "day": "_YYYY_MM_DD"}

// partitioning is a design's partition_by. Partitions carry the target's name from the start.
type partitioning struct {
	target connector.TableName
	column connector.Column
	// period is a key of periodNames, or empty where the table has hashes partitions.
	period string
	hashes int
}

// partitioningOf returns nil where a load asks for none.
func partitioningOf(load connector.Load) (*partitioning, error) {
	if load.Design.PartitionBy == "" {
		return nil, nil
	}
	refuse := func(why string) (*partitioning, error) {
		return nil, fault.Refuse("partition_by: %s: %s", load.Design.PartitionBy, why).
			Fix("Write year(COLUMN), month(COLUMN), day(COLUMN) or hash(COLUMN, COUNT). For another layout, create the partitioned target first.")
	}
	d, err := types.ParseDeclaration(load.Design.PartitionBy)
	p := &partitioning{target: load.Target}
	switch {
	case err == nil && d.Name == "hash" && len(d.Args) == 2:
		if p.hashes, _ = strconv.Atoi(d.Args[1]); p.hashes < 1 || p.hashes > maxHashPartitions {
			return refuse(fmt.Sprintf("the count must be from 1 to %d", maxHashPartitions))
		}
	case err == nil && periodNames[d.Name] != "" && len(d.Args) == 1:
		p.period = d.Name
	default:
		return refuse("intact cannot lay out these partitions in PostgreSQL")
	}
	at := slices.IndexFunc(load.Columns, func(c connector.Column) bool { return c.Name == d.Args[0] || syntax.Name(c.Name) == d.Args[0] })
	if at < 0 {
		return refuse("the target has no such column")
	}
	p.column = load.Columns[at]
	lacksColumn := func(i index) bool { return (i.primary || i.Unique) && !slices.Contains(i.Columns, p.column.Name) }
	switch t := p.column.Type; {
	case p.period != "" && t.Kind != types.Date && t.Kind != types.Timestamp:
		return refuse("the column is not a date or a timestamp")
	case slices.ContainsFunc(indexesOf(load), lacksColumn):
		return refuse("PostgreSQL needs the column in the key and in every unique index; add it to unique_key")
	case len(load.Design.ClusterBy) > 0 || len(load.Design.Settings) > 0:
		return refuse("a partitioned table takes no cluster_by or settings")
	}
	return p, nil
}

// newPartitioning returns the layout of a new target whose design has been checked, or nil.
func newPartitioning(load connector.Load) *partitioning {
	if load.Existing != nil {
		return nil
	}
	p, _ := partitioningOf(load)
	return p
}

func (p *partitioning) partition(suffix string) connector.TableName {
	return p.target.Sibling(objectName(p.target.Name, suffix))
}

// rest is the partition of rows that no period has.
func (p *partitioning) rest() connector.TableName { return p.partition("_default") }

// partitioned completes the CREATE of a staging table.
func (s sink) partitioned(create string, p *partitioning, staging connector.TableName) []string {
	column := syntax.Name(p.column.Name)
	if p.period != "" {
		return []string{create + " PARTITION BY RANGE (" + column + ")", "CREATE TABLE " + s.table(p.rest()) + " PARTITION OF " + s.table(staging) + " DEFAULT"}
	}
	statements := []string{create + " PARTITION BY HASH (" + column + ")"}
	for i := range p.hashes {
		statements = append(statements, fmt.Sprintf("CREATE TABLE %s PARTITION OF %s FOR VALUES WITH (MODULUS %d, REMAINDER %d)",
			s.table(p.partition(fmt.Sprint("_", i))), s.table(staging), p.hashes, i))
	}
	return statements
}

// distribute moves a staging table's rows into partitions, whose periods are known only now.
func (s sink) distribute(p *partitioning, staging connector.TableName) []string {
	table, rest, aside := s.table(staging), s.table(p.rest()), staging.Sibling(objectName(staging.Name, "_rows"))
	return []string{
		"ALTER TABLE " + table + " DETACH PARTITION " + rest,
		s.addPeriods(p, staging, p.rest()),
		"ALTER TABLE " + rest + " RENAME TO " + syntax.Name(aside.Name),
		"CREATE TABLE " + rest + " PARTITION OF " + table + " DEFAULT",
		"INSERT INTO " + table + " TABLE " + s.table(aside),
		"DROP TABLE " + s.table(aside),
	}
}

// newPeriods gives an emptied target the partitions that its new rows need.
func (s sink) newPeriods(load connector.Load) []string {
	p, _ := partitioningOf(load)
	if p == nil || p.period == "" || load.Existing.Engine != partitionedEngine {
		return nil
	}
	return []string{s.addPeriods(p, load.Target, load.Staging)}
}

// addPeriods gives table a partition for each period of rows, in UTC. It leaves out
// one that the table has already, or that would overlap a partition of another layout.
func (s sink) addPeriods(p *partitioning, table, rows connector.TableName) string {
	moment := syntax.Name(p.column.Name) + "::timestamp"
	if p.column.Type.Zone != types.WallClock {
		moment = syntax.Name(p.column.Name) + " AT TIME ZONE 'UTC'"
	}
	suffix := periodNames[p.period]
	stem := strings.TrimSuffix(p.partition(suffix).Name, suffix)
	return block(fmt.Sprintf(`#variable_conflict use_column
DECLARE period record; BEGIN
  FOR period IN SELECT start, %[1]s || to_char(start, '%[2]s') AS name FROM (
    SELECT DISTINCT date_trunc('%[3]s', %[4]s) FROM %[5]s WHERE %[6]s BETWEEN '0001-01-02' AND '9999-12-30') periods (start)
  LOOP
    CONTINUE WHEN to_regclass(format('%%I.%%I', %[7]s, period.name)) IS NOT NULL;
    BEGIN
      EXECUTE format('CREATE TABLE %%I.%%I PARTITION OF %%s FOR VALUES FROM (%%L) TO (%%L)',
        %[7]s, period.name, %[8]s, period.start || '+00', period.start + interval '1 %[3]s' || '+00');
    EXCEPTION WHEN invalid_object_definition THEN NULL;
    END;
  END LOOP;
END`, syntax.Text(stem), suffix, p.period, moment, s.table(rows), syntax.Name(p.column.Name), syntax.Text(s.qualified(table).Schema), syntax.Text(s.table(table))))
}
