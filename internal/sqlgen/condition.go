package sqlgen

import (
	"fmt"
	"slices"

	"github.com/intact-el/intact/internal/connector"
)

// scope is the rows that a condition tests.
type scope struct {
	table connector.TableName
	// name is what a subquery calls them.
	name string
	// target is set for a target's rows, of which there may be far more than of their partners, and unset for staged ones.
	target bool
}

// Where returns a condition with no Among, for a source.
func (d Dialect) Where(condition connector.Condition) string { return d.test(scope{}, condition, true) }

// OfTarget returns a condition on a target's rows.
func (d Dialect) OfTarget(table connector.TableName, condition connector.Condition) string {
	s, _ := d.scopeOf(table, true)
	return d.test(s, condition, true)
}

// test returns SQL that is true where a condition has the wanted outcome, and elsewhere false or NULL.
// Negation goes down to the leaves, so a NULL can only ever mean false, and an index still serves each leaf.
func (d Dialect) test(s scope, condition connector.Condition, wanted bool) string {
	switch c := condition.(type) {
	case nil:
		return truth(wanted)
	case connector.And:
		return d.join(s, c, wanted, wanted)
	case connector.Or:
		return d.join(s, c, wanted, !wanted)
	case connector.Not:
		return d.test(s, c.Condition, !wanted)
	case connector.SQL:
		return d.outcome("("+string(c)+"\n)", wanted) // the line break ends a trailing comment
	case connector.IsNull:
		return d.isNull(c.Column, wanted)
	case connector.Unstamped:
		return d.unstamped(c.Column, wanted)
	case connector.Compare:
		return d.outcome(d.compare(c), wanted)
	case connector.Among:
		if d.NeverNull != nil {
			return d.outcome(d.in(s, c, wanted), wanted)
		}
		return d.exists(s, c, wanted)
	}
	panic(fmt.Sprintf("sqlgen: no SQL for %T", condition))
}

func truth(value bool) string {
	if value {
		return "1 = 1"
	}
	return "1 = 0"
}

func (d Dialect) outcome(test string, wanted bool) string {
	switch {
	case wanted:
		return test
	case d.NotTrue != nil:
		return d.NotTrue(test)
	}
	return "(" + test + ") IS NOT TRUE"
}

func (d Dialect) join(s scope, conditions []connector.Condition, wanted, all bool) string {
	var tests []string
	for _, condition := range conditions {
		if condition != nil {
			tests = append(tests, d.test(s, condition, wanted))
		}
	}
	return combine(tests, all)
}

func combine(tests []string, all bool) string {
	switch {
	case len(tests) == 0:
		return truth(all)
	case len(tests) == 1:
		return tests[0]
	case all:
		return "(" + Chain("AND", tests) + ")"
	}
	return "(" + Chain("OR", tests) + ")"
}

func (d Dialect) isNull(column connector.Column, wanted bool) string {
	switch {
	case !column.Type.Nullable: // MySQL would take a zero date for NULL
		return truth(!wanted)
	case wanted:
		return d.Name(column.Name) + " IS NULL"
	}
	return d.Name(column.Name) + " IS NOT NULL"
}

func (d Dialect) unstamped(column connector.Column, wanted bool) string {
	var tests []string
	if column.Type.Nullable {
		tests = append(tests, d.isNull(column, wanted))
	}
	if d.Undated != nil {
		if undated := d.Undated(column); undated != "" {
			tests = append(tests, d.outcome(undated, wanted))
		}
	}
	return combine(tests, !wanted)
}

func (d Dialect) compare(c connector.Compare) string {
	if d.Comparison != nil {
		if own := d.Comparison(c); own != "" {
			return own
		}
	}
	return d.Name(c.Column.Name) + " " + string(c.Operator) + " " + d.Literal(c.Column, c.Value)
}

func (d Dialect) exists(s scope, c connector.Among, wanted bool) string {
	partners, tests := d.relation(c.Rows, !s.target), d.match(s.name, Partner, c.Key)
	switch {
	case d.DistinctPartners && s.target:
		selected := d.Values("", c.Key)
		if len(c.Same) > 0 {
			selected = append(selected, d.Print("", c.Same)+" AS "+fingerprint)
			tests = append(tests, d.Print(s.name, c.Same)+" = "+Partner+"."+fingerprint)
		}
		partners = "(SELECT DISTINCT " + list(selected) + d.from(c.Rows, false) + ")"
	case len(c.Same) > 0:
		tests = append(tests, d.identical(s.name, Partner, c.Same))
	}
	test := fmt.Sprintf("EXISTS (SELECT 1 FROM %s AS %s WHERE %s)", partners, Partner, combine(tests, true))
	if !wanted {
		return "NOT " + test
	}
	return test
}

func (d Dialect) match(these, those string, key connector.Columns) (tests []string) {
	for _, column := range key {
		this, that := these+"."+d.Name(column.Name), those+"."+d.Name(column.Name)
		if column.Type.Nullable {
			tests = append(tests, d.EqualOrNull(this, that))
		} else {
			tests = append(tests, this+" = "+that)
		}
		if d.AlsoEqual != nil {
			if also := d.AlsoEqual(this, that, column); also != "" {
				tests = append(tests, also)
			}
		}
	}
	return tests
}

func (d Dialect) identical(these, those string, columns connector.Columns) string {
	if d.Identical != nil {
		return d.Identical(d.Values(these, columns), d.Values(those, columns), columns)
	}
	return d.Print(these, columns) + " = " + d.Print(those, columns)
}

// in builds the set of the partners, so of a target it takes only those with a staged key.
func (d Dialect) in(s scope, c connector.Among, wanted bool) string {
	if !s.target {
		c.Rows = c.Rows.And(connector.Among{Rows: connector.Rows{Table: s.table}, Key: c.Key})
	}
	from, values := d.from(c.Rows, !s.target), d.KeyValues(c.Key)
	if len(c.Same) > 0 {
		values = append(values, d.Print("", c.Same))
	}
	if d.Tuple != nil {
		return fmt.Sprintf("%s IN (SELECT %[1]s%s)", d.Tuple(values), from)
	}
	tests := []string{fmt.Sprintf("(%s) IN (SELECT %[1]s%s)", list(values), from)}
	if wanted && s.target && c.Key[0].Type.Nullable { // no index serves what NeverNull returns
		tests = slices.Insert(tests, 0, fmt.Sprintf("(%s IN (SELECT %[1]s%s) OR %[1]s IS NULL)", d.Name(c.Key[0].Name), from))
	}
	return combine(tests, true)
}

// KeyValues returns a key as IN compares it, in a dialect with NeverNull.
func (d Dialect) KeyValues(key connector.Columns) (values []string) {
	for _, column := range key {
		if name := d.Name(column.Name); column.Type.Nullable {
			values = append(values, d.NeverNull(name)...)
		} else {
			values = append(values, name)
		}
	}
	return values
}
