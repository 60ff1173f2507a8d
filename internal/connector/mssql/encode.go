package mssql

import (
	"encoding/binary"
	"strings"
	"time"
	"unicode/utf16"

	"golang.org/x/text/encoding/charmap"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// encoder returns a value as bulk copy takes it. The result is valid until the next call.
type encoder func(v *vector.Vector, row int) any

// rowEncoder fills the row that the driver asks for.
type rowEncoder struct {
	columns  connector.Columns
	encoders []encoder
	values   []any
}

func newRowEncoder(columns connector.Columns) *rowEncoder {
	e := &rowEncoder{columns: columns, values: make([]any, len(columns))}
	for _, column := range columns {
		e.encoders = append(e.encoders, newEncoder(column.Type))
	}
	return e
}

func (e *rowEncoder) encode(batch *vector.Batch, row int) []any {
	for i, v := range batch.Columns {
		if e.values[i] = nil; !v.IsNull(row) {
			e.values[i] = e.encoders[i](v, row)
		}
	}
	return e.values
}

// check stops money that has few enough digits but too many bits, which the driver would wrap around.
func (e *rowEncoder) check(batch *vector.Batch) error {
	for i, column := range e.columns {
		if !strings.HasSuffix(column.Type.Native, "money") {
			continue
		}
		limit := uint64(1) << 63
		if column.Type.Native == "smallmoney" {
			limit = 1 << 31
		}
		for row := range batch.Rows {
			if size, negative := batch.Columns[i].Magnitude(row, false); !batch.Columns[i].IsNull(row) && (size[0] > limit || size[0] == limit && !negative) {
				return fault.Fail("column %q: the value %s is beyond %s", column.Name, vector.NewFormatter(column.Type)(nil, batch.Columns[i], row), column.Type.Native).
					Fix("Make the target's column a decimal.")
			}
		}
	}
	return nil
}

func newEncoder(t types.Type) encoder {
	buffer := []byte{} // never nil, which the driver would take for NULL
	switch t.Kind {
	case types.Bool:
		return func(v *vector.Vector, row int) any { return v.Data[row] != 0 }
	case types.Int:
		if t.Unsigned {
			return func(v *vector.Vector, row int) any { return int64(v.Uint(row)) }
		}
		return func(v *vector.Vector, row int) any { return v.Int(row) }
	case types.Float:
		return func(v *vector.Vector, row int) any { return v.Float(row) }
	case types.Decimal:
		format := vector.NewFormatter(t)
		return func(v *vector.Vector, row int) any {
			buffer = format(buffer[:0], v, row)
			return vector.String(buffer)
		}
	case types.Date, types.Time, types.Timestamp:
		return timeEncoder(t)
	case types.Text, types.JSON:
		return textEncoder(t)
	}
	return func(v *vector.Vector, row int) any {
		if bytes := v.Bytes(row); len(bytes) > 0 {
			return bytes
		}
		return buffer
	}
}

func timeEncoder(t types.Type) encoder {
	clock, zones := vector.NewClock(t), map[int16]*time.Location{0: time.UTC}
	return func(v *vector.Vector, row int) any {
		moment, minutes := clock.Moment(v.Int(row)), v.OffsetMinutes(row)
		if zones[minutes] == nil {
			zones[minutes] = time.FixedZone("", 60*int(minutes))
		}
		return time.Unix(moment.Sec, int64(moment.Nano)).In(zones[minutes])
	}
}

func textEncoder(t types.Type) encoder {
	buffer := []byte{}
	if isNarrow(t) && carrier(t) == "" {
		page := vector.CodePage(t).(*charmap.Charmap)
		return func(v *vector.Vector, row int) any {
			buffer = buffer[:0]
			for _, r := range vector.String(v.Bytes(row)) {
				b, ok := page.EncodeRune(r)
				if !ok { // past the guard, it is one of the controls that Windows keeps in a code page's gaps
					b = byte(r)
				}
				buffer = append(buffer, b)
			}
			return buffer
		}
	}
	return func(v *vector.Vector, row int) any {
		buffer = buffer[:0]
		for _, r := range vector.String(v.Bytes(row)) {
			if r > 0xFFFF {
				high, low := utf16.EncodeRune(r)
				buffer, r = binary.LittleEndian.AppendUint16(buffer, uint16(high)), low
			}
			buffer = binary.LittleEndian.AppendUint16(buffer, uint16(r))
		}
		return buffer
	}
}
