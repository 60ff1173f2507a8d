package csv

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/connector/file/store"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/infer"
)

// headRows is how many rows show the delimiter and the header.
const headRows = 100

// layout is how one file is written. A file with nothing in it has no names.
type layout struct {
	syntax
	names []string
	// named counts the names up to the last one that the header spells.
	named      int
	headerLine int
	body       position
}

// position is the start of a record.
type position struct{ at, line int }

// trial is the head of a file, read with one delimiter.
type trial struct {
	layout
	// width is the fields of the header, or of what there is of it before a flaw.
	width int
	// agreeing counts the rows that are as wide as the header.
	agreeing int
	err      error
}

var (
	errShortHead = errors.New("more of the file is needed")
	// Excel reads the delimiter from such a first line.
	separatorLine = regexp.MustCompile(`^"?sep=([[:punct:]\t ])"?(?:\r*\n|\r)`)
)

// findLayout tries each delimiter on the start of a file. Final says that no more of it can be had.
func (r *reader) findLayout(head []byte, final bool) (layout, error) {
	s, start, delimiters := syntax{quote: r.quoteMark, newline: '\n'}, position{line: 1}, r.delimiters
	if endsLinesWithReturn(head, r.quoteMark) {
		s.newline = '\r'
	}
	if match := separatorLine.FindSubmatch(head); match != nil {
		if start = (position{at: len(match[0]), line: 2}); len(delimiters) > 1 {
			delimiters = match[1]
		}
	}
	var trials []trial
	for _, s.delimiter = range delimiters {
		trials = append(trials, r.try(s, head, start, final))
	}
	best := slices.MaxFunc(trials, trial.compare)
	if !final && best.width < 2 && slices.ContainsFunc(trials, func(t trial) bool { return t.width == 0 }) {
		return layout{}, errShortHead
	}
	for _, other := range trials {
		if other.delimiter == best.delimiter || len(best.names) < 2 || other.compare(best) != 0 {
			continue
		}
		if _, extension, _ := store.SplitName(r.path); extension == ".tsv" && other.delimiter == '\t' {
			return other.layout, other.err
		}
		return layout{}, fault.Refuse("%s: the fields may be separated by %s or by %s", r.path, describeDelimiter(best.delimiter), describeDelimiter(other.delimiter)).
			Fix("Name the one with --delimiter (delimiter).")
	}
	return best.layout, best.err
}

// compare prefers a delimiter that splits the header, then one that more rows agree with, then more columns.
func (t trial) compare(other trial) int {
	rank := func(t trial) []int { return []int{min(t.width, 2), t.agreeing, t.width} }
	return slices.Compare(rank(t), rank(other))
}

// endsLinesWithReturn reports whether the first line break outside quotes is a lone \r, as old Macs write it.
func endsLinesWithReturn(head []byte, quote byte) bool {
	quoted := false
	for i, c := range head {
		switch {
		case c == quote:
			quoted = !quoted
		case quoted:
		case c == '\n':
			return false
		case c == '\r':
			return !bytes.HasPrefix(bytes.TrimLeft(head[i:], "\r"), []byte{'\n'})
		}
	}
	return false
}

func (r *reader) try(s syntax, head []byte, start position, final bool) trial {
	if !final {
		whole := max(s.wholeRecords(head), start.at)
		// A first record with too many columns is refused without waiting for its end.
		if whole > start.at || r.headerRow != nil && *r.headerRow > 1 || !s.tooWide(head[start.at:]) {
			head = head[:whole]
		}
	}
	t := trial{syntax: s, body: start}
	rows, ends := r.headRows(&t, head)
	if len(rows) == 0 {
		if t.err == nil && r.headerRow != nil && *r.headerRow > 1 {
			t.err = fault.Refuse("%s has no row that starts on line %d", r.path, *r.headerRow).Fix("Check --header-row (header_row).")
		}
		return t
	}
	header := 0
	if r.headerRow == nil {
		header, t.err = format.FindHeader(r.path, rows)
	}
	cells := rows[header].Cells
	switch t.named = len(cells); {
	case r.headerRow != nil && *r.headerRow == 0:
		cells = make([]string, len(cells))
	case !s.spaced && s.delimiter != ' ' && isSpaced(cells):
		s.spaced = true
		return r.try(s, head, start, true)
	default:
		t.headerLine, t.body = rows[header].Line, ends[header]
		for strings.TrimSpace(cells[t.named-1]) == "" {
			t.named--
		}
	}
	t.names, t.width = format.ColumnNames(cells), len(cells)
	for _, row := range rows[header:] {
		if len(row.Cells) == len(cells) {
			t.agreeing++
		}
	}
	// A header with NULs is UTF-16 without its byte-order mark.
	if above := head[:ends[header].at]; r.encoding.FirstInvalid(above) >= 0 || strings.Contains(strings.Join(cells, ""), "\x00") {
		t.err = r.encoding.Invalid(r.place(rows[header].Line, 1+max(0, slices.IndexFunc(cells, func(cell string) bool {
			return r.encoding.FirstInvalid([]byte(cell)) >= 0
		}))))
	} else if len(cells) > format.MaxColumns {
		t.err = fault.Refuse("%s has more than the limit of %d columns", r.path, format.MaxColumns).Fix("Check its line breaks and --delimiter (delimiter).")
	}
	return t
}

func (s syntax) tooWide(record []byte) bool {
	if bytes.Count(record, []byte{s.delimiter}) < format.MaxColumns {
		return false
	}
	_, fields, _ := (&scanner{syntax: s, data: bytes.Clone(record)}).record(nil, 0)
	return fields > format.MaxColumns
}

// isSpaced recognises a header such as "id, name, city".
func isSpaced(header []string) bool {
	return len(header) > 1 && !strings.HasPrefix(header[0], " ") &&
		!slices.ContainsFunc(header[1:], func(name string) bool { return !strings.HasPrefix(name, " ") })
}

// headRows returns the first rows that are not blank, up to any flaw, and where each one ends.
// It first moves t's body to the line of header_row. A flaw in the first row becomes t's error.
func (r *reader) headRows(t *trial, head []byte) (rows []format.Row, ends []position) {
	s, start := t.syntax, &t.body
	for r.headerRow != nil && start.line < *r.headerRow {
		length := bytes.IndexByte(head[start.at:], s.newline)
		if length < 0 {
			return nil, nil
		}
		*start = position{start.at + length + 1, start.line + 1}
	}
	block := infer.Block{Data: bytes.Clone(head)}
	scan := scanner{syntax: s, data: block.Data, at: start.at, line: start.line}
	for scan.at < len(head) && len(rows) < headRows {
		row := format.Row{Line: scan.line}
		cells, fields, flaw := scan.record(block.Cells[:0], format.MaxColumns+1)
		if block.Cells = cells; flaw != sound {
			if len(rows) == 0 {
				t.width, t.err = fields, r.flawed(flaw, scan.line, fields)
			}
			break
		}
		for _, cell := range cells {
			row.Cells = append(row.Cells, string(block.Text(cell)))
		}
		if row.Filled() > 0 {
			rows, ends = append(rows, row), append(ends, position{scan.at, scan.line})
		}
	}
	return rows, ends
}
