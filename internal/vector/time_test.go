package vector

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/intact-el/intact/internal/types"
)

func TestCalendarAgreesWithPackageTime(t *testing.T) {
	check := func(days int64) {
		year, month, day := time.Unix(days*types.SecondsPerDay, 0).UTC().Date()
		gotYear, gotMonth, gotDay := Civil(days)
		if back, exists := Days(year, int(month), day); gotYear != year || gotMonth != int(month) || gotDay != day || back != days || !exists {
			t.Fatalf("day %d is %d-%d-%d, not %d-%d-%d or day %d", days, year, month, day, gotYear, gotMonth, gotDay, back)
		}
		if _, exists := Days(year, int(month), day+1); exists != (time.Date(year, month, day+1, 0, 0, 0, 0, time.UTC).Month() == month) {
			t.Fatalf("%d-%d-%d: exists is %v", year, month, day+1, exists)
		}
	}
	for day := range int64(daysPerEra + 1000) {
		for _, start := range []int64{math.MinInt32, -daysToEpoch - 500, -500, math.MaxInt32 - daysPerEra} {
			check(start + day)
		}
	}
}

func randomCalendarType(random *rand.Rand) types.Type {
	scale, zone := pick(random, 0, 1, 3, 6, 7, 9), pick(random, types.WallClock, types.Instant, types.UTC, types.Offset)
	first, last := types.StartOfYear(pick(random, -4712, 0, 1, 1900, 1970)), types.EndOfYear(pick(random, 2105, 2299, 9999, 294276))
	stamp := types.NewTimestamp(scale, zone).Between(first, last)
	return pick(random, types.NewDate().Between(first, last), stamp, stamp, types.SinceEpoch(pick(random, 3, 6, 9), zone))
}

func randomTimeType(random *rand.Rand) types.Type {
	day, hours := types.NewTime(pick(random, 0, 3, 9)), pick[int64](random, 24, 839, 100_000)
	return pick(random, day, day.Between(types.Moment{Sec: pick(random, 0, -hours*3600), Nano: 1}, types.Moment{Sec: hours * 3600}))
}

func tickOf(t types.Type) time.Duration {
	if t.Kind == types.Date {
		return 24 * time.Hour
	}
	return time.Duration(math.Pow10(9 - t.Scale))
}

func asTime(m types.Moment) time.Time { return time.Unix(m.Sec, int64(m.Nano)).UTC() }

func holdsTime(t types.Type, at time.Time) bool {
	return at.Truncate(tickOf(t)).Equal(at) && !at.Before(asTime(t.Min)) && !at.After(asTime(t.Max))
}

// randomTime returns a value of t, often at an end of t or of other.
func randomTime(random *rand.Rand, t, other types.Type) time.Time {
	for {
		anywhere := types.Moment{Sec: t.Min.Sec + random.Int64N(t.Max.Sec-t.Min.Sec), Nano: random.Int32N(1e9)}
		at := asTime(pick(random, t.Min, t.Max, other.Min, other.Max, types.Moment{}, anywhere, anywhere)).Truncate(tickOf(pick(random, t, other)))
		if at = at.Add(pick[time.Duration](random, -1, 0, 0, 1) * tickOf(t)); holdsTime(t, at) {
			return at
		}
	}
}

// spell returns canonical text by way of package time.
func spell(t types.Type, at time.Time, minutes int16) string {
	fraction := strings.TrimSuffix("."+strings.Repeat("0", t.Scale), ".")
	switch {
	case t.Kind == types.Date:
		return at.Format(time.DateOnly)
	case t.Zone == types.WallClock:
		return at.Format(time.DateTime + fraction)
	case t.Zone == types.Offset:
		at = at.In(time.FixedZone("", 60*int(minutes)))
	}
	return at.Format(time.DateTime + fraction + "-07:00")
}

func TestATimeArrivesIfAndOnlyIfItFits(t *testing.T) {
	random := seeded()
	for range 4000 {
		randomType := pick(random, randomCalendarType, randomCalendarType, randomTimeType)
		from, to := randomType(random), randomType(random)
		if types.Compare(from, to).Verdict == types.Unsupported {
			continue
		}
		in, times, offsets := New(from), make([]time.Time, pick(random, 1, 8)), make([]int16, 8)
		for row := range times {
			times[row] = randomTime(random, from, to)
			// An offset must not carry the clock into a year that the type does not have.
			if year := times[row].Year(); from.Zone == types.Offset && year > asTime(from.Min).Year() && year < asTime(from.Max).Year() {
				offsets[row] = pick[int16](random, 0, -570, 840)
			}
			if NewClock(from).Append(in, types.Moment{Sec: times[row].Unix(), Nano: int32(times[row].Nanosecond())}, offsets[row]) != Fits {
				t.Fatalf("%v is no %+v", times[row], from)
			}
		}
		checkThroughText(t, from, in)
		out, unfit := castChecked(t, from, to, in)
		for row, at := range times {
			switch {
			case unfit[row] == holdsTime(to, at):
				t.Fatalf("%s into %+v: unfit is %v", textAt(from, in, row), to, unfit[row])
			case unfit[row]:
			case to.Kind == types.Time && time.Duration(out.Int(row))*tickOf(to) != at.Sub(time.Unix(0, 0)),
				to.Kind != types.Time && textAt(to, out, row) != spell(to, at, offsets[row]):
				t.Fatalf("%s became the %s %s", textAt(from, in, row), to, textAt(to, out, row))
			}
		}
	}
}

func TestSixtyFourBitsOfTicksNeedNoMarks(t *testing.T) {
	for _, scale := range []int{0, 3, 9} {
		of := types.SinceEpoch(scale, types.UTC)
		v, clock := New(of), NewClock(of)
		clock.Append(v, of.Min, 0)
		clock.Append(v, of.Max, 0)
		if v.Int(0) != math.MinInt64 || v.Int(1) != math.MaxInt64 {
			t.Errorf("scale %d: got %v and the marks %v", scale, Values[int64](v), v.Marks)
		}
	}
}

func TestInZoneTakesTheClockTimesThatHappenOnce(t *testing.T) {
	from := types.NewTimestamp(0, types.WallClock)
	for name, year := range map[string]int{"Europe/Berlin": 2024, "America/Sao_Paulo": 2017, "Australia/Lord_Howe": 2024, "Pacific/Apia": 2011} {
		zone, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		const step = 1800
		first, last := types.StartOfYear(year).Sec, types.StartOfYear(year+1).Sec
		instants := map[int64][]int64{}
		for second := first - types.SecondsPerDay; second < last+types.SecondsPerDay; second += step {
			_, offset := time.Unix(second, 0).In(zone).Zone()
			instants[second+int64(offset)] = append(instants[second+int64(offset)], second)
		}
		in := New(from)
		for wall := first; wall < last; wall += step {
			in.AppendInt(wall)
		}
		out, _ := InZone(from, zone).NewCast().Apply(in, nil)
		for row, wall := range Values[int64](in) {
			if want := instants[wall]; out.IsNull(row) != (len(want) != 1) || len(want) == 1 && out.Int(row) != want[0] {
				t.Fatalf("%s in %s: got %d, want %d", textAt(from, in, row), name, out.Int(row), want)
			}
		}
	}
}

func FuzzParseTimestamp(f *testing.F) {
	for _, seed := range []string{"1955-02-28T23:59:59.5+01:00", "9999-12-31T23:59:59.999999999Z", "2023-02-29T00:00:00Z", "2024-01-01T24:00:00Z", "2016-12-31T23:59:60Z"} {
		f.Add(seed)
	}
	of := types.NewTimestamp(9, types.Offset).Between(types.StartOfYear(-1), types.EndOfYear(10000))
	f.Fuzz(func(t *testing.T, text string) {
		v := New(of)
		if NewParser(of)(v, []byte(text)) != Fits {
			return
		}
		at, err := time.Parse(time.RFC3339Nano, text)
		if _, offset := at.Zone(); err == nil && textAt(of, v, 0) != spell(of, at, int16(offset/60)) {
			t.Errorf("%s reads as %s", text, textAt(of, v, 0))
		}
	})
}
