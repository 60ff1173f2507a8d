package format

import (
	"errors"
	"math"
	"unicode/utf8"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/types"
)

// TextDialect is the dialect of a format that spells its values out. Its types have the names
// of the logical ones, and hold whatever canonical text can say.
type TextDialect struct {
	// System is the format's name, and Wire describes it.
	System, Wire string
	// Narrow, if set, takes from a type the values that the format cannot hold.
	Narrow func(types.Type) types.Type
}

func (d TextDialect) Capabilities() connector.Capabilities {
	return connector.Capabilities{Wire: d.Wire, MaxColumns: MaxColumns, ColumnNames: connector.NameRules{Check: CheckName}}
}

// CheckName refuses a name that a file of text cannot spell.
func CheckName(name string) error {
	if !utf8.ValidString(name) {
		return errors.New("it is not valid UTF-8")
	}
	return nil
}

func (TextDialect) Inventory() []connector.Specimen {
	return connector.Specimens("boolean", "bigint", "uint64", "float", "double", "decimal(18,4)", "decimal", "string", "binary",
		"date", "time(6)", "timestamp(6)", "timestamptz(6)", "timestamp_offset(6)", "uuid", "json")
}

func (d TextDialect) Parse(native string) (types.Type, error) {
	const farthestYear = 5_874_897 // PostgreSQL's, and nearly the last that a date's layout holds
	t, err := types.ParseLogical(native)
	if err != nil {
		return t, err
	}
	switch t.Kind {
	case types.Decimal:
		t = t.With(types.NaN | types.Infinity)
	case types.Date, types.Timestamp:
		t = t.Between(types.StartOfYear(-farthestYear), types.EndOfYear(farthestYear)).With(types.Infinity | types.ZeroDate)
	case types.Time:
		t = t.Between(types.Moment{Sec: math.MinInt32}, types.Moment{Sec: math.MaxInt32})
	}
	if t = t.Named(d.System, t.String()); d.Narrow != nil {
		t = d.Narrow(t)
	}
	return t, nil
}

func (d TextDialect) Land(t types.Type, _ bool) (types.Type, error) {
	return connector.LandBySpelling(d, d.System, t, func(t types.Type) string {
		switch {
		case t.Kind == types.Text:
			return "string"
		case t.Kind == types.Bytes:
			return "binary"
		case t.Kind == types.Decimal && (t.Precision > types.MaxFixedPrecision || t.Scale < 0 || t.Scale > t.Precision):
			return "decimal"
		case t.Kind == types.Opaque:
			return ""
		}
		return t.String()
	})
}
