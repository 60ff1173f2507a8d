package vector

import (
	"encoding/base64"
	"encoding/hex"
	"time"

	"github.com/intact-el/intact/internal/types"
)

// Encoding is a change of form that a user asks for, where no cast would make it.
type Encoding struct {
	// To is the type of the result.
	To types.Type
	// Guard lists the values that have no such form.
	Guard types.Guard
	Note  string

	// newStep's result handles marked values itself.
	newStep func() step
}

// NewCast returns a kernel that applies the encoding.
func (e Encoding) NewCast() *Cast {
	return &Cast{convert: e.newStep(), out: New(e.To)}
}

// Hex encodes Bytes as lower-case hexadecimal text.
func Hex(from types.Type) Encoding {
	return encodeBytes(from, "as hexadecimal text", hex.EncodedLen, hex.AppendEncode)
}

// Base64 encodes Bytes as standard base64 text.
func Base64(from types.Type) Encoding {
	return encodeBytes(from, "as base64 text", base64.StdEncoding.EncodedLen, base64.StdEncoding.AppendEncode)
}

func encodeBytes(from types.Type, note string, length func(int) int, encode func(dst, src []byte) []byte) Encoding {
	to := types.Type{Kind: types.Text, Nullable: from.Nullable, Repertoire: types.ASCII, Length: int64(length(int(from.Length)))}
	return Encoding{To: to, Note: note, newStep: func() step {
		return func(out, in *Vector, row int) Misfit {
			value := in.Bytes(row)
			if text, ok := in.MarkAt(row); ok {
				value = []byte(text)
			}
			out.Data = encode(out.Data, value)
			out.EndValue()
			return Fits
		}
	}}
}

// SecondsSinceMidnight encodes a Time as a whole number of seconds.
func SecondsSinceMidnight(from types.Type) Encoding {
	to := types.NewUint(32).OrNull(from.Nullable)
	guard := types.Guard{Resolution: from.Scale > 0, Range: from.Min.Sec < 0, Special: from.Special}
	return Encoding{To: to, Guard: guard, Note: "as seconds since midnight", newStep: func() step {
		return refuseMarks(convertExact(types.NewDecimal(18, from.Scale), to))
	}}
}

// OffsetMinutes takes from a timestamp its offset from UTC.
func OffsetMinutes(from types.Type) Encoding {
	to := types.NewInt(16).OrNull(from.Nullable)
	return Encoding{To: to, Guard: types.Guard{Special: from.Special}, Note: "the offset from UTC, in minutes", newStep: func() step {
		return refuseMarks(func(out, in *Vector, row int) Misfit {
			out.AppendInt(int64(in.OffsetMinutes(row)))
			return Fits
		})
	}}
}

func refuseMarks(convert step) step {
	return func(out, in *Vector, row int) Misfit {
		if _, marked := in.MarkAt(row); marked {
			return outOfRange
		}
		return convert(out, in, row)
	}
}

// InZone reads a wall clock as a time in a zone. A clock time that the zone skips or repeats is unfit.
func InZone(from types.Type, zone *time.Location) Encoding {
	to := from
	to.Origin, to.Zone = types.Origin{}, types.Instant
	note := "the wall clock is read as a time in " + zone.String()
	if zone != time.UTC {
		note += ", where one that the zone skips or repeats does not fit"
		to.Min.Sec, to.Max.Sec = from.Min.Sec-types.SecondsPerDay, from.Max.Sec+types.SecondsPerDay
	}
	return Encoding{To: to, Guard: types.Guard{Special: from.Special & types.Stray}, Note: note, newStep: func() step {
		wall, instant := NewClock(from), NewClock(to)
		offsetAt := func(second int64) int64 {
			_, offset := time.Unix(second, 0).In(zone).Zone()
			return int64(offset)
		}
		parseMark := NewParser(to)
		return func(out, in *Vector, row int) Misfit {
			m := wall.Moment(in.Int(row))
			if text, marked := in.MarkAt(row); marked {
				// A wall clock beyond 64 bits is shifted like any other. Infinity and zero dates are not.
				stamp, why := scanTimestamp([]byte(text))
				if why != Fits || !stamp.real || stamp.zoned {
					return parseMark(out, []byte(text))
				}
				m = stamp.moment()
			}
			before, after := offsetAt(m.Sec-types.SecondsPerDay), offsetAt(m.Sec+types.SecondsPerDay)
			if before != after {
				fitsBefore, fitsAfter := offsetAt(m.Sec-before) == before, offsetAt(m.Sec-after) == after
				if fitsBefore == fitsAfter {
					return noSuchInstant
				}
				if fitsAfter {
					before = after
				}
			}
			m.Sec -= before
			return instant.Append(out, m, 0)
		}
	}}
}
