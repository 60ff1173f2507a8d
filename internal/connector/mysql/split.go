package mysql

import (
	"bytes"
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/sqlgen"
	"github.com/intact-el/intact/internal/types"
)

const (
	// spansPerPart is how much finer than a part the key is measured.
	spansPerPart = 5
	// maxHalvingsPerPart and maxSplitTime bound the search on a key that does not halve well, or a distant server.
	maxHalvingsPerPart = 40
	maxSplitTime       = 5 * time.Second
)

// splitColumns returns the leading columns of the index that stores a table's rows, as far as ranges of them can be read.
func splitColumns(r *relation) (columns []column) {
	if len(r.indexes) == 0 {
		return nil
	}
	// With no primary key, InnoDB stores rows in the first unique index that has no NULL and no prefix.
	stored := r.indexes[0]
	if !stored.unique || slices.ContainsFunc(stored.parts, func(p indexPart) bool { return p.nullable }) {
		return nil
	}
	for _, part := range stored.parts {
		c, ok := findColumn(r.columns, part.column)
		if !ok || part.prefix || part.descending != stored.parts[0].descending || !ordersAsItCompares(c) {
			break
		}
		columns = append(columns, c)
	}
	return columns
}

// ordersAsItCompares is false for types such as enum, which sorts by number and compares as text, and for those that have no exact literal.
func ordersAsItCompares(c column) bool {
	switch t := c.Type; t.Kind {
	case types.Text:
		set := charsetOfCollation(c.collation)
		return !t.Closed && (isUTF8(set) || charsets[set].maxBytes == 1)
	case types.Int:
		return !strings.HasPrefix(t.Native, "bit")
	case types.Decimal, types.Bytes, types.Date, types.Timestamp, types.UUID:
		return true
	}
	return false
}

// splitter finds keys that cut a table evenly, without reading it: it halves the
// key's range, seeks the rows on both sides of the cut, and asks the optimizer for
// the size of each half. Every cut is a row's key, found in the server's own order,
// so a poor guess or estimate can make parts uneven but never lose or repeat a row.
type splitter struct {
	c       *conn
	from    string
	columns []column
	// where counts only in estimates, where it costs nothing: a seek might scan the table for a row that meets it.
	where string
}

// span is the rows from one key to another, both included.
type span struct {
	first, last row
	rows        int64
	// whole is set once no cut could be found in it.
	whole bool
}

// split returns conditions for at most n parts.
func (s source) split(c *conn, selection connector.Selection, n int) ([]string, error) {
	r, err := s.relation(c, selection.Table)
	if err != nil || len(splitColumns(r)) == 0 {
		return nil, err
	}
	sp := splitter{c, syntax.From(selection) + " USE INDEX (" + syntax.Name(r.indexes[0].name) + ")", splitColumns(r), selection.Where}
	all := span{rows: r.rows}
	if all.first, err = sp.seek("ASC"); err != nil {
		return nil, err
	}
	if all.last, err = sp.seek("DESC"); err != nil || all.first == nil || all.last == nil {
		return nil, err
	}
	cuts := sp.cutDense(all, n)
	if cuts == nil {
		spans, err := sp.measure(all, n)
		if err != nil {
			return nil, err
		}
		cuts = evenCuts(spans, n)
	}
	parts := make([]string, len(cuts)+1)
	for i, cut := range cuts {
		parts[i] += sp.compare("<", cut)
		if parts[i+1] = sp.compare(">=", cut); i+1 < len(cuts) {
			parts[i+1] += " AND "
		}
	}
	return parts, nil
}

// cutDense divides a key that is one integer with few gaps, and returns nil for any other.
func (sp splitter) cutDense(all span, n int) (cuts []row) {
	if sp.where != "" || len(sp.columns) > 1 || sp.columns[0].Type.Kind != types.Int {
		return nil
	}
	first, last := wholeNumber(all.first[0]), wholeNumber(all.last[0])
	width := last.Sub(last, first)
	if !width.IsInt64() || width.Int64() < int64(n) || width.Int64() > all.rows+all.rows/4 {
		return nil
	}
	for i := 1; i < n; i++ {
		cuts = append(cuts, row{new(big.Int).Add(first, big.NewInt(width.Int64()/int64(n)*int64(i))).Append(nil, 10)})
	}
	return cuts
}

// measure halves the largest span until all are small beside a part.
func (sp splitter) measure(all span, parts int) ([]span, error) {
	spans := []span{all}
	deadline := time.Now().Add(maxSplitTime)
	for range parts * maxHalvingsPerPart {
		largest := -1
		for i, s := range spans {
			if !s.whole && (largest < 0 || s.rows > spans[largest].rows) {
				largest = i
			}
		}
		if largest < 0 || len(spans) > 1 && spans[largest].rows*int64(parts*spansPerPart) <= totalRows(spans) || time.Now().After(deadline) {
			break
		}
		halves, err := sp.halve(spans[largest])
		if err != nil {
			return nil, err
		}
		spans = slices.Replace(spans, largest, largest+1, halves...)
	}
	return spans, nil
}

func totalRows(spans []span) (rows int64) {
	for _, s := range spans {
		rows += s.rows
	}
	return rows
}

func (sp splitter) halve(s span) ([]span, error) {
	differs := 0
	for differs < len(s.first)-1 && bytes.Equal(s.first[differs], s.last[differs]) {
		differs++
	}
	for _, guess := range midpoints(sp.columns[differs], s.first[differs], s.last[differs]) {
		cut, err := sp.seek("ASC", sp.within(s), sp.compare(">=", append(slices.Clone(s.first[:differs]), guess)))
		if err != nil {
			return nil, err
		}
		if cut == nil {
			continue
		}
		before, err := sp.seek("DESC", sp.compare(">=", s.first), sp.compare("<", cut))
		if err != nil {
			return nil, err
		}
		if before != nil {
			return sp.estimate(span{first: s.first, last: before}, span{first: cut, last: s.last})
		}
	}
	s.whole = true
	return []span{s}, nil
}

func (sp splitter) estimate(spans ...span) (_ []span, err error) {
	for i := range spans {
		if spans[i].rows, err = sp.c.estimateRows(sp.from, sp.within(spans[i]), sp.where); err != nil {
			return nil, err
		}
	}
	return spans, nil
}

// evenCuts joins spans into at most n parts, and returns the first key of each but the first.
func evenCuts(spans []span, n int) (cuts []row) {
	left, filled := totalRows(spans), int64(0)
	for _, s := range spans {
		if partsLeft := int64(n - len(cuts)); filled > 0 && partsLeft > 1 && filled+s.rows/2 > left/partsLeft {
			cuts, left, filled = append(cuts, s.first), left-filled, 0
		}
		filled += s.rows
	}
	return cuts
}

// seek returns the first key in a direction that meets the conditions, or nil.
func (sp splitter) seek(direction string, conditions ...string) (row, error) {
	names := make([]string, len(sp.columns))
	for i, c := range sp.columns {
		names[i] = syntax.Name(c.Name)
	}
	r, err := sp.c.query(fmt.Sprintf("SELECT %s FROM %s%s ORDER BY %s %s LIMIT 1",
		strings.Join(names, ", "), sp.from, sqlgen.Where(conditions...), strings.Join(names, " "+direction+", "), direction))
	return r.first(), err
}

func (sp splitter) within(s span) string {
	return sp.compare(">=", s.first) + " AND " + sp.compare("<=", s.last)
}

// compare spells out a comparison of the key's leading columns, since a server reads no index range for (a, b) < (1, 2).
func (sp splitter) compare(operator string, key row) string {
	var condition string
	for i, value := range slices.Backward(key) {
		name, literal := syntax.Name(sp.columns[i].Name), keyLiteral(sp.columns[i], value)
		if condition == "" {
			condition = name + " " + operator + " " + literal
		} else {
			condition = fmt.Sprintf("(%s %c %s OR %[1]s = %[3]s AND %s)", name, operator[0], literal, condition)
		}
	}
	return condition
}

// keyLiteral spells a value that the text protocol gave, in its column's own character set.
func keyLiteral(c column, value []byte) string {
	switch c.Type.Kind {
	case types.Int, types.Decimal:
		return string(value)
	case types.Text, types.Bytes:
		return fmt.Sprintf("_%s x'%x'", cmp.Or(charsetOfCollation(c.collation), binaryCharset), value)
	}
	return quoteText(string(value))
}
