package csv

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/infer"
)

// raggedShown is how many ragged rows one error lists.
const raggedShown = 5

// reader cuts the chunks of one file into cells.
type reader struct {
	*options
	layout
	format.Chunks
	path string
	// keepsBlanks is set where a row of empty fields is a row of NULLs.
	keepsBlanks bool
}

func (r *reader) Next(block *infer.Block) error {
	line, err := r.Take(block, r)
	if err != nil {
		return err
	}
	block.File, block.Names, block.Cells, block.Lines = r.path, r.names, block.Cells[:0], block.Lines[:0]
	if err := r.cut(block, line); err != nil {
		return err
	}
	dropEmptyTail(block, r.named)
	return nil
}

// dropEmptyTail removes the last columns, after the named ones, that have no values either:
// what a delimiter at the end of each line leaves. A block that fills one brings it into the table.
func dropEmptyTail(block *infer.Block, named int) {
	width, kept := len(block.Names), named
	for row := 0; row < block.Rows() && kept < width; row++ {
		for i := kept; i < width; i++ {
			if cell := block.Cells[row*width+i]; cell.End > cell.Start {
				kept = i + 1
			}
		}
	}
	if kept == width {
		return
	}
	for row := range block.Rows() {
		copy(block.Cells[row*kept:], block.Cells[row*width:][:kept])
	}
	block.Names, block.Cells = block.Names[:kept], block.Cells[:block.Rows()*kept]
}

func (r *reader) WholeRecords(data []byte, lenient bool) int {
	if lenient {
		return r.wholeRecordsPastFlaws(data)
	}
	return r.wholeRecords(data)
}

func (*reader) TooLong(place string) error {
	return fault.Fail("%s: %w", place, format.ErrTooLong).
		Fix("Look for a quote that is never closed. If quotes are plain text in this file, add --quote none (quote).")
}

func (r *reader) cut(block *infer.Block, line int) error {
	var ragged []string
	s, width := scanner{syntax: r.syntax, data: block.Data, line: line}, len(r.names)
	for s.at < len(s.data) && len(ragged) < raggedShown {
		if block.Lenient && r.setAside(block, &s) {
			continue
		}
		line, start := s.line, len(block.Cells)
		cells, fields, flaw := s.record(block.Cells, width)
		switch {
		case flaw != sound && ragged == nil:
			return r.flawed(flaw, s.line, fields)
		case flaw != sound:
			s.at = len(s.data)
		case r.skips(block, cells[start:], fields):
			block.Cells = cells[:start]
		case fields != width:
			ragged = append(ragged, r.ragged(line, fields))
			block.Cells = cells[:start]
		default:
			block.Cells, block.Lines = cells, append(block.Lines, line)
		}
	}
	if ragged != nil {
		return fault.Fail("%s", strings.Join(ragged, "\n")).Fix("Give each row a field for every column, and put quotes around a field that holds %s. "+
			"The file was read as %s; if that is wrong, set --delimiter or --header-row (delimiter, header_row). %s", describeDelimiter(r.delimiter), r.Layout(), format.OrQuarantine)
	}
	return nil
}

// setAside moves s past its next record if that is malformed, and lists it as it is written.
func (r *reader) setAside(block *infer.Block, s *scanner) bool {
	look, start := *s, len(block.Cells)
	look.dry = true
	cells, fields, flaw := look.record(block.Cells, len(r.names))
	var why *fault.Error
	switch block.Cells = cells[:start]; {
	case flaw != sound:
		why = r.flawed(flaw, look.line, fields)
		look.skipLine()
	case fields == len(r.names) || r.skips(block, cells[start:], fields):
		return false
	default:
		why = fault.Fail("%s", r.ragged(s.line, fields))
	}
	_ = block.Reject(s.line, s.data[s.at:look.at], why) // the block is lenient
	s.at, s.line = look.at, look.line
	return true
}

// skips reports whether a record is a blank row. With one column, an empty line is how a NULL is written.
func (r *reader) skips(block *infer.Block, cells []infer.Cell, fields int) bool {
	width := len(r.names)
	return width > 1 && (fields < width || fields == width && !r.keepsBlanks) && isBlank(block, cells)
}

func (r *reader) ragged(line, fields int) string {
	return fmt.Sprintf("%s: the row has %s, not %d", r.place(line, min(fields, len(r.names))+1), count(fields, "field"), len(r.names))
}

// isBlank reports whether a record is a line of spaces, or has nothing but empty fields.
func isBlank(block *infer.Block, cells []infer.Cell) bool {
	if len(cells) == 1 {
		return cells[0].Form != infer.Quoted && len(bytes.TrimSpace(block.Text(cells[0]))) == 0
	}
	for _, cell := range cells {
		if cell.Form != infer.Null {
			return false
		}
	}
	return true
}

func (r *reader) flawed(flaw flaw, line, field int) *fault.Error {
	what := "a quote opens the field and is never closed"
	if flaw == textAfterQuote {
		what = "text follows the quote that closes the field"
	}
	return fault.Fail("%s: %s", r.place(line, field), what).
		Fix(`Close the quote, and write a quote inside a field twice (""). If quotes are plain text in this file, add --quote none (quote). %s`, format.OrQuarantine)
}

// place names a field, counted from 1.
func (r *reader) place(line, field int) string {
	place := fmt.Sprintf("%s, line %d, column %d", r.path, line, field)
	if field <= len(r.names) {
		place += fmt.Sprintf(" (%s)", r.names[field-1])
	}
	return place
}

// PlaceOfEnd names the field in which data ends.
func (r *reader) PlaceOfEnd(data []byte, line int) string {
	start := r.wholeRecords(data)
	s := scanner{syntax: r.syntax, data: data[start:], line: line + bytes.Count(data[:start], []byte{r.newline})}
	line = s.line
	_, fields, _ := s.record(nil, 0)
	return r.place(line, fields)
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
