package postgres

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

const (
	copyHeader  = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	copyTrailer = "\xff\xff"
	nullField   = "\xff\xff\xff\xff"
	// copyChunk is what pgconn sends in one message.
	copyChunk = 65536 - 5
	// maxValueBytes is the most that the server can hold in one value.
	maxValueBytes = 1<<30 - 5
)

// encoder appends a value's length and binary form, or returns nil if the column cannot hold it.
type encoder func(dst []byte, v *vector.Vector, row int) []byte

// rowEncoder turns batches into a binary COPY stream.
type rowEncoder struct {
	columns  connector.Columns
	encoders []encoder
	// prefixes is set for the columns whose values go as they are, after these bytes.
	prefixes [][]byte
	out      io.Writer
	buffer   []byte
}

func newRowEncoder(columns connector.Columns, oids []uint32, out io.Writer) (*rowEncoder, error) {
	e := &rowEncoder{
		columns: columns, encoders: make([]encoder, len(columns)), prefixes: make([][]byte, len(columns)),
		out: out, buffer: append(make([]byte, 0, 2*copyChunk), copyHeader...),
	}
	for i, column := range columns {
		t := column.Type
		if want := binaryOID(t); want != 0 && want != oids[i] && oids[i] != moneyOID || t.Kind == types.JSON && t.Closed {
			return nil, fault.Fail("the column %q of type %s cannot be written from a %s", column.Name, t.Native, t)
		}
		if e.encoders[i] = newEncoder(t, oids[i]); t.Kind == types.JSON && oids[i] == jsonbOID {
			e.prefixes[i] = []byte{1} // the version of its format
		}
	}
	return e, nil
}

func (e *rowEncoder) write(batch *vector.Batch) (err error) {
	buffer := e.buffer
	for row := range batch.Rows {
		buffer = binary.BigEndian.AppendUint16(buffer, uint16(len(e.encoders)))
		for i, encode := range e.encoders {
			v := batch.Columns[i]
			switch {
			case v.IsNull(row):
				buffer = append(buffer, nullField...)
			case len(v.Marks) > 0 && isMarked(v, row):
				buffer = appendMarked(buffer, e.columns[i].Type, v, row)
			case encode != nil:
				buffer = encode(buffer, v, row)
			default:
				value, prefix := v.Data[v.Offsets[row]:v.Offsets[row+1]], e.prefixes[i]
				buffer = binary.BigEndian.AppendUint32(buffer, uint32(len(prefix)+len(value)))
				if len(prefix) > 0 {
					buffer = append(buffer, prefix...)
				}
				if len(value) < copyChunk {
					buffer = append(buffer, value...)
				} else if buffer, err = e.sendLarge(buffer, value); err != nil {
					return err
				}
			}
			if buffer == nil {
				return e.misfit(i, v, row)
			}
		}
		if len(buffer) >= copyChunk {
			whole := len(buffer) - len(buffer)%copyChunk
			if _, err := e.out.Write(buffer[:whole]); err != nil {
				return err
			}
			buffer = append(buffer[:0], buffer[whole:]...)
		}
	}
	e.buffer = buffer
	return nil
}

// sendLarge sends a value from where it lies, so that the buffer stays small.
func (e *rowEncoder) sendLarge(buffer, value []byte) ([]byte, error) {
	if len(value) > maxValueBytes {
		return nil, nil
	}
	if _, err := e.out.Write(buffer); err != nil {
		return nil, err
	}
	_, err := e.out.Write(value)
	return buffer[:0], err
}

func (e *rowEncoder) misfit(column int, v *vector.Vector, row int) error {
	t := e.columns[column].Type
	value := vector.NewFormatter(t)(nil, v, row)
	return fault.Fail("the column %q of type %s cannot hold %.60s (%d bytes)", e.columns[column].Name, t.Native, value, len(value)).
		Fix("Give the column a target_type that holds it, or leave the row out with where.")
}

func (e *rowEncoder) finish() error {
	_, err := e.out.Write(append(e.buffer, copyTrailer...))
	return err
}

// newEncoder returns nil for a type whose values are their own binary form.
func newEncoder(t types.Type, oid uint32) encoder {
	switch t.Kind {
	case types.Bool, types.UUID:
		return func(dst []byte, v *vector.Vector, row int) []byte {
			return append(binary.BigEndian.AppendUint32(dst, uint32(v.Width)), v.Bytes(row)...)
		}
	case types.Int, types.Float:
		return wordEncoder(vector.Width(t))
	case types.Decimal:
		return decimalEncoder(t, oid)
	case types.Date:
		return func(dst []byte, v *vector.Vector, row int) []byte {
			return append32(dst, binary.LittleEndian.Uint32(v.Data[4*row:])-epochDays)
		}
	case types.Time:
		return ticksEncoder(microsPerTick(t), 0)
	case types.Timestamp:
		return ticksEncoder(microsPerTick(t), epochSeconds*1e6)
	}
	return nil
}

func append32(dst []byte, n uint32) []byte {
	return binary.BigEndian.AppendUint64(dst, 4<<32|uint64(n))
}

func append64(dst []byte, n uint64) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(dst, 8), n)
}

func wordEncoder(width int) encoder {
	switch width {
	case 2:
		return func(dst []byte, v *vector.Vector, row int) []byte {
			return append(dst, 0, 0, 0, 2, v.Data[2*row+1], v.Data[2*row])
		}
	case 4:
		return func(dst []byte, v *vector.Vector, row int) []byte {
			return append32(dst, binary.LittleEndian.Uint32(v.Data[4*row:]))
		}
	}
	return func(dst []byte, v *vector.Vector, row int) []byte {
		return append64(dst, binary.LittleEndian.Uint64(v.Data[8*row:]))
	}
}

// ticksEncoder may wrap between its two steps; the guards keep the result in range.
func ticksEncoder(perTick, epoch int64) encoder {
	return func(dst []byte, v *vector.Vector, row int) []byte {
		return append64(dst, binary.LittleEndian.Uint64(v.Data[8*row:])*uint64(perTick)-uint64(epoch))
	}
}

func decimalEncoder(t types.Type, oid uint32) encoder {
	switch scale := t.Scale; {
	case oid == moneyOID:
		return encodeMoney
	case vector.Width(t) == 0:
		return func(dst []byte, v *vector.Vector, row int) []byte { return appendNumericText(dst, v.Bytes(row)) }
	default:
		return func(dst []byte, v *vector.Vector, row int) []byte {
			m, negative := v.Magnitude(row, false)
			return appendNumeric(dst, m, negative, scale)
		}
	}
}

func encodeMoney(dst []byte, v *vector.Vector, row int) []byte {
	value := v.Bytes(row)
	low, high := int64(binary.LittleEndian.Uint64(value)), int64(binary.LittleEndian.Uint64(value[8:]))
	if high != low>>63 {
		return nil
	}
	return append64(dst, uint64(low))
}

func isMarked(v *vector.Vector, row int) bool {
	_, marked := v.MarkAt(row)
	return marked
}

func appendMarked(dst []byte, t types.Type, v *vector.Vector, row int) []byte {
	text, _ := v.MarkAt(row)
	switch sign, special := signOfMark[text]; {
	case t.Kind == types.Decimal && special:
		return appendNumericHeader(dst, 0, 0, sign, 0)
	case t.Kind == types.Date && text == "infinity":
		return append32(dst, math.MaxInt32)
	case t.Kind == types.Date && text == "-infinity":
		return append32(dst, 1<<31)
	case t.Kind != types.Timestamp:
		return nil
	case text == "infinity":
		return append64(dst, math.MaxInt64)
	case text == "-infinity":
		return append64(dst, 1<<63)
	}
	return appendLateTimestamp(dst, t, text)
}

// appendLateTimestamp takes a time beyond 64 bits from 1970. It reads it 400 years earlier, when the calendar is the same.
func appendLateTimestamp(dst []byte, t types.Type, text string) []byte {
	const microsPerEra = 146097 * types.SecondsPerDay * 1e6
	digits, rest, _ := strings.Cut(text, "-")
	year, err := strconv.Atoi(digits)
	earlier := vector.New(t)
	if err != nil || year > lastYear || vector.NewParser(t)(earlier, fmt.Appendf(nil, "%04d-%s", year-400, rest)) != vector.Fits || len(earlier.Marks) > 0 {
		return nil
	}
	return ticksEncoder(microsPerTick(t), epochSeconds*1e6-microsPerEra)(dst, earlier, 0)
}
