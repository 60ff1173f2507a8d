package vector

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
	"strconv"
)

// Pow10 holds the powers of ten that fit in 64 bits.
var Pow10 = [20]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19}

// AppendInt adds an integer, day or tick count that fits v's width.
func (v *Vector) AppendInt(n int64) {
	switch v.Width {
	case 8:
		v.Data = binary.LittleEndian.AppendUint64(v.Data, uint64(n))
	case 4:
		v.Data = binary.LittleEndian.AppendUint32(v.Data, uint32(n))
	case 2:
		v.Data = binary.LittleEndian.AppendUint16(v.Data, uint16(n))
	case 1:
		v.Data = append(v.Data, byte(n))
	default:
		v.Data = binary.LittleEndian.AppendUint64(v.Data, uint64(n))
		for range v.Width/8 - 1 {
			v.Data = binary.LittleEndian.AppendUint64(v.Data, uint64(n>>63))
		}
	}
}

// Int returns a signed value of at most 8 bytes.
func (v *Vector) Int(row int) int64 {
	switch v.Width {
	case 8:
		return int64(binary.LittleEndian.Uint64(v.Data[row*8:]))
	case 4:
		return int64(int32(binary.LittleEndian.Uint32(v.Data[row*4:])))
	case 2:
		return int64(int16(binary.LittleEndian.Uint16(v.Data[row*2:])))
	}
	return int64(int8(v.Data[row]))
}

// Uint returns an unsigned value of at most 8 bytes.
func (v *Vector) Uint(row int) uint64 {
	return uint64(v.Int(row)) & (math.MaxUint64 >> (64 - 8*v.Width))
}

// AppendFloat adds a number that v's width holds.
func (v *Vector) AppendFloat(f float64) {
	if v.Width == 4 {
		v.Data = binary.LittleEndian.AppendUint32(v.Data, math.Float32bits(float32(f)))
		return
	}
	v.Data = binary.LittleEndian.AppendUint64(v.Data, math.Float64bits(f))
}

// Float returns a float of either width.
func (v *Vector) Float(row int) float64 {
	if v.Width == 4 {
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(v.Data[row*4:])))
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(v.Data[row*8:]))
}

// Magnitude is an unsigned 256-bit integer, least significant word first.
// With a sign it stands for any fixed-width Int or Decimal, and never allocates.
type Magnitude [4]uint64

// Magnitude returns the absolute value and sign of a fixed-width exact number.
func (v *Vector) Magnitude(row int, unsigned bool) (m Magnitude, negative bool) {
	if v.Width <= 8 {
		if unsigned {
			return Magnitude{v.Uint(row)}, false
		}
		n := v.Int(row)
		if n < 0 {
			return Magnitude{uint64(-n)}, true
		}
		return Magnitude{uint64(n)}, false
	}
	data := v.Bytes(row)
	negative = !unsigned && data[len(data)-1] >= 0x80
	for i := range m {
		if i*8 < len(data) {
			m[i] = binary.LittleEndian.Uint64(data[i*8:])
		} else if negative {
			m[i] = math.MaxUint64
		}
	}
	if negative {
		m.negate()
	}
	return m, negative
}

// AppendMagnitude adds an exact number that fits v's width.
func (v *Vector) AppendMagnitude(m Magnitude, negative bool) {
	if negative {
		m.negate()
	}
	if v.Width <= 8 {
		v.AppendInt(int64(m[0]))
		return
	}
	for _, word := range m[:v.Width/8] {
		v.Data = binary.LittleEndian.AppendUint64(v.Data, word)
	}
}

func (m *Magnitude) negate() {
	var borrow uint64
	for i := range m {
		m[i], borrow = bits.Sub64(0, m[i], borrow)
	}
}

// MulAdd sets m to m*factor + addend, and reports whether the result fits.
func (m *Magnitude) MulAdd(factor, addend uint64) bool {
	for i := range m {
		high, low := bits.Mul64(m[i], factor)
		var carry uint64
		m[i], carry = bits.Add64(low, addend, 0)
		addend = high + carry
	}
	return addend == 0
}

// Divide sets m to m/divisor and returns the remainder.
func (m *Magnitude) Divide(divisor uint64) (remainder uint64) {
	for i := len(m) - 1; i >= 0; i-- {
		if m[i]|remainder != 0 {
			m[i], remainder = bits.Div64(remainder, m[i], divisor)
		}
	}
	return remainder
}

// IsZero reports whether m is 0.
func (m *Magnitude) IsZero() bool { return m[0]|m[1]|m[2]|m[3] == 0 }

// shift multiplies m by 10^digits, or divides if digits is negative, and says what was lost.
func (m *Magnitude) shift(digits int) Misfit {
	for ; digits > 0 && !m.IsZero(); digits -= min(digits, 19) {
		if !m.MulAdd(Pow10[min(digits, 19)], 0) {
			return outOfRange
		}
	}
	for ; digits < 0; digits += min(-digits, 19) {
		if m.Divide(Pow10[min(-digits, 19)]) != 0 {
			return tooFine
		}
	}
	return Fits
}

func (m *Magnitude) exceeds(limit *Magnitude) bool {
	for i := len(m) - 1; i >= 0; i-- {
		if m[i] != limit[i] {
			return m[i] > limit[i]
		}
	}
	return false
}

func (m Magnitude) appendDigits(dst []byte) []byte {
	if m[1]|m[2]|m[3] == 0 {
		return strconv.AppendUint(dst, m[0], 10)
	}
	low := m.Divide(1e19)
	return AppendPadded(m.appendDigits(dst), low, 19)
}

func magnitudeOf(n *big.Int) (m Magnitude) {
	var buffer [32]byte
	n.FillBytes(buffer[:])
	for i := range m {
		m[i] = binary.BigEndian.Uint64(buffer[24-8*i:])
	}
	return m
}

// AppendPadded appends the last digits decimal digits of n, with leading zeros.
func AppendPadded(dst []byte, n uint64, digits int) []byte {
	dst = append(dst, "00000000000000000000"[:digits]...)
	for i := len(dst) - 1; n > 0 && i >= len(dst)-digits; i-- {
		dst[i] += byte(n % 10)
		n /= 10
	}
	return dst
}
