package sesam

import (
	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/types"
)

func (dialect) Capabilities() connector.Capabilities {
	return connector.Capabilities{Wire: "transit-encoded JSON"}
}

func (d dialect) Land(t types.Type, _ bool) (types.Type, error) {
	return connector.LandBySpelling(d, system, t, spell)
}

func spell(t types.Type) string {
	switch t.Kind {
	case types.Bool:
		return "Boolean"
	case types.Int:
		if t.SignedBits() <= integerBits {
			return "Integer"
		}
		return "Decimal"
	case types.Decimal:
		return "Decimal"
	case types.Float:
		return "Float"
	case types.Text:
		if t.Labels != nil {
			return "Varying"
		}
		return "String"
	case types.Bytes:
		return "Bytes"
	case types.Date, types.Timestamp:
		return "Datetime"
	case types.UUID:
		return "UUID"
	}
	return ""
}
