package parquet

import (
	pq "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/columnar"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// sparkPrecision is the most digits that Spark reads in a decimal.
const sparkPrecision = 38

// spell keeps to the types that Spark reads, so times of day and UUIDs land as text, and timestamps in microseconds.
func spell(t types.Type) string {
	switch t.Kind {
	case types.Int:
		if bits := t.SignedBits(); bits <= 64 {
			return types.NewInt(bits).String()
		}
		return columnar.SpellDecimal(t, sparkPrecision)
	case types.Decimal:
		return columnar.SpellDecimal(t, sparkPrecision)
	case types.Text:
		return "string"
	case types.Bytes:
		return "binary"
	case types.Timestamp:
		return columnar.SpellTimestamp(t, 6)
	case types.Bool, types.Float, types.Date, types.JSON:
		return t.String()
	}
	return ""
}

func schemaOf(columns connector.Columns) (*schema.GroupNode, error) {
	const noID = -1
	fields := make(schema.FieldList, len(columns))
	for i, column := range columns {
		repetition := pq.Repetitions.Required
		if column.Type.Nullable {
			repetition = pq.Repetitions.Optional
		}
		physical, logical := storage(column.Type)
		length := -1
		if physical == pq.Types.FixedLenByteArray {
			length = vector.Width(column.Type)
		}
		var err error
		if fields[i], err = schema.NewPrimitiveNodeLogical(column.Name, repetition, logical, physical, length, noID); err != nil {
			return nil, err
		}
	}
	return schema.NewGroupNode("schema", pq.Repetitions.Required, fields, noID)
}

// storage returns how a type of the dialect is stored.
func storage(t types.Type) (pq.Type, schema.LogicalType) {
	word := pq.Types.Int32
	if width := vector.Width(t); width == 8 {
		word = pq.Types.Int64
	} else if width > 8 {
		word = pq.Types.FixedLenByteArray
	}
	unit := map[int]schema.TimeUnitType{3: schema.TimeUnitMillis, 6: schema.TimeUnitMicros, 9: schema.TimeUnitNanos}[t.Scale]
	switch t.Kind {
	case types.Bool:
		return pq.Types.Boolean, nil
	case types.Int:
		return word, schema.NewIntLogicalType(int8(t.Bits), !t.Unsigned)
	case types.Decimal:
		return word, schema.NewDecimalLogicalType(int32(t.Precision), int32(t.Scale))
	case types.Float:
		if t.Bits == 32 {
			return pq.Types.Float, nil
		}
		return pq.Types.Double, nil
	case types.Date:
		return word, schema.DateLogicalType{}
	case types.Time:
		return word, schema.NewTimeLogicalType(false, unit)
	case types.Timestamp:
		return word, schema.NewTimestampLogicalType(t.Zone != types.WallClock, unit)
	case types.UUID:
		return word, schema.UUIDLogicalType{}
	case types.Text:
		return pq.Types.ByteArray, schema.StringLogicalType{}
	case types.JSON:
		return pq.Types.ByteArray, schema.JSONLogicalType{}
	}
	return pq.Types.ByteArray, nil
}
