package columnar

import (
	"unicode/utf8"

	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// Check finds a value that its file's own type excludes. Writers do not all look,
// and the plan leaves out any guard that a type makes needless.
type Check func(v *vector.Vector) error

// NewCheck returns nil for a type that holds whatever its layout can.
func NewCheck(t types.Type) Check {
	switch {
	case t.Kind == types.Text:
		return checkText
	case t.Kind == types.JSON:
		return checkCast(t, types.NewText(0).With(types.InvalidUTF8), t)
	case t.Kind == types.Decimal && vector.Width(t) > 0:
		return checkCast(t, types.NewInt(8*vector.Width(t)), types.NewDecimal(t.Precision, 0))
	case t.Kind == types.Time, t.Kind == types.Timestamp && t.Scale == 0:
		return checkMoments(t)
	}
	return nil
}

func checkText(v *vector.Vector) error {
	valid := utf8.Valid(v.Data)
	for _, start := range v.Offsets {
		valid = valid && (int(start) == len(v.Data) || utf8.RuneStart(v.Data[start]))
	}
	for row := 0; !valid && row < v.Len(); row++ {
		if text := v.Bytes(row); !v.IsNull(row) && !utf8.Valid(text) {
			return fault.Fail("the text %.80q is not UTF-8", text).Fix("To keep its bytes, declare the column with --type COLUMN=bytes (schema_contract).")
		}
	}
	return nil
}

func checkCast(t, layout, narrow types.Type) Check {
	cast := vector.NewCast(layout.OrNull(true), narrow.OrNull(true))
	return func(v *vector.Vector) error {
		if _, unfit := cast.Apply(v, nil); len(unfit) > 0 {
			return excluded(t, v, unfit[0].Row)
		}
		return nil
	}
}

func checkMoments(t types.Type) Check {
	clock := vector.NewClock(t)
	return func(v *vector.Vector) error {
		for row, ticks := range vector.Values[int64](v) {
			if m := clock.Moment(ticks); (m.Before(t.Min) || t.Max.Before(m)) && !v.IsNull(row) {
				return excluded(t, v, row)
			}
		}
		return nil
	}
}

func excluded(t types.Type, v *vector.Vector, row int) error {
	return Excluded(t, string(vector.NewFormatter(t)(nil, v, row)))
}

// Excluded is the error for a value that its file's own type does not hold.
func Excluded(t types.Type, value string) error {
	return fault.Fail("%.80q is not a value of %s, the type that the file states", value, t).
		Fix("Export the file again with a type that holds it, or leave the column out with --exclude-columns (exclude_columns).")
}
