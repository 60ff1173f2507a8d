package mongodb

import (
	"errors"
	"fmt"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/types"
)

func (dialect) Capabilities() connector.Capabilities {
	return connector.Capabilities{
		Wire: "BSON", Schemas: true, Design: []string{"indexes"}, NoTransactions: true, RepeatsInserts: true,
		Strategies: []string{"full_refresh", "incremental_append", "incremental_merge"},
		TableNames: connector.NameRules{MaxLength: 190, Unit: types.Octets, Check: func(name string) error {
			if strings.ContainsAny(name, "$\x00") || strings.HasPrefix(name, "system.") {
				return errors.New("it has a dollar or NUL, or starts with system")
			}
			return nil
		}},
		ColumnNames: connector.NameRules{Check: func(name string) error {
			if strings.ContainsAny(name, ".\x00") || strings.HasPrefix(name, "$") {
				return errors.New("a query would take its dot for a path, or its dollar for an operator")
			}
			return nil
		}},
	}
}

func (d dialect) Land(t types.Type, key bool) (types.Type, error) {
	if key && t.Kind == types.JSON && t.System != system { // _id cannot be an array
		t = t.AsText()
	}
	if t.Native == "number" || t.Whole { // which name no one BSON type
		t.Origin = types.Origin{}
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
		if !t.Unbounded() && t.Precision <= maxPrecision {
			return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
		}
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
