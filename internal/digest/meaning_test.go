package digest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

const null = "<null>"

func logical(t testing.TB, name string) types.Type {
	t.Helper()
	parsed, err := types.ParseLogical(name)
	if err != nil {
		t.Fatal(err)
	}
	return parsed.OrNull(true)
}

// vectorOf marks what the type does not hold, as a source would.
func vectorOf(t types.Type, texts ...string) *vector.Vector {
	v, parse := vector.New(t), vector.NewParser(t)
	for _, text := range texts {
		if text == null {
			v.AppendNull()
		} else if parse(v, []byte(text)) != vector.Fits {
			v.AppendMark(text)
		}
	}
	return v
}

func meanTheSame(from types.Type, a string, to types.Type, b string) bool {
	meaning := MeaningOf([]types.Type{from, to})
	var cells [2]uint64
	meaning(from).Column(cells[:1], vectorOf(from, a))
	meaning(to).Column(cells[1:], vectorOf(to, b))
	return cells[0] == cells[1]
}

func TestOnlyEqualMeaningComparesEqual(t *testing.T) {
	long := "1" + strings.Repeat("0", 90) + "1"
	for _, c := range []struct {
		from, value, to string
		same, other     []string
	}{
		{"int", "-5", "bigint", []string{"-5"}, []string{"5", "-50", null}},
		{"int", "0", "decimal(38,20)", []string{"0"}, []string{"0.00000000000000000001", null}},
		{"int", null, "string", []string{null}, []string{"", "NULL", "0"}},
		{"bigint", "-9223372036854775808", "decimal(76,30)", []string{"-9223372036854775808"}, []string{"9223372036854775808"}},
		{"uint64", "18446744073709551615", "bigint", nil, []string{"-1"}},
		{"uint256", "1" + strings.Repeat("0", 77), "decimal", []string{"1e77"}, []string{"1e76"}},
		{"decimal(9,2)", "1.50", "string", []string{"1.5", "1.500", "15e-1"}, []string{"1.51", "15", "1.5 ", "1,5", "1.5e", "1.5.0"}},
		{"decimal", long, "string", []string{long + ".0", "0" + long}, []string{long + "0", long[:len(long)-1] + "2"}},
		{"decimal(9,2)", "NaN", "string", []string{"NaN"}, []string{"0", null}},
		{"tinyint", "1", "boolean", []string{"true"}, []string{"false"}},
		{"tinyint", "5", "boolean", []string{"5"}, []string{"true"}},
		{"boolean", "true", "string", []string{"true", "1"}, []string{"false", "yes"}},
		{"int", "1", "string", []string{"1"}, []string{"true"}},
		{"float", "1.2345678", "double", []string{"1.2345677614212036"}, []string{"1.2345678", "1.23457"}},
		{"float", "1.2345678", "decimal(18,9)", []string{"1.2345678"}, []string{"1.234567801"}},
		{"double", "NaN", "float", []string{"NaN"}, []string{"Infinity", "0", null}},
		{"double", "-Infinity", "string", []string{"-Infinity"}, []string{"Infinity"}},
		{"double", "0.30000000000000004", "double", []string{"0.30000000000000004"}, []string{"0.3"}},
		{"bigint", "9007199254740993", "double", nil, []string{"9007199254740992"}},
		{"decimal(38,20)", "0.10000000000000000001", "double", nil, []string{"0.1"}},
		{"date", "1955-05-05", "timestamp(3)", []string{"1955-05-05 00:00:00"}, []string{"2134-10-09 00:00:00", "1955-05-05 00:00:00.001"}},
		{"timestamp(6)", "1969-12-31 23:59:59.5", "timestamp(9)", []string{"1969-12-31 23:59:59.5"}, []string{"1970-01-01 00:00:00.5", "1969-12-31 23:59:59.500000001"}},
		{"timestamp(6)", "9999-12-31 23:59:59", "timestamp(9)", []string{"9999-12-31 23:59:59"}, []string{"9999-12-31 23:59:58"}},
		{"timestamp(0)", "2024-03-10 02:30:00", "string", []string{"2024-03-10T02:30:00.000"}, []string{"2024-03-10 03:30:00", "2024-03-10 04:30:00+02:00"}},
		{"timestamp_offset(0)", "2021-06-01 09:00:00+09:00", "timestamptz(0)", []string{"2021-06-01 00:00:00Z"}, []string{"2021-06-01 09:00:00Z"}},
		{"timestamp_offset(0)", "2021-06-01 09:00:00+09:00", "string", []string{"2021-06-01T09:00:00+09"}, []string{"2021-06-01 00:00:00+00:00"}},
		{"date", "0000-00-00", "timestamp(6)", []string{"0000-00-00 00:00:00.000000"}, []string{"0000-00-01 00:00:00", "1970-01-01 00:00:00", null}},
		{"date", "infinity", "string", []string{"infinity"}, []string{"-infinity", "9999-12-31"}},
		{"time(6)", "-00:00:00.5", "string", []string{"-00:00:00.500000"}, []string{"00:00:00.5", "23:59:59.5"}},
		{"uuid", "01020304-0506-0708-090a-0b0c0d0e0f10", "string", []string{"01020304-0506-0708-090A-0B0C0D0E0F10"}, []string{"04030201-0605-0807-090a-0b0c0d0e0f10"}},
		{"uuid", "61616161-6161-6161-6161-616161616161", "bytes", []string{"aaaaaaaaaaaaaaaa"}, []string{"aaaaaaaaaaaaaaab"}},
		{"string", "ab", "string", []string{"ab"}, []string{"ab ", "AB", "ab\x00", "àb"}},
		{"string", "007", "string", nil, []string{"7"}},
		{"string", `{"a": 1}`, "string", nil, []string{`{"a":1}`}},
		{"char(4)", "ab  ", "string", []string{"ab", "ab  "}, []string{" ab", "ab\t"}},
		{"json", `{"b": 1,  "a": [1e2, "\u00e9\n\ud83d\ude42"]}`, "json", []string{`{"a":[100.0,"é\u000a🙂"],"b":1.0}`},
			[]string{`{"a":1,"b":[100,"é\n🙂"]}`, `{"b":1,"a":["é\n🙂",100]}`, `{"b":"1","a":[100,"é\n🙂"]}`}},
		{"json", `[9007199254740993]`, "string", []string{`[ 9007199254740993 ]`}, []string{`[9007199254740992]`, `[[9007199254740993]]`, `[9007199254740993],`}},
		{"json", `{"a":1,"a":2}`, "json", []string{`{"a": 1, "a": 2}`}, []string{`{"a":2}`, `{"a":2,"a":1}`}},
		{"json", `"\ud800"`, "json", []string{`"\uD800"`}, []string{`"\ud801"`, `"\ufffd"`}},
		{"json", `null`, "json", []string{` null `}, []string{null, `"null"`, `{}`, `[]`}},
	} {
		from, to := logical(t, c.from), logical(t, c.to)
		for i, other := range append(c.same, c.other...) {
			if got, want := meanTheSame(from, c.value, to, other), i < len(c.same); got != want {
				t.Errorf("%s %q and %s %q: equal is %v", c.from, c.value, c.to, other, got)
			}
		}
	}
}

func TestNumbersAgreeWithBigRationals(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	names := []string{"bigint", "uint64", "int256", "decimal(9,2)", "decimal(18,4)", "decimal(38,10)", "decimal(76,30)", "decimal", "string"}
	numbers := []string{"0", "1", "10", "18446744073709551616", "184467440737095516160", "123456789012345678901234567890123456789"}
	number := func() string {
		return fmt.Sprintf("%s%se%d", []string{"", "-"}[random.IntN(2)], numbers[random.IntN(len(numbers))], random.IntN(3)-1)
	}
	for range 5000 {
		from, to, a, b := names[random.IntN(len(names)-1)], names[random.IntN(len(names))], number(), number()
		x, _ := new(big.Rat).SetString(a)
		y, _ := new(big.Rat).SetString(b)
		if got := meanTheSame(logical(t, from), a, logical(t, to), b); got != (x.Cmp(y) == 0) {
			t.Fatalf("%s %s and %s %s: equal is %v", from, a, to, b, got)
		}
	}
}

func FuzzJSONKeepsItsDigestWhenRespelt(f *testing.F) {
	for _, seed := range []string{`{"b":[1,2.50,{"c":null}],"a":"<\u00e9\ud83d\ude42>"}`, `"\`, `[1e`, `{"a"`, `-0.0`, `"\ud83d\u00"`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var h jsonHasher
		digest := h.digest(text)
		var indented, escaped bytes.Buffer
		if json.Indent(&indented, text, "", "\t") != nil || digest == literal(text) {
			return
		}
		if json.HTMLEscape(&escaped, indented.Bytes()); h.digest(escaped.Bytes()) != digest {
			t.Errorf("%s and %s differ", text, escaped.Bytes())
		}
	})
}
