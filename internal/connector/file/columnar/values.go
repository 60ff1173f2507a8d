package columnar

import (
	"encoding/base64"
	"math"
	"strconv"

	"encoding/json/jsontext"

	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// Date returns the days that 32 bits hold.
func Date() types.Type {
	return types.NewDate().Between(types.Moment{Sec: math.MinInt32 * types.SecondsPerDay}, types.Moment{Sec: math.MaxInt32 * types.SecondsPerDay})
}

// Time returns the times of a day, with the 24:00:00 that PostgreSQL and DuckDB allow.
func Time(scale int) types.Type {
	return types.NewTime(scale).Between(types.Moment{}, types.Moment{Sec: types.SecondsPerDay})
}

// Timestamp returns the ticks that 64 bits hold. Seconds reach as far as milliseconds do.
func Timestamp(scale int, zone types.Zone) types.Type {
	reach := types.SinceEpoch(max(scale, 3), zone)
	return types.NewTimestamp(scale, zone).Between(reach.Min, reach.Max)
}

// FixedBytes returns the values of exactly that many bytes.
func FixedBytes(length int) types.Type {
	t := types.NewBytes(int64(length))
	t.Fixed = length > 0
	return t
}

// Interval is the type of what AppendInterval spells.
func Interval() types.Type { return types.Type{Kind: types.Text, Repertoire: types.ASCII} }

// AppendInterval adds an interval in the ISO 8601 spelling that PostgreSQL reads, such as P14M3DT0.5S.
func AppendInterval(v *vector.Vector, months, days, nanoseconds int64) {
	text := append(strconv.AppendInt(append(v.Data, 'P'), months, 10), 'M')
	text = append(strconv.AppendInt(text, days, 10), "DT"...)
	magnitude := uint64(nanoseconds)
	if nanoseconds < 0 {
		text, magnitude = append(text, '-'), -magnitude
	}
	text = strconv.AppendUint(text, magnitude/1e9, 10)
	if fraction := magnitude % 1e9; fraction != 0 {
		for text = vector.AppendPadded(append(text, '.'), fraction, 9); text[len(text)-1] == '0'; {
			text = text[:len(text)-1]
		}
	}
	text = append(text, 'S')
	v.Data = text
	v.EndValue()
}

// AppendHalf adds a 16-bit float to a vector of wider ones.
func AppendHalf(v *vector.Vector, bits uint16) {
	var f float64
	switch exponent, fraction := int(bits>>10&0x1f), float64(bits&0x3ff); {
	case exponent == 0:
		f = math.Ldexp(fraction, -24)
	case exponent < 0x1f:
		f = math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		f = math.Inf(1)
	default:
		f = math.NaN()
	}
	v.AppendFloat(math.Copysign(f, float64(int16(bits))))
}

// Scalar spells one value inside a list, map or struct.
type Scalar struct {
	// Value is where the reader puts it.
	Value  *vector.Vector
	t      types.Type
	check  Check
	format vector.Formatter
	text   []byte
}

// NewScalar returns the speller of a type.
func NewScalar(t types.Type) *Scalar {
	return &Scalar{Value: vector.New(t), t: t, check: NewCheck(t), format: vector.NewFormatter(t)}
}

// AppendJSON appends Value and empties it. Numbers keep every digit, bytes become base64,
// and what JSON has no form for becomes a string of its canonical text. So does any key.
func (s *Scalar) AppendJSON(dst []byte, key bool) ([]byte, error) {
	v := s.Value
	defer v.Reset()
	if s.check != nil {
		if err := s.check(v); err != nil {
			return dst, err
		}
	}
	switch kind := s.t.Kind; {
	case kind == types.Bytes:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), v.Data), '"'), nil
	case key, kind == types.Float && (math.IsNaN(v.Float(0)) || math.IsInf(v.Float(0), 0)):
	case kind == types.Float, kind == types.JSON, s.t.IsExactNumber():
		return s.format(dst, v, 0), nil
	}
	s.text = s.format(s.text[:0], v, 0)
	return jsontext.AppendQuote(dst, s.text)
}

// Member returns what precedes a struct's member in JSON.
func Member(name string, first bool) ([]byte, error) {
	separator := []byte{','}
	if first {
		separator = nil
	}
	quoted, err := jsontext.AppendQuote(separator, name)
	return append(quoted, ':'), err
}
