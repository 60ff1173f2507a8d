package types

import (
	"fmt"
	"strings"
	"time"
)

const (
	SecondsPerDay = 86400
	lastNano      = 999_999_999
)

// Moment counts seconds from 1970-01-01 00:00:00, or for a Time from midnight.
// Nano is never negative.
type Moment struct {
	Sec  int64
	Nano int32
}

// At returns the moment at which a clock in UTC reads the given time.
func At(year, month, day, hour, minute, second, nano int) Moment {
	return Moment{time.Date(year, time.Month(month), day, hour, minute, second, 0, time.UTC).Unix(), int32(nano)}
}

// StartOfYear returns a year's first moment. Years are astronomical: 0 is 1 BC.
func StartOfYear(year int) Moment { return At(year, 1, 1, 0, 0, 0, 0) }

// EndOfYear returns a year's last moment.
func EndOfYear(year int) Moment { return At(year, 12, 31, 23, 59, 59, lastNano) }

// Before reports whether m is earlier than other.
func (m Moment) Before(other Moment) bool {
	return m.Sec < other.Sec || m.Sec == other.Sec && m.Nano < other.Nano
}

// yearLength returns the characters of m's year, sign included.
func (m Moment) yearLength() int {
	return len(fmt.Sprintf("%.4d", time.Unix(m.Sec, 0).UTC().Year()))
}

// tick returns the resolution of a temporal type in nanoseconds.
func (t Type) tick() int64 {
	if t.Kind == Date {
		return SecondsPerDay * 1e9
	}
	return pow10(9 - t.Scale).Int64()
}

func (m Moment) floor(tick int64) Moment {
	if seconds := tick / 1e9; seconds > 0 {
		return Moment{Sec: m.Sec - (m.Sec%seconds+seconds)%seconds}
	}
	return Moment{m.Sec, m.Nano - m.Nano%int32(tick)}
}

func (m Moment) ceiling(tick int64) Moment {
	below := m.floor(tick)
	if below == m {
		return m
	}
	nanos := int64(below.Nano) + tick
	return Moment{below.Sec + nanos/1e9, int32(nanos % 1e9)}
}

func (t Type) describeMoment(m Moment) string {
	if t.Kind == Time {
		sign := ""
		if m.Sec < 0 {
			sign, m.Sec = "-", -m.ceiling(1e9).Sec
		}
		return fmt.Sprintf("%s%02d:%02d:%02d", sign, m.Sec/3600, m.Sec/60%60, m.Sec%60)
	}
	text := time.Unix(m.Sec, 0).UTC().Format(time.DateTime)
	return strings.TrimSuffix(strings.TrimSuffix(text, " 00:00:00"), " 23:59:59")
}
