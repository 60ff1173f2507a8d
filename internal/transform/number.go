package transform

import (
	"errors"
	"math"
	"math/big"
	"strconv"

	"github.com/intact-el/intact/internal/types"
)

// commonPrecision is the most digits that every sink's decimal has.
const commonPrecision = 38

var errZeroDivisor = errors.New("division by zero")

func fitsInt64(t types.Type) bool { return t.Kind == types.Int && t.SignedBits() <= 64 }

func wholeDigits(t types.Type) int { return max(t.Digits()-t.Scale, 0) }

func decimalOf(whole, scale int) types.Type {
	if whole+scale > types.MaxFixedPrecision {
		return types.NewDecimal(0, 0)
	}
	return types.NewDecimal(max(whole+scale, 1), scale)
}

// narrowest counts only the digits that an integer literal has.
func narrowest(e *expr) types.Type {
	if e.constant == nil || e.Kind != types.Int {
		return e.Type
	}
	return decimalOf(len(new(big.Int).Abs(e.constant.number.Num()).String()), 0)
}

func (b *binder) asFloat(arg *expr) *expr {
	if arg.Kind == types.Float {
		return arg
	}
	return b.strict(types.NewFloat(64), []*expr{arg}, func(out *value, in []*value) error {
		out.float, _ = in[0].number.Float64()
		return nil
	})
}

func bindArithmetic(b *binder, args []*expr) (*expr, error) {
	operator := b.call
	divides := operator == "/" || operator == "%"
	if args[0].Kind == types.Float || args[1].Kind == types.Float {
		b.fallible = b.fallible || divides
		apply := floatOperations[operator]
		return b.strict(types.NewFloat(64), []*expr{b.asFloat(args[0]), b.asFloat(args[1])}, func(out *value, in []*value) error {
			if divides && in[1].float == 0 {
				return errZeroDivisor
			}
			out.float = apply(in[0].float, in[1].float)
			return nil
		}), nil
	}
	if divisor := args[1].constant; divides && divisor == nil {
		b.fallible = true
	} else if divides && divisor.number.Sign() == 0 {
		return nil, errZeroDivisor
	}
	t, ends := b.arithmeticType(operator, args[0], args[1])
	apply := exactOperations[operator]
	result := b.strict(t, args, func(out *value, in []*value) error {
		if divides && in[1].number.Sign() == 0 {
			return errZeroDivisor
		}
		apply(&out.number, &in[0].number, &in[1].number)
		return nil
	})
	result.unrounded = !ends || args[0].unrounded || args[1].unrounded
	return result, nil
}

var floatOperations = map[string]func(x, y float64) float64{
	"+": func(x, y float64) float64 { return x + y }, "-": func(x, y float64) float64 { return x - y },
	"*": func(x, y float64) float64 { return x * y }, "/": func(x, y float64) float64 { return x / y }, "%": math.Mod,
}

var exactOperations = map[string]func(z, x, y *big.Rat) *big.Rat{
	"+": (*big.Rat).Add, "-": (*big.Rat).Sub, "*": (*big.Rat).Mul, "/": (*big.Rat).Quo,
	"%": func(z, x, y *big.Rat) *big.Rat {
		z.Quo(x, y)
		z.SetInt(new(big.Int).Quo(z.Num(), z.Denom()))
		return z.Sub(x, z.Mul(z, y))
	},
}

// arithmeticType returns the type of an exact result, and false if its digits may never end.
// A result that could outgrow bigint or 38 digits keeps that type, and fails if it does.
func (b *binder) arithmeticType(operator string, left, right *expr) (types.Type, bool) {
	unbounded, x, y := types.NewDecimal(0, 0), narrowest(left), narrowest(right)
	if operator == "/" {
		if right.constant == nil {
			return unbounded, false
		}
		inverse := new(big.Rat).Inv(&right.constant.number)
		scale, ends := inverse.FloatPrec()
		if !ends {
			return unbounded, false
		}
		y = decimalOf(len(inverse.Abs(inverse).FloatString(0)), scale)
	}
	if x.Unbounded() || y.Unbounded() {
		return unbounded, true
	}
	whole, scale := max(wholeDigits(x), wholeDigits(y))+1, max(x.Scale, y.Scale)
	if operator == "*" || operator == "/" {
		whole, scale = wholeDigits(x)+wholeDigits(y), x.Scale+y.Scale
	}
	switch {
	case fitsInt64(left.Type) && fitsInt64(right.Type) && operator != "/":
		b.fallible = b.fallible || whole > 18
		return types.NewInt(64), true
	case whole+scale > commonPrecision && max(x.Digits(), y.Digits()) <= commonPrecision && scale <= commonPrecision/2:
		b.fallible = true
		return types.NewDecimal(commonPrecision, scale), true
	}
	return decimalOf(whole, scale), true
}

// bindRounding rounds half away from zero, or else toward zero.
func bindRounding(nearest bool) bindFunc {
	return func(b *binder, args []*expr) (*expr, error) {
		arg, digits := args[0], 0
		if len(args) > 1 {
			digits = int(args[1].constant.number.Num().Int64())
		}
		t := decimalOf(commonPrecision-min(digits, commonPrecision/2), digits)
		if arg.Kind == types.Float || arg.Unbounded() {
			b.fallible = true
		} else {
			t = decimalOf(wholeDigits(arg.Type)+count(nearest && digits < arg.Scale), digits)
		}
		unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(digits)), nil)
		var kept, rest big.Int
		return b.strict(t, args[:1], func(out *value, in []*value) error {
			n := &in[0].number
			if arg.Kind == types.Float { // by its shortest digits, so that 2.675 is not taken for 2.67499...
				if n, _ = out.number.SetString(strconv.FormatFloat(in[0].float, 'f', -1, arg.Bits)); n == nil {
					return errOdd
				}
			}
			kept.QuoRem(kept.Mul(n.Num(), unit), n.Denom(), &rest)
			if nearest && rest.Lsh(&rest, 1).CmpAbs(n.Denom()) >= 0 {
				kept.Add(&kept, rest.SetInt64(int64(n.Sign())))
			}
			out.number.SetFrac(&kept, unit)
			return nil
		}), nil
	}
}

func bindAbs(b *binder, args []*expr) (*expr, error) {
	b.fallible = b.fallible || args[0].Kind == types.Int // the least integer has no opposite
	result := b.strict(args[0].Type, args, func(out *value, in []*value) error {
		out.float = math.Abs(in[0].float)
		out.number.Abs(&in[0].number)
		return nil
	})
	result.unrounded = args[0].unrounded
	return result, nil
}
