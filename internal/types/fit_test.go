package types

import (
	"strings"
	"testing"
)

func logical(name string) Type {
	t, err := ParseLogical(name)
	if err != nil {
		panic(err)
	}
	return t
}

func wantFit(t *testing.T, from, to Type, want string) {
	t.Helper()
	fit := Compare(from, to)
	if got := strings.Join(append([]string{fit.Verdict.String()}, fit.Guard.Describe(to)...), "; "); got != want {
		t.Errorf("%s into %s: got %q, want %q", from, to, got, want)
	}
}

func TestCompareLogicalTypes(t *testing.T) {
	for _, c := range [][3]string{
		{"int", "bigint", "widened"},
		{"uint32", "int", "guarded; values outside -2147483648 to 2147483647"},
		{"tinyint", "uint256", "guarded; values outside 0 to 115792089237316195423570985008687907853269984665640564039457584007913129639935"},
		{"tinyint", "boolean", "guarded; values other than 0 and 1"},
		{"boolean", "tinyint", "re-encoded"},
		{"uint64", "decimal(20,0)", "widened"},
		{"uint64", "decimal(20,1)", "guarded; more than 19 digits before the point"},
		{"decimal(9,4)", "decimal(12,2)", "guarded; more than 2 digits after the point"},
		{"decimal(15,2)", "double", "re-encoded"},
		{"decimal(16,2)", "double", "guarded; numbers that a 64-bit float would round"},
		{"decimal", "bigint", "guarded; values outside -9223372036854775808 to 9223372036854775807; fractions"},
		{"float", "double", "widened"},
		{"double", "decimal", "guarded; NaN; infinities"},
		{"varchar(10)", "varchar(9)", "guarded; more than 9 characters"},
		{"varchar(10)", "char(10)", "guarded; a length other than 10 characters"},
		{"varchar(10)", "varbinary(40)", "re-encoded"},
		{"varchar(10)", "varbinary(39)", "guarded; more than 39 bytes"},
		{"bytes", "string", "guarded; invalid UTF-8"},
		{"binary(16)", "uuid", "re-encoded"},
		{"varbinary(16)", "uuid", "guarded; a length other than 16 bytes"},
		{"string", "date", "guarded; text that does not read exactly as date"},
		{"bigint", "varchar(20)", "re-encoded"},
		{"bigint", "varchar(19)", "guarded; more than 19 characters"},
		{"date", "timestamp(0)", "widened"},
		{"timestamp(0)", "date", "guarded; a time of day"},
		{"timestamp(9)", "timestamp(7)", "guarded; more than 7 digits after the second"},
		{"timestamp", "timestamptz", "unsupported"},
		{"timestamptz", "timestamp", "re-encoded"},
		{"timestamp_offset", "timestamptz", "re-encoded"},
		{"time", "timestamp", "unsupported"},
		{"bigint", "timestamp", "unsupported"},
		{"int", "bytes", "unsupported"},
		{"json", "string", "re-encoded"},
	} {
		wantFit(t, logical(c[0]), logical(c[1]), c[2])
	}
}

func TestCompareDomains(t *testing.T) {
	labels := func(labels ...string) Type { return Type{Kind: Text, Labels: labels} }
	unpadded := NewText(0)
	unpadded.Unwritable = TrailingSpace
	year := NewInt(16).Named("a", "year").AsClosed()
	opaque := Type{Kind: Opaque, Special: Stray}.Named("a", "any")
	hours := NewTime(6).Between(Moment{-839 * 3600, 1}, Moment{839*3600 - 1, lastNano})

	wantFit(t, NewInt(8).OrNull(true), NewInt(64), "guarded; NULL")
	wantFit(t, NewInt(64).With(Stray), NewInt(64).With(Stray), "guarded; values of another type")
	wantFit(t, NewInt(8).With(Stray), NewText(4).With(InvalidUTF8), "guarded; more than 4 characters")
	wantFit(t, NewBytes(4).With(Stray), NewBytes(4), "guarded; more than 4 bytes")
	wantFit(t, NewUUID().With(Stray), NewBytes(0), "guarded; values of another type")
	wantFit(t, NewJSON().With(InvalidUTF8), NewText(0), "guarded; invalid UTF-8")
	wantFit(t, NewText(0), unpadded, "guarded; trailing spaces")
	wantFit(t, NewText(5).Without(NUL|TrailingSpace), NewASCII(5), "guarded; characters outside ASCII")
	wantFit(t, labels("b", "a"), labels("c", "a", "b"), "widened")
	wantFit(t, labels("b", "d"), labels("c", "a", "b"), "guarded; text that is not one of its labels")
	wantFit(t, NewInt(8), year, "unsupported")
	wantFit(t, year, year, "exact")
	wantFit(t, opaque, opaque, "exact")
	wantFit(t, NewDate().With(ZeroDate), NewDate().Between(StartOfYear(1900), EndOfYear(2299)), "guarded; values outside 1900-01-01 to 2299-12-31; zero or impossible dates")
	wantFit(t, NewTime(6).Between(Moment{}, Moment{Sec: 900 * 3600}), hours, "guarded; values outside -838:59:59 to 838:59:59")
}

func TestBetweenKeepsOnlyTicksWithinItsBounds(t *testing.T) {
	for _, c := range []struct {
		t        Type
		min, max Moment
	}{
		{NewDate(), Moment{Sec: -SecondsPerDay}, Moment{Sec: SecondsPerDay}},
		{NewTime(0), Moment{Sec: -99_999}, Moment{Sec: 100_000}},
		{NewTime(1), Moment{-100_000, 6e8}, Moment{100_000, 5e8}},
	} {
		if got := c.t.Between(Moment{-100_000, 55e7}, Moment{100_000, 55e7}); got.Min != c.min || got.Max != c.max {
			t.Errorf("%s: got %v to %v", c.t, got.Min, got.Max)
		}
	}
}

func TestTextLength(t *testing.T) {
	for longest, from := range map[string]Type{
		"-128":                                NewInt(8),
		"-0.99":                               NewDecimal(2, 2),
		"-Infinity":                           NewDecimal(2, 2).With(Infinity),
		"-100000:00:00.0":                     NewTime(1).Between(Moment{Sec: -100_000 * 3600}, Moment{}),
		"-292275055-05-16 16:47:04.192+00:00": SinceEpoch(3, Instant),
	} {
		if got := from.AsText().Length; got != int64(len(longest)) {
			t.Errorf("%s: got %d, but the longest value is %s", from, got, longest)
		}
	}
}

func TestAfterDropsGuardsThatNoValueCanTrip(t *testing.T) {
	days := NewDate().Between(StartOfYear(1970), EndOfYear(2100))
	wantFit(t, NewTimestamp(0, WallClock).After(days), NewTimestamp(0, WallClock).Between(days.Min, days.Max), "exact")
	wantFit(t, NewText(0).After(NewInt(64)), NewASCII(0), "exact")
	wantFit(t, NewFloat(64).After(NewInt(8)), NewFloat(64).Without(NaN|Infinity), "exact")
	wantFit(t, NewFloat(64).After(NewInt(8).With(Stray)), NewFloat(64).Without(NaN), "guarded; NaN")
}
