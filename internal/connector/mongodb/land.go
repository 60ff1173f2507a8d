package mongodb

import (
	"fmt"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/types"
)

func (dialect) Capabilities() connector.Capabilities {
	return connector.Capabilities{Wire: "BSON", Schemas: true, Design: []string{"indexes"}}
}

func (d dialect) Land(t types.Type, key bool) (types.Type, error) {
	if key && t.Kind == types.JSON && t.System != system { // _id cannot be an array
		t = t.AsText()
	}
	return connector.LandBySpelling(d, system, t, spell)
}

func spell(t types.Type) string {
	switch t.Kind {
	case types.Bool:
		return "bool"
	case types.Int:
		switch bits := t.SignedBits(); {
		case bits <= 32:
			return "int"
		case bits <= 64:
			return "long"
		}
		return spell(types.NewDecimal(t.Digits(), 0))
	case types.Decimal:
		return spellDecimal(t)
	case types.Float:
		return "double"
	case types.Text:
		return "string"
	case types.Bytes:
		return "binData"
	case types.Date, types.Timestamp:
		if t.Scale <= dateScale && t.Zone != types.Offset {
			return "date"
		}
	case types.UUID:
		return "uuid"
	case types.JSON:
		return "object"
	}
	return ""
}

// spellDecimal keeps SQL's usual widest decimals as numbers, guarded at the digits of
// a Decimal128, as long as that leaves room for ordinary values before the point.
func spellDecimal(t types.Type) string {
	const usualPrecision, usualScale = 38, 18
	if t.Unbounded() || t.Precision > maxPrecision && (t.Precision > usualPrecision || t.Scale > usualScale) {
		return ""
	}
	return fmt.Sprintf("decimal(%d,%d)", min(t.Precision, maxPrecision), t.Scale)
}
