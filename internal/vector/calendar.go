package vector

import (
	"math"

	"github.com/intact-el/intact/internal/types"
)

// The calendar is proleptic Gregorian, with astronomical years. It counts in
// eras of 400 years that start on 1 March, so that a leap day ends its year.
const (
	daysPerEra  = 146097
	daysToEpoch = 719468 // from 0000-03-01
)

// Days returns the days from 1970-01-01 to a date, and whether the calendar has that date.
func Days(year, month, day int) (int64, bool) {
	if month < 1 || month > 12 || day < 1 || day > 28 && day > daysIn(year, month) {
		return 0, false
	}
	if month <= 2 {
		year, month = year-1, month+12
	}
	era, yearOfEra := floorDivide(int64(year), 400)
	dayOfYear := int64((153*(month-3)+2)/5 + day - 1)
	return era*daysPerEra + yearOfEra*365 + yearOfEra/4 - yearOfEra/100 + dayOfYear - daysToEpoch, true
}

func daysIn(year, month int) int {
	if month == 2 && year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		return 29
	}
	return [...]int{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}[month-1]
}

// Civil returns the date that lies days after 1970-01-01.
func Civil(days int64) (year, month, day int) {
	era, dayOfEra := floorDivide(days+daysToEpoch, daysPerEra)
	yearOfEra := (dayOfEra - dayOfEra/1460 + dayOfEra/36524 - dayOfEra/146096) / 365
	dayOfYear := int(dayOfEra - (365*yearOfEra + yearOfEra/4 - yearOfEra/100))
	monthFromMarch := (5*dayOfYear + 2) / 153
	year, month, day = int(era*400+yearOfEra), monthFromMarch+3, dayOfYear-(153*monthFromMarch+2)/5+1
	if month > 12 {
		year, month = year+1, month-12
	}
	return year, month, day
}

func floorDivide(n, divisor int64) (quotient, remainder int64) {
	quotient, remainder = n/divisor, n%divisor
	if remainder < 0 {
		return quotient - 1, remainder + divisor
	}
	return quotient, remainder
}

// Clock converts between the ticks of one temporal type and moments.
type Clock struct {
	days         bool
	perSecond    int64
	nanosPerTick int64
	scale        int
	zone         types.Zone
	first, last  types.Moment
}

// NewClock returns the clock of a Date, Time or Timestamp.
func NewClock(t types.Type) *Clock {
	return &Clock{
		days: t.Kind == types.Date, perSecond: int64(Pow10[t.Scale]), nanosPerTick: int64(Pow10[9-t.Scale]),
		scale: t.Scale, zone: t.Zone, first: t.Min, last: t.Max,
	}
}

// Moment returns the moment that ticks stand for.
func (c *Clock) Moment(ticks int64) types.Moment {
	if c.days {
		return types.Moment{Sec: ticks * types.SecondsPerDay}
	}
	seconds, rest := floorDivide(ticks, c.perSecond)
	return types.Moment{Sec: seconds, Nano: int32(rest * c.nanosPerTick)}
}

// Append adds a moment to v if the type holds it exactly. Minutes is its offset from UTC.
func (c *Clock) Append(v *Vector, m types.Moment, minutes int16) Misfit {
	if int64(m.Nano)%c.nanosPerTick != 0 || c.days && m.Sec%types.SecondsPerDay != 0 {
		return tooFine
	}
	if m.Before(c.first) || c.last.Before(m) {
		return outOfRange
	}
	if c.zone != types.Offset {
		minutes = 0
	}
	ticks, ok := c.ticks(m)
	if !ok {
		v.AppendMark(string(c.appendTimestamp(nil, m, minutes)))
		return Fits
	}
	if minutes != 0 {
		v.SetOffsetMinutes(v.Len(), minutes)
	}
	v.AppendInt(ticks)
	return Fits
}

// ticks saturates, and reports false, where 64 bits are too few.
func (c *Clock) ticks(m types.Moment) (int64, bool) {
	if c.days {
		return m.Sec / types.SecondsPerDay, true
	}
	fraction := int64(m.Nano) / c.nanosPerTick
	switch {
	case m.Sec > (math.MaxInt64-fraction)/c.perSecond:
		return math.MaxInt64, false
	case m.Sec < (math.MinInt64+c.perSecond-fraction)/c.perSecond-1: // the first second is a partial one
		return math.MinInt64, false
	}
	return m.Sec*c.perSecond + fraction, true
}
