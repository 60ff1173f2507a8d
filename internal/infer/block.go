// Package infer finds the types of values that arrive as text, and parses them into vectors.
//
// Each value has a profile: what it could be, and how it is spelled. A [Column] joins the
// profiles that it observes, so its type does not depend on their order. Its [Parser] takes
// only values that would have left that type as it is, so a sample proposes and never decides.
package infer

import (
	"bytes"

	"github.com/intact-el/intact/internal/fault"
)

// Form is what a file's syntax says about a value.
type Form uint8

const (
	// Null is no value: an empty field, a null or an absent key.
	Null Form = iota
	// Bare text may be anything.
	Bare
	// Quoted text may be anything too, since some writers quote every field.
	Quoted
	// Number is a number by its syntax, as in JSON. It is never taken for a code.
	Number
	// String is text by its syntax, as in JSON. It may be a date or time, for which JSON has no other form.
	String
	// Boolean is true or false by its syntax.
	Boolean
	// Nested is a JSON object or array.
	Nested
)

// Cell locates a value in a Block's Data.
type Cell struct {
	Start, End uint32
	Form       Form
}

// Block is some records of one file, cut into cells. It is reused.
type Block struct {
	// Lenient asks the reader to list malformed records, where it would fail at the first.
	Lenient bool
	// Whole, if set, asks for one column of that name, which has each record as it is written.
	Whole string

	File string
	// Number is the file's place among those of its table.
	Number int
	// Offset orders the blocks of a file, and Size is how much of its text this one stands for.
	Offset int64
	Size   int
	// Names are the block's columns, all different. They are replaced, never changed in place.
	Names []string
	// Data is valid UTF-8 within each cell.
	Data []byte
	// Cells holds len(Names) cells for each record.
	Cells []Cell
	// Lines holds the line on which each record starts.
	Lines     []int
	Malformed []Malformed

	sparse
}

// Malformed is a record that cannot be cut into its fields.
type Malformed struct {
	File   string
	Line   int
	Text   string
	Reason string
}

// Reject returns why a record is malformed, unless the block is lenient and so lists it.
func (b *Block) Reject(line int, text []byte, why *fault.Error) error {
	if !b.Lenient {
		return why
	}
	b.Malformed = append(b.Malformed, Malformed{b.File, line, string(bytes.TrimRight(text, "\r\n")), why.Cause.Error()})
	return nil
}

// Rows returns the number of records.
func (b *Block) Rows() int { return len(b.Lines) }

// Text returns a cell's value.
func (b *Block) Text(cell Cell) []byte { return b.Data[cell.Start:cell.End] }

// Slice returns the records from first up to end, without copying them.
func (b *Block) Slice(first, end int) Block {
	part := *b
	part.Cells, part.Lines = b.Cells[first*len(b.Names):end*len(b.Names)], b.Lines[first:end]
	return part
}

// trim drops the spaces that pad a number or date.
func trim(text []byte) []byte {
	for len(text) > 0 && text[0] == ' ' {
		text = text[1:]
	}
	for len(text) > 0 && text[len(text)-1] == ' ' {
		text = text[:len(text)-1]
	}
	return text
}
