package columnar

import (
	"fmt"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/types"
)

// Dialect is the sink dialect of a columnar format. Its types have the names of the logical ones.
type Dialect struct {
	System, Wire string
	// Spell names the type in which t lands, or returns "" for its text.
	Spell func(t types.Type) string
}

func (d Dialect) Capabilities() connector.Capabilities {
	return connector.Capabilities{Wire: d.Wire, MaxColumns: format.MaxColumns, ColumnNames: connector.NameRules{Check: format.CheckName}}
}

func (Dialect) Inventory() []connector.Specimen {
	return connector.Specimens("boolean", "tinyint", "smallint", "int", "bigint", "uint64", "float", "double", "decimal(18,4)", "decimal(76,20)",
		"string", "binary", "date", "time(6)", "timestamp(6)", "timestamp(9)", "timestamptz(6)", "uuid", "json")
}

func (d Dialect) Land(t types.Type, _ bool) (types.Type, error) {
	return connector.LandBySpelling(d, d.System, t, d.Spell)
}

func (d Dialect) Parse(native string) (types.Type, error) {
	t, err := types.ParseLogical(native)
	if err != nil {
		return t, err
	}
	instead := ""
	switch t.Kind {
	case types.Int:
		if t.Bits > 64 {
			instead = "decimal(p,0) or string"
		}
	case types.Decimal:
		if t.Unbounded() || t.Precision > types.MaxFixedPrecision {
			instead = "a decimal of at most 76 digits, or string"
		}
	case types.Text, types.Bytes:
		if t.Length > 0 || t.XML {
			instead = "string or binary"
		}
	case types.Date:
		t = Date()
	case types.Time:
		if t = types.NewTime(t.Scale); t.Scale != 6 && t.Scale != 9 {
			instead = "time(6) or time(9)"
		}
	case types.Timestamp:
		if t = Timestamp(t.Scale, t.Zone); t.Scale == 0 || t.Scale%3 != 0 || t.Zone == types.Offset {
			instead = "timestamp or timestamptz, with 3, 6 or 9 digits"
		}
	}
	if instead != "" {
		return t, fmt.Errorf("%s has no %s; write %s", d.System, t, instead)
	}
	return t.Named(d.System, t.String()), nil
}

// SpellDecimal names the decimal of at most some digits that holds an exact number, or returns "".
func SpellDecimal(t types.Type, most int) string {
	if t.Unbounded() {
		return ""
	}
	scale := max(t.Scale, 0)
	if digits := max(t.Digits()-t.Scale, 0) + scale; digits <= most {
		return types.NewDecimal(digits, scale).String()
	}
	return ""
}

// SpellTimestamp names the timestamp with some digits that keeps a wall clock or an instant as what it is.
func SpellTimestamp(t types.Type, scale int) string {
	if t.Zone == types.WallClock {
		return types.NewTimestamp(scale, types.WallClock).String()
	}
	return types.NewTimestamp(scale, types.Instant).String()
}
