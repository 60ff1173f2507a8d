package vector

import (
	"bytes"
	"strings"

	"github.com/intact-el/intact/internal/types"
)

// cursor reads the fields of a date or time. After a mismatch, ok stays false.
type cursor struct {
	rest []byte
	ok   bool
}

func (c *cursor) take(b byte) bool {
	if len(c.rest) > 0 && c.rest[0] == b {
		c.rest = c.rest[1:]
		return true
	}
	return false
}

func (c *cursor) expect(b byte) { c.ok = c.take(b) && c.ok }

func (c *cursor) number(fewest, most int) (n int) {
	i := 0
	for ; i < len(c.rest) && i < most && c.rest[i]-'0' <= 9; i++ {
		n = n*10 + int(c.rest[i]-'0')
	}
	c.rest, c.ok = c.rest[i:], c.ok && i >= fewest
	return n
}

// clock reads HH:MM[:SS[.fraction]]. Exact is false past nanoseconds.
func (c *cursor) clock(hourDigits int) (m types.Moment, exact bool) {
	hour := c.number(2, hourDigits)
	c.expect(':')
	minute, second := c.number(2, 2), 0
	exact = true
	if c.take(':') {
		second = c.number(2, 2)
		if c.take('.') {
			var digits []byte
			digits, c.rest = cutDigits(c.rest)
			kept := min(len(digits), 9)
			m.Nano = int32(digitsValue(digits[:kept]) * Pow10[9-kept])
			exact = kept == len(digits) || len(bytes.TrimLeft(digits[kept:], "0")) == 0
			c.ok = c.ok && kept > 0
		}
	}
	c.ok = c.ok && minute < 60 && second < 60
	m.Sec = int64(hour)*3600 + int64(minute*60+second)
	return m, exact
}

// offset reads Z, +HH, +HHMM or +HH:MM, if there is one.
func (c *cursor) offset() (minutes int, stated bool) {
	if len(c.rest) == 0 {
		return 0, false
	}
	if c.take('Z') || c.take('z') {
		return 0, true
	}
	c.take(' ')
	sign := -1
	if !c.take('-') {
		sign = 1
		c.expect('+')
	}
	hours := c.number(2, 2)
	if c.take(':') || len(c.rest) > 0 {
		minutes = c.number(2, 2)
	}
	c.ok = c.ok && hours < 24 && minutes < 60
	return sign * (hours*60 + minutes), true
}

func timeParser(t types.Type) Parser {
	clock := NewClock(t)
	return func(v *Vector, text []byte) Misfit {
		c := cursor{rest: text, ok: true}
		negative := c.take('-')
		m, exact := c.clock(7)
		switch {
		case !c.ok || len(c.rest) > 0:
			return badSyntax
		case !exact:
			return tooFine
		case negative && m.Nano > 0:
			m = types.Moment{Sec: -m.Sec - 1, Nano: 1e9 - m.Nano}
		case negative:
			m.Sec = -m.Sec
		}
		return clock.Append(v, m, 0)
	}
}

// stamp is a date or timestamp as it was written.
type stamp struct {
	date      []byte
	days      int64
	timeOfDay types.Moment
	minutes   int
	// real is set if the calendar has the date, and zoned if an offset was stated.
	real, zoned bool
}

func (s *stamp) moment() types.Moment {
	return types.Moment{Sec: s.days*types.SecondsPerDay + s.timeOfDay.Sec - 60*int64(s.minutes), Nano: s.timeOfDay.Nano}
}

func scanTimestamp(text []byte) (s stamp, why Misfit) {
	c := cursor{rest: text, ok: true}
	sign := 1
	if c.take('-') {
		sign = -1
	}
	year := sign * c.number(4, 9)
	c.expect('-')
	month := c.number(2, 2)
	c.expect('-')
	day := c.number(2, 2)
	s.date = text[:len(text)-len(c.rest)]
	exact := true
	if c.take(' ') || c.take('T') {
		s.timeOfDay, exact = c.clock(2)
		s.minutes, s.zoned = c.offset()
	}
	s.days, s.real = Days(year, month, day)
	switch {
	case !c.ok || len(c.rest) > 0 || s.timeOfDay.Sec >= types.SecondsPerDay:
		return s, badSyntax
	case !s.real && (month > 12 || day > 31 || s.minutes != 0 || sign < 0 || len(s.date) > len("0000-00-00")): // not even a zero date
		return s, badSyntax
	case !exact:
		return s, tooFine
	}
	return s, Fits
}

// timestampParser reads text that has an offset if values of the zone written have one.
func timestampParser(t types.Type, written types.Zone) Parser {
	clock, allowed := NewClock(t), t.Special
	return func(v *Vector, text []byte) Misfit {
		s, why := scanTimestamp(text)
		switch {
		case why == badSyntax:
			special, name := nonFinite(text)
			return appendSpecial(v, allowed, special&types.Infinity, strings.ToLower(name))
		case why != Fits:
			return why
		case !s.real:
			return clock.appendZeroDate(v, allowed, s.date, s.timeOfDay)
		// A zone is never dropped or assumed; only UTC columns hold a wall clock as it is.
		case s.zoned && written == types.WallClock, !s.zoned && (written == types.Instant || written == types.Offset):
			return badSyntax
		}
		return clock.Append(v, s.moment(), int16(s.minutes))
	}
}

func (c *Clock) appendZeroDate(v *Vector, allowed types.Special, date []byte, timeOfDay types.Moment) Misfit {
	if allowed.Has(types.ZeroDate) && (int64(timeOfDay.Nano)%c.nanosPerTick != 0 || c.days && timeOfDay.Sec != 0) {
		return tooFine
	}
	text := string(date)
	if !c.days {
		text += string(c.appendTime([]byte{' '}, timeOfDay))
	}
	return appendSpecial(v, allowed, types.ZeroDate, text)
}
