package transform

import (
	"errors"
	"fmt"
	"math/big"
	"time"

	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// value is one result of an expression, whose type says which field is set. The next row overwrites it.
type value struct {
	null bool
	// odd is set for what vector.Mark stands for, such as a zero date. Text then spells it.
	odd bool

	truth  bool
	text   []byte // Text, Bytes, JSON and UUID
	number big.Rat
	float  float64
	// time is in UTC, unless its type keeps an offset.
	time time.Time
}

var null = &value{null: true}

// reader loads a row of a vector.
type reader func(v *vector.Vector, row int) *value

func newReader(t types.Type) reader {
	load, out, odd := newLoader(t), new(value), &value{odd: true}
	return func(v *vector.Vector, row int) *value {
		if v.IsNull(row) {
			return null
		}
		if text, marked := v.MarkAt(row); marked {
			odd.text = append(odd.text[:0], text...)
			return odd
		}
		load(out, v, row)
		return out
	}
}

func newLoader(t types.Type) func(out *value, v *vector.Vector, row int) {
	switch width := vector.Width(t); {
	case t.Kind == types.Bool:
		return func(out *value, v *vector.Vector, row int) { out.truth = v.Data[row] != 0 }
	case t.Kind == types.Float:
		return func(out *value, v *vector.Vector, row int) { out.float = v.Float(row) }
	case t.IsTemporal():
		clock := vector.NewClock(t)
		return func(out *value, v *vector.Vector, row int) {
			m := clock.Moment(v.Int(row))
			out.time = time.Unix(m.Sec, int64(m.Nano)).In(zoneAt(int(v.OffsetMinutes(row))))
		}
	case isExact(t) && width > 0 && width <= 8 && t.Unsigned:
		return func(out *value, v *vector.Vector, row int) { out.number.SetUint64(v.Uint(row)) }
	case isExact(t) && width > 0 && width <= 8 && t.Scale == 0:
		return func(out *value, v *vector.Vector, row int) { out.number.SetInt64(v.Int(row)) }
	case isExact(t):
		format := vector.NewFormatter(t)
		return func(out *value, v *vector.Vector, row int) {
			out.text = format(out.text[:0], v, row)
			out.number.SetString(vector.String(out.text))
		}
	}
	return func(out *value, v *vector.Vector, row int) { out.text = v.Bytes(row) }
}

func zoneAt(minutes int) *time.Location {
	if minutes == 0 {
		return time.UTC
	}
	return time.FixedZone("", 60*minutes)
}

// writer appends a value to a vector, or appends nothing and says why.
type writer func(v *vector.Vector, in *value) error

func newWriter(t types.Type) writer {
	parse := vector.NewParser(t)
	store := newStorer(t, parse)
	return func(v *vector.Vector, in *value) error {
		why := vector.Fits
		switch {
		case in.null:
			v.AppendNull()
		case in.odd && t.Special.Has(types.Stray):
			v.AppendMark(string(in.text))
		case in.odd:
			why = parse(v, in.text)
		default:
			why = store(v, in)
		}
		return misfit(t, why)
	}
}

func misfit(t types.Type, why vector.Misfit) error {
	if why == vector.Fits {
		return nil
	}
	return fmt.Errorf("%s cannot hold %s", t, why.Describe(t))
}

func newStorer(t types.Type, parse vector.Parser) func(*vector.Vector, *value) vector.Misfit {
	switch {
	case t.Kind == types.Bool:
		return func(v *vector.Vector, in *value) vector.Misfit {
			v.Data = append(v.Data, byte(count(in.truth)))
			return vector.Fits
		}
	case t.Kind == types.Float:
		return func(v *vector.Vector, in *value) vector.Misfit {
			v.AppendFloat(in.float)
			return vector.Fits
		}
	case t.IsTemporal():
		clock := vector.NewClock(t)
		return func(v *vector.Vector, in *value) vector.Misfit {
			_, offset := in.time.Zone()
			return clock.Append(v, types.Moment{Sec: in.time.Unix(), Nano: int32(in.time.Nanosecond())}, int16(offset/60))
		}
	case isExact(t):
		var text []byte
		return func(v *vector.Vector, in *value) vector.Misfit {
			digits, _ := in.number.FloatPrec() // it ends, since the binder refuses what is unrounded
			text = append(text[:0], in.number.FloatString(max(digits, t.Scale))...)
			return parse(v, text)
		}
	}
	return func(v *vector.Vector, in *value) vector.Misfit {
		v.AppendBytes(in.text)
		return vector.Fits
	}
}

func count(truth bool) int {
	if truth {
		return 1
	}
	return 0
}

func isExact(t types.Type) bool { return t.Kind == types.Int || t.Kind == types.Decimal }

// mayBeOdd reports whether a type has values that only a vector.Mark can hold.
func mayBeOdd(t types.Type) bool {
	return t.Special.Has(types.Stray|types.ZeroDate) || t.Kind != types.Float && t.Special.Has(types.NaN|types.Infinity)
}

var errOdd = errors.New("its argument is not an ordinary value of its type")
