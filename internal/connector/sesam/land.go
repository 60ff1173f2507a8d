package sesam

import (
	"errors"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/types"
)

func (dialect) Capabilities() connector.Capabilities {
	return connector.Capabilities{
		Wire: "transit-encoded JSON", System: system, ColumnNames: connector.NameRules{Check: checkField},
		Note: "~t is a time in UTC, so a wall clock is read as UTC unless type_fidelity.temporal.naive_timestamp gives a timezone.",
	}
}

func checkField(name string) error {
	if strings.HasPrefix(name, "_") && name != ID && name != "_deleted" {
		return errors.New("Sesam drops a field that starts with _") //nolint:staticcheck // a proper noun
	}
	return nil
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
