package vector

import (
	"math"
	"math/bits"

	"github.com/intact-el/intact/internal/types"
)

func newStep(from, to types.Type, guard types.Guard) step {
	switch {
	case to.Kind == types.Bytes || to.Kind == types.Opaque:
		return intoString(func(dst []byte, v *Vector, row int) []byte { return append(dst, v.Bytes(row)...) }, newCheck(to, guard))
	case isString(to):
		// A check of the length costs less than trusting every dialect's bounds.
		guard.Length = guard.Length || to.Length > 0 && !isString(from)
		return intoString(NewFormatter(from), newCheck(to, guard))
	case to.Kind == types.UUID && from.Kind != types.Text:
		return copyUUID
	case from.Kind == types.Float && to.Kind == types.Float:
		return convertFloat(guard.Special)
	case from.Kind == types.Float && to.Kind == types.Int:
		return floatToInt(to)
	case from.Kind == types.Int && to.Kind == types.Float:
		return intToFloat(from.Unsigned, to.Bits)
	case from.IsTemporal():
		return convertMoment(NewClock(from), NewClock(to))
	case from.IsExactNumber() && to.IsExactNumber() && Width(from) > 0 && Width(to) > 0:
		return convertExact(from, to)
	case to.Kind == types.Bool && from.Kind != types.Text: // 1.0 is as true as 1
		return throughText(NewFormatter(from), exactParser(to))
	}
	if from.Kind == types.Bool {
		from = types.NewUint(8)
	}
	return throughText(NewFormatter(from), NewParser(to))
}

func intoString(format Formatter, c *check) step {
	return func(out, in *Vector, row int) Misfit {
		start := len(out.Data)
		out.Data = format(out.Data, in, row)
		if why := c.value(out.Data[start:]); why != Fits {
			out.Data = out.Data[:start]
			return why
		}
		out.EndValue()
		return Fits
	}
}

func copyUUID(out, in *Vector, row int) Misfit {
	id := in.Bytes(row)
	if len(id) != 16 {
		return badLength
	}
	out.AppendBytes(id)
	return Fits
}

func convertFloat(refused types.Special) step {
	return func(out, in *Vector, row int) Misfit {
		f := in.Float(row)
		if why := checkFloat(f, refused); why != Fits {
			return why
		}
		if out.Width == 4 && float64(float32(f)) != f && !math.IsNaN(f) {
			return tooFine
		}
		out.AppendFloat(f)
		return Fits
	}
}

// floatToInt takes a float's exact value. Its shortest digits may be another integer: 2^60 ends in 976, not 000.
func floatToInt(to types.Type) step {
	limits := limitsOf(to)
	return func(out, in *Vector, row int) Misfit {
		f := in.Float(row)
		if why := checkFloat(f, types.NaN|types.Infinity); why != Fits {
			return why
		}
		if f != math.Trunc(f) {
			return tooFine
		}
		_, exponent := math.Frexp(f)
		doublings := max(exponent-64, 0)
		m := Magnitude{uint64(math.Ldexp(math.Abs(f), -doublings))}
		for ; doublings > 0; doublings -= min(doublings, 63) {
			if !m.MulAdd(1<<min(doublings, 63), 0) {
				return outOfRange
			}
		}
		return limits.append(out, m, f < 0)
	}
}

// intToFloat takes only the integers that a float holds exactly.
func intToFloat(unsigned bool, size int) step {
	significand, largest := 53, math.MaxFloat64
	if size == 32 {
		significand, largest = 24, math.MaxFloat32
	}
	return func(out, in *Vector, row int) Misfit {
		m, negative := in.Magnitude(row, unsigned)
		f, lowest, highest := 0.0, math.MaxInt, 0
		for i, word := range m {
			if word != 0 {
				f += math.Ldexp(float64(word), 64*i)
				lowest, highest = min(lowest, 64*i+bits.TrailingZeros64(word)), 64*i+bits.Len64(word)
			}
		}
		switch {
		case f > largest:
			return outOfRange
		case highest-lowest > significand:
			return tooFine
		case negative:
			f = -f
		}
		out.AppendFloat(f)
		return Fits
	}
}

func convertMoment(from, to *Clock) step {
	return func(out, in *Vector, row int) Misfit {
		return to.Append(out, from.Moment(in.Int(row)), in.OffsetMinutes(row))
	}
}

func convertExact(from, to types.Type) step {
	limits, unsigned, digits := limitsOf(to), from.Unsigned, to.Scale-from.Scale
	return func(out, in *Vector, row int) Misfit {
		m, negative := in.Magnitude(row, unsigned)
		if why := m.shift(digits); why != Fits {
			return why
		}
		return limits.append(out, m, negative)
	}
}

func throughText(format Formatter, parse Parser) step {
	var text []byte
	return func(out, in *Vector, row int) Misfit {
		text = format(text[:0], in, row)
		return parse(out, text)
	}
}
