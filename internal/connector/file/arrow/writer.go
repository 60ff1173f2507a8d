package arrow

import (
	"bufio"
	"cmp"
	"io"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/intact-el/intact/internal/connector/file/columnar"
	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// batchWriter is arrow-go's writer of a file, or of a stream.
type batchWriter interface {
	Write(arrow.RecordBatch) error
	Close() error
}

// Output returns the writer of Arrow IPC files. It does not compress, so that readers can map them into memory.
func Output() format.Output {
	return output(fileNames(), func(w io.Writer, schema *arrow.Schema) (batchWriter, error) {
		return ipc.NewFileWriter(w, ipc.WithSchema(schema))
	})
}

// StreamOutput returns the writer of Arrow IPC streams.
func StreamOutput() format.Output {
	return output(streamNames(), func(w io.Writer, schema *arrow.Schema) (batchWriter, error) {
		return ipc.NewWriter(w, ipc.WithSchema(schema)), nil
	})
}

func output(names []string, open func(io.Writer, *arrow.Schema) (batchWriter, error)) format.Output {
	return format.Output{
		Names: names, Packed: true, Dialect: columnar.Dialect{System: "arrow", Wire: "Arrow record batches", Spell: spell},
		Start: func(to io.Writer, layout format.Layout) (_ format.Writer, err error) {
			fields := make([]arrow.Field, len(layout.Columns))
			for i, column := range layout.Columns {
				fields[i] = arrow.Field{Name: column.Name, Nullable: column.Type.Nullable}
				if fields[i].Type, err = typeOf(column.Type); err != nil {
					return nil, err
				}
			}
			w := &writer{schema: arrow.NewSchema(fields, nil), out: bufio.NewWriterSize(to, 64<<10)}
			w.batches, err = open(w.out, w.schema)
			return w, err
		},
	}
}

func spell(t types.Type) string {
	scale := 6
	if t.Scale > 6 {
		scale = 9
	}
	switch t.Kind {
	case types.Int:
		if t.Bits <= 64 {
			return t.String()
		}
		return columnar.SpellDecimal(t, types.MaxFixedPrecision)
	case types.Decimal:
		return columnar.SpellDecimal(t, types.MaxFixedPrecision)
	case types.Text:
		return "string"
	case types.Bytes:
		return "binary"
	case types.Time:
		if t.WithinDay() {
			return types.NewTime(scale).String()
		}
	case types.Timestamp:
		return columnar.SpellTimestamp(t, scale)
	case types.Bool, types.Float, types.Date, types.UUID, types.JSON:
		return t.String()
	}
	return ""
}

// typeOf returns the Arrow type of one of the dialect's.
func typeOf(t types.Type) (arrow.DataType, error) {
	numbers, unit := arrow.PrimitiveTypes, arrow.Second+arrow.TimeUnit(t.Scale/3)
	switch t.Kind {
	case types.Bool:
		return arrow.FixedWidthTypes.Boolean, nil
	case types.Int:
		if t.Unsigned {
			return map[int]arrow.DataType{8: numbers.Uint8, 16: numbers.Uint16, 32: numbers.Uint32, 64: numbers.Uint64}[t.Bits], nil
		}
		return map[int]arrow.DataType{8: numbers.Int8, 16: numbers.Int16, 32: numbers.Int32, 64: numbers.Int64}[t.Bits], nil
	case types.Decimal:
		if vector.Width(t) > 16 {
			return arrow.NewDecimalType(arrow.DECIMAL256, int32(t.Precision), int32(t.Scale))
		}
		return arrow.NewDecimalType(arrow.DECIMAL128, int32(t.Precision), int32(t.Scale)) // few readers know the narrower ones
	case types.Float:
		return map[int]arrow.DataType{32: numbers.Float32, 64: numbers.Float64}[t.Bits], nil
	case types.Date:
		return numbers.Date32, nil
	case types.Time:
		return &arrow.Time64Type{Unit: unit}, nil
	case types.Timestamp:
		if t.Zone == types.WallClock {
			return &arrow.TimestampType{Unit: unit}, nil
		}
		return &arrow.TimestampType{Unit: unit, TimeZone: "UTC"}, nil
	case types.UUID:
		return extensions.NewUUIDType(), nil
	case types.JSON:
		return extensions.NewJSONType(arrow.BinaryTypes.String)
	case types.Text:
		return arrow.BinaryTypes.String, nil
	}
	return arrow.BinaryTypes.Binary, nil
}

// writer takes each batch as one record batch.
type writer struct {
	schema *arrow.Schema

	mu      sync.Mutex
	out     *bufio.Writer
	batches batchWriter
}

func (w *writer) Encoder() format.Encoder {
	return &encoder{file: w, columns: make([]buffers, w.schema.NumFields())}
}

func (w *writer) Finish() error { return cmp.Or(w.batches.Close(), w.out.Flush()) }

type encoder struct {
	file    *writer
	columns []buffers
}

func (e *encoder) Flush() error { return nil }

func (e *encoder) Write(batch *vector.Batch) error {
	w, arrays := e.file, make([]arrow.Array, len(e.columns))
	for i, v := range batch.Columns {
		arrays[i] = e.columns[i].view(w.schema.Field(i).Type, v)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.batches.Write(array.NewRecordBatch(w.schema, arrays, int64(batch.Rows)))
}

// buffers hold the parts of an array that a vector lacks.
type buffers struct {
	valid, bits []byte
	wide        vector.Vector
}

// view returns an array that shares v's memory.
func (b *buffers) view(t arrow.DataType, v *vector.Vector) arrow.Array {
	rows, nulls, data := v.Len(), 0, v.Data
	parts := []*memory.Buffer{nil}
	if v.HasNulls() {
		b.valid = bitmap(b.valid, rows, func(row int) bool { return !v.IsNull(row) })
		parts[0], nulls = memory.NewBufferBytes(b.valid), rows-bitutil.CountSetBits(b.valid, 0, rows)
	}
	switch {
	case v.Width == 0:
		parts = append(parts, memory.NewBufferBytes(arrow.GetBytes(v.Offsets)))
	case t.ID() == arrow.BOOL:
		b.bits = bitmap(b.bits, rows, func(row int) bool { return v.Data[row] != 0 })
		data = b.bits
	case t.ID() == arrow.DECIMAL128 && v.Width < 16:
		b.wide.Width = 16
		b.wide.Reset()
		for row := range rows {
			b.wide.AppendInt(v.Int(row))
		}
		data = b.wide.Data
	}
	return array.MakeFromData(array.NewData(t, rows, append(parts, memory.NewBufferBytes(data)), nil, nulls, 0))
}

func bitmap(bits []byte, rows int, set func(row int) bool) []byte {
	bits = slices.Grow(bits[:0], (rows+7)/8)[:(rows+7)/8]
	clear(bits)
	for row := range rows {
		if set(row) {
			bitutil.SetBit(bits, row)
		}
	}
	return bits
}
