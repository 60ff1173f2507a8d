package kafka

import (
	"fmt"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/types"
)

func (dialect) Capabilities() connector.Capabilities {
	return connector.Capabilities{
		Wire:       "JSON records, times as ISO-8601 text",
		TableNames: connector.NameRules{MaxLength: 249, Unit: types.Octets},
	}
}

func (d dialect) Land(t types.Type, _ bool) (types.Type, error) {
	return connector.LandBySpelling(d, system, t, spell)
}

func spell(t types.Type) string {
	switch t.Kind {
	case types.Bool:
		return "boolean"
	case types.Int:
		switch bits := t.SignedBits(); {
		case bits <= 32:
			return "int32"
		case bits <= 64:
			return "int64"
		}
		return spell(types.NewDecimal(t.Digits(), 0))
	case types.Decimal:
		if !t.Unbounded() && t.Precision <= maxPrecision {
			return t.String()
		}
	case types.Float:
		return "double"
	case types.Text:
		return "string"
	case types.Bytes:
		return "bytes"
	case types.Date:
		return "string(date)"
	case types.Time:
		if t.WithinDay() {
			return fmt.Sprintf("string(local-time,%d)", t.Scale)
		}
	case types.Timestamp:
		if t.Zone == types.WallClock {
			return fmt.Sprintf("string(local-date-time,%d)", t.Scale)
		}
		return fmt.Sprintf("string(date-time,%d)", t.Scale)
	case types.UUID:
		return "uuid"
	case types.JSON:
		return "json"
	}
	return ""
}
