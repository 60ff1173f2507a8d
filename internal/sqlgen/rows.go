package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/connector"
)

// Change is a statement that changes rows.
type Change struct {
	SQL string
	// Count, run just before, gives the number of rows that it changes unless a trigger interferes.
	Count string
}

const countRows = "SELECT count(*)"

// FromStaged returns the FROM and WHERE clauses of staged rows, with a leading space.
func (d Dialect) FromStaged(rows connector.Rows) string { return d.from(rows, false) }

// FromTarget is FromStaged for a target's rows.
func (d Dialect) FromTarget(rows connector.Rows) string { return d.from(rows, true) }

func (d Dialect) from(rows connector.Rows, target bool) string {
	s, from := d.scopeOf(rows.Table, target)
	var tests []string
	if latest := rows.Latest; latest != nil {
		from = fmt.Sprintf("(SELECT %s, row_number() OVER (%s) AS %s FROM %s) AS %s", d.Names(latest.Columns.Names()), d.newestFirst(*latest), place, from, sifted)
		s.name, tests = sifted, []string{place + " = 1"}
	}
	if rows.Where != nil {
		tests = append(tests, d.test(s, rows.Where, true))
	}
	if len(tests) == 0 {
		return " FROM " + from
	}
	return " FROM " + from + " WHERE " + Chain("AND", tests)
}

func (d Dialect) newestFirst(latest connector.Latest) string {
	key := d.Names(latest.Key.Names())
	if latest.Cursor == nil {
		return d.unordered(key)
	}
	cursor := d.ordered(d.Name(latest.Cursor.Name), *latest.Cursor)
	if d.AnyOrder == "" {
		cursor += " IS NULL, " + cursor
	}
	return "PARTITION BY " + key + " ORDER BY " + cursor + " DESC"
}

func (d Dialect) unordered(partition string) string {
	if d.AnyOrder == "" {
		return "PARTITION BY " + partition
	}
	return "PARTITION BY " + partition + " ORDER BY " + d.AnyOrder
}

// relation returns rows as something to join, so that a user's condition sees no other table's columns.
func (d Dialect) relation(rows connector.Rows, target bool) string {
	if rows.Latest == nil && rows.Where == nil {
		return d.Table(rows.Table)
	}
	return "(SELECT *" + d.from(rows, target) + ")"
}

func (d Dialect) insert(load connector.Load, from string) Change {
	columns := load.Columns.Names()
	into := fmt.Sprintf("INSERT INTO %s (%s)", d.Table(load.Target), d.Names(columns))
	if d.InsertInto != nil {
		into = d.InsertInto(load.Target, columns)
	}
	return Change{into + " SELECT " + d.Names(columns) + from, countRows + from}
}

// Insert returns the statement of an Insert.
func (d Dialect) Insert(op connector.Insert) Change { return d.insert(op.Load, d.FromStaged(op.Rows)) }

// TopUp numbers the staged copies of each row, and inserts those beyond the target's count.
func (d Dialect) TopUp(op connector.TopUp) Change {
	held := connector.Rows{Table: op.Load.Target}
	if op.Near != nil {
		held.Where = connector.Among{Rows: op.Rows, Key: connector.Columns{*op.Near}}
	}
	const heldPrint, heldCopies = connector.OwnPrefix + "held", connector.OwnPrefix + "copies"
	columns, hash := d.Names(op.Load.Columns.Names()), d.Print("", op.Same)
	staged := fmt.Sprintf("SELECT %s, %s, row_number() OVER (%[7]s) AS %[3]s FROM (SELECT %[1]s, %[4]s AS %[2]s%[5]s) AS %[6]s",
		columns, fingerprint, place, hash, d.FromStaged(op.Rows), sifted, d.unordered(fingerprint))
	counted := fmt.Sprintf("SELECT %[2]s, count(*) AS %[3]s FROM (SELECT %[1]s AS %[2]s%[4]s) AS %[5]s GROUP BY %[2]s", hash, heldPrint, heldCopies, d.FromTarget(held), sifted)
	return d.insert(op.Load, fmt.Sprintf(" FROM (%s) AS %s LEFT JOIN (%s) AS %s ON %s = %s WHERE %s > coalesce(%s, 0)",
		staged, sifted, counted, Partner, heldPrint, fingerprint, place, heldCopies))
}

// Missing returns the rows of an Upsert whose keys the target lacks.
func Missing(op connector.Upsert) connector.Rows {
	return op.Rows.And(connector.Not{Condition: connector.Among{Rows: connector.Rows{Table: op.Load.Target}, Key: op.Key}})
}

// Upsert overwrites the rows that differ, and then inserts those that are missing. It needs no unique index.
// Columns that are fixed are never overwritten.
func (d Dialect) Upsert(op connector.Upsert, fixed ...string) []Change {
	insert := d.insert(op.Load, d.FromStaged(Missing(op)))
	// A key that matches loosely may have changed its spelling.
	compared, kept := slices.Clone(op.Compared), slices.Clone(fixed)
	for _, column := range op.Key {
		if column.LooseEquality {
			compared = append(compared, column)
		} else {
			kept = append(kept, column.Name)
		}
	}
	written := slices.DeleteFunc(op.Load.Columns.Names(), func(name string) bool { return slices.Contains(kept, name) })
	if len(compared) == 0 || len(written) == 0 {
		return []Change{insert}
	}
	s, table := d.scopeOf(op.Load.Target, true)
	target, partners := s.name, d.relation(op.Rows, false)
	tests := append(d.match(target, Partner, op.Key), "NOT ("+d.identical(target, Partner, compared)+")")
	if cursor := op.OnlyNewer; cursor != nil {
		name := d.Name(cursor.Name)
		tests = append(tests, Newer(d.ordered(Partner+"."+name, *cursor), d.ordered(target+"."+name, *cursor), op.OrTied))
	}
	where := Chain("AND", tests)
	update := Change{Count: fmt.Sprintf("%s FROM %s, %s AS %s WHERE %s", countRows, table, partners, Partner, where)}
	if d.UpdateFrom != nil {
		update.SQL = d.UpdateFrom(op.Load, op.Key, partners, written, where)
	} else {
		update.SQL = fmt.Sprintf("UPDATE %s SET %s FROM %s AS %s WHERE %s", table, d.FromPartner("", written), partners, Partner, where)
	}
	return []Change{update, insert}
}

// Newer compares two cursors, of which NULL is the lowest.
func Newer(this, that string, orTied bool) string {
	if orTied {
		return fmt.Sprintf("(%s >= %s OR %[2]s IS NULL)", this, that)
	}
	return fmt.Sprintf("(%s > %s OR %[1]s IS NOT NULL AND %[2]s IS NULL)", this, that)
}

// FromPartner returns the assignments that give columns, each after a prefix, the partner's values.
func (d Dialect) FromPartner(prefix string, columns []string) string {
	assignments := make([]string, len(columns))
	for i, column := range columns {
		assignments[i] = prefix + d.Name(column) + " = " + Partner + "." + d.Name(column)
	}
	return list(assignments)
}

// Delete returns the statement of a Delete.
func (d Dialect) Delete(op connector.Delete) Change {
	_, table := d.scopeOf(op.Load.Target, true)
	from := " FROM " + table + " WHERE " + d.OfTarget(op.Load.Target, op.Where)
	return Change{"DELETE" + from, countRows + from}
}

// Update returns the statement of an Update.
func (d Dialect) Update(op connector.Update) Change {
	_, target := d.scopeOf(op.Load.Target, true)
	where := " WHERE " + d.OfTarget(op.Load.Target, op.Where)
	return Change{"UPDATE " + target + " SET " + d.Assignments(op.Set) + where, countRows + " FROM " + target + where}
}

// Assignments returns what follows SET.
func (d Dialect) Assignments(set []connector.Assignment) string {
	assignments := make([]string, len(set))
	for i, a := range set {
		assignments[i] = d.Name(a.Column.Name) + " = " + d.Literal(a.Column, a.Value)
	}
	return list(assignments)
}

// Changes returns the statements of an operation that changes rows, or nil for any other.
func (d Dialect) Changes(op connector.Op) []Change {
	switch op := op.(type) {
	case connector.Insert:
		return []Change{d.Insert(op)}
	case connector.TopUp:
		return []Change{d.TopUp(op)}
	case connector.Upsert:
		return d.Upsert(op)
	case connector.Delete:
		return []Change{d.Delete(op)}
	case connector.Update:
		return []Change{d.Update(op)}
	}
	return nil
}

// Question returns the query that answers a question about rows. It has none for Greatest, which is an Nth, or for Partitions.
func (d Dialect) Question(question connector.Question) (string, error) {
	switch q := question.(type) {
	case connector.AnyRow:
		return d.page("SELECT "+d.shown(q.Columns)+d.FromStaged(q.Rows), 1, 0), nil
	case connector.Repeated:
		groups := d.Values("", q.Key)
		if texts := q.Key.Texts(); q.Exactly && len(texts) > 0 {
			groups = append(groups, d.Print("", texts))
		}
		return d.page(fmt.Sprintf("SELECT %s%s GROUP BY %s HAVING count(*) > 1", d.shown(q.Key), d.FromStaged(q.Rows), list(groups)), 1, 0), nil
	case connector.Tied:
		key := d.Names(q.Latest.Key.Names())
		ranked := fmt.Sprintf("SELECT %s, %s AS %s, rank() OVER (%s) AS %s FROM %s",
			key, d.Print("", q.Latest.Columns), fingerprint, d.newestFirst(q.Latest), place, d.Table(q.Table))
		return d.page(fmt.Sprintf("SELECT %s FROM (%s) AS %s WHERE %s = 1 GROUP BY %s HAVING count(DISTINCT %s) > 1",
			d.shown(q.Latest.Key), ranked, sifted, place, key, fingerprint), 1, 0), nil
	case connector.Custom:
		return d.page("SELECT * FROM "+d.From(connector.Selection{Query: strings.ReplaceAll(q.SQL, "{staging}", d.Table(q.Staging))}), 2, 0), nil
	}
	return "", fmt.Errorf("the sink cannot answer %T", question)
}

func (d Dialect) shown(columns connector.Columns) string {
	values := d.Values("", columns)
	if d.Shown != nil {
		for i, column := range columns {
			values[i] = d.Shown(values[i], column)
		}
	}
	return list(values)
}

// Nth returns the query for an expression in the row that follows skip others, in the order of a column that is not NULL.
func (d Dialect) Nth(expression string, selection connector.Selection, column connector.Column, skip int64, descending bool) string {
	value, direction := d.ordered(d.Name(column.Name), column), ""
	if descending {
		direction = " DESC"
	}
	query := d.Select(expression+" AS "+d.Name(connector.OwnPrefix+"value"), selection, value+" IS NOT NULL")
	return d.page(query+" ORDER BY "+value+direction, 1, skip)
}

// Select returns the query for some expressions in those of a selection's rows that meet a condition, which may be empty.
func (d Dialect) Select(expressions string, selection connector.Selection, condition string) string {
	from := d.From(selection)
	if selection.Query == "" {
		_, from = d.scopeOf(selection.Table, false)
	}
	return "SELECT " + expressions + " FROM " + from + Where(condition, selection.Where)
}

// Ranges returns conditions that between them hold each row once, given literals in the server's order of a value.
func Ranges(value string, nullable bool, bounds []string) []string {
	if len(bounds) == 0 {
		return []string{""}
	}
	parts := []string{value + " < " + bounds[0]}
	if nullable {
		parts[0] += " OR " + value + " IS NULL"
	}
	for i, bound := range bounds {
		if parts = append(parts, value+" >= "+bound); i+1 < len(bounds) {
			parts[i+1] += " AND " + value + " < " + bounds[i+1]
		}
	}
	return parts
}

// Renumbered returns the rows of an Upsert that would give a row of the target another value in a column.
func Renumbered(op connector.Upsert, column string) connector.Rows {
	target, at := connector.Rows{Table: op.Load.Target}, op.Load.Columns.Index(column)
	return op.Rows.And(connector.Among{Rows: target, Key: op.Key}).
		And(connector.Not{Condition: connector.Among{Rows: target, Key: op.Key, Same: op.Load.Columns[at : at+1]}})
}

// FromCascade returns the FROM clause of the rows that a Delete would change through a foreign key, whose definition joins child to parent.
func (d Dialect) FromCascade(op connector.Delete, key connector.Dependent) string {
	children := connector.Rows{Table: key.Table}
	if key.Table == op.Load.Existing.Name {
		children.Where = connector.Not{Condition: op.Where}
	}
	return fmt.Sprintf(" FROM (SELECT *%s) AS parent JOIN (SELECT *%s) AS child ON %s",
		d.FromTarget(connector.Rows{Table: op.Load.Target, Where: op.Where}), d.FromTarget(children), key.Definition)
}

// CascadeCause and CascadeRemedy are the error for such rows.
func CascadeCause(op connector.Delete, key connector.Dependent) string {
	return fmt.Sprintf("deleting rows of %q would change rows of %q, through the foreign key %q", op.Load.Target.String(), key.Table.String(), key.Name)
}

const CascadeRemedy = "Copy both tables in one run, use delete_policy: soft_delete, or drop the constraint."
