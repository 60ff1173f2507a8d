package transform

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/intact-el/intact/internal/types"
)

// Native is a Go type that a registered function can take or return.
type Native interface {
	string | []byte | bool | int64 | float64 | *big.Rat | time.Time
}

var registry = struct {
	sync.RWMutex
	functions map[string]function
}{functions: map[string]function{}}

var functionName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)

// Register makes a Go function of one argument callable in expressions.
func Register[A, R Native](name string, masks bool, call func(A) (R, error)) error {
	a, r := bridgeOf[A](), bridgeOf[R]()
	return register(name, masks, r, takes(a.param), func(in []*value) (result R, err error) {
		x, err := a.load(in[0])
		if err != nil {
			return result, err
		}
		return call(x)
	})
}

// Register2 is Register for two arguments.
func Register2[A, B, R Native](name string, masks bool, call func(A, B) (R, error)) error {
	a, b, r := bridgeOf[A](), bridgeOf[B](), bridgeOf[R]()
	return register(name, masks, r, takes(a.param, b.param), func(in []*value) (result R, err error) {
		x, errX := a.load(in[0])
		y, errY := b.load(in[1])
		if err := errors.Join(errX, errY); err != nil {
			return result, err
		}
		return call(x, y)
	})
}

// foreignError comes from a user's function, so it may quote a value.
type foreignError struct{ error }

func register[R Native](name string, masks bool, result bridge[R], params []*param, call func([]*value) (R, error)) error {
	apply := func(out *value, in []*value) (err error) {
		defer func() {
			if bug := recover(); bug != nil {
				err = foreignError{fmt.Errorf("panic: %v", bug)}
			}
		}()
		returned, err := call(in)
		if err != nil {
			return foreignError{err}
		}
		return result.store(out, returned)
	}
	f := function{usage: params[0].name, params: params, masks: masks, bind: func(b *binder, args []*expr) (*expr, error) {
		t := result.Type
		for _, arg := range args {
			if t.Kind == types.Timestamp && arg.IsTemporal() && arg.Zone == types.WallClock {
				t.Zone = types.WallClock
			}
		}
		bound := b.fallibly(t, args, func(out *value, in []*value) error {
			err := apply(out, in)
			if t.Zone == types.WallClock {
				out.time = onClock(out.time)
			}
			out.time = out.time.UTC()
			return err
		})
		bound.unrounded = t.Kind == types.Decimal
		return bound, nil
	}}
	for _, p := range params[1:] {
		f.usage += ", " + p.name
	}
	registry.Lock()
	defer registry.Unlock()
	if !functionName.MatchString(name) {
		return fmt.Errorf("the function name %q is not made of lower-case letters, digits and _", name)
	}
	if builtins()[name].bind != nil || registry.functions[name].bind != nil {
		return fmt.Errorf("there already is a function %s", name)
	}
	registry.functions[name] = f
	return nil
}

// bridge carries values between a Go type and a logical one.
type bridge[T Native] struct {
	types.Type
	param *param
	load  func(*value) (T, error)
	store func(*value, T) error
}

func bridgeOf[T Native]() bridge[T] {
	for _, candidate := range bridges {
		if found, ok := candidate.(bridge[T]); ok {
			return found
		}
	}
	panic("a type of Native has no bridge")
}

var bridges = []fmt.Stringer{
	bridge[string]{
		types.NewText(0), aText,
		func(v *value) (string, error) { return string(v.text), nil },
		func(v *value, s string) error {
			if v.text = append(v.text, s...); !utf8.ValidString(s) {
				return errors.New("it returned invalid UTF-8")
			}
			return nil
		},
	},
	bridge[[]byte]{
		types.NewBytes(0), &param{name: "bytes", accepts: ofKind(types.Bytes, types.Text, types.JSON)},
		func(v *value) ([]byte, error) { return bytes.Clone(v.text), nil },
		func(v *value, b []byte) error { v.text = append(v.text, b...); return nil },
	},
	bridge[bool]{
		types.NewBool(), aTruth,
		func(v *value) (bool, error) { return v.truth, nil },
		func(v *value, truth bool) error { v.truth = truth; return nil },
	},
	bridge[int64]{
		types.NewInt(64), aCount,
		func(v *value) (int64, error) {
			if !v.number.Num().IsInt64() {
				return 0, errors.New("its argument does not fit int64")
			}
			return v.number.Num().Int64(), nil
		},
		func(v *value, n int64) error { v.number.SetInt64(n); return nil },
	},
	bridge[float64]{
		types.NewFloat(64), &param{name: "a float", hint: "; convert it with cast()", accepts: ofKind(types.Float)},
		func(v *value) (float64, error) { return v.float, nil },
		func(v *value, f float64) error { v.float = f; return nil },
	},
	bridge[*big.Rat]{
		types.NewDecimal(0, 0), &param{name: "an exact number", quotients: true, accepts: ofKind(types.Int, types.Decimal)},
		func(v *value) (*big.Rat, error) { return new(big.Rat).Set(&v.number), nil },
		func(v *value, n *big.Rat) error { v.number.Set(n); return nil },
	},
	bridge[time.Time]{
		types.NewTimestamp(6, types.Instant), aDay,
		func(v *value) (time.Time, error) { return v.time, nil },
		func(v *value, t time.Time) error { v.time = t; return nil },
	},
}
