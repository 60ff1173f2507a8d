package parquet

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	pq "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/intact-el/intact/internal/connector/file/columnar"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// primitive returns the type of a column, and the run that decodes it.
func (o origin) primitive(column *schema.Column) (types.Type, run, error) {
	switch column.PhysicalType() {
	case pq.Types.Boolean:
		return types.NewBool(), &typedRun[bool]{convert: appendBools}, nil
	case pq.Types.Float:
		return types.NewFloat(32), &typedRun[float32]{convert: appendWords[float32]}, nil
	case pq.Types.Double:
		return types.NewFloat(64), &typedRun[float64]{convert: appendWords[float64]}, nil
	case pq.Types.Int32:
		return integers[int32](o, column, 32)
	case pq.Types.Int64:
		return integers[int64](o, column, 64)
	case pq.Types.Int96:
		t, convert := o.int96()
		return t, &typedRun[pq.Int96]{convert: convert}, nil
	case pq.Types.ByteArray:
		return byteArrays[pq.ByteArray](column, types.NewBytes(0))
	case pq.Types.FixedLenByteArray:
		return byteArrays[pq.FixedLenByteArray](column, columnar.FixedBytes(column.TypeLength()))
	}
	return types.Type{}, nil, fmt.Errorf("column %s has an unknown physical type", column.Path())
}

func appendBools(v *vector.Vector, values []bool) error {
	for _, value := range values {
		var b byte
		if value {
			b = 1
		}
		v.Data = append(v.Data, b)
	}
	return nil
}

func appendWords[T int32 | int64 | float32 | float64](v *vector.Vector, values []T) error {
	v.Data = append(v.Data, arrow.GetBytes(values)...)
	return nil
}

var unitScales = map[schema.TimeUnitType]int{schema.TimeUnitMillis: 3, schema.TimeUnitMicros: 6, schema.TimeUnitNanos: 9}

func integers[T int32 | int64](o origin, column *schema.Column, bits int) (types.Type, run, error) {
	t := types.NewInt(bits)
	switch logical := column.LogicalType().(type) {
	case schema.IntLogicalType:
		t.Bits, t.Unsigned = int(logical.BitWidth()), !logical.IsSigned()
	case schema.DecimalLogicalType:
		t = types.NewDecimal(int(logical.Precision()), int(logical.Scale()))
	case schema.DateLogicalType:
		t = columnar.Date()
	case schema.TimeLogicalType:
		t = columnar.Time(unitScales[logical.TimeUnit()])
	case schema.TimestampLogicalType:
		if t = columnar.Timestamp(unitScales[logical.TimeUnit()], types.WallClock); logical.IsAdjustedToUTC() {
			t.Zone = types.Instant
		}
	}
	convert := converter[T](appendWords[T])
	switch width := vector.Width(t); {
	case t.Kind == types.Decimal && (width == 0 || t.Precision > 19 || t.Scale < 0 || t.Scale > t.Precision):
		return t, nil, fmt.Errorf("column %s is an impossible decimal", column.Path())
	case 8*width != bits:
		convert = resized[T](t)
	case t.Kind == types.Date || t.Kind == types.Timestamp:
		t, convert = calendar[T](o, t)
	}
	return t, &typedRun[T]{convert: convert}, nil
}

// resized converts integers that are stored wider or narrower than their vector.
func resized[T int32 | int64](t types.Type) converter[T] {
	spare, unsigned := max(64-8*vector.Width(t), 0), t.Unsigned
	return func(v *vector.Vector, values []T) error {
		for _, value := range values {
			n := int64(value)
			if unsigned && uint64(n<<spare)>>spare != uint64(n) || !unsigned && n<<spare>>spare != n {
				return columnar.Excluded(t, strconv.FormatFloat(float64(n)/math.Pow10(t.Scale), 'f', -1, 64))
			}
			v.AppendInt(n)
		}
		return nil
	}
}

func byteArrays[T ~[]byte](column *schema.Column, t types.Type) (types.Type, run, error) {
	convert := converter[T](appendBytes[T])
	switch logical := column.LogicalType().(type) {
	case schema.StringLogicalType, schema.EnumLogicalType:
		t = types.NewText(0)
	case schema.JSONLogicalType:
		t = types.NewJSON()
	case schema.UUIDLogicalType:
		t = types.NewUUID()
	case schema.Float16LogicalType:
		t, convert = types.NewFloat(32), appendHalves[T]
	case schema.IntervalLogicalType:
		t, convert = columnar.Interval(), appendIntervals[T]
	case schema.DecimalLogicalType:
		t = types.NewDecimal(int(logical.Precision()), int(logical.Scale()))
		if t.Precision < 1 || t.Precision > maxPrecision || t.Scale < 0 || t.Scale > t.Precision {
			return t, nil, fmt.Errorf("column %s is an impossible decimal", column.Path())
		}
		convert = decimals[T](t)
	}
	return t, &bytesRun[T]{typedRun[T]{convert: convert}}, nil
}

// maxPrecision is that of PostgreSQL, and of a contract.
const maxPrecision = 1000

func appendBytes[T ~[]byte](v *vector.Vector, values []T) error {
	for _, value := range values {
		v.AppendBytes(value)
	}
	return nil
}

func appendHalves[T ~[]byte](v *vector.Vector, values []T) error {
	for _, value := range values {
		columnar.AppendHalf(v, binary.LittleEndian.Uint16(value))
	}
	return nil
}

func appendIntervals[T ~[]byte](v *vector.Vector, values []T) error {
	for _, value := range values {
		// The parts are unsigned by the specification, but writers that have negative intervals store them signed.
		months, days := int32(binary.LittleEndian.Uint32(value)), int32(binary.LittleEndian.Uint32(value[4:]))
		columnar.AppendInterval(v, int64(months), int64(days), int64(binary.LittleEndian.Uint32(value[8:]))*1e6)
	}
	return nil
}

// decimals converts big-endian integers of any length.
func decimals[T ~[]byte](t types.Type) converter[T] {
	width := vector.Width(t)
	return func(v *vector.Vector, values []T) error {
		for _, value := range values {
			if len(value) == 0 {
				return columnar.Excluded(t, "")
			}
			sign := byte(int8(value[0]) >> 7)
			for len(value) > max(width, 1) && value[0] == sign && byte(int8(value[1])>>7) == sign {
				value = value[1:]
			}
			if len(value) > width {
				if err := appendLongDecimal(v, t, value); err != nil {
					return err
				}
				continue
			}
			start := len(v.Data)
			v.Data = slices.Grow(v.Data, width)[:start+width]
			little := v.Data[start:]
			for i, b := range value {
				little[len(value)-1-i] = b
			}
			for i := len(value); i < width; i++ {
				little[i] = sign
			}
		}
		return nil
	}
}

// appendLongDecimal takes the decimals that travel as text, and refuses those that overflow a fixed width.
func appendLongDecimal(v *vector.Vector, t types.Type, value []byte) error {
	if len(value) > maxPrecision {
		return columnar.Excluded(t, "a longer number")
	}
	n := new(big.Int).SetBytes(value)
	if value[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(value))))
	}
	text := fmt.Sprintf("%de-%d", n, t.Scale)
	if vector.NewParser(t)(v, []byte(text)) != vector.Fits {
		return columnar.Excluded(t, text)
	}
	return nil
}
