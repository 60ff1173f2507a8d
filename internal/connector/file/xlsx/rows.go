package xlsx

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"strconv"

	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/infer"
	"github.com/intact-el/intact/internal/vector"
)

// maxRows is sixteen times what Excel has, since other writers go past that.
const maxRows = 1 << 24

// row is the cells of a row that have values, from left to right.
type row struct {
	number int
	data   []byte
	cells  []cell
}

// cell locates a value in its row's data. Its column counts from 0.
type cell struct {
	infer.Cell
	column int
}

func (r *row) text(c cell) []byte { return r.data[c.Start:c.End] }

func (r *row) isBlank() bool { return len(bytes.TrimSpace(r.data)) == 0 }

// rows reads the rows of one sheet.
type rows struct {
	part
	// name is that of the file and the sheet, for messages.
	name     string
	strings  *sharedStrings
	styles   []style
	from1904 bool
	last     int
	value    []byte
}

// next reads the next row that has a value, or returns io.EOF.
func (s *rows) next(r *row) error {
	for r.cells = r.cells[:0]; len(r.cells) == 0; {
		start, err := s.seek("row")
		if err != nil {
			return err
		}
		if len(s.Open) < 2 || s.Open[len(s.Open)-2].Name.Local != "sheetData" { // a picture's anchor has a row too
			continue
		}
		r.number, r.data = s.last+1, r.data[:0]
		if stated := attribute(start, "r"); stated != "" {
			if r.number, err = strconv.Atoi(stated); err != nil || r.number < 1 || r.number > maxRows {
				return fault.Fail("%s: %q is not the number of a row", s.name, stated).Fix(saveAgain)
			}
		}
		s.last = r.number
		if err := s.readCells(r); err != nil {
			return err
		}
	}
	return nil
}

func (s *rows) readCells(r *row) error {
	for depth, column := len(s.Open), -1; len(s.Open) >= depth; {
		token, err := s.Token()
		if err != nil {
			return err
		}
		start, ok := token.(xml.StartElement)
		if !ok || start.Name.Local != "c" {
			continue
		}
		next := column + 1
		if reference := attribute(start, "r"); reference != "" {
			next = columnOf(reference)
		}
		if next <= column || next >= format.MaxColumns {
			return fault.Fail("%s, row %d: its cells are out of order, or past the limit of %d columns", s.name, r.number, format.MaxColumns).Fix(saveAgain)
		}
		column = next
		if err := s.readCell(r, start, column); err != nil {
			return err
		}
		if len(r.data) > format.MaxRecordBytes {
			return fault.Fail("%s: %w", s.place(r, column), format.ErrTooLong)
		}
	}
	return nil
}

// columnOf returns the column of a reference such as AB12, or -1.
func columnOf(reference string) (column int) {
	for i := 0; i < len(reference) && reference[i]|0x20-'a' < 26 && column <= format.MaxColumns; i++ {
		column = column*26 + int(reference[i]|0x20-'a') + 1
	}
	return column - 1
}

func (s *rows) place(r *row, column int) string {
	letters := ""
	for n := column + 1; n > 0; n = (n - 1) / 26 {
		letters = string(rune('A'+(n-1)%26)) + letters
	}
	return fmt.Sprintf("%s, cell %s%d", s.name, letters, r.number)
}

func (s *rows) readCell(r *row, start xml.StartElement, column int) error {
	var formula, valued bool
	s.value = s.value[:0]
	for depth := len(s.Open); len(s.Open) >= depth; {
		token, err := s.Token()
		if inner, ok := token.(xml.StartElement); ok {
			if name := inner.Name.Local; name == "v" || name == "is" {
				valued = true
				s.value, err = s.appendText(s.value[:0])
			} else if name == "f" {
				formula = true
			}
		}
		if err != nil {
			return err
		}
	}
	kind := attribute(start, "t")
	switch emptyText := valued && (kind == "str" || kind == "inlineStr"); {
	case len(s.value) > 0:
	case formula && !emptyText:
		return fault.Fail("%s: the formula has never been calculated, so the file lacks its value", s.place(r, column)).Fix(saveAgain)
	case formula || !emptyText: // "" is how a formula leaves its cell blank
		return nil
	}
	first := len(r.data)
	form, err := s.appendValue(r, kind, attribute(start, "s"))
	if err != nil {
		return fault.Fail("%s: %w", s.place(r, column), err).Fix(saveAgain)
	}
	if len(r.data) == first { // it is NULL among numbers or dates
		form = infer.Quoted
	}
	r.cells = append(r.cells, cell{infer.Cell{Start: uint32(first), End: uint32(len(r.data)), Form: form}, column})
	return nil
}

func (s *rows) appendValue(r *row, kind, styleNumber string) (form infer.Form, err error) {
	trimmed := bytes.TrimSpace(s.value)
	switch word := vector.String(trimmed); kind {
	case "s":
		index, err := strconv.Atoi(word)
		if err != nil || index < 0 || index >= s.strings.count {
			return 0, fmt.Errorf("the workbook has no text number %.40q", trimmed)
		}
		r.data, err = s.strings.appendAt(r.data, index)
		return infer.String, err
	case "b":
		truth, err := strconv.ParseBool(word)
		if err != nil {
			return 0, fmt.Errorf("%.40q is neither true nor false", trimmed)
		}
		r.data = strconv.AppendBool(r.data, truth)
		return infer.Boolean, nil
	case "", "n":
		var shown style
		if index, _ := strconv.Atoi(cmp.Or(styleNumber, "0")); index >= 0 && index < len(s.styles) {
			shown = s.styles[index]
		}
		var ok bool
		if r.data, form, ok = appendNumber(r.data, trimmed, shown, s.from1904); !ok {
			return 0, fmt.Errorf("%.40q is not a number", trimmed)
		}
		return form, nil
	}
	r.data = append(r.data, unescape(s.value)...) // a text, an error such as #N/A, or a date in ISO 8601
	return infer.String, nil
}
