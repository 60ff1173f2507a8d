package digest

import (
	"bytes"
	"strconv"

	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// exactNumbers meet as digits and a power of ten, whatever their width and scale.
// With booleans, the words true and false are 1 and 0.
func exactNumbers(booleans bool) Meaning {
	return func(side types.Type) Hasher {
		numerals := new(numeralHasher)
		text := func(text []byte) uint64 {
			digest, ok := numerals.digest(text)
			switch {
			case ok:
				return digest
			case booleans && bytes.EqualFold(text, []byte("true")):
				return shortDigest(1, 0, false)
			case booleans && bytes.EqualFold(text, []byte("false")):
				return shortDigest(0, 0, false)
			}
			return literal(text)
		}
		unsigned, exponent := side.Unsigned, -side.Scale
		switch width := vector.Width(side); {
		case width == 0:
			return spelt(text)
		case width <= 8 && !unsigned:
			return Hasher{text: text, value: func(v *vector.Vector, row int) uint64 {
				n := v.Int(row)
				return shortDigest(uint64(max(n, -n)), exponent, n < 0) // the least int64 is its own magnitude
			}}
		}
		return Hasher{text: text, value: func(v *vector.Vector, row int) uint64 {
			m, negative := v.Magnitude(row, unsigned)
			return longDigest(m, exponent, negative)
		}}
	}
}

// shortDigest is the digest of digits × 10^exponent.
func shortDigest(digits uint64, exponent int, negative bool) uint64 {
	if digits == 0 {
		return numberSeed
	}
	for digits%10 == 0 {
		digits, exponent = digits/10, exponent+1
	}
	return signed(Fold(numberSeed, digits), exponent, negative)
}

func longDigest(m vector.Magnitude, exponent int, negative bool) uint64 {
	for m[1]|m[2]|m[3] != 0 {
		tenth := m
		if m[0]%2 != 0 || tenth.Divide(10) != 0 {
			return signed(Fold(Fold(Fold(Fold(numberSeed, m[0]), m[1]), m[2]), m[3]), exponent, negative)
		}
		m, exponent = tenth, exponent+1
	}
	return shortDigest(m[0], exponent, negative)
}

func signed(digest uint64, exponent int, negative bool) uint64 {
	word := uint64(exponent) << 1
	if negative {
		word++
	}
	return Fold(digest, word)
}

// numeralHasher gives a written number the digest that it has in any layout.
type numeralHasher struct{ digits []byte }

func (h *numeralHasher) digest(text []byte) (digest uint64, ok bool) {
	negative := len(text) > 0 && text[0] == '-'
	if negative || len(text) > 0 && text[0] == '+' {
		text = text[1:]
	}
	digits, exponent, point := h.digits[:0], 0, false
	for i, c := range text {
		if c-'0' <= 9 {
			if digits = append(digits, c); point {
				exponent--
			}
			continue
		}
		if c == '.' && !point {
			point = true
			continue
		}
		if c|0x20 != 'e' {
			return 0, false
		}
		power, err := strconv.ParseInt(vector.String(text[i+1:]), 10, 32)
		if err != nil {
			return 0, false
		}
		exponent += int(power)
		break
	}
	if h.digits = digits; len(digits) == 0 {
		return 0, false
	}
	for len(digits) > 0 && digits[len(digits)-1] == '0' {
		digits, exponent = digits[:len(digits)-1], exponent+1
	}
	var m vector.Magnitude
	for rest := digits; len(rest) > 0; {
		chunk := rest[:min(len(rest), 19)]
		var n uint64
		for _, c := range chunk {
			n = n*10 + uint64(c-'0')
		}
		if !m.MulAdd(vector.Pow10[len(chunk)], n) {
			return signed(literal(bytes.TrimLeft(digits, "0")), exponent, negative), true
		}
		rest = rest[len(chunk):]
	}
	return longDigest(m, exponent, negative), true
}
