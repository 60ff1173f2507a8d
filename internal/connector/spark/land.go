package spark

import (
	"fmt"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/types"
)

func (dialect) Capabilities() connector.Capabilities {
	return connector.Capabilities{Wire: "DataFrame", ColumnNames: connector.NameRules{CaseBlind: true}}
}

func (d dialect) Land(t types.Type, _ bool) (types.Type, error) {
	return connector.LandBySpelling(d, system, t, spell)
}

// spell keeps to the types that Spark 3 has too, so times of day and JSON land as text.
func spell(t types.Type) string {
	switch t.Kind {
	case types.Bool:
		return "BooleanType"
	case types.Int:
		switch bits := t.SignedBits(); {
		case bits <= 8:
			return "ByteType"
		case bits <= 16:
			return "ShortType"
		case bits <= 32:
			return "IntegerType"
		case bits <= 64:
			return "LongType"
		}
		return spell(types.NewDecimal(t.Digits(), 0))
	case types.Decimal:
		if !t.Unbounded() && t.Precision <= maxPrecision {
			return fmt.Sprintf("DecimalType(%d,%d)", t.Precision, t.Scale)
		}
	case types.Float:
		if t.Bits == 32 {
			return "FloatType"
		}
		return "DoubleType"
	case types.Text:
		return "StringType"
	case types.Bytes:
		return "BinaryType"
	case types.Date:
		return "DateType"
	case types.Timestamp:
		return "TimestampType"
	}
	return ""
}
