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

func timestampParser(t types.Type) Parser {
	clock, allowed := NewClock(t), t.Special
	return func(v *Vector, text []byte) Misfit {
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
		var (
			m              types.Moment
			minutes        int
			exact, zoned   = true, false
			dateTextLength = len(text) - len(c.rest)
		)
		if c.take(' ') || c.take('T') {
			m, exact = c.clock(2)
			minutes, zoned = c.offset()
		}
		if !c.ok || len(c.rest) > 0 || m.Sec >= types.SecondsPerDay || month > 12 || day > 31 {
			special, name := nonFinite(text)
			return appendSpecial(v, allowed, special&types.Infinity, strings.ToLower(name))
		}
		if !exact {
			return tooFine
		}
		days, real := Days(year, month, day)
		if !real {
			return clock.appendZeroDate(v, allowed, text[:dateTextLength], m)
		}
		// A zone is never dropped or assumed; only UTC columns hold a wall clock as it is.
		if zoned && clock.zone == types.WallClock || !zoned && (clock.zone == types.Instant || clock.zone == types.Offset) {
			return badSyntax
		}
		m.Sec += days*types.SecondsPerDay - 60*int64(minutes)
		return clock.Append(v, m, int16(minutes))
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
