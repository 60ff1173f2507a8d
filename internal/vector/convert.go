package vector

import (
	"math"

	"github.com/intact-el/intact/internal/types"
)

func newStep(from, to types.Type, guard types.Guard) step {
	switch {
	case to.Kind == types.Bytes || to.Kind == types.Opaque:
		return intoString(func(dst []byte, v *Vector, row int) []byte { return append(dst, v.Bytes(row)...) }, newCheck(to, guard))
	case isString(to):
		return intoString(NewFormatter(from), newCheck(to, guard))
	case to.Kind == types.UUID && from.Kind != types.Text:
		return copyUUID
	case from.Kind == types.Float && to.Kind == types.Float:
		return convertFloat(guard.Special)
	case from.IsTemporal():
		return convertMoment(NewClock(from), NewClock(to))
	case from.IsExactNumber() && to.IsExactNumber() && Width(from) > 0 && Width(to) > 0:
		return convertExact(from, to)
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
