package vector

import (
	"math"
	"math/big"

	"github.com/intact-el/intact/internal/types"
)

// widener is the quick way for the commonest casts, in which a value of one word is multiplied by a constant.
type widener struct {
	// mask clears what sign extension adds to an unsigned value.
	mask, factor int64
	// least and greatest bound the values whose products the target holds in one word.
	least, greatest int64
}

// newWidener returns nil for a cast of another sort.
func newWidener(from, to types.Type) *widener {
	w := &widener{mask: -1}
	switch digits := to.Scale - from.Scale; {
	case Width(from) == 0 || Width(from) > 8 || Width(to) == 0 || digits < 0 || digits > 18:
		return nil
	case from.IsExactNumber() && to.IsExactNumber(), from.IsTemporal() && from.Kind == to.Kind && from.Zone != types.Offset:
		w.factor = int64(Pow10[digits])
	case from.Kind == types.Date && to.Kind == types.Timestamp:
		w.factor = types.SecondsPerDay * int64(Pow10[digits])
	default:
		return nil
	}
	least, greatest := wordBounds(to)
	if least > 0 || greatest < 0 { // dividing such a bound would round it outwards
		return nil
	}
	w.least, w.greatest = least/w.factor, greatest/w.factor
	if from.Unsigned {
		w.least, w.mask = 0, int64(uint64(math.MaxUint64)>>(64-8*Width(from)))
	}
	return w
}

// wordBounds returns the least and greatest value of an exact number or a time that 64 signed bits hold.
func wordBounds(t types.Type) (least, greatest int64) {
	if t.IsTemporal() {
		clock := NewClock(t)
		least, _ = clock.ticks(t.Min)
		greatest, _ = clock.ticks(t.Max)
		return least, greatest
	}
	orElse := func(n *big.Int, limit int64) int64 {
		if n.IsInt64() {
			return n.Int64()
		}
		return limit
	}
	low, high := t.Bounds()
	return orElse(low, math.MinInt64), orElse(high, math.MaxInt64)
}

// fill converts a vector with no marks. It gives up at a value that needs a closer look.
func (w *widener) fill(out, in *Vector) bool {
	for row := range in.Len() {
		n := in.Int(row) & w.mask
		if n < w.least || n > w.greatest {
			if n = 0; !in.IsNull(row) {
				out.Reset()
				return false
			}
		}
		out.AppendInt(n * w.factor)
	}
	out.nulls = append(out.nulls, in.nulls...)
	return true
}
