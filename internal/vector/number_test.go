package vector

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/types"
)

func randomNumberType(random *rand.Rand) types.Type {
	bits := pick(random, 1, 7, 8, 16, 24, 32, 63, 64, 128, 256)
	precision := pick(random, 1, 6, 9, 10, 15, 18, 19, 20, 38, 39, 76, 77, 100)
	return pick(random,
		types.NewBool(), types.NewInt(max(bits, 2)), types.NewInt(max(bits, 8)), types.NewUint(bits), types.NewFloat(pick(random, 32, 64)),
		types.NewDecimal(precision, pick(random, 0, 1, precision)), types.NewDecimal(precision, random.IntN(precision+1)), types.NewDecimal(0, 0))
}

func powerOfTen(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

func rational(text string) *big.Rat {
	r, ok := new(big.Rat).SetString(text)
	if !ok {
		panic(text + " is not a number")
	}
	return r
}

// randomInteger favours the numbers at which a type ends: powers of two and ten, and their neighbours.
func randomInteger(random *rand.Rand) *big.Int {
	n := pick(random,
		new(big.Int).Lsh(big.NewInt(1), pick[uint](random, 0, 7, 8, 15, 24, 31, 32, 53, 60, 63, 64, 127, 128, 255, 256)),
		powerOfTen(random.IntN(21)), powerOfTen(random.IntN(101)),
		new(big.Int).Mul(big.NewInt(random.Int64()>>random.IntN(63)), powerOfTen(pick(random, 0, 0, random.IntN(60)))))
	n.Add(n, big.NewInt(pick[int64](random, -1, 0, 0, 1)))
	return n.Mul(n, big.NewInt(pick[int64](random, -1, 1)))
}

// appendRandomNumber lays a value out with math/big, and not with the code under test.
func appendRandomNumber(random *rand.Rand, v *Vector, t types.Type) {
	n := randomInteger(random)
	switch {
	case t.Kind == types.Float:
		f, _ := new(big.Rat).SetFrac(n, powerOfTen(pick(random, 0, 0, 2, random.IntN(50)))).Float64()
		if t.Bits == 32 {
			f = min(max(f, -math.MaxFloat32), math.MaxFloat32)
		}
		v.AppendFloat(f)
		return
	case t.Unbounded():
		t.Scale = pick(random, 0, 2, 30)
	default:
		if least, greatest := t.Bounds(); n.Cmp(least) < 0 || n.Cmp(greatest) > 0 {
			n = pick(random, least, greatest, n.Mod(n, greatest))
		}
	}
	if v.Width == 0 {
		v.AppendBytes([]byte(new(big.Rat).SetFrac(n, powerOfTen(t.Scale)).FloatString(t.Scale)))
		return
	}
	data := n.Mod(n, new(big.Int).Lsh(big.NewInt(1), uint(8*v.Width))).FillBytes(make([]byte, v.Width))
	slices.Reverse(data)
	v.AppendBytes(data)
}

// numberAt reads a value. To a decimal a float means its shortest digits, and to the rest its exact value.
func numberAt(v *Vector, t types.Type, row int, other types.Kind) *big.Rat {
	switch {
	case t.Kind == types.Float && other == types.Decimal:
		return rational(strconv.FormatFloat(v.Float(row), 'e', -1, t.Bits))
	case t.Kind == types.Float:
		return new(big.Rat).SetFloat64(v.Float(row))
	case v.Width == 0:
		return rational(string(v.Bytes(row)))
	}
	data := slices.Clone(v.Bytes(row))
	slices.Reverse(data)
	n := new(big.Int).SetBytes(data)
	if !t.Unsigned && data[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*v.Width)))
	}
	return new(big.Rat).SetFrac(n, powerOfTen(t.Scale))
}

func nearestFloat(r *big.Rat, bits int) (f float64, exact bool) {
	if bits == 64 {
		return r.Float64()
	}
	narrow, exact := r.Float32()
	return float64(narrow), exact
}

func holdsNumber(t types.Type, r *big.Rat, from types.Kind) bool {
	switch {
	case t.Unbounded():
		return true
	case t.Kind == types.Float:
		f, exact := nearestFloat(r, t.Bits)
		if exact || from != types.Decimal || math.IsInf(f, 0) {
			return exact
		}
		// A float holds a decimal if it prints as that, with its shortest digits or with as many as the decimal has.
		digits := strings.Trim(strings.Replace(r.FloatString(400), ".", "", 1), "-0")
		return slices.ContainsFunc([]int{-1, len(digits) - 1}, func(precision int) bool {
			return rational(strconv.FormatFloat(f, 'e', precision, t.Bits)).Cmp(r) == 0
		})
	}
	unscaled := new(big.Rat).Mul(r, new(big.Rat).SetInt(powerOfTen(t.Scale)))
	least, greatest := t.Bounds()
	return unscaled.IsInt() && unscaled.Num().Cmp(least) >= 0 && unscaled.Num().Cmp(greatest) <= 0
}

func TestANumberArrivesIfAndOnlyIfItFits(t *testing.T) {
	random := seeded()
	for range 10000 {
		from, to := randomNumberType(random), randomNumberType(random)
		in := New(from)
		for range pick(random, 1, 1, 12) { // one misfit sends a whole batch the slow way
			appendRandomNumber(random, in, from)
		}
		checkThroughText(t, from, in)
		out, unfit := castChecked(t, from, to, in)
		for row := range in.Len() {
			want := numberAt(in, from, row, to.Kind)
			if unfit[row] == holdsNumber(to, want, from.Kind) {
				t.Fatalf("the %s %s into %s: unfit is %v", from, textAt(from, in, row), to, unfit[row])
			}
			if to.Kind == types.Float && !unfit[row] {
				f, _ := nearestFloat(want, to.Bits)
				want.SetFloat64(f)
			}
			if !unfit[row] && numberAt(out, to, row, types.Float).Cmp(want) != 0 {
				t.Fatalf("the %s %s became the %s %s", from, textAt(from, in, row), to, textAt(to, out, row))
			}
		}
	}
}

func FuzzParseNumber(f *testing.F) {
	for _, seed := range []string{"0", "-0.0", "+1.50", ".5", "5.", "1e3", "1E-2", "9223372036854775808", "0.1000000000000000055511", "1e400", "1e-400", "1_0", "0x10", "--1", "1e"} {
		f.Add(seed, uint64(1))
	}
	f.Fuzz(func(t *testing.T, text string, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 0))
		for range 16 {
			of := randomNumberType(random).Without(types.NaN | types.Infinity)
			var n numeral
			if scanned := n.scan([]byte(text)); of.Kind == types.Bool || scanned && (len(text) > 100 || max(n.exponent, -n.exponent) > 250) {
				continue // too slow for math/big
			}
			v := New(of)
			fits := NewParser(of)(v, []byte(text)) == Fits
			if !fits && len(v.Data) > 0 {
				t.Fatalf("%q is no %s, yet left data", text, of)
			}
			if !n.scan([]byte(text)) {
				if fits {
					t.Fatalf("%q is taken as a %s", text, of)
				}
				continue
			}
			want := rational(text)
			if fits != holdsNumber(of, want, types.Decimal) {
				t.Fatalf("%q as %s: fits is %v", text, of, fits)
			}
			if of.Kind == types.Float && fits {
				f, _ := nearestFloat(want, of.Bits)
				want.SetFloat64(f)
			}
			if fits && numberAt(v, of, 0, types.Float).Cmp(want) != 0 {
				t.Fatalf("%q reads as the %s %s", text, of, textAt(of, v, 0))
			}
		}
	})
}
