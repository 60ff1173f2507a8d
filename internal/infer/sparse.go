package infer

import (
	"iter"
	"slices"

	"github.com/intact-el/intact/internal/vector"
)

// pieceCells bounds the cells that are laid out at once, however many columns the records leave out.
const pieceCells = 128 << 10

// sparse holds records that each name their own fields, until they are laid out as Cells.
type sparse struct {
	fields []field
	// ends has, for each record, where its fields end.
	ends    []int
	indexes map[string]int
	// latest has, for each name, its last place in fields plus one.
	latest []int
	// expected is the name that is likeliest to come next, and kept how many names whole records have.
	expected, kept int
}

type field struct {
	Cell
	index int32
}

// Start empties a block for records that are made with Set and EndRecord. It keeps Data.
// The column Whole, if that is asked for, has the index 0.
func (b *Block) Start(file string) {
	b.File, b.Names, b.Cells, b.Lines = file, nil, b.Cells[:0], b.Lines[:0]
	b.sparse = sparse{fields: b.fields[:0], ends: b.ends[:0], latest: b.latest[:0], indexes: map[string]int{}}
	if b.Whole != "" {
		b.Index([]byte(b.Whole))
		b.kept = 1
	}
}

// Index returns the place of a column among Names, and adds it if it is new.
func (b *Block) Index(name []byte) int {
	index := b.expected
	if index >= len(b.Names) || b.Names[index] != vector.String(name) {
		var known bool
		if index, known = b.indexes[string(name)]; !known {
			index, b.Names, b.latest = len(b.Names), append(b.Names, string(name)), append(b.latest, 0)
			b.indexes[b.Names[index]] = index
		}
	}
	b.expected = index + 1
	return index
}

// Set gives the open record a value. If it has one at that index already, Set returns that and changes nothing.
func (b *Block) Set(index int, cell Cell) (earlier Cell, repeated bool) {
	if at := b.latest[index]; at > b.recordStart() {
		return b.fields[at-1].Cell, true
	}
	b.fields = append(b.fields, field{cell, int32(index)})
	b.latest[index] = len(b.fields)
	return Cell{}, false
}

// Add appends text to Data, and returns its cell.
func (b *Block) Add(text []byte, form Form) Cell {
	start := len(b.Data)
	b.Data = append(b.Data, text...)
	return b.Since(start, form)
}

// Since returns the cell of what has been appended to Data since it had a length.
func (b *Block) Since(start int, form Form) Cell {
	return Cell{uint32(start), uint32(len(b.Data)), form}
}

func (b *Block) recordStart() int {
	if len(b.ends) == 0 {
		return 0
	}
	return b.ends[len(b.ends)-1]
}

// EndRecord closes the open record, which started on a line.
func (b *Block) EndRecord(line int) {
	b.ends, b.Lines = append(b.ends, len(b.fields)), append(b.Lines, line)
	b.expected, b.kept = 0, len(b.Names)
}

// DropRecord forgets the open record, and the columns that only it named.
func (b *Block) DropRecord() {
	for _, f := range b.fields[b.recordStart():] {
		b.latest[f.index] = 0
	}
	for _, name := range b.Names[b.kept:] {
		delete(b.indexes, name)
	}
	b.fields, b.Names, b.latest, b.expected = b.fields[:b.recordStart()], b.Names[:b.kept], b.latest[:b.kept], 0
}

// Pieces yields at least one block, which together have b's records with their Cells. Each is valid until the next.
func (b *Block) Pieces() iter.Seq[*Block] {
	return func(yield func(*Block) bool) {
		if len(b.ends) == 0 {
			yield(b)
			return
		}
		width, piece, from := len(b.Names), *b, 0
		for first, step := 0, max(pieceCells/max(width, 1), 1); first < b.Rows(); first += step {
			end := min(first+step, b.Rows())
			b.Cells = slices.Grow(b.Cells[:0], (end-first)*width)[:(end-first)*width]
			clear(b.Cells)
			for row, until := range b.ends[first:end] {
				for _, f := range b.fields[from:until] {
					b.Cells[row*width+int(f.index)] = f.Cell
				}
				from = until
			}
			if piece.Cells, piece.Lines = b.Cells, b.Lines[first:end]; !yield(&piece) {
				return
			}
		}
	}
}
