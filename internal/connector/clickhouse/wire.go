package clickhouse

import (
	"fmt"
	"io"
	"slices"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// wire is a format in which batches travel. It is not safe for concurrent use.
type wire interface {
	// clause completes an insert whose data follows it.
	clause() string
	write(out io.Writer, batch *vector.Batch) error
}

func isOpaque(column connector.Column) bool { return column.Type.Kind == types.Opaque }

// newWire returns Native unless the user asked for text, or a column arrives as RowBinary.
func newWire(columns connector.Columns, config connector.Config) (wire, error) {
	encoders := make([]encoder, len(columns))
	for i, column := range columns {
		var err error
		if encoders[i], err = newEncoder(column); err != nil {
			return nil, err
		}
	}
	switch {
	case config.ExportFormat == formatTSV:
		return newTSVWire(columns, encoders, config.TransferEncoding)
	case slices.ContainsFunc(columns, isOpaque):
		return newRowBinaryWire(columns, encoders), nil
	}
	return newNativeWire(columns, encoders), nil
}

func unfitError(column string, err error) error {
	return fault.Fail("column %q: %w", column, err).Fix("Correct the value, or give the column another target_type.")
}

// nativeWire holds one batch as a Native block.
type nativeWire struct {
	rows    int
	columns []nativeColumn
	input   proto.Input
	// awaited is set once the server has said which columns it waits for.
	awaited bool
	// encoded is shared by the columns, so that it grows with a batch and not with each column's largest value.
	encoded []byte
	header  proto.Buffer
}

// nativeColumn is a proto.ColInput.
type nativeColumn struct {
	encoder
	block *nativeWire
	// The column is block.encoded[start:end], then stored.
	start, end int
	stored     []byte
}

func newNativeWire(columns connector.Columns, encoders []encoder) *nativeWire {
	w := &nativeWire{columns: make([]nativeColumn, len(columns))}
	for i, column := range columns {
		w.columns[i] = nativeColumn{encoder: encoders[i], block: w}
		w.input = append(w.input, proto.InputColumn{Name: column.Name, Data: &w.columns[i]})
	}
	return w
}

func (*nativeWire) clause() string { return " FORMAT Native" }

// load makes batch the block. The block borrows the batch's memory.
func (w *nativeWire) load(batch *vector.Batch) (err error) {
	w.encoded = w.encoded[:0]
	for i, v := range batch.Columns {
		column := &w.columns[i]
		column.start = len(w.encoded)
		if column.nullable {
			w.encoded = v.AppendNullMap(w.encoded)
		}
		if column.asStored {
			column.stored = v.Data
		} else if w.encoded, err = column.appendColumn(w.encoded, v); err != nil {
			return unfitError(w.input[i].Name, err)
		}
		column.end = len(w.encoded)
	}
	w.rows = batch.Rows
	return nil
}

func (w *nativeWire) write(out io.Writer, batch *vector.Batch) error {
	if err := w.load(batch); err != nil {
		return err
	}
	chain := proto.NewWriter(out, &w.header)
	// Revision 0 is the format as it is outside the native protocol.
	if err := (proto.Block{Columns: len(w.input), Rows: w.rows}).WriteBlock(chain, 0, w.input); err != nil {
		return err
	}
	_, err := chain.Flush()
	return err
}

func (c *nativeColumn) Type() proto.ColumnType {
	if c.nullable {
		return proto.ColumnType("Nullable(" + c.bare + ")")
	}
	return proto.ColumnType(c.bare)
}

// Infer is how the driver passes on the header with which the server accepts an insert.
func (c *nativeColumn) Infer(proto.ColumnType) error {
	c.block.awaited = true
	return nil
}

func (c *nativeColumn) Rows() int { return c.block.rows }

func (c *nativeColumn) EncodeColumn(b *proto.Buffer) {
	b.Buf = append(append(b.Buf, c.block.encoded[c.start:c.end]...), c.stored...)
}

func (c *nativeColumn) WriteColumn(w *proto.Writer) {
	for _, piece := range [...][]byte{c.block.encoded[c.start:c.end], c.stored} {
		if len(piece) > 0 {
			w.ChainWrite(piece)
		}
	}
}

// rowWire writes a batch row by row.
type rowWire struct {
	format string
	// If structure is set, the server reads the data as having it, and inserts the selected expressions.
	structure, selected string
	columns             []string
	// cells write a value that is not NULL, with whatever stands before it.
	cells []appendValue
	null  string
	// separators follow each column.
	separators []string
	encoded    []byte
}

func newRowBinaryWire(columns connector.Columns, encoders []encoder) *rowWire {
	w := &rowWire{format: "RowBinary", columns: columns.Names(), null: "\x01", separators: make([]string, len(columns))}
	for _, e := range encoders {
		cell := e.value
		if e.nullable {
			cell = func(dst []byte, v *vector.Vector, row int) ([]byte, error) { return e.value(append(dst, 0), v, row) }
		}
		w.cells = append(w.cells, cell)
	}
	return w
}

func (w *rowWire) clause() string {
	if w.structure == "" {
		return " FORMAT " + w.format
	}
	return fmt.Sprintf(" SELECT %s FROM input(%s) FORMAT %s", w.selected, syntax.Text(w.structure), w.format)
}

// inlineStart and inline make an insert that holds its data, for the native protocol,
// where input reads only Native blocks. Rows are appended to the start.
func (w *rowWire) inlineStart(insert string) []byte {
	if w.structure == "" {
		return []byte(insert + w.clause() + "\n")
	}
	return nil
}

func (w *rowWire) inline(insert string, filled []byte) string {
	if w.structure == "" {
		return vector.String(filled)
	}
	return fmt.Sprintf("%s SELECT %s FROM format(%s, %s, %s)", insert, w.selected, w.format, syntax.Text(w.structure), syntax.Text(vector.String(filled)))
}

func (w *rowWire) appendRows(dst []byte, batch *vector.Batch) (_ []byte, err error) {
	dst = slices.Grow(dst, batch.Size())
	for row := range batch.Rows {
		for i, v := range batch.Columns {
			if v.IsNull(row) {
				dst = append(dst, w.null...)
			} else if dst, err = w.cells[i](dst, v, row); err != nil {
				return nil, unfitError(w.columns[i], err)
			}
			dst = append(dst, w.separators[i]...)
		}
	}
	return dst, nil
}

func (w *rowWire) write(out io.Writer, batch *vector.Batch) (err error) {
	if w.encoded, err = w.appendRows(w.encoded[:0], batch); err == nil {
		_, err = out.Write(w.encoded)
	}
	return err
}
