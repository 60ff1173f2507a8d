package vector

import (
	"bytes"
	"math"
	"strconv"

	"github.com/intact-el/intact/internal/types"
)

// maxExponent keeps "1e999999999" from becoming a gigabyte of zeros.
// It is PostgreSQL's limit on digits before the point, the largest of any system.
const maxExponent = 131072

// numeral is a decimal number as it was written.
type numeral struct {
	negative        bool
	whole, fraction []byte
	exponent        int
}

func (n *numeral) scan(text []byte) bool {
	n.negative, text = cutSign(text)
	n.whole, text = cutDigits(text)
	n.fraction, n.exponent = nil, 0
	if len(text) > 0 && text[0] == '.' {
		n.fraction, text = cutDigits(text[1:])
	}
	if len(n.whole)+len(n.fraction) == 0 {
		return false
	}
	if len(text) == 0 {
		return true
	}
	if text[0]|0x20 != 'e' {
		return false
	}
	negative, text := cutSign(text[1:])
	digits, text := cutDigits(text)
	for _, c := range digits {
		if n.exponent = n.exponent*10 + int(c-'0'); n.exponent > maxExponent {
			return false
		}
	}
	if negative {
		n.exponent = -n.exponent
	}
	return len(digits) > 0 && len(text) == 0
}

func cutSign(text []byte) (negative bool, rest []byte) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	return false, text
}

func cutDigits(text []byte) (digits, rest []byte) {
	i := 0
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return text[:i], text[i:]
}

// significant appends the digits without leading or trailing zeros, and
// returns them with the number of them that stand before the point.
func (n *numeral) significant(dst []byte) (digits []byte, point int) {
	all := append(append(dst, n.whole...), n.fraction...)
	zeros := len(all) - len(bytes.TrimLeft(all, "0"))
	digits = bytes.TrimRight(append(all[:0], all[zeros:]...), "0")
	if len(digits) == 0 {
		return digits, 0
	}
	return digits, len(n.whole) - zeros + n.exponent
}

// numberLimits holds the largest magnitude of each sign of a fixed-width exact number.
type numberLimits struct{ negative, positive Magnitude }

func limitsOf(t types.Type) *numberLimits {
	least, greatest := t.Bounds()
	return &numberLimits{magnitudeOf(least), magnitudeOf(greatest)}
}

func (l *numberLimits) append(v *Vector, m Magnitude, negative bool) Misfit {
	if negative && m.exceeds(&l.negative) || !negative && m.exceeds(&l.positive) {
		return outOfRange
	}
	v.AppendMagnitude(m, negative)
	return Fits
}

func exactParser(t types.Type) Parser {
	if Width(t) == 0 {
		return longDecimalParser(t)
	}
	limits, scale, allowed := limitsOf(t), t.Scale, t.Special
	var scratch []byte
	return func(v *Vector, text []byte) Misfit {
		if n, ok := parseShort(text, scale); ok && (n >= 0 && limits.positive.holds(uint64(n)) || n < 0 && limits.negative.holds(uint64(-n))) {
			v.AppendInt(n)
			return Fits
		}
		var n numeral
		if !n.scan(text) {
			special, name := nonFinite(text)
			return appendSpecial(v, allowed, special, name)
		}
		var point int
		scratch, point = n.significant(scratch[:0])
		if len(scratch)-point > scale {
			return tooFine
		}
		var m Magnitude
		for digits := scratch; len(digits) > 0; {
			chunk := digits[:min(len(digits), 19)]
			if !m.MulAdd(Pow10[len(chunk)], digitsValue(chunk)) {
				return outOfRange
			}
			digits = digits[len(chunk):]
		}
		if why := m.shift(scale - (len(scratch) - point)); why != Fits {
			return why
		}
		return limits.append(v, m, n.negative)
	}
}

func (m *Magnitude) holds(n uint64) bool { return n <= m[0] || m[1]|m[2]|m[3] != 0 }

func digitsValue(digits []byte) (n uint64) {
	for _, c := range digits {
		n = n*10 + uint64(c-'0')
	}
	return n
}

// parseShort is the common case: a plain number whose unscaled value has at most 18 digits.
func parseShort(text []byte, scale int) (n int64, ok bool) {
	negative, text := cutSign(text)
	whole, fraction := len(text), 0
	for i, c := range text {
		if c-'0' <= 9 {
			n = n*10 + int64(c-'0')
		} else if c == '.' && whole == len(text) {
			whole, fraction = i, len(text)-i-1
		} else {
			return 0, false
		}
	}
	if whole+fraction == 0 || fraction > scale || whole+scale > 18 {
		return 0, false
	}
	n *= int64(Pow10[scale-fraction])
	if negative {
		n = -n
	}
	return n, true
}

// longDecimalParser writes plain decimal text. An unbounded decimal keeps the scale that was written.
func longDecimalParser(t types.Type) Parser {
	var digits []byte
	return func(v *Vector, text []byte) Misfit {
		var n numeral
		if !n.scan(text) {
			special, name := nonFinite(text)
			return appendSpecial(v, t.Special, special, name)
		}
		var point int
		digits, point = n.significant(digits[:0])
		scale := t.Scale
		switch {
		case t.Precision == 0:
			scale = max(len(n.fraction)-n.exponent, 0)
		case len(digits)-point > scale:
			return tooFine
		case len(digits) > 0 && point > t.Precision-scale:
			return outOfRange
		}
		if n.negative && len(digits) > 0 {
			v.Data = append(v.Data, '-')
		}
		for i := min(point-1, 0); i < point+scale; i++ {
			if i == point {
				v.Data = append(v.Data, '.')
			}
			digit := byte('0')
			if i >= 0 && i < len(digits) {
				digit = digits[i]
			}
			v.Data = append(v.Data, digit)
		}
		v.EndValue()
		return Fits
	}
}

func floatParser(t types.Type) Parser {
	reader := &floatReader{bits: t.Bits, safeDigits: t.SafeDigits()}
	allowed := t.Special
	return func(v *Vector, text []byte) Misfit {
		f, why := reader.read(text)
		if why == badSyntax {
			special, name := nonFinite(text)
			if special == 0 {
				return badSyntax
			}
			if !allowed.Has(special) {
				return Misfit(special)
			}
			f, _ = strconv.ParseFloat(name, 64) // a name from nonFinite always parses
		} else if why != Fits {
			return why
		}
		v.AppendFloat(f)
		return Fits
	}
}

// floatReader reads a number as a float only if the float gives the same digits back.
type floatReader struct {
	bits, safeDigits        int
	shortestOnly            bool
	written, printed, again []byte
}

func (r *floatReader) read(text []byte) (float64, Misfit) {
	var n numeral
	if !n.scan(text) {
		return 0, badSyntax
	}
	f, err := strconv.ParseFloat(String(text), r.bits)
	if err != nil {
		return 0, outOfRange
	}
	if len(n.whole)+len(n.fraction) <= r.safeDigits && n.exponent == 0 {
		return f, Fits
	}
	var point int
	r.written, point = n.significant(r.written[:0])
	const mostDigitsOfAFloat = 767
	if len(r.written) > mostDigitsOfAFloat {
		return 0, tooFine
	}
	for _, precision := range [...]int{-1, len(r.written) - 1} {
		r.printed = strconv.AppendFloat(r.printed[:0], math.Abs(f), 'e', precision, r.bits)
		n.scan(r.printed)
		var printedPoint int
		if r.again, printedPoint = n.significant(r.again[:0]); printedPoint == point && bytes.Equal(r.again, r.written) {
			return f, Fits
		}
		if r.shortestOnly {
			break
		}
	}
	return 0, tooFine
}
