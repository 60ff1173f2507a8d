package infer

import (
	"bytes"
	"strconv"

	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

const (
	marks = ".,"
	// Every number of this many digits fits a bigint.
	bigintDigits = 18
	// Every number of this many digits survives in a double.
	doubleDigits      = 15
	maxExponentDigits = 4
)

// numeral is a number as people write it: -1,234.50 or 1 234,5 or 1.5E+10.
type numeral struct {
	valid bool
	sign  byte
	// whole includes any separators of thousands, and exponent its E.
	whole, fraction, exponent []byte
	wholeDigits               int
}

func (n *numeral) scan(text []byte, mark choice) {
	*n = numeral{}
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		n.sign, text = text[0], text[1:]
	} else if rest, ok := bytes.CutPrefix(text, []byte("−")); ok { // as Nordic spreadsheets write it
		n.sign, text = '-', rest
	}
	end := countDigits(text)
	n.wholeDigits = end
	if end > 0 && end <= 3 && text[0] != '0' {
		separator := thousandsSeparator(text[end:], mark)
		for len(separator) > 0 && bytes.HasPrefix(text[end:], separator) && countDigits(text[end+len(separator):]) == 3 {
			end, n.wholeDigits = end+len(separator)+3, n.wholeDigits+3
		}
	}
	n.whole, text = text[:end], text[end:]
	if len(text) > 1 && text[0] == marks[mark] {
		if end = countDigits(text[1:]); end > 0 {
			n.fraction, text = text[1:1+end], text[1+end:]
		}
	}
	if len(text) > 1 && text[0]|0x20 == 'e' {
		power := text[1:]
		if power[0] == '-' || power[0] == '+' {
			power = power[1:]
		}
		if len(power) > 0 && len(power) <= maxExponentDigits && countDigits(power) == len(power) {
			n.exponent, text = text, nil
		}
	}
	n.valid = len(text) == 0 && n.wholeDigits+len(n.fraction) > 0
}

func countDigits(text []byte) int {
	for i, c := range text {
		if c-'0' > 9 {
			return i
		}
	}
	return len(text)
}

// thousandsSeparator returns the separator that text starts with, if any.
func thousandsSeparator(text []byte, mark choice) []byte {
	for _, separator := range [...]string{marks[1-mark : 2-mark], " ", "'", "’", "\u00a0", "\u202f"} {
		if len(text) > len(separator) && vector.String(text[:len(separator)]) == separator {
			return text[:len(separator)]
		}
	}
	return nil
}

func (n *numeral) grouped() bool { return len(n.whole) > n.wholeDigits }

// appendCanonical writes the number as package vector reads it.
func (n *numeral) appendCanonical(dst []byte) []byte {
	if n.sign == '-' {
		dst = append(dst, '-')
	}
	for _, c := range n.whole {
		if c-'0' <= 9 {
			dst = append(dst, c)
		}
	}
	if n.fraction != nil {
		dst = append(append(dst, '.'), n.fraction...)
	}
	return append(dst, n.exponent...)
}

// couldBeCode reports whether the spelling holds something that the number would lose.
func (n *numeral) couldBeCode() bool {
	startsWithZero := n.wholeDigits > 0 && n.whole[0] == '0'
	return n.sign == '+' || startsWithZero && (n.wholeDigits > 1 || n.sign == '-' && n.fraction == nil) ||
		n.fraction == nil && n.exponent != nil && n.exponent[1] != '-' && n.exponent[1] != '+'
}

// number returns the profile of a number, or an empty one. Certain is set where the syntax says that it is one.
func (c *classifier) number(text []byte, certain bool) (p profile) {
	for mark := point; mark <= comma; mark++ {
		n := &c.numerals[mark]
		switch n.valid = false; {
		case certain && mark == max(c.mark, point): // its point counts as the column's mark
			n.scan(text, point)
		case !certain && (c.mark == mark || c.mark == undecided):
			n.scan(text, mark)
		}
		if n.valid {
			p.traits |= c.measure(n, mark, certain, &p.digits[mark])
		}
	}
	switch withPoint, withComma := c.numerals[point].valid, c.numerals[comma].valid; {
	case !withPoint && !withComma:
		if namesNonFinite(text) {
			p.traits = isNumber | floatSyntax | nonFinite
		}
	case !bytes.ContainsAny(text, marks):
	case withPoint && withComma:
		p.traits |= markMatters
	case withPoint:
		p.traits |= onlyWithMark << point
	default:
		p.traits |= onlyWithMark << comma
	}
	return p
}

func (c *classifier) measure(n *numeral, mark choice, certain bool, size *digits) traits {
	t := isNumber | finite
	*size = digits{n.wholeDigits, len(n.fraction)}
	if n.fraction != nil {
		t |= fractionWithMark << mark
	}
	if n.grouped() {
		t |= groupsWithMark << mark
	}
	if !certain && n.couldBeCode() {
		t |= codeLike
	}
	if n.exponent == nil && size.whole+size.scale <= doubleDigits {
		return t
	}
	c.canonical = n.appendCanonical(c.canonical[:0])
	if n.exponent != nil {
		power, _ := strconv.Atoi(vector.String(n.exponent[1:])) // scan has checked it
		*size = digits{max(size.whole+power, 0), max(size.scale-power, 0)}
		t |= floatSyntax
	} else if n.fraction == nil && !fitsBigint(c.canonical) {
		if t |= notBigint; !certain {
			t |= codeLike
		}
	}
	c.scratch.Reset()
	if n.exponent == nil && size.whole > doubleDigits || c.parseDouble(c.scratch, c.canonical) != vector.Fits {
		t |= notDouble
	}
	return t
}

func fitsBigint(canonical []byte) bool {
	limit := "9223372036854775807"
	if canonical[0] == '-' {
		limit = "-9223372036854775808"
	}
	return len(canonical) < len(limit) || len(canonical) == len(limit) && vector.String(canonical) <= limit
}

func namesNonFinite(text []byte) bool {
	switch vector.String(text) {
	case "NaN", "nan", "Infinity", "-Infinity", "inf", "-inf", "Inf", "-Inf", "+Inf":
		return true
	}
	return false
}

// plainNumberParser reads the common spelling of a bigint or decimal: a minus, digits, and
// a fraction after the given mark, which is 0 if none is known. It leaves the rest to the classifier.
func plainNumberParser(t types.Type, mark byte) func(*vector.Vector, []byte) bool {
	exact, wholeLimit := vector.NewParser(t), t.Precision-t.Scale
	if t.Kind == types.Int {
		wholeLimit = min(t.Digits()-1, bigintDigits)
	}
	return func(v *vector.Vector, text []byte) bool {
		body, negative := text, text[0] == '-'
		if negative {
			body = text[1:]
		}
		var n uint64
		whole, scale := len(body), 0
		for i, c := range body {
			if c-'0' <= 9 {
				n = n*10 + uint64(c-'0')
			} else if c == mark && c != 0 && scale == 0 && i+1 < len(body) {
				whole, scale = i, len(body)-i-1
			} else {
				return false
			}
		}
		if whole == 0 || whole > wholeLimit || scale > t.Scale || scale == 0 && whole > bigintDigits ||
			body[0] == '0' && (whole > 1 || negative && scale == 0) || negative && t.Unsigned {
			return false
		}
		if whole+t.Scale <= bigintDigits {
			if n *= vector.Pow10[t.Scale-scale]; negative {
				n = -n
			}
			v.AppendInt(int64(n))
			return true
		}
		if body[0] == '0' {
			whole = 0
		}
		if most := len(vector.Pow10) - 1; whole+scale > most || t.Scale-scale > most {
			return (mark == '.' || scale == 0) && exact(v, text) == vector.Fits
		}
		m := vector.Magnitude{n}
		m.MulAdd(vector.Pow10[t.Scale-scale], 0) // within the precision, so it cannot overflow
		v.AppendMagnitude(m, negative)
		return true
	}
}
