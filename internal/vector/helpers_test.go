package vector

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/types"
)

const null = "<null>"

func logical(name string) types.Type {
	t, err := types.ParseLogical(name)
	if err != nil {
		panic(err)
	}
	return t
}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1955, 2134)) }

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// vectorOf parses values. One that starts with a question mark is a mark.
func vectorOf(t testing.TB, of types.Type, values ...string) *Vector {
	t.Helper()
	v, parse := New(of), NewParser(of)
	for _, value := range values {
		if mark, marked := strings.CutPrefix(value, "?"); marked {
			v.AppendMark(mark)
		} else if value == null {
			v.AppendNull()
		} else if why := parse(v, []byte(value)); why != Fits {
			t.Fatalf("%s is no %s: %s", value, of, why.Describe(of))
		}
	}
	return v
}

func textAt(of types.Type, v *Vector, row int) string {
	if v.IsNull(row) {
		return null
	}
	return string(NewFormatter(of)(nil, v, row))
}

// outcomes returns each row's text after a cast, or an exclamation mark and why it is unfit.
func outcomes(cast *Cast, to types.Type, in *Vector) []string {
	out, unfit := cast.Apply(in, nil)
	texts := make([]string, out.Len())
	for row := range texts {
		texts[row] = textAt(to, out, row)
	}
	for _, u := range unfit {
		texts[u.Row] = "!" + u.Why.Describe(to)
	}
	return texts
}

// castChecked casts in, and fails if a pair of types with no guard lets a value down.
func castChecked(t *testing.T, from, to types.Type, in *Vector) (out *Vector, unfit map[int]bool) {
	t.Helper()
	out, rows := NewCast(from, to).Apply(in, nil)
	if out.Len() != in.Len() || out.Width != Width(to) {
		t.Fatalf("%s into %s: %d rows became %d of width %d", from, to, in.Len(), out.Len(), out.Width)
	}
	unfit = map[int]bool{}
	for _, u := range rows {
		unfit[u.Row] = true
		if why := u.Why.Describe(to); !types.Compare(from, to).Guard.Any() {
			t.Fatalf("%+v into %+v has no guard, yet %q is unfit: %s", from, to, textAt(from, in, u.Row), why)
		}
	}
	return out, unfit
}

// checkThroughText fails unless in's values fit the domain of their text, and come back from it.
func checkThroughText(t *testing.T, of types.Type, in *Vector) {
	t.Helper()
	texts, _ := castChecked(t, of, of.AsText(), in)
	back, unfit := castChecked(t, of.AsText(), of, texts)
	for row := range in.Len() {
		_, marked := in.MarkAt(row)
		same := marked || string(back.Bytes(row)) == string(in.Bytes(row))
		if unfit[row] || !same || textAt(of, back, row) != textAt(of, in, row) {
			t.Fatalf("the %s %s comes back as %s", of, textAt(of, in, row), textAt(of, back, row))
		}
	}
}
