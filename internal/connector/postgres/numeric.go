package postgres

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// A binary numeric is four 16-bit words (the count of groups, the weight of the first,
// the sign, the display scale) and then its groups of four decimal digits.
const (
	numericHeader = 8
	groupDigits   = 4
	groupBase     = 10000

	signPositive         = 0x0000
	signNegative         = 0x4000
	signNaN              = 0xC000
	signInfinity         = 0xD000
	signNegativeInfinity = 0xF000

	maxDisplayScale = 0x3FFF
)

var signOfMark = map[string]uint16{"NaN": signNaN, "Infinity": signInfinity, "-Infinity": signNegativeInfinity}

func numericDecoder(t types.Type) decoder {
	if vector.Width(t) == 0 {
		return decodeNumericText
	}
	precision, scale := t.Precision, t.Scale
	return func(v *vector.Vector, value []byte) bool {
		if len(value) < numericHeader || len(value) != numericHeader+2*int(binary.BigEndian.Uint16(value)) {
			return false
		}
		weight, sign := int(int16(binary.BigEndian.Uint16(value[2:]))), binary.BigEndian.Uint16(value[4:])
		groups := value[numericHeader:]
		switch {
		case sign == signNaN:
			v.AppendMark("NaN")
			return true
		case sign&^signNegative != 0:
			return false
		case len(groups) == 0:
			v.AppendZero()
			return true
		}
		// Shift is the digits by which the last group falls short of the scale.
		shift := groupDigits*(weight+1-len(groups)/2) + scale
		if shift <= -groupDigits || groupDigits*weight >= precision-scale {
			return false
		}
		last, lastBase := uint64(binary.BigEndian.Uint16(groups[len(groups)-2:])), uint64(groupBase)
		if shift < 0 {
			if last%vector.Pow10[-shift] != 0 {
				return false
			}
			last, lastBase, shift = last/vector.Pow10[-shift], vector.Pow10[groupDigits+shift], 0
		}
		groups = groups[:len(groups)-2]
		if v.Width > 8 {
			m, ok := joinGroups(groups, last, lastBase, shift)
			v.AppendMagnitude(m, sign == signNegative)
			return ok
		}
		n := int64((groupsValue(groups)*lastBase + last) * vector.Pow10[shift])
		if sign == signNegative {
			n = -n
		}
		v.AppendInt(n)
		return true
	}
}

func groupsValue(groups []byte) (n uint64) {
	for ; len(groups) >= 2; groups = groups[2:] {
		n = n*groupBase + uint64(binary.BigEndian.Uint16(groups))
	}
	return n
}

func joinGroups(groups []byte, last, lastBase uint64, shift int) (m vector.Magnitude, ok bool) {
	ok = true
	for len(groups) > 0 {
		chunk := groups[:min(len(groups), 8)]
		ok = m.MulAdd(vector.Pow10[len(chunk)/2*groupDigits], groupsValue(chunk)) && ok
		groups = groups[len(chunk):]
	}
	ok = m.MulAdd(lastBase, last) && ok
	for ; shift > 0; shift -= 19 {
		ok = m.MulAdd(vector.Pow10[min(shift, 19)], 0) && ok
	}
	return m, ok
}

func decodeNumericText(v *vector.Vector, value []byte) bool {
	if len(value) > 0 && value[len(value)-1]-'0' <= 9 {
		return decodeBytes(v, value)
	}
	_, special := signOfMark[string(value)]
	v.AppendMark(string(value))
	return special
}

func appendNumericHeader(dst []byte, groups, weight int, sign uint16, scale int) []byte {
	dst = binary.BigEndian.AppendUint32(dst, uint32(numericHeader+2*groups))
	return binary.BigEndian.AppendUint64(dst, uint64(groups)<<48|uint64(uint16(weight))<<32|uint64(sign)<<16|uint64(scale))
}

// appendNumeric appends the field of m * 10^-scale.
func appendNumeric(dst []byte, m vector.Magnitude, negative bool, scale int) []byte {
	var groups [24]uint16 // the least significant first
	count, fraction := 0, (scale+groupDigits-1)/groupDigits
	if partial := scale % groupDigits; partial > 0 {
		groups[0], count = uint16(m.Divide(vector.Pow10[partial])*vector.Pow10[groupDigits-partial]), 1
	}
	for m[1]|m[2]|m[3] != 0 {
		chunk := m.Divide(1e16)
		for range 4 {
			groups[count], chunk = uint16(chunk%groupBase), chunk/groupBase
			count++
		}
	}
	for rest := m[0]; rest > 0; rest /= groupBase {
		groups[count] = uint16(rest % groupBase)
		count++
	}
	sign := uint16(signPositive)
	if negative {
		sign = signNegative
	}
	dst = appendNumericHeader(dst, count, count-fraction-1, sign, scale)
	for count--; count >= 0; count-- {
		dst = binary.BigEndian.AppendUint16(dst, groups[count])
	}
	return dst
}

// appendNumericText appends the field of plain decimal text, or returns nil if no numeric holds it.
func appendNumericText(dst, text []byte) []byte {
	sign := uint16(signPositive)
	if text[0] == '-' {
		sign, text = signNegative, text[1:]
	}
	whole, fraction, _ := bytes.Cut(text, []byte{'.'})
	before, after := (len(whole)+groupDigits-1)/groupDigits, (len(fraction)+groupDigits-1)/groupDigits
	if before-1 > math.MaxInt16 || len(fraction) > maxDisplayScale {
		return nil
	}
	dst = appendNumericHeader(dst, before+after, before-1, sign, len(fraction))
	for start := len(whole) - before*groupDigits; start < len(whole); start += groupDigits {
		dst = appendGroup(dst, whole, start)
	}
	for start := 0; start < len(fraction); start += groupDigits {
		dst = appendGroup(dst, fraction, start)
	}
	return dst
}

// appendGroup appends four digits from start, with zeros for those beyond either end.
func appendGroup(dst, digits []byte, start int) []byte {
	var group uint16
	for i := start; i < start+groupDigits; i++ {
		group *= 10
		if i >= 0 && i < len(digits) {
			group += uint16(digits[i] - '0')
		}
	}
	return binary.BigEndian.AppendUint16(dst, group)
}
