package vector

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/intact-el/intact/internal/types"
)

// letters maps each piece of test text to the narrowest repertoire that has it.
var letters = map[string]types.Repertoire{"a": types.ASCII, " ": types.ASCII, "\x00": types.ASCII, "€": types.Windows1252, "é": types.Windows1252, "漢": types.BMP, "😀": types.Unicode}

func randomStringType(random *rand.Rand) types.Type {
	t := types.NewBytes(pick[int64](random, 0, 1, 2, 3, 4, 6, 8, 12))
	t.Fixed = t.Length > 0 && random.IntN(4) == 0
	if random.IntN(4) > 0 {
		t.Kind, t.Unit, t.Repertoire = types.Text, types.Unit(random.IntN(3)), types.Repertoire(random.IntN(4))
		t.Special = types.Special(random.Uint32()) & (types.NUL | types.TrailingSpace)
		if t.Repertoire == types.Unicode {
			t.Special |= pick(random, 0, types.InvalidUTF8)
		}
	}
	return t
}

func holdsString(t types.Type, text string) bool {
	length := int64([...]int{len([]rune(text)), len(text), len(utf16.Encode([]rune(text)))}[t.Unit])
	if t.Length > 0 && length > t.Length || t.Fixed && length != t.Length {
		return false
	}
	return t.Kind == types.Bytes ||
		(t.Special.Has(types.InvalidUTF8) || utf8.ValidString(text)) &&
			(t.Special.Has(types.NUL) || !strings.Contains(text, "\x00")) &&
			(t.Special.Has(types.TrailingSpace) || !strings.HasSuffix(text, " ")) &&
			!strings.ContainsFunc(text, func(r rune) bool { return letters[string(r)] < t.Repertoire })
}

func TestAStringArrivesIfAndOnlyIfItFits(t *testing.T) {
	random := seeded()
	for range 5000 {
		from, to := randomStringType(random), randomStringType(random)
		in := New(from)
		for range 30 {
			var text []byte
			for range random.IntN(4) {
				text = append(text, strings.Repeat(pick(random, "a", " ", "\x00", "€", "é", "漢", "😀", "\xff"), pick(random, 1, 1, 2, 4))...)
			}
			if holdsString(from, string(text)) {
				in.AppendBytes(text)
			}
		}
		out, unfit := castChecked(t, from, to, in)
		for row := range in.Len() {
			if text := string(in.Bytes(row)); unfit[row] == holdsString(to, text) || !unfit[row] && string(out.Bytes(row)) != text {
				t.Fatalf("%q from %+v into %+v: got %q, and unfit is %v", text, from, to, out.Bytes(row), unfit[row])
			}
		}
	}
}

func TestWhatBinaryJSONWouldChange(t *testing.T) {
	const wide, repeated = "!JSON numbers that a double would round", "!repeated JSON keys"
	to := types.NewJSON().Without(types.NUL | types.WideNumber | types.RepeatedKey)
	for text, want := range map[string]string{
		`{"a":{"a":1},"b":[{"a":2},{"a":3}],"c":"\"a\":"}`:           "",
		`[18446744073709551615,-9223372036854775808,0.1,1.50,1e308]`: "",
		`["\\u0000","123456789012345678901234567890"]`:               "",
		`18446744073709551617`:                                       wide,
		`{"n":0.10000000000000001}`:                                  wide,
		`[1e400]`:                                                    wide,
		`[1e-400]`:                                                   wide,
		`{"a":1,"b":{},"a":2}`:                                       repeated,
		`[{"\u0061":1,"a":2}]`:                                       repeated,
		`{"\u0000":1}`:                                               "!the NUL character",
	} {
		if want == "" {
			want = text
		}
		for _, from := range []types.Type{types.NewJSON(), types.NewText(0)} {
			if got := outcomes(NewCast(from, to), to, vectorOf(t, from, text)); !slices.Equal(got, []string{want}) {
				t.Errorf("the %s %s: got %s, want %s", from, text, got, want)
			}
		}
	}
}

// A source's JSON is not checked for syntax, so the scan must get through anything.
func FuzzJSONCheck(f *testing.F) {
	for _, seed := range []string{`{"a":1,"a":2}`, `}:{"\`, `[1e9999999999,-,"\u0000"]`, `{:}`} {
		f.Add(seed)
	}
	from, to := types.NewJSON(), types.NewJSON().Without(types.NUL|types.WideNumber|types.RepeatedKey)
	f.Fuzz(func(t *testing.T, text string) {
		in := New(from)
		for _, value := range []string{text, `{"a":1}`, text} {
			in.AppendBytes([]byte(value))
		}
		if got := outcomes(NewCast(from, to), to, in); got[1] != `{"a":1}` || got[0] != got[2] {
			t.Errorf("one value's check changed another's: %q", got)
		}
	})
}
