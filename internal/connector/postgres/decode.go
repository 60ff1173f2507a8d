package postgres

import (
	"encoding/binary"
	"math"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
	"github.com/intact-el/intact/internal/wkt"
)

// The OIDs of the types whose binary forms are read and written here.
const (
	boolOID        = 16
	byteaOID       = 17
	int8OID        = 20
	int2OID        = 21
	int4OID        = 23
	float4OID      = 700
	float8OID      = 701
	moneyOID       = 790
	dateOID        = 1082
	timeOID        = 1083
	timestampOID   = 1114
	timestamptzOID = 1184
	numericOID     = 1700
	uuidOID        = 2950
	jsonbOID       = 3802
)

// The server counts from 2000-01-01.
const (
	epochDays    = 10957
	epochSeconds = epochDays * types.SecondsPerDay
)

// formatOf asks for text where that is the vector's layout, which also spares the server a copy.
func formatOf(t types.Type) int16 {
	if t.Kind == types.Text && !isWKT(t) || t.Kind == types.JSON || t.Kind == types.Decimal && vector.Width(t) == 0 {
		return pgproto3.TextFormat
	}
	return pgproto3.BinaryFormat
}

func isWKT(t types.Type) bool {
	return t.Kind == types.Text && t.Vendor != nil && t.Vendor.Class == postGIS
}

// binaryOID returns the type whose binary form holds t, for the kinds that have only one.
func binaryOID(t types.Type) uint32 {
	switch t.Kind {
	case types.Bool:
		return boolOID
	case types.Int:
		return map[int]uint32{16: int2OID, 32: int4OID, 64: int8OID}[t.Bits]
	case types.Float:
		return map[int]uint32{32: float4OID, 64: float8OID}[t.Bits]
	case types.Decimal:
		return numericOID
	case types.Bytes:
		return byteaOID
	case types.Date:
		return dateOID
	case types.Time:
		return timeOID
	case types.Timestamp:
		if t.Zone == types.WallClock {
			return timestampOID
		}
		return timestamptzOID
	case types.UUID:
		return uuidOID
	}
	return 0
}

// decoder appends a value that is not NULL, or reports that it is malformed.
type decoder func(v *vector.Vector, value []byte) bool

// rowDecoder has a decoder for each column.
type rowDecoder []decoder

// append adds a row, and returns its size and the first column that is malformed, or -1.
func (d rowDecoder) append(batch *vector.Batch, values [][]byte) (size, bad int) {
	if len(values) != len(d) {
		return 0, 0
	}
	for i, value := range values {
		if value == nil {
			batch.Columns[i].AppendNull()
		} else if !d[i](batch.Columns[i], value) {
			return 0, i
		}
		size += len(value)
	}
	return size, -1
}

// newDecoder returns nil if a result's column of that OID cannot be a t.
func newDecoder(t types.Type, oid uint32) decoder {
	if t.Kind == types.Decimal && oid == moneyOID {
		return decodeMoney
	}
	if isWKT(t) {
		return decodeGeometry
	}
	if want := binaryOID(t); want != 0 && want != oid {
		return nil
	}
	switch t.Kind {
	case types.Int, types.Float:
		return decodeWord
	case types.Bool, types.UUID:
		return decodeFixed
	case types.Decimal:
		return numericDecoder(t)
	case types.Date:
		return decodeDate
	case types.Time:
		return timeDecoder(t)
	case types.Timestamp:
		return timestampDecoder(t)
	}
	return decodeBytes
}

func decodeBytes(v *vector.Vector, value []byte) bool {
	v.Data = append(v.Data, value...)
	v.EndValue()
	return true
}

func decodeGeometry(v *vector.Vector, value []byte) (ok bool) {
	v.Data, ok = wkt.Append(v.Data, value, 0)
	v.EndValue()
	return ok
}

func decodeFixed(v *vector.Vector, value []byte) bool {
	v.Data = append(v.Data, value...)
	return len(value) == v.Width
}

func decodeWord(v *vector.Vector, value []byte) bool {
	switch {
	case len(value) != v.Width:
		return false
	case len(value) == 8:
		v.Data = binary.LittleEndian.AppendUint64(v.Data, binary.BigEndian.Uint64(value))
	case len(value) == 4:
		v.Data = binary.LittleEndian.AppendUint32(v.Data, binary.BigEndian.Uint32(value))
	default:
		v.Data = append(v.Data, value[1], value[0])
	}
	return true
}

func decodeMoney(v *vector.Vector, value []byte) bool {
	if len(value) != 8 {
		return false
	}
	v.AppendInt(int64(binary.BigEndian.Uint64(value)))
	return true
}

func decodeDate(v *vector.Vector, value []byte) bool {
	if len(value) != 4 {
		return false
	}
	switch days := int32(binary.BigEndian.Uint32(value)); days {
	case math.MaxInt32:
		v.AppendMark("infinity")
	case math.MinInt32:
		v.AppendMark("-infinity")
	default:
		v.Data = binary.LittleEndian.AppendUint32(v.Data, uint32(days+epochDays))
	}
	return true
}

func microsPerTick(t types.Type) int64 { return int64(vector.Pow10[microseconds-t.Scale]) }

func appendTicks(v *vector.Vector, micros, perTick int64) bool {
	if perTick > 1 {
		if micros%perTick != 0 {
			return false
		}
		micros /= perTick
	}
	v.Data = binary.LittleEndian.AppendUint64(v.Data, uint64(micros))
	return true
}

func timeDecoder(t types.Type) decoder {
	perTick := microsPerTick(t)
	return func(v *vector.Vector, value []byte) bool {
		return len(value) == 8 && appendTicks(v, int64(binary.BigEndian.Uint64(value)), perTick)
	}
}

func timestampDecoder(t types.Type) decoder {
	const epoch = epochSeconds * 1e6
	perTick, clock := microsPerTick(t), vector.NewClock(t)
	return func(v *vector.Vector, value []byte) bool {
		if len(value) != 8 {
			return false
		}
		switch micros := int64(binary.BigEndian.Uint64(value)); {
		case micros == math.MaxInt64:
			v.AppendMark("infinity")
		case micros == math.MinInt64:
			v.AppendMark("-infinity")
		case micros > math.MaxInt64-epoch: // the last thirty years are beyond 64 bits from 1970
			return clock.Append(v, types.Moment{Sec: micros/1e6 + epochSeconds, Nano: int32(micros%1e6) * 1000}, 0) == vector.Fits
		default:
			return appendTicks(v, micros+epoch, perTick)
		}
		return true
	}
}
