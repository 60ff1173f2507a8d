package vector

import (
	"encoding/hex"
	"math"
	"slices"
	"strconv"

	"github.com/intact-el/intact/internal/types"
)

// Formatter appends the canonical text of a row that is not NULL. A [Parser] reads it back.
type Formatter func(dst []byte, v *Vector, row int) []byte

// NewFormatter returns the formatter of a type. Text, JSON and Bytes are appended as they are.
func NewFormatter(t types.Type) Formatter {
	format := unmarkedFormatter(t)
	return func(dst []byte, v *Vector, row int) []byte {
		if text, ok := v.MarkAt(row); ok {
			return append(dst, text...)
		}
		return format(dst, v, row)
	}
}

func unmarkedFormatter(t types.Type) Formatter {
	switch {
	case Width(t) == 0:
		return func(dst []byte, v *Vector, row int) []byte { return append(dst, v.Bytes(row)...) }
	case t.Kind == types.Bool:
		return func(dst []byte, v *Vector, row int) []byte { return strconv.AppendBool(dst, v.Data[row] != 0) }
	case t.Kind == types.Float:
		return func(dst []byte, v *Vector, row int) []byte { return AppendFloatText(dst, v.Float(row), 8*v.Width) }
	case t.Kind == types.UUID:
		return func(dst []byte, v *Vector, row int) []byte { return appendUUID(dst, v.Bytes(row)) }
	case t.Kind == types.Date:
		return func(dst []byte, v *Vector, row int) []byte { return appendDate(dst, v.Int(row)) }
	case t.Kind == types.Time:
		clock := NewClock(t)
		return func(dst []byte, v *Vector, row int) []byte {
			ticks := v.Int(row)
			if ticks < 0 {
				dst, ticks = append(dst, '-'), -ticks
			}
			return clock.appendTime(dst, clock.Moment(ticks))
		}
	case t.Kind == types.Timestamp:
		clock := NewClock(t)
		return func(dst []byte, v *Vector, row int) []byte {
			var minutes int16
			if clock.zone == types.Offset {
				minutes = v.OffsetMinutes(row)
			}
			return clock.appendTimestamp(dst, clock.Moment(v.Int(row)), minutes)
		}
	}
	unsigned, scale := t.Unsigned, t.Scale
	return func(dst []byte, v *Vector, row int) []byte {
		m, negative := v.Magnitude(row, unsigned)
		if negative {
			dst = append(dst, '-')
		}
		start := len(dst)
		dst = m.appendDigits(dst)
		if scale == 0 {
			return dst
		}
		for len(dst)-start <= scale {
			dst = slices.Insert(dst, start, '0')
		}
		return slices.Insert(dst, len(dst)-scale, '.')
	}
}

// AppendFloatText appends the shortest text that reads back as the same float of that size.
func AppendFloatText(dst []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, bits)
}

var uuidGroups = [...][2]int{{0, 4}, {4, 6}, {6, 8}, {8, 10}, {10, 16}}

func appendUUID(dst, id []byte) []byte {
	for i, group := range uuidGroups {
		if i > 0 {
			dst = append(dst, '-')
		}
		dst = hex.AppendEncode(dst, id[group[0]:group[1]])
	}
	return dst
}

func appendDate(dst []byte, days int64) []byte {
	year, month, day := Civil(days)
	if year < 0 {
		dst, year = append(dst, '-'), -year
	}
	dst = append(appendPair(appendAtLeastPair(dst, int64(year/100)), year%100), '-')
	return appendPair(append(appendPair(dst, month), '-'), day)
}

func appendPair(dst []byte, n int) []byte { return append(dst, byte('0'+n/10), byte('0'+n%10)) }

func appendAtLeastPair(dst []byte, n int64) []byte {
	if n > 99 {
		return strconv.AppendInt(dst, n, 10)
	}
	return appendPair(dst, int(n))
}

func (c *Clock) appendTime(dst []byte, m types.Moment) []byte {
	dst = append(appendAtLeastPair(dst, m.Sec/3600), ':')
	dst = appendPair(append(appendPair(dst, int(m.Sec/60%60)), ':'), int(m.Sec%60))
	if c.scale == 0 {
		return dst
	}
	return AppendPadded(append(dst, '.'), uint64(int64(m.Nano)/c.nanosPerTick), c.scale)
}

func (c *Clock) appendTimestamp(dst []byte, m types.Moment, minutes int16) []byte {
	days, seconds := floorDivide(m.Sec+60*int64(minutes), types.SecondsPerDay)
	dst = c.appendTime(append(appendDate(dst, days), ' '), types.Moment{Sec: seconds, Nano: m.Nano})
	if c.zone == types.WallClock {
		return dst
	}
	sign := byte('+')
	if minutes < 0 {
		sign, minutes = '-', -minutes
	}
	return appendPair(append(appendPair(append(dst, sign), int(minutes/60)), ':'), int(minutes%60))
}
