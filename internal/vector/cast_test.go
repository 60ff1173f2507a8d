package vector

import (
	"slices"
	"testing"
	"time"

	"github.com/intact-el/intact/internal/types"
)

const someUUID = "30313233-3435-3637-3839-616263646566"

func wantOutcomes(t *testing.T, cast *Cast, from, to types.Type, valuesAndOutcomes ...string) {
	t.Helper()
	var values, want []string
	for pair := range slices.Chunk(valuesAndOutcomes, 2) {
		values, want = append(values, pair[0]), append(want, pair[1])
	}
	for range 2 { // a cast keeps its buffers
		if got := outcomes(cast, to, vectorOf(t, from, values...)); !slices.Equal(got, want) {
			t.Errorf("%s into %s:\ngot  %q\nwant %q", from, to, got, want)
		}
	}
}

func TestCast(t *testing.T) {
	cast := func(from, to types.Type, valuesAndOutcomes ...string) {
		t.Helper()
		wantOutcomes(t, NewCast(from, to), from, to, valuesAndOutcomes...)
	}
	const odd = types.NaN | types.Infinity | types.ZeroDate
	wall, utc := types.NewTimestamp(0, types.WallClock), types.NewTimestamp(0, types.UTC)
	labels := types.Type{Kind: types.Text, Labels: []string{"new"}}

	cast(logical("int").OrNull(true), logical("int"), null, "!NULL", "1", "1")
	cast(logical("int").OrNull(true), logical("bigint"), null, "!NULL", "1", "1")
	cast(logical("string").OrNull(true), logical("char(1)").OrNull(true), null, null, "", "!a length other than 1 character")
	cast(logical("uint8").OrNull(true), logical("decimal(38,2)").OrNull(true), "255", "255.00", null, null, "0", "0.00")
	cast(logical("tinyint"), logical("boolean"), "1", "true", "5", "!values other than 0 and 1")
	cast(logical("double"), logical("bigint"), "1152921504606846976", "1152921504606846976", "NaN", "!NaN", "0.5", "!fractions")
	cast(logical("int"), logical("float"), "16777216", "16777216", "123456790", "!numbers that a 32-bit float would round")
	cast(logical("double"), logical("double").Without(types.NaN), "NaN", "!NaN", "Infinity", "Infinity")
	cast(logical("double"), logical("decimal(3,1)").With(types.NaN), "0.1", "0.1", "NaN", "NaN", "-Infinity", "!infinities")
	cast(logical("decimal").With(odd), logical("double"), "NaN", "NaN", "-Infinity", "-Infinity")
	cast(logical("date").With(odd), wall.With(odd), "0000-00-00", "0000-00-00 00:00:00", "infinity", "infinity")
	cast(wall.With(odd), logical("date").With(odd), "2024-02-30 00:00:01", "!a time of day")
	cast(wall.With(odd), wall, "0000-00-00 00:00:00", "!zero or impossible dates", "1955-02-28 00:00:00", "1955-02-28 00:00:00")
	cast(logical("timestamptz(9)"), wall, "9999-12-31 23:59:59Z", "9999-12-31 23:59:59")
	cast(logical("string"), wall.With(odd), "2024-02-30 10:00:00+02:00", unreadable+"timestamp(0)")
	cast(logical("string"), labels, "new", "new", "New", "!text that is not one of its labels")
	cast(logical("uuid"), logical("bytes"), someUUID, "0123456789abcdef")
	cast(logical("bytes"), logical("uuid"), "0123456789abcdef", someUUID, "0", "!a length other than 16 bytes")
	wantOutcomes(t, NewCast(logical("json").With(types.InvalidUTF8), logical("json")), logical("bytes"), logical("json"), "\"\xff\"", "!invalid UTF-8")

	cast(logical("int").With(types.Stray), logical("decimal(3,1)"), "?1.5", "1.5", "?n/a", unreadable+"decimal(3,1)", "2", "2.0")
	cast(logical("int").With(types.Stray), logical("string"), "?n/a", "n/a", "2", "2")
	cast(logical("uuid").With(types.Stray), logical("bytes"), "?0123456789abcdef", "!values of another type")
	cast(wall.With(types.Stray), utc, "?2024-01-01 10:00:00+02:00", unreadable+"timestamptz(0)")
	cast(logical("timestamptz").With(types.Stray), utc, "?2024-01-01 10:00:00", unreadable+"timestamptz(0)")
}

func TestEncodings(t *testing.T) {
	encode := func(newEncoding func(types.Type) Encoding, from types.Type, valuesAndOutcomes ...string) {
		t.Helper()
		encoding := newEncoding(from)
		wantOutcomes(t, encoding.NewCast(), from, encoding.To, valuesAndOutcomes...)
	}
	inZone := func(from types.Type) Encoding { return InZone(from, time.FixedZone("east", 3600)) }
	encode(Hex, logical("bytes"), "\x00\xff", "00ff", "", "", null, null, "?a", "61")
	encode(Base64, logical("bytes"), "\xfb\xff", "+/8=")
	encode(SecondsSinceMidnight, logical("time(3)"), "23:59:59", "86399", "00:00:00.5", "!fractions")
	encode(OffsetMinutes, logical("timestamp_offset"), "2024-01-01 00:00-09:30", "-570", "2024-01-01 00:00Z", "0")
	encode(inZone, logical("timestamp(9)").With(types.Infinity),
		"9999-12-31 23:00", "9999-12-31 22:00:00.000000000+00:00", "-infinity", "-infinity")
}

// kernels are the casts of an ordinary load.
var kernels = []struct {
	from, to types.Type
	value    string
}{
	{logical("int"), logical("bigint"), "-1234567"},
	{logical("tinyint"), logical("boolean"), "1"},
	{logical("bigint"), logical("double"), "1234567"},
	{logical("double"), logical("bigint"), "1234567"},
	{logical("decimal(12,2)"), logical("decimal(38,4)"), "1234.56"},
	{logical("decimal(38,10)"), logical("string"), "1234567890123456.0123456789"},
	{logical("decimal"), logical("decimal(12,2)"), "1234.56"},
	{logical("double"), logical("decimal"), "1234.56"},
	{logical("string"), logical("double"), "0.30000000000000004"},
	{logical("string"), logical("timestamp"), "2024-02-29 12:34:56.789012"},
	{logical("timestamp"), logical("string"), "2024-02-29 12:34:56.789012"},
	{logical("timestamp(3)"), logical("timestamp"), "2024-02-29 12:34:56.789"},
	{logical("timestamp"), types.NewTimestamp(6, types.UTC).Between(types.StartOfYear(1900), types.EndOfYear(2299)), "2024-02-29 12:34:56"},
	{logical("string"), logical("uuid"), someUUID},
	{logical("string"), logical("varchar(40)").Without(types.NUL), "Theodor-Heuss-Straße 34"},
	{logical("bytes"), logical("string").Without(types.NUL), "Theodor-Heuss-Straße 34"},
	{logical("json"), logical("json").Without(types.WideNumber | types.RepeatedKey), `{"id":7,"tags":["a","b"],"price":1.98}`},
}

const kernelRows = 1024

func TestKernelsDoNotAllocate(t *testing.T) {
	for _, k := range kernels {
		cast, in := NewCast(k.from, k.to), vectorOf(t, k.from, slices.Repeat([]string{k.value}, kernelRows)...)
		if allocations := testing.AllocsPerRun(3, func() { cast.Apply(in, nil) }); allocations > 0 {
			t.Errorf("%s into %s: %v allocations a batch", k.from, k.to, allocations)
		}
	}
}

func BenchmarkCast(b *testing.B) {
	for _, k := range kernels {
		b.Run(k.from.String()+"-"+k.to.String(), func(b *testing.B) {
			cast, in := NewCast(k.from, k.to), vectorOf(b, k.from, slices.Repeat([]string{k.value}, kernelRows)...)
			for b.Loop() {
				cast.Apply(in, nil)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*kernelRows), "ns/value")
		})
	}
}
