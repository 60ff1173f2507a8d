// Package digest hashes values by what they mean, so that the same value has the same digest in any type.
package digest

import (
	"bytes"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// Seeds keep the digests of different sorts of value apart.
const (
	Null uint64 = 0x9e3779b97f4a7c15 + iota<<32
	Unfit
	numberSeed
	floatSeed
	momentSeed
	arraySeed
	objectSeed
	stringSeed
	rowSeed
)

// Fold adds a word to a digest. Every bit of either affects every bit of the result.
func Fold(digest, word uint64) uint64 {
	x := digest*0xd6e8feb86659fd93 + word
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// literal is the digest of bytes that mean nothing but themselves.
func literal(text []byte) uint64 { return xxh3.Hash(text) }

// Hasher digests what one side's values mean. It is not safe for concurrent use.
type Hasher struct {
	// value takes a value in its layout, and text one that is spelt out.
	value func(v *vector.Vector, row int) uint64
	text  func([]byte) uint64
}

// Meaning is the ground on which a column's two sides meet. Each side gets there from its own
// type, and not through the cast that loaded the target, so a wrong cast shows as a difference.
type Meaning func(side types.Type) Hasher

// MeaningOf takes the types that a value passes through, from source to target.
// The first that is more than a string says what the strings among them spell.
func MeaningOf(journey []types.Type) Meaning {
	first := func(is func(types.Type) bool) (types.Type, bool) {
		i := slices.IndexFunc(journey, is)
		return journey[max(i, 0)], i >= 0
	}
	typed, _ := first(func(t types.Type) bool { return !IsString(t) && t.Kind != types.JSON })
	_, hasJSON := first(func(t types.Type) bool { return t.Kind == types.JSON })
	float, hasFloat := first(func(t types.Type) bool { return t.Kind == types.Float })
	_, hasBool := first(func(t types.Type) bool { return t.Kind == types.Bool })
	switch {
	case hasFloat:
		return floats(float.Bits)
	case typed.IsExactNumber():
		return exactNumbers(hasBool)
	case typed.IsTemporal():
		return moments(commonClock(journey))
	case typed.Kind == types.UUID:
		return uuids
	case hasJSON:
		return func(types.Type) Hasher { return spelt(new(jsonHasher).digest) }
	case pads(journey[0]) || pads(journey[len(journey)-1]):
		return func(types.Type) Hasher {
			return spelt(func(text []byte) uint64 { return literal(bytes.TrimRight(text, " ")) })
		}
	}
	return func(types.Type) Hasher { return spelt(literal) }
}

// IsString reports whether a type says nothing of what its values spell.
func IsString(t types.Type) bool {
	return t.Kind == types.Text || t.Kind == types.Bytes || t.Kind == types.Opaque
}

// pads reports whether a type fills its values up with spaces.
func pads(t types.Type) bool { return t.Kind == types.Text && t.Fixed && t.Unit != types.Octets }

func spelt(text func([]byte) uint64) Hasher {
	return Hasher{text: text, value: func(v *vector.Vector, row int) uint64 { return text(v.Bytes(row)) }}
}

// Column fills cells with the digests of v's rows.
func (h Hasher) Column(cells []uint64, v *vector.Vector) {
	for row := range cells {
		if v.IsNull(row) {
			cells[row] = Null
		} else {
			cells[row] = h.value(v, row)
		}
	}
	for _, mark := range v.Marks {
		if !v.IsNull(mark.Row) {
			cells[mark.Row] = h.text([]byte(mark.Text))
		}
	}
}

// readAs digests text as the value of t that it spells, or as itself if it spells none.
func readAs(t types.Type, value func(*vector.Vector, int) uint64) func([]byte) uint64 {
	parse, v := vector.NewParser(t), vector.New(t)
	return func(text []byte) uint64 {
		if v.Reset(); parse(v, text) != vector.Fits {
			return literal(text)
		}
		if mark, ok := v.MarkAt(0); ok {
			return xxh3.HashString(mark)
		}
		return value(v, 0)
	}
}

// floats meet as floats. Digits are a float only if it gives them back, so no rounding goes unseen.
func floats(bits int) Meaning {
	return func(side types.Type) Hasher {
		text := readAs(types.NewFloat(bits), floatDigest)
		switch side.Kind {
		case types.Float:
			return Hasher{floatDigest, text}
		case types.Bool:
			side = types.NewUint(8)
		}
		format := vector.NewFormatter(side)
		var digits []byte
		return Hasher{text: text, value: func(v *vector.Vector, row int) uint64 {
			digits = format(digits[:0], v, row)
			return text(digits)
		}}
	}
}

func floatDigest(v *vector.Vector, row int) uint64 {
	switch f := v.Float(row); {
	case math.IsNaN(f):
		return Fold(floatSeed, math.Float64bits(math.NaN()))
	case f == 0: // of either sign
		return Fold(floatSeed, 0)
	default:
		return Fold(floatSeed, math.Float64bits(f))
	}
}

// commonClock returns the type that holds any moment on which a journey's types can agree.
func commonClock(journey []types.Type) types.Type {
	const farthest = 1 << 48 // seconds: past any system's calendar
	common := types.Type{Kind: types.Timestamp, Scale: 9, Special: types.ZeroDate | types.Infinity}
	zoned, allOffsets := false, true
	for _, t := range journey {
		if t.Kind == types.Time {
			common.Kind = types.Time
		}
		if t.IsTemporal() {
			common.Scale = min(common.Scale, t.Scale)
			zoned, allOffsets = zoned || t.Zone != types.WallClock, allOffsets && t.Zone == types.Offset
		}
	}
	switch {
	case common.Kind == types.Time:
		return common.Between(types.Moment{Sec: math.MinInt32}, types.Moment{Sec: math.MaxInt32})
	case allOffsets:
		common.Zone = types.Offset
	case zoned:
		common.Zone = types.UTC
	}
	return common.Between(types.Moment{Sec: -farthest}, types.Moment{Sec: farthest})
}

func moments(common types.Type) Meaning {
	digestOf := func(t types.Type) func(*vector.Vector, int) uint64 {
		if t.Kind == types.Date {
			return func(v *vector.Vector, row int) uint64 { return momentDigest(v.Int(row)*types.SecondsPerDay, 0, 0) }
		}
		perSecond, nanosPerTick := int64(vector.Pow10[t.Scale]), int64(vector.Pow10[9-t.Scale])
		return func(v *vector.Vector, row int) uint64 {
			var minutes int16
			if common.Zone == types.Offset {
				minutes = v.OffsetMinutes(row)
			}
			ticks := v.Int(row)
			return momentDigest(ticks/perSecond, ticks%perSecond*nanosPerTick, minutes)
		}
	}
	return func(side types.Type) Hasher {
		text := readAs(common, digestOf(common))
		if !side.IsTemporal() {
			return spelt(text)
		}
		return Hasher{digestOf(side), text}
	}
}

func momentDigest(seconds, nanos int64, minutes int16) uint64 {
	return Fold(Fold(momentSeed, uint64(seconds)), uint64(nanos)<<16|uint64(uint16(minutes)))
}

func uuids(types.Type) Hasher {
	read := readAs(types.NewUUID(), func(v *vector.Vector, row int) uint64 { return literal(v.Bytes(row)) })
	return spelt(func(id []byte) uint64 {
		if len(id) == 16 {
			return literal(id)
		}
		return read(id)
	})
}
