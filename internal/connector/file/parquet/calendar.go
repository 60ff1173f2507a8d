package parquet

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"

	pq "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/intact-el/intact/internal/connector/file/columnar"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// origin is what a file's writer means by dates and timestamps, beyond the specification.
type origin struct {
	// duckDB writes infinity as the greatest integer, and minus infinity as its negative.
	duckDB bool
	// spark counts INT96 in microseconds of UTC.
	spark bool
	// julian and julianINT96 are set where Spark counted old days in the Julian calendar, in the zone of its session.
	julian, julianINT96 bool
	zone                string
}

func originOf(meta *metadata.FileMetaData) origin {
	value := func(key string) (string, bool) {
		for _, pair := range meta.KeyValueMetadata() {
			if pair.Key == "org.apache.spark."+key {
				return pair.GetValue(), true
			}
		}
		return "", false
	}
	o := origin{duckDB: strings.HasPrefix(meta.GetCreatedBy(), "DuckDB")}
	version, versioned := value("version")
	_, hasSchema := value("sql.parquet.row.metadata")
	if o.spark = versioned || hasSchema && strings.HasPrefix(meta.GetCreatedBy(), "parquet-mr"); o.spark {
		_, o.julian = value("legacyDateTime")
		_, o.julianINT96 = value("legacyINT96")
		o.julian, o.julianINT96 = o.julian || version < "3.0.0", o.julianINT96 || version < "3.1.0"
		o.zone, _ = value("timeZone")
	}
	return o
}

// calendar returns the type and converter of a date or timestamp that is stored in its vector's layout.
func calendar[T int32 | int64](o origin, t types.Type) (types.Type, converter[T]) {
	infinity := int64(math.MaxInt64)
	if t.Kind == types.Date {
		infinity = math.MaxInt32
	}
	switch clock := vector.NewClock(t); {
	case o.duckDB:
		return t.With(types.Infinity), func(v *vector.Vector, values []T) error {
			for _, value := range values {
				switch n := int64(value); n {
				case infinity:
					v.AppendMark("infinity")
				case -infinity:
					v.AppendMark("-infinity")
				default:
					v.AppendInt(n)
				}
			}
			return nil
		}
	case o.julian && (t.Kind == types.Date || t.Zone == types.Instant):
		return t, func(v *vector.Vector, values []T) error {
			for _, value := range values {
				m, err := o.rebase(clock.Moment(int64(value)), t.Kind)
				if err != nil {
					return err
				}
				if clock.Append(v, m, 0) != vector.Fits {
					return columnar.Excluded(t, fmt.Sprint(value))
				}
			}
			return nil
		}
	}
	return t, appendWords[T]
}

const (
	julianDayOfEpoch  = 2440588
	firstGregorianDay = -141427 // 1582-10-15
	// Before 1900, Java's old and new calendars also disagree on the offsets of zones.
	startOf1900 = -2208988800
)

// int96 returns the type and converter of timestamps that are stored as a Julian day and its nanoseconds.
func (o origin) int96() (types.Type, converter[pq.Int96]) {
	// A moment that 64 bits of nanoseconds do not reach becomes a mark.
	t := columnar.Timestamp(6, types.WallClock)
	if t.Scale = 9; o.spark {
		t = columnar.Timestamp(6, types.Instant)
	}
	clock := vector.NewClock(t)
	return t, func(v *vector.Vector, values []pq.Int96) (err error) {
		for i := range values {
			nanos := int64(binary.LittleEndian.Uint64(values[i][:]))
			days := int64(int32(binary.LittleEndian.Uint32(values[i][8:]))) - julianDayOfEpoch
			m := types.Moment{Sec: days*types.SecondsPerDay + nanos/1e9, Nano: int32(nanos % 1e9)}
			if m.Nano < 0 {
				m = types.Moment{Sec: m.Sec - 1, Nano: m.Nano + 1e9}
			}
			if o.spark && nanos%1000 == 0 { // its sum wraps around for far years, and so must this one
				m = clock.Moment(days*types.SecondsPerDay*1e6 + nanos/1000)
			}
			if o.julianINT96 {
				if m, err = o.rebase(m, t.Kind); err != nil {
					return err
				}
			}
			if clock.Append(v, m, 0) != vector.Fits {
				return columnar.Excluded(t, fmt.Sprintf("%d nanoseconds into day %d after 1970", nanos, days))
			}
		}
		return nil
	}
}

// wideTicks converts timestamps that are stored as signed little-endian counts of 96 bits.
func wideTicks(t types.Type) converter[pq.FixedLenByteArray] {
	clock, perSecond := vector.NewClock(t), new(big.Int).SetUint64(vector.Pow10[t.Scale])
	var ticks, low, seconds, rest big.Int
	return func(v *vector.Vector, values []pq.FixedLenByteArray) error {
		for _, value := range values {
			ticks.SetInt64(int64(int32(binary.LittleEndian.Uint32(value[8:]))))
			ticks.Lsh(&ticks, 64).Add(&ticks, low.SetUint64(binary.LittleEndian.Uint64(value)))
			seconds.DivMod(&ticks, perSecond, &rest)
			m := types.Moment{Sec: seconds.Int64(), Nano: int32(rest.Uint64() * vector.Pow10[9-t.Scale])}
			if !seconds.IsInt64() || clock.Append(v, m, 0) != vector.Fits {
				return columnar.Excluded(t, ticks.String())
			}
		}
		return nil
	}
}

// rebase returns the moment that has, in the Gregorian calendar, the date that m has in Spark's old one.
func (o origin) rebase(m types.Moment, kind types.Kind) (types.Moment, error) {
	const remedy = "Have Spark 3.2 or later read the file and write it again, with " +
		"spark.sql.parquet.datetimeRebaseModeInWrite and int96RebaseModeInWrite set to CORRECTED."
	if kind == types.Timestamp && m.Sec < startOf1900 && !slices.Contains([]string{"UTC", "Etc/UTC", "GMT", "Z", "+00:00"}, o.zone) {
		return m, fault.Fail("a timestamp before 1900 is in Spark's legacy calendar, where it depends on Java's rules for the writer's zone").Fix(remedy)
	}
	if m.Sec >= firstGregorianDay*types.SecondsPerDay {
		return m, nil
	}
	stored := floorDivide(m.Sec, types.SecondsPerDay)
	year, month, day := julianDate(stored)
	days, exists := vector.Days(year, month, day)
	if !exists {
		return m, fault.Fail("%04d-02-29 is a day of Spark's legacy calendar that the Gregorian one lacks", year).Fix(remedy)
	}
	m.Sec += (days - stored) * types.SecondsPerDay
	return m, nil
}

// julianDate counts in years that start on 1 March, so that a leap day ends its year.
func julianDate(days int64) (year, month, day int) {
	const daysToEpoch, daysInFourYears = 719470, 1461 // from 0000-03-01 in that calendar
	days += daysToEpoch
	years := floorDivide(4*days+3, daysInFourYears)
	dayOfYear := int(days - floorDivide(daysInFourYears*years, 4))
	monthFromMarch := (5*dayOfYear + 2) / 153
	return int(years) + monthFromMarch/10, (monthFromMarch+2)%12 + 1, dayOfYear - (153*monthFromMarch+2)/5 + 1
}

func floorDivide(n, divisor int64) int64 { return (n - (n%divisor+divisor)%divisor) / divisor }
