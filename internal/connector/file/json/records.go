package json

import (
	"bytes"
	"unicode/utf8"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/infer"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// Records cuts JSON objects that come one at a time, such as messages, into a block.
type Records struct{ cutter }

// Start empties a block, and has the records go into it.
func (r *Records) Start(block *infer.Block, name string) {
	block.Data, block.Malformed = block.Data[:0], block.Malformed[:0]
	block.Start(name)
	r.block = block
}

// Add cuts a record, or says what is wrong with it. Number tells it from the others.
func (r *Records) Add(record []byte, number int) *fault.Error {
	if !utf8.Valid(record) {
		return fault.Fail("it is not UTF-8, so it is no JSON")
	}
	start := len(r.block.Data)
	r.block.Data = append(r.block.Data, bytes.TrimRight(record, space)...)
	switch f := r.cut(start, len(r.block.Data), number); f {
	case nil:
		return nil
	case errTooWide:
		return fault.Fail("with it, the records have too many different keys").Fix("Load it otherwise: %s.", keepWhole)
	default:
		return fault.Fail("%s", f.what)
	}
}

// NewObjectSpeller returns the function that appends some columns of a row as a JSON object. Columns describe the whole batch.
func NewObjectSpeller(columns connector.Columns, names []string) func(dst []byte, batch *vector.Batch, row int) []byte {
	var picked connector.Columns
	var places []int
	for _, name := range names {
		at := columns.Index(name)
		picked, places = append(picked, columns[at]), append(places, at)
	}
	o, view := newObject(format.Layout{Columns: picked}, valueFormatter), vector.Batch{Columns: make([]*vector.Vector, len(places))}
	return func(dst []byte, batch *vector.Batch, row int) []byte {
		for i, at := range places {
			view.Columns[i] = batch.Columns[at]
		}
		dst, _ = o.spell(dst, &view, row) // which never fails
		return dst
	}
}

// ISO returns the formatter of a type's canonical text, with the T and Z of ISO 8601 in a timestamp.
func ISO(t types.Type) vector.Formatter {
	if t.Kind == types.Timestamp {
		return iso(vector.NewFormatter(t))
	}
	return vector.NewFormatter(t)
}
