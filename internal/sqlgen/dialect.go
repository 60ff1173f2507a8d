package sqlgen

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/types"
)

// Dialect writes conditions, row operations and questions, given the few things in which systems differ.
// A source needs only Syntax, Literal and those that shape a comparison.
type Dialect struct {
	Syntax
	// Qualify, if set, fills in a table's schema.
	Qualify func(connector.TableName) connector.TableName
	// Literal returns canonical text as a value of a column's type.
	Literal func(column connector.Column, text string) string
	// Comparison, if set, writes a Compare where an operator between the name and the literal will not do, or returns "".
	Comparison func(connector.Compare) string
	// Ordered, if set, returns an expression that sorts as a column's values do.
	Ordered func(value string, column connector.Column) string
	// Undated, if set, returns the test for a cursor that is not NULL and still says nothing of time, or "".
	Undated func(column connector.Column) string
	// NotTrue, if set, stands in for IS NOT TRUE.
	NotTrue func(condition string) string
	// Shown, if set, returns a value in a form that people can read.
	Shown func(value string, column connector.Column) string

	// Page, if set, stands in for LIMIT and OFFSET. A query that skips rows has an ORDER BY.
	Page func(query string, rows int, skip int64) string
	// AnyOrder, if set, is what a window must be ordered by where no order matters. NULL is then known to sort lowest.
	AnyOrder string
	// Aliased is set where a table's own name cannot qualify its columns, or would hide one of the same name.
	Aliased bool

	// Fingerprint returns an expression that is never NULL, and equal for two rows only if their values are exactly the same.
	Fingerprint func(values []string, columns connector.Columns) string
	// Identical, if set, compares two rows as their fingerprints would, but faster.
	Identical func(these, those []string, columns connector.Columns) string
	// EqualOrNull compares the values of a key, and takes NULL for equal to NULL.
	EqualOrNull func(this, that string) string
	// AlsoEqual, if set, returns a test that a key must pass too where = is loose, or "".
	AlsoEqual func(this, that string, column connector.Column) string
	// NeverNull, if set, has partners found by IN and not by EXISTS. It returns expressions
	// that are never NULL, and all equal where EqualOrNull would hold.
	NeverNull func(value string) []string
	// Tuple, if set, makes one value of several, where IN takes no list of them.
	Tuple func(values []string) string
	// DistinctPartners is set where the planner indexes a derived table, but would scan a plain one for each row.
	DistinctPartners bool

	// InsertInto, if set, starts an insert that a SELECT completes.
	InsertInto func(table connector.TableName, columns []string) string
	// UpdateFrom, if set, stands in for UPDATE ... FROM. Columns take the values of the partner, which is named Partner.
	UpdateFrom func(load connector.Load, key connector.Columns, partners string, columns []string, where string) string
}

// Partner is the alias of the rows that a statement matches its own with.
const Partner = connector.OwnPrefix + "other"

// The other names that statements bring in.
const (
	sifted      = connector.OwnPrefix + "rows"
	place       = connector.OwnPrefix + "place"
	fingerprint = connector.OwnPrefix + "print"
)

// Table returns a table's quoted name.
func (d Dialect) Table(name connector.TableName) string {
	if d.Qualify != nil {
		name = d.Qualify(name)
	}
	return d.Syntax.Table(name)
}

// scopeOf returns the rows of a table, and how a FROM clause names them.
func (d Dialect) scopeOf(table connector.TableName, target bool) (scope, string) {
	name := d.Table(table)
	if d.Aliased {
		return scope{table, sifted, target}, name + " AS " + sifted
	}
	return scope{table, name, target}, name
}

func (d Dialect) page(query string, rows int, skip int64) string {
	switch {
	case d.Page != nil:
		return d.Page(query, rows, skip)
	case skip > 0:
		return fmt.Sprintf("%s LIMIT %d OFFSET %d", query, rows, skip)
	}
	return fmt.Sprintf("%s LIMIT %d", query, rows)
}

// Values returns the columns' quoted names, after an alias unless that is empty.
func (d Dialect) Values(alias string, columns connector.Columns) []string {
	values := make([]string, len(columns))
	for i, column := range columns {
		if values[i] = d.Name(column.Name); alias != "" {
			values[i] = alias + "." + values[i]
		}
	}
	return values
}

// Print returns the fingerprint of some columns, after an alias unless that is empty.
func (d Dialect) Print(alias string, columns connector.Columns) string {
	if len(columns) == 0 {
		return "''"
	}
	return d.Fingerprint(d.Values(alias, columns), columns)
}

func (d Dialect) ordered(value string, column connector.Column) string {
	if d.Ordered == nil {
		return value
	}
	return d.Ordered(value, column)
}

func list(items []string) string { return strings.Join(items, ", ") }

// Chain joins expressions with an operator. A long chain is nested evenly, since parsers limit the depth of an expression.
func Chain(operator string, operands []string) string {
	const flat = 32
	if len(operands) <= flat {
		return strings.Join(operands, " "+operator+" ")
	}
	half := len(operands) / 2
	return "(" + Chain(operator, operands[:half]) + ") " + operator + " (" + Chain(operator, operands[half:]) + ")"
}

var plainNumber = regexp.MustCompile(`^-?\d+(\.\d+)?$`)

// Number returns the canonical text of a boolean or a finite number as a numeric literal, if that is what it is.
// A float of 32 bits gets the digits by which a double equals it.
func Number(t types.Type, text string) (string, bool) {
	switch {
	case t.Kind == types.Float:
		f, err := strconv.ParseFloat(text, t.Bits)
		return strconv.FormatFloat(f, 'e', -1, 64), err == nil && !math.IsNaN(f) && !math.IsInf(f, 0)
	case !t.IsExactNumber():
		return "", false
	case text == "true":
		return "1", true
	case text == "false":
		return "0", true
	}
	return text, plainNumber.MatchString(text)
}
