package clickhouse

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

func TestParseGivesTheServersSpelling(t *testing.T) {
	for given, want := range map[string]string{
		"int(11) UNSIGNED":                 "UInt32",
		"varchar(10)":                      "String",
		"binary(3)":                        "FixedString(3)",
		"decimal":                          "Decimal(10, 0)",
		"DECIMAL128(5)":                    "Decimal(38, 5)",
		"datetime(3,'UTC')":                "DateTime64(3, 'UTC')",
		"datetime32('Asia/Tokyo')":         "DateTime('Asia/Tokyo')",
		"datetime64":                       "DateTime64(3)",
		"time(3)":                          "Time64(3)",
		"enum('b','a')":                    "Enum8('b' = 1, 'a' = 2)",
		`Enum('x)''\x41'=300, 'a,\n'=-1)`:  `Enum16('a,\n' = -1, 'x)\'A' = 300)`,
		"lowcardinality( nullable(TEXT) )": "LowCardinality(Nullable(String))",
		"variant(string, int8)":            "Variant(Int8, String)",
		"tuple(\n  a double precision,\n  `b c` int)":  "Tuple(a Float64, `b c` Int32)",
		"tuple(double precision, date)":                "Tuple(Float64, Date)",
		"tuple(date date)":                             "Tuple(date Date)",
		"map(string,array(nested(id int)))":            "Map(String, Array(Nested(id Int32)))",
		"simpleaggregatefunction(any,nullable(inet4))": "SimpleAggregateFunction(any, Nullable(IPv4))",
	} {
		if got, err := (dialect{}).Parse(given); err != nil || got.Native != want || got.Nullable != strings.Contains(want, "Nullable") && !got.Verbatim {
			t.Errorf("%s is parsed as %s (nullable: %t, error: %v), want %s", given, got.Native, got.Nullable, err, want)
		}
	}
}

func TestParseExplainsImpossibleTypes(t *testing.T) {
	for given, want := range map[string]string{
		"Decimal(5,9)":                     "Decimal(9,9)",
		"Decimal32":                        "needs a scale",
		"DateTime64(10)":                   "from 0 to 9",
		"FixedString(0)":                   "from 1 to",
		"Enum8('a' = 200)":                 "write Enum16",
		"Enum8('a' = 1, 'a' = 2)":          "repeats",
		"Nullable(Array(Int8))":            "cannot be inside Nullable",
		"Nullable(LowCardinality(String))": "LowCardinality(Nullable(String))",
		"Map(String)":                      "Map(String, UInt8)",
		strings.Repeat("Array(", 100) + "Int8" + strings.Repeat(")", 100): "nested more than",
	} {
		if _, err := (dialect{}).Parse(given); err == nil || !strings.Contains(strings.ToLower(err.Error()), strings.ToLower(want)) {
			t.Errorf("%.40s gives %v, want an error with %q", given, err, want)
		}
	}
	_, err := dialect{}.Parse("Array(Strng)")
	if unknown, ok := errors.AsType[*types.UnknownError](err); !ok || unknown.Name != "strng" {
		t.Errorf("an unknown element gives %v", err)
	}
}

func TestLand(t *testing.T) {
	inTokyo := types.NewTimestamp(3, types.Instant)
	inTokyo.Location = "Asia/Tokyo"
	own := func(native string) types.Type { return columnsOf(t, "", native)[0].Type }
	for _, c := range []struct {
		from types.Type
		want string
	}{
		{types.NewUint(24).OrNull(true), "Nullable(UInt32)"},
		{types.NewDecimal(65, 30), "Decimal(65, 30)"},
		{types.NewDecimal(77, 0), "String"},
		{types.NewDecimal(0, 0), "String"},
		{types.NewDate(), "Date32"},
		{types.NewTime(6), "String"},
		{types.NewJSON(), "String"},
		{types.NewTimestamp(6, types.WallClock), "DateTime64(6, 'UTC')"},
		{inTokyo, "DateTime64(3, 'Asia/Tokyo')"},
		{own("LowCardinality(String)").OrNull(true), "LowCardinality(Nullable(String))"},
		{own("Nullable(IPv4)").OrNull(false), "IPv4"},
		{own("Dynamic"), "Dynamic"},
	} {
		got, err := dialect{}.Land(c.from, false)
		check(t, err)
		if diff := cmp.Diff(own(c.want), got); diff != "" {
			t.Errorf("%s:\n%s", c.from, diff)
		}
	}
	_, err := dialect{}.Land(own("Nullable(Nothing)"), false)
	wantError(t, err, "carries no values")
}

func TestOlderServersGuardTheirShortCalendar(t *testing.T) {
	from := types.NewTimestamp(6, types.WallClock)
	for _, d := range []dialect{{}, {shortCalendar: true}} {
		landed, err := d.Land(from, false)
		check(t, err)
		if got := types.Compare(from, landed).Guard.Range; got != d.shortCalendar {
			t.Errorf("%+v guards the range: %t", d, got)
		}
	}
}

func TestOnlyAddressesThatReadBackFillAnIPColumn(t *testing.T) {
	from := types.NewText(0)
	for native, texts := range map[string][]string{ // the first fits
		"IPv4": {"192.0.2.1", "192.0.2.01", "192.0.2", "::1", ""},
		"IPv6": {"2001:db8::1", "2001:DB8::1", "2001:db8:0:0:0:0:0:1", "192.0.2.1", "fe80::1%eth0"},
	} {
		in := vector.New(from)
		for _, text := range texts {
			in.AppendBytes([]byte(text))
		}
		if _, unfit := vector.NewCast(from, columnsOf(t, "", native)[0].Type).Apply(in, nil); len(unfit) != len(texts)-1 || unfit[0].Row != 1 {
			t.Errorf("%s refuses %v of %q", native, unfit, texts)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, specimen := range (dialect{}).Inventory() {
		f.Add(specimen.Native)
	}
	f.Add("tuple(`a\\`` Enum('\\x00'), b json(max_dynamic_paths=1))")
	f.Fuzz(func(t *testing.T, native string) {
		parsed, err := dialect{}.Parse(native)
		if err != nil {
			return
		}
		again, err := dialect{}.Parse(parsed.Native)
		check(t, err)
		if diff := cmp.Diff(parsed, again); diff != "" {
			t.Fatalf("%s does not parse as itself:\n%s", parsed.Native, diff)
		}
		if !parsed.Verbatim && parsed.Vendor == nil {
			_, err := newEncoder(connector.Column{Type: parsed})
			check(t, err)
		}
	})
}
