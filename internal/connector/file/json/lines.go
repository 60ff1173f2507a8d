package json

import (
	"bytes"

	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/infer"
)

// lines reads a file that has a record on each line.
type lines struct {
	format.Chunks
	notation
	path   string
	values bool
}

func (*lines) Layout() string { return "JSON Lines" }

func (r *lines) Next(block *infer.Block) error {
	line, err := r.Take(block, r)
	if err != nil {
		return err
	}
	// A NUL so early is UTF-16 without its byte-order mark.
	if block.Offset == 0 && bytes.IndexByte(block.Data[:min(len(block.Data), 2)], 0) >= 0 {
		return r.Encoding.Invalid(r.PlaceOfEnd(nil, line))
	}
	block.Start(r.path)
	c, end := cutter{block: block, values: r.values}, 0
	for text := range bytes.Lines(block.Data) {
		// Files that were joined have a byte-order mark for each.
		record := bytes.TrimPrefix(text, []byte("\ufeff"))
		end += len(text)
		start := end - len(record)
		if record = bytes.TrimRight(record, space); len(record) > 0 {
			if f := c.cut(start, start+len(record), line); f != nil {
				if err := c.reject(record, format.Position{Line: line, Column: 1}, f); err != nil {
					return err
				}
			}
		}
		line++
	}
	return nil
}

func (*lines) WholeRecords(data []byte, _ bool) int { return bytes.LastIndexByte(data, '\n') + 1 }

func (r *lines) PlaceOfEnd(data []byte, line int) string {
	return format.Position{Line: line, Column: 1}.After(data).In(r.path)
}

func (*lines) TooLong(place string) error {
	return fault.Fail("%s: %w", place, format.ErrTooLong).Fix("If the line is a list of records, add --file-format json (format).")
}
