// Package infer finds the types of values that arrive as text, and parses them into vectors.
//
// Each value has a profile: what it could be, and how it is spelled. A [Column] joins the
// profiles that it observes, so its type does not depend on their order. Its [Parser] takes
// only values that would have left that type as it is, so a sample proposes and never decides.
package infer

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
	// String is text by its syntax, as in JSON. It may be a date, a time or a UUID, but no number or boolean.
	String
)

// Cell locates a value in a Block's Data.
type Cell struct {
	Start, End uint32
	Form       Form
}

// Block is some records of one file, cut into cells. It is reused.
type Block struct {
	File string
	// Names are the block's columns, all different. They are replaced, never changed in place.
	Names []string
	// Data is valid UTF-8 within each cell.
	Data []byte
	// Cells holds len(Names) cells for each record.
	Cells []Cell
	// Lines holds the line on which each record starts.
	Lines []int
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
