package xlsx

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/connector/file/inferred"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/infer"
)

const (
	// headRows is how many rows show the header, unless they pass headBytes.
	headRows  = 100
	headBytes = 1 << 20
	// blankRowsPerBlock bounds a block of rows that take no bytes.
	blankRowsPerBlock = 64 << 10
)

// reader walks one sheet.
type reader struct {
	*inferred.Serial
	rows
	book    *workbook
	table   *table
	options connector.FileOptions
	// head are the rows that have been read to find the header, and are below it.
	head   []row
	header int
	// names are those of the sheet's columns, as far as any has had a value, and spelled what the header has for them.
	names, spelled []string
	// The columns from first up to end are in the table even if they are empty.
	first, end int
	// failed says why the header could not be found.
	failed error
}

func (t *table) openReader(ctx context.Context, path string, options connector.FileOptions, cache *stringCache) (_ inferred.Reader, err error) {
	at := t.sheets[path]
	book, err := openWorkbook(ctx, at.file)
	if err != nil {
		return nil, err
	}
	r := &reader{book: book, table: t, options: options, name: fmt.Sprintf("%s, sheet %q", book.path, at.sheet.name), from1904: book.from1904}
	if r.part, err = book.open(at.sheet.part); err != nil {
		return nil, errors.Join(err, book.Close())
	}
	r.Serial = inferred.NewSerial(book.path, r.walk)
	if r.strings, err = cache.of(book); err == nil {
		r.styles, err = readStyles(book)
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	// A sheet that is not asked for must not keep the others from being read.
	r.failed = r.readHead()
	return r, nil
}

func (r *reader) Close() error {
	r.Stop()
	_ = r.part.Close() // it repeats the error of a read
	return r.book.Close()
}

func (*reader) Notation(stated infer.Notation) infer.Notation { return stated.Sheet() }

func (r *reader) Layout() string {
	if r.header == 0 {
		return "a sheet with no header"
	}
	return fmt.Sprint("a sheet with the header in row ", r.header)
}

func (r *reader) readHead() error {
	stated := r.options.HeaderRow
	for size := 0; len(r.head) < headRows && (size < headBytes || len(r.head) < 2); {
		var next row
		if err := r.next(&next); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if stated == nil && (len(r.head) > 0 || !next.isBlank()) || stated != nil && next.number >= *stated {
			r.head, size = append(r.head, next), size+len(next.data)
		}
	}
	if stated != nil && *stated > 0 && (len(r.head) == 0 || r.head[0].number != *stated) {
		return fault.Refuse("%s has nothing in row %d", r.name, *stated).Fix("Check --header-row (header_row).")
	}
	if len(r.head) == 0 {
		return nil
	}
	if stated == nil {
		index, err := format.FindHeader(r.name, grid(r.head))
		if err != nil {
			return err
		}
		r.head = r.head[index:]
	}
	r.nameColumns(stated == nil || *stated > 0)
	return r.table.first.Compare(r.name, r.names[r.first:r.end])
}

func (r *reader) nameColumns(hasHeader bool) {
	r.first = format.MaxColumns
	for _, row := range r.head {
		r.first = min(r.first, row.cells[0].column)
	}
	top := r.head[0]
	r.end = top.cells[len(top.cells)-1].column + 1
	if r.spelled = make([]string, r.end); hasHeader {
		for _, c := range top.cells {
			r.spelled[c.column] = string(top.text(c))
		}
		r.header, r.head = top.number, r.head[1:]
	}
	r.names = format.ColumnNames(r.spelled)
}

// grid returns rows as a CSV file would have them, without the margin or a note that stands to the right.
func grid(head []row) []format.Row {
	first, ends := format.MaxColumns, make([]int, len(head))
	for i, r := range head {
		first, ends[i] = min(first, r.cells[0].column), r.cells[len(r.cells)-1].column+1
	}
	slices.Sort(ends)
	end := ends[len(ends)-1]
	if len(ends) > 2 && ends[len(ends)-2] > first+1 {
		end = ends[len(ends)-2]
	}
	rows := make([]format.Row, len(head))
	for i, r := range head {
		rows[i] = format.Row{Line: r.number, Cells: make([]string, end-first)}
		for _, c := range r.cells {
			if c.column < end {
				rows[i].Cells[c.column-first] = string(r.text(c))
			}
		}
	}
	return rows
}

func (r *reader) walk(block *infer.Block, more func() *infer.Block) error {
	if r.failed != nil || r.names == nil {
		return r.failed
	}
	var (
		next    row
		counted int64
	)
	r.startBlock(block)
	for above := r.header; ; above = next.number {
		if len(r.head) > 0 {
			next, r.head = r.head[0], r.head[1:]
		} else if err := r.next(&next); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for blank := above + 1; r.options.KeepBlankRows && blank < next.number; blank++ {
			if block.EndRecord(blank); block.Rows() >= blankRowsPerBlock {
				if block = r.nextBlock(more); block == nil {
					return nil
				}
			}
		}
		for _, c := range next.cells {
			if c.column >= len(r.names) {
				r.names = format.ColumnNames(append(r.spelled, make([]string, format.MaxColumns-r.end)...))
			}
			block.Set(block.Index([]byte(r.names[c.column])), block.Add(next.text(c), c.Form))
		}
		block.EndRecord(next.number)
		if block.Size, counted = block.Size+int(r.End()-counted), r.End(); max(block.Size, len(block.Data)) >= format.ChunkBytes {
			if block = r.nextBlock(more); block == nil {
				return nil
			}
		}
	}
}

func (r *reader) nextBlock(more func() *infer.Block) *infer.Block {
	block := more()
	if block != nil {
		r.startBlock(block)
	}
	return block
}

func (r *reader) startBlock(block *infer.Block) {
	for _, name := range r.names[r.first:r.end] {
		block.Index([]byte(name))
	}
}
