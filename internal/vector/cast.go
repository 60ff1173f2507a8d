package vector

import (
	"math"
	"strings"

	"github.com/intact-el/intact/internal/types"
)

// Cast guards and converts one column, batch after batch. It is not safe for concurrent use.
type Cast struct {
	required bool
	// inspect is set where both types have one layout: values are checked and stay where they are.
	inspect func(in *Vector, unfit []Unfit) []Unfit
	widen   *widener
	convert step
	// parse lands marked values from their text. It is nil if convert does that too.
	parse Parser
	out   *Vector
}

// step appends a row that is not NULL to out, or appends nothing and says why.
type step func(out, in *Vector, row int) Misfit

// NewCast returns the kernel for two types whose types.Compare is not Unsupported.
func NewCast(from, to types.Type) *Cast {
	guard := types.Compare(from, to).Guard
	to.Special = to.Writable()
	return &Cast{
		required: !to.Nullable,
		inspect:  newInspector(from, to, guard),
		widen:    newWidener(from, to),
		convert:  newStep(from, to, guard),
		parse:    markParser(from, to),
		out:      New(to),
	}
}

// markParser returns the parser that lands from's marked values in to.
func markParser(from, to types.Type) Parser {
	switch {
	case from.Kind == types.UUID && to.Kind == types.Bytes:
		return func(*Vector, []byte) Misfit { return Misfit(types.Stray) }
	case from.IsTemporal() && (to.Kind == types.Date || to.Kind == types.Timestamp):
		// Whether a mark must state a zone depends on where it comes from.
		return timestampParser(to, from.Zone)
	}
	return NewParser(to)
}

// Apply returns in's values in the target's layout, and appends the rows that do not fit to unfit.
// Those rows hold a placeholder. The result may be in itself, and is valid until the next call.
func (c *Cast) Apply(in *Vector, unfit []Unfit) (*Vector, []Unfit) {
	if c.required && in.HasNulls() {
		for row, null := range in.nulls {
			if null != 0 {
				unfit = append(unfit, Unfit{row, isNull})
			}
		}
	}
	if c.inspect != nil && len(in.Marks) == 0 {
		return in, c.inspect(in, unfit)
	}
	out := c.out
	if cap(out.Data) > 4*(len(out.Data)+len(in.Data))+1<<16 { // left by a large value
		out.Data = nil
	}
	out.Reset()
	if c.widen != nil && len(in.Marks) == 0 && c.widen.fill(out, in) {
		return out, unfit
	}
	for row := range in.Len() {
		if in.IsNull(row) {
			out.AppendNull()
			continue
		}
		var why Misfit
		if text, marked := in.MarkAt(row); marked && strings.HasPrefix(text, failurePrefix) {
			why = failedTransform
		} else if marked && c.parse != nil {
			why = c.parse(out, []byte(text))
		} else {
			why = c.convert(out, in, row)
		}
		if why != Fits {
			out.AppendNull()
			unfit = append(unfit, Unfit{row, why})
		}
	}
	return out, unfit
}

func isString(t types.Type) bool { return Width(t) == 0 && t.Kind != types.Decimal }

func newInspector(from, to types.Type, guard types.Guard) func(*Vector, []Unfit) []Unfit {
	if isString(to) && Width(from) == 0 {
		return inspectStrings(newCheck(to, guard))
	}
	sameMeaning := from.Kind == to.Kind || from.IsExactNumber() && to.IsExactNumber()
	if !sameMeaning || Width(from) != Width(to) || from.Scale != to.Scale || guard.Resolution ||
		from.Zone == types.Offset && to.Zone != types.Offset {
		return nil
	}
	switch {
	case from.Kind == types.Float && guard.Special.Has(types.NaN|types.Infinity):
		return func(in *Vector, unfit []Unfit) []Unfit {
			for row := range in.Len() {
				if why := checkFloat(in.Float(row), guard.Special); why != Fits && !in.IsNull(row) {
					unfit = append(unfit, Unfit{row, why})
				}
			}
			return unfit
		}
	case !guard.Range:
		return func(_ *Vector, unfit []Unfit) []Unfit { return unfit }
	case from.Unsigned || to.Unsigned:
		return nil
	}
	return rangeInspector(to)
}

func inspectStrings(c *check) func(*Vector, []Unfit) []Unfit {
	return func(in *Vector, unfit []Unfit) []Unfit {
		if c.clears(in.Data) {
			return unfit
		}
		for row := range in.Len() {
			if in.IsNull(row) {
				continue
			}
			if why := c.value(in.Bytes(row)); why != Fits {
				unfit = append(unfit, Unfit{row, why})
			}
		}
		return unfit
	}
}

func rangeInspector(to types.Type) func(*Vector, []Unfit) []Unfit {
	width := Width(to)
	if width == 0 || width > 8 {
		return nil
	}
	least, greatest := wordBounds(to)
	switch width {
	case 1:
		return inspectRange[int8](least, greatest)
	case 2:
		return inspectRange[int16](least, greatest)
	case 4:
		return inspectRange[int32](least, greatest)
	}
	return inspectRange[int64](least, greatest)
}

func inspectRange[T int8 | int16 | int32 | int64](least, greatest int64) func(*Vector, []Unfit) []Unfit {
	return func(in *Vector, unfit []Unfit) []Unfit {
		for row, n := range Values[T](in) {
			if (int64(n) < least || int64(n) > greatest) && !in.IsNull(row) {
				unfit = append(unfit, Unfit{row, outOfRange})
			}
		}
		return unfit
	}
}

func checkFloat(f float64, refused types.Special) Misfit {
	switch {
	case math.IsNaN(f):
		return Misfit(refused & types.NaN)
	case math.IsInf(f, 0):
		return Misfit(refused & types.Infinity)
	}
	return Fits
}
