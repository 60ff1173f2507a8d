package format

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/intact-el/intact/internal/infer"
)

const (
	// ChunkBytes keeps a block's text and cells in the processor's cache.
	ChunkBytes = 256 << 10
	// MaxRecordBytes bounds a record, and so a field.
	MaxRecordBytes = 64 << 20
	// OrQuarantine ends the remedy for a malformed record.
	OrQuarantine = "To set such rows aside, add --enforcement quarantine (schema_contract.enforcement)."
)

// Lines is a syntax whose records end with a line.
type Lines interface {
	// WholeRecords returns the length of the records that end in data, which starts with one.
	WholeRecords(data []byte, lenient bool) int
	// PlaceOfEnd names where data ends. It may spoil data, which starts a record on line.
	PlaceOfEnd(data []byte, line int) string
	// TooLong is the error for a record of more than MaxRecordBytes.
	TooLong(place string) error
}

// Chunks hands out a file in chunks of whole records. Only reading and finding a chunk's end
// are done in turn, so that cutting it into cells, which is most of the work, is done in parallel.
type Chunks struct {
	Text     io.ReadCloser
	Encoding Encoding
	Newline  byte
	// Rest has been read but not handed out. It starts a record, on Line.
	Rest []byte
	Line int
	// Ended is what the last read returned, and Failed what every further chunk does.
	Ended, Failed error

	mu     sync.Mutex
	offset int64
}

func (c *Chunks) Close() error { return c.Text.Close() }

// Take puts the next whole records in block.Data, and returns their first line.
func (c *Chunks) Take(block *infer.Block, syntax Lines) (int, error) {
	line, err := c.take(block, syntax)
	if err != nil {
		return 0, err
	}
	if at := c.Encoding.FirstInvalid(block.Data); at >= 0 {
		return 0, c.Encoding.Invalid(syntax.PlaceOfEnd(block.Data[:at], line))
	}
	return line, nil
}

func (c *Chunks) take(block *infer.Block, syntax Lines) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if block.Offset = c.offset; c.Failed != nil {
		return 0, c.Failed
	}
	data := block.Data[:0]
	data = append(data, c.Rest...)
	for {
		if c.Ended == nil {
			// Growing by a share of what is there keeps the search for a long record's end linear.
			data, c.Ended = ReadMore(c.Text, data, max(ChunkBytes-len(data), ChunkBytes/2, len(data)/2))
		}
		end := len(data)
		switch {
		case c.Ended == nil:
			end = syntax.WholeRecords(data, block.Lenient)
		case errors.Is(c.Ended, io.EOF):
			c.Failed = io.EOF
		default:
			c.Failed = ReadError(syntax.PlaceOfEnd(data, c.Line), c.Ended)
			return 0, c.Failed
		}
		if end > 0 || c.Ended != nil {
			line := c.Line
			block.Data, block.Size, c.Rest = data[:end], end, append(c.Rest[:0], data[end:]...)
			c.Line, c.offset = line+bytes.Count(block.Data, []byte{c.Newline}), c.offset+int64(end)
			return line, nil
		}
		if len(data) > MaxRecordBytes {
			c.Failed = syntax.TooLong(syntax.PlaceOfEnd(data, c.Line))
			return 0, c.Failed
		}
	}
}

// ReadMore appends n bytes to data, but none past what shows a record to be too long.
// Unlike io.ReadFull it keeps a clean end apart from an unexpected one.
func ReadMore(text io.Reader, data []byte, n int) (_ []byte, err error) {
	end := min(len(data)+n, max(MaxRecordBytes, len(data))+1)
	for data = slices.Grow(data, end-len(data)); len(data) < end && err == nil; data = data[:len(data)+n] {
		n, err = text.Read(data[len(data):end])
	}
	return data, err
}
