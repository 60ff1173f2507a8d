package csv

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/infer"
)

const (
	// chunkBytes keeps a block's text and cells in the processor's cache.
	chunkBytes = 256 << 10
	// maxRecordBytes bounds a record, and so a field.
	maxRecordBytes = 64 << 20
	// raggedShown is how many ragged rows one error lists.
	raggedShown = 5
)

// reader hands out a file in chunks of whole records. Only reading and finding a chunk's end
// are done in turn; cutting it into cells, which is most of the work, is done in parallel.
type reader struct {
	*options
	layout
	path string

	mu   sync.Mutex
	text io.ReadCloser
	// rest has been read but not handed out. It starts a record, on line.
	rest []byte
	line int
	// ended is what the last read returned, and failed what every further chunk does.
	ended, failed error

	// busy is shared by the calls of Next. An error waits for them, so that the file's first is the one reported.
	busy       sync.RWMutex
	failedLine int
}

func (r *reader) Close() error { return r.text.Close() }

func (r *reader) Next(block *infer.Block) error {
	if err := r.next(block); err == nil || err == io.EOF { //nolint:errorlint // only the bare value is a clean end
		return err
	}
	r.busy.Lock()
	defer r.busy.Unlock()
	return r.failed
}

func (r *reader) next(block *infer.Block) error {
	r.busy.RLock()
	defer r.busy.RUnlock()
	line, err := r.chunk(block)
	if err != nil {
		return err
	}
	block.File, block.Names, block.Cells, block.Lines = r.path, r.names, block.Cells[:0], block.Lines[:0]
	if at := r.encoding.FirstInvalid(block.Data); at >= 0 {
		return r.fail(line, r.encoding.Invalid(r.placeOfEnd(block.Data[:at], line)))
	}
	if err := r.cut(block, line); err != nil {
		return r.fail(line, err)
	}
	dropEmptyTail(block, r.named)
	return nil
}

// fail keeps the error of a chunk that starts on line, unless an earlier chunk has one.
func (r *reader) fail(line int, err error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failedLine == 0 || line < r.failedLine {
		r.failed, r.failedLine = err, line
	}
	return err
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

// chunk puts the next whole records in block.Data, and returns their first line.
func (r *reader) chunk(block *infer.Block) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failed != nil {
		return 0, r.failed
	}
	data := block.Data[:0]
	data = append(data, r.rest...)
	for {
		if r.ended == nil {
			// Growing by a share of what is there keeps the search for a long record's end linear.
			data, r.ended = readMore(r.text, data, max(r.chunkBytes-len(data), r.chunkBytes/2, len(data)/2))
		}
		end := len(data)
		switch {
		case r.ended == nil:
			end = r.wholeRecords(data)
		case errors.Is(r.ended, io.EOF):
			r.failed = io.EOF
		default:
			r.failed = format.ReadError(r.placeOfEnd(data, r.line), r.ended)
			return 0, r.failed
		}
		if end > 0 || r.ended != nil {
			line := r.line
			block.Data, r.rest = data[:end], append(r.rest[:0], data[end:]...)
			r.line += bytes.Count(block.Data, []byte{r.newline})
			return line, nil
		}
		if len(data) > maxRecordBytes {
			r.failed = tooLong(r.placeOfEnd(data, r.line))
			return 0, r.failed
		}
	}
}

func tooLong(place string) error {
	return fault.Fail("%s: the record is longer than the limit of %d MiB", place, maxRecordBytes>>20).
		Fix("Look for a quote that is never closed. If quotes are plain text in this file, add --quote none (quote).")
}

// readMore appends n bytes to data, but none past what shows a record to be too long.
// Unlike io.ReadFull it keeps a clean end apart from an unexpected one.
func readMore(text io.Reader, data []byte, n int) (_ []byte, err error) {
	end := min(len(data)+n, max(maxRecordBytes, len(data))+1)
	for data = slices.Grow(data, end-len(data)); len(data) < end && err == nil; data = data[:len(data)+n] {
		n, err = text.Read(data[len(data):end])
	}
	return data, err
}

func (r *reader) cut(block *infer.Block, line int) error {
	var ragged []string
	s, width := scanner{syntax: r.syntax, data: block.Data, line: line}, len(r.names)
	for s.at < len(s.data) && len(ragged) < raggedShown {
		line, start := s.line, len(block.Cells)
		cells, fields, flaw := s.record(block.Cells, width)
		switch {
		case flaw != sound && ragged == nil:
			return r.flawed(flaw, s.line, fields)
		case flaw != sound:
			s.at = len(s.data)
		// With one column, an empty line is how a NULL is written.
		case width > 1 && (fields < width || fields == width && !r.keepBlankRows) && isBlank(block, cells[start:]):
			block.Cells = cells[:start]
		case fields != width:
			ragged = append(ragged, fmt.Sprintf("%s: the row has %s, not %d", r.place(line, min(fields, width)+1), count(fields, "field"), width))
			block.Cells = cells[:start]
		default:
			block.Cells, block.Lines = cells, append(block.Lines, line)
		}
	}
	if ragged != nil {
		return fault.Fail("%s", strings.Join(ragged, "\n")).Fix("Give each row a field for every column, and put quotes around a field that holds %s. "+
			"The file was read as %s; if that is wrong, set --delimiter or --header-row (delimiter, header_row).", describeDelimiter(r.delimiter), r.Layout())
	}
	return nil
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

func (r *reader) flawed(flaw flaw, line, field int) error {
	what := "a quote opens the field and is never closed"
	if flaw == textAfterQuote {
		what = "text follows the quote that closes the field"
	}
	return fault.Fail("%s: %s", r.place(line, field), what).
		Fix(`Close the quote, and write a quote inside a field twice (""). If quotes are plain text in this file, add --quote none (quote).`)
}

// place names a field, counted from 1.
func (r *reader) place(line, field int) string {
	place := fmt.Sprintf("%s, line %d, column %d", r.path, line, field)
	if field <= len(r.names) {
		place += fmt.Sprintf(" (%s)", r.names[field-1])
	}
	return place
}

// placeOfEnd names the field in which data ends. It spoils data, which starts a record on line.
func (r *reader) placeOfEnd(data []byte, line int) string {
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
