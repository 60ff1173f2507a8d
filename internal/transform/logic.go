package transform

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/intact-el/intact/internal/suggest"
	"github.com/intact-el/intact/internal/types"
)

var yes, no = &value{truth: true}, &value{}

func truthOf(truth bool) *value {
	if truth {
		return yes
	}
	return no
}

func anyNullable(args []*expr) bool {
	return slices.ContainsFunc(args, func(e *expr) bool { return e.Nullable })
}

// test evaluates a condition. An odd value is neither true nor false.
func (e *expr) test() (*value, error) {
	v, err := e.eval()
	if err == nil && v.odd {
		return nil, errors.New("a condition is neither true nor false")
	}
	return v, err
}

// bindConnective is AND, which false decides, or OR, which true does.
func bindConnective(decisive bool) bindFunc {
	return func(_ *binder, args []*expr) (*expr, error) {
		return &expr{Type: types.NewBool().OrNull(anyNullable(args)), eval: func() (*value, error) {
			result := truthOf(!decisive)
			for _, arg := range args {
				switch v, err := arg.test(); {
				case err != nil:
					return nil, err
				case v.null:
					result = null
				case v.truth == decisive:
					return v, nil
				}
			}
			return result, nil
		}}, nil
	}
}

func bindNot(b *binder, args []*expr) (*expr, error) {
	return b.strict(types.NewBool(), args, func(out *value, in []*value) error {
		out.truth = !in[0].truth
		return nil
	}), nil
}

func bindIsNull(_ *binder, args []*expr) (*expr, error) {
	return &expr{Type: types.NewBool(), eval: func() (*value, error) {
		v, err := args[0].eval()
		return truthOf(err == nil && v.null), err
	}}, nil
}

var comparisons = map[string]func(order int) bool{
	"=": func(order int) bool { return order == 0 }, "<>": func(order int) bool { return order != 0 },
	"<": func(order int) bool { return order < 0 }, "<=": func(order int) bool { return order <= 0 },
	">": func(order int) bool { return order > 0 }, ">=": func(order int) bool { return order >= 0 },
}

func bindComparison(holds func(order int) bool) bindFunc {
	return func(b *binder, args []*expr) (*expr, error) {
		t, err := b.unify(args)
		order := orderOf(t.Type)
		return b.strict(types.NewBool(), args, func(out *value, in []*value) error {
			out.truth = holds(order(in[0], in[1]))
			return nil
		}), err
	}
}

func orderOf(t types.Type) func(a, b *value) int {
	switch {
	case t.Kind == types.Bool:
		return func(a, b *value) int { return count(a.truth) - count(b.truth) }
	case t.Kind == types.Float:
		return func(a, b *value) int { return cmp.Compare(a.float, b.float) }
	case isExact(t):
		return func(a, b *value) int { return a.number.Cmp(&b.number) }
	case t.IsTemporal():
		return func(a, b *value) int { return a.time.Compare(b.time) }
	}
	return func(a, b *value) int { return bytes.Compare(a.text, b.text) }
}

func bindIn(b *binder, args []*expr) (*expr, error) {
	if slices.ContainsFunc(args[1:], func(e *expr) bool { return e.constant == nil }) {
		return nil, errors.New("its list takes only literals")
	}
	t, err := b.unify(args)
	order := orderOf(t.Type)
	return b.strict(types.NewBool(), args, func(out *value, in []*value) error {
		out.truth = slices.ContainsFunc(in[1:], func(listed *value) bool { return order(in[0], listed) == 0 })
		return nil
	}), err
}

func bindIf(b *binder, args []*expr) (*expr, error) {
	result, err := b.unify(args[1:])
	result.eval = func() (*value, error) {
		switch condition, err := args[0].test(); {
		case err != nil:
			return nil, err
		case !condition.null && condition.truth:
			return args[1].eval()
		}
		return args[2].eval()
	}
	return result, err
}

func bindCoalesce(b *binder, args []*expr) (*expr, error) {
	result, err := b.unify(args)
	result.Nullable = !slices.ContainsFunc(args, func(e *expr) bool { return !e.Nullable })
	result.eval = func() (*value, error) {
		for _, arg := range args {
			if v, err := arg.eval(); err != nil || !v.null {
				return v, err
			}
		}
		return null, nil
	}
	return result, err
}

func bindNullIf(b *binder, args []*expr) (*expr, error) {
	result, err := b.unify(args)
	order := orderOf(result.Type)
	return &expr{Type: args[0].OrNull(true), eval: func() (*value, error) {
		v, err := args[0].eval()
		if err != nil || v.null || v.odd {
			return v, err
		}
		other, err := args[1].eval()
		if err == nil && !other.null && !other.odd && order(v, other) == 0 {
			return null, nil
		}
		return v, err
	}}, err
}

func bindCast(b *binder, args []*expr) (*expr, error) {
	to, err := types.ParseLogical(string(args[1].constant.text))
	if err != nil {
		return nil, suggest.ForType(err)
	}
	return b.convert(args[0], to)
}

// unify returns an expression, still without eval, whose type holds the values of all args.
// It replaces those that must be converted: a quoted date, or a number beside a float.
func (b *binder) unify(args []*expr) (*expr, error) {
	result := new(expr)
	lead := slices.IndexFunc(args, func(e *expr) bool { return e.Kind == types.Float })
	if lead < 0 {
		lead = slices.IndexFunc(args, func(e *expr) bool { return e.Kind != 0 && (e.Kind != types.Text || e.constant == nil) })
	}
	for i, arg := range args {
		var err error
		if lead >= 0 {
			if args[i], err = b.beside(arg, args[lead].Type); err != nil {
				return result, err
			}
		}
		joined, ok := join(result.Type, args[i])
		if !ok {
			return result, fmt.Errorf("%s and %s do not go together; convert one with cast()", result, args[i])
		}
		result.Type, result.unrounded = joined, result.unrounded || arg.unrounded
	}
	result.Nullable = anyNullable(args)
	return result, nil
}

// beside returns an argument as a value of its neighbour's kind, where that is what it means.
func (b *binder) beside(arg *expr, lead types.Type) (*expr, error) {
	switch {
	case lead.Kind == types.Float && isExact(arg.Type):
		return b.asFloat(arg), nil
	case arg.Kind != types.Text || arg.constant == nil || !lead.IsTemporal() && lead.Kind != types.UUID && lead.Kind != types.JSON:
		return arg, nil
	}
	var scratch binder // a literal that converts now cannot fail later
	lead.Special &^= types.Stray | types.ZeroDate | types.Infinity
	converted, err := scratch.convert(arg, lead)
	if err != nil {
		return nil, err
	}
	v, err := converted.eval()
	if err != nil && lead.Zone != types.WallClock {
		err = fmt.Errorf("%w; an instant needs its offset, as in '2024-01-31 00:00+00:00'", err)
	}
	return literal(lead.OrNull(false), v), err
}

// join returns a type that holds the values of both.
func join(a types.Type, e *expr) (types.Type, bool) {
	b := e.Type
	if isExact(b) && a.Kind == types.Decimal {
		b = narrowest(e)
	}
	joined := a
	switch {
	case a.Kind == 0:
		return b, true
	case b.Kind == 0:
		return a, true
	case fitsInt64(a) && fitsInt64(b):
		joined = types.NewInt(64)
	case isExact(a) && isExact(b) && (a.Unbounded() || b.Unbounded()):
		joined = types.NewDecimal(0, 0)
	case isExact(a) && isExact(b):
		joined = decimalOf(max(wholeDigits(a), wholeDigits(b)), max(a.Scale, b.Scale))
	case a.Kind != b.Kind || (a.Zone == types.WallClock) != (b.Zone == types.WallClock):
		return a, false
	case a.Kind == types.Text:
		joined = types.NewText(0)
	case a.Kind == types.Bytes:
		joined = types.NewBytes(0)
	case a.IsTemporal():
		joined.Scale, joined.Zone = max(a.Scale, b.Scale), max(a.Zone, b.Zone)
		if b.Min.Before(a.Min) {
			joined.Min = b.Min
		}
		if a.Max.Before(b.Max) {
			joined.Max = b.Max
		}
	default:
		joined.Bits = max(a.Bits, b.Bits)
	}
	return joined.With(a.Special | b.Special), true
}
