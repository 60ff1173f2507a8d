package sqlite

import (
	"context"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"zombiezen.com/go/sqlite"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/sqlgen"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

var _ connector.CursorSource = (*source)(nil)

func (*source) Where(condition connector.Condition) string { return rowSQL.Where(condition) }

// Activity has nothing to report: with one writer at a time, rows are committed in the order in which they were stamped.
func (*source) Activity(context.Context) (connector.Activity, error) {
	return connector.Activity{Now: time.Now()}, nil
}

// meaning returns what a column's values stand for, also where they travel as they are stored.
func meaning(column connector.Column) types.Type {
	if column.Type.Kind != types.Opaque {
		return column.Type
	}
	declared := column.Type.Native
	if quoted, ok := strings.CutPrefix(declared, `"`); ok {
		declared = strings.ReplaceAll(strings.TrimSuffix(quoted, `"`), `""`, `"`)
	}
	t, _ := columnType(declared, true)
	return t
}

func isMoment(t types.Type) bool { return t.Kind == types.Date || t.Kind == types.Timestamp }

func isDecimalText(t types.Type) bool {
	return t.Kind == types.Decimal && affinityOf(t.Native) == textAffinity
}

func valueOf(column connector.Column, text string) string {
	t := meaning(column)
	switch number, ok := sqlgen.Number(t, text); {
	case t.IsTemporal() || isDecimalText(t):
		text = newSpeller(t)(text)
	case ok:
		return number
	case t.Kind == types.Float && strings.HasSuffix(text, "Infinity"):
		return strings.TrimSuffix(text, "Infinity") + "9e999"
	case t.Kind == types.Bytes:
		return "x'" + hex.EncodeToString([]byte(text)) + "'"
	}
	return strings.ReplaceAll(syntax.Text(text), "\x00", "' || char(0) || '")
}

func ordered(value string, column connector.Column) string {
	switch t := meaning(column); {
	case isMoment(t):
		return momentOrder + "(" + value + ")"
	case isDecimalText(t):
		return decimalOrder + "(" + value + ")"
	}
	return value
}

// comparison goes by value where the text would mislead, and by the text for what has no value.
func comparison(c connector.Compare) string {
	name, value := syntax.Name(c.Column.Name), valueOf(c.Column, c.Value)
	if c.Operator == connector.Equal && meaning(c.Column).Kind == types.Text {
		return name + " = " + value + " COLLATE BINARY"
	}
	if ordered(name, c.Column) == name {
		return ""
	}
	tests := []string{fmt.Sprintf("ifnull(%s %s %s, %s %[2]s %[5]s)", ordered(name, c.Column), c.Operator, ordered(value, c.Column), name, value)}
	if m, ok := newMomentReader()(c.Value); ok && isMoment(meaning(c.Column)) {
		if c.Operator != connector.Less && c.Operator != connector.AtMost {
			tests = append(daysFrom(name, connector.AtLeast, m, -1), tests...)
		}
		if c.Operator != connector.Greater && c.Operator != connector.AtLeast {
			tests = append(daysFrom(name, connector.Less, m, 2), tests...)
		}
	}
	return "(" + sqlgen.Chain("AND", tests) + ")"
}

// daysFrom returns a bound that an index can serve. Every spelling starts with the date, and no offset moves that by more than a day.
func daysFrom(name string, operator connector.Operator, m types.Moment, days int) []string {
	day := time.Unix(m.Sec, 0).UTC().AddDate(0, 0, days)
	if day.Year() < 1 || day.Year() > 9999 {
		return nil
	}
	return []string{fmt.Sprintf("%s %s '%s'", name, operator, day.Format(time.DateOnly))}
}

// undated finds, by an index, the values of another class that a column may hold. Numbers sort before text, and text before blobs.
func undated(column connector.Column) string {
	switch t, name := meaning(column), syntax.Name(column.Name); {
	case !t.Special.Has(types.Stray):
	case isMoment(t):
		return fmt.Sprintf("(%s < '0001-' OR %[1]s >= ':')", name)
	case (t.IsExactNumber() || t.Kind == types.Float) && !isDecimalText(t):
		return name + " >= ''"
	}
	return ""
}

func (s *source) Nth(ctx context.Context, selection connector.Selection, column connector.Column, skip int64, descending bool) (value string, err error) {
	err = s.withConn(ctx, func(c *conn) error {
		value, err = c.nth(ctx, selection, column, skip, descending)
		return err
	})
	return value, err
}

func (c *conn) nth(ctx context.Context, selection connector.Selection, column connector.Column, skip int64, descending bool) (string, error) {
	t, name := meaning(column), syntax.Name(column.Name)
	if isMoment(t) && column.Indexed {
		near, err := c.nearNth(ctx, selection, column, skip, descending)
		if err != nil {
			return "", err
		}
		selection.Where = both(selection.Where, near)
	}
	var text string
	err := c.each(ctx, rowSQL.Nth(name, selection, column, skip, descending), func(row *sqlite.Stmt) error {
		text = canonical(t, string(appendValue(nil, row, 0, row.ColumnType(0))))
		return nil
	})
	return text, err
}

// nearNth finds the value by its text, which the index has in order, and returns the bound within which the true one must lie.
func (c *conn) nearNth(ctx context.Context, selection connector.Selection, column connector.Column, skip int64, descending bool) (string, error) {
	name := syntax.Name(column.Name)
	selection.Where = both(selection.Where, ordered(name, column)+" IS NOT NULL")
	found, err := c.texts(ctx, sqlgen.Dialect{Syntax: syntax}.Nth(name, selection, column, skip, descending))
	if len(found) == 0 {
		return "0", err
	}
	m, _ := newMomentReader()(found[0])
	if descending {
		return strings.Join(daysFrom(name, connector.AtLeast, m, -3), ""), nil
	}
	return strings.Join(daysFrom(name, connector.Less, m, 4), ""), nil
}

func both(this, that string) string { return strings.TrimPrefix(sqlgen.Where(this, that), " WHERE ") }

// canonical returns a stored value's canonical text. One that is finer than its type is rounded down, so that reading from it loses nothing.
func canonical(t types.Type, stored string) string {
	r := newReader(t)
	if r.read(stored) && len(r.value.Marks) == 0 {
		return string(vector.NewFormatter(t)(nil, r.value, 0))
	}
	if m, ok := newMomentReader()(stored); ok && isMoment(t) {
		r.value.Reset()
		if vector.NewClock(t).Append(r.value, t.Between(m, m).Max, 0) == vector.Fits {
			return string(vector.NewFormatter(t)(nil, r.value, 0))
		}
	}
	if f, err := strconv.ParseFloat(stored, 64); err == nil && t.IsExactNumber() && t.Scale == 0 && !t.Unbounded() {
		return strconv.FormatFloat(math.Floor(f), 'f', 0, 64)
	}
	return stored
}
