package transform

import (
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/suggest"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// maxText bounds what a function may grow a text to.
const maxText = 256 << 20

var errTooLong = fmt.Errorf("its result is longer than %d MiB", maxText>>20)

// expr is an expression with a type, ready to run. That of the literal null has no Kind.
type expr struct {
	types.Type
	eval func() (*value, error)
	// constant is set for a literal.
	constant *value
	// unrounded is set for a quotient, whose digits may never end.
	unrounded bool
}

func literal(t types.Type, v *value) *expr {
	return &expr{Type: t, constant: v, eval: func() (*value, error) { return v, nil }}
}

// position is the row that expressions are evaluated on.
type position struct {
	batch *vector.Batch
	row   int
}

// binder checks the types of one expression, and builds its closures.
type binder struct {
	columns connector.Columns
	secrets map[string]string
	at      *position
	// locate returns the place of a column in at.batch.
	locate func(connector.Column) int

	// reads, hides, calls and keys list the columns, the masked ones, the functions and the secrets that it uses.
	reads, hides, calls, keys []string
	// texts lists the columns that it takes for their text.
	texts    []string
	fallible bool
	// call is the function being bound, and masking how many masks enclose it.
	call    string
	masking int
}

func (b *binder) bind(n *node) (*expr, error) {
	switch n.kind {
	case nameNode:
		return b.column(n)
	case textNode:
		return literal(types.NewText(0), &value{text: []byte(n.text)}), nil
	case numberNode:
		v := new(value)
		v.number.SetString(n.text)
		whole, fraction, _ := strings.Cut(strings.TrimPrefix(n.text, "-"), ".")
		if fraction == "" && v.number.Num().IsInt64() {
			return literal(types.NewInt(64), v), nil
		}
		return literal(decimalOf(len(whole), len(fraction)), v), nil
	case wordNode:
		if n.text == "null" {
			return literal(types.Type{Nullable: true}, null), nil
		}
		return literal(types.NewBool(), &value{truth: n.text == "true"}), nil
	}
	return b.function(n)
}

func (b *binder) column(n *node) (*expr, error) {
	i := b.columns.Index(n.text)
	if i < 0 {
		return nil, errorAt(n.at, "the source has no column %q%s", n.text, suggest.Hint(n.text, b.columns.Names()))
	}
	column := b.columns[i]
	if b.reads = including(b.reads, column.Name); b.masking > 0 {
		b.hides = including(b.hides, column.Name)
	}
	t := column.Type
	if t.Kind == types.Opaque || t.Kind == 0 {
		return nil, errorAt(n.at, "values of %s cannot be read by a transform", t.Native)
	}
	t.Origin, t.Unwritable, t.Whole = types.Origin{}, 0, false
	place, read, at := b.locate(column), newReader(t), b.at
	return &expr{Type: t, eval: func() (*value, error) { return read(at.batch.Columns[place], at.row), nil }}, nil
}

func including(names []string, name string) []string {
	if slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}

func (b *binder) function(n *node) (*expr, error) {
	f, ok := lookup(n.text)
	if !ok {
		return nil, errorAt(n.at, "there is no function %s%s", n.text, suggest.Hint(n.text, FunctionNames()))
	}
	if len(n.args) < len(f.params)-f.optional || len(n.args) > len(f.params) && !f.variadic {
		return nil, errorAt(n.at, "write %s(%s)", n.text, f.usage)
	}
	b.masking += count(f.masks)
	args := make([]*expr, len(n.args))
	for i, arg := range n.args {
		p := f.params[min(i, len(f.params)-1)]
		if arg.kind == nameNode && (p == aText || p == aValue && f.masks) {
			b.texts = including(b.texts, arg.text)
		}
		var err error
		if args[i], err = b.argument(n.text, arg, p); err != nil {
			return nil, err
		}
	}
	b.masking -= count(f.masks)
	if b.call = n.text; f.usage != "" {
		b.calls = including(b.calls, n.text)
	}
	bound, err := f.bind(b, args)
	if err != nil {
		return nil, errorAt(n.at, "%s: %w", n.text, err)
	}
	return bound, nil
}

func (b *binder) argument(call string, n *node, p *param) (*expr, error) {
	if p == aSecret {
		return b.secret(n)
	}
	arg, err := b.bind(n)
	switch {
	case err != nil:
		return nil, err
	case !p.accepts(arg):
		return nil, errorAt(n.at, "%s takes %s here, not %s%s", call, p.name, describe(arg), p.hint)
	case arg.unrounded && !p.quotients:
		return nil, errorAt(n.at, "%w", errUnrounded)
	}
	return arg, nil
}

var errUnrounded = errors.New("the digits of a quotient may never end; say how many to keep, as in round(a / b, 2)")

// minKeyLength keeps a key from being found by trying.
const minKeyLength = 16

func (b *binder) secret(n *node) (*expr, error) {
	key, ok := b.secrets[n.text]
	switch {
	case n.kind != nameNode || !ok:
		return nil, errorAt(n.at, "the key must be the bare name of an entry under the manifest's secrets, which has [%s]", strings.Join(slices.Sorted(maps.Keys(b.secrets)), ", "))
	case len(key) < minKeyLength:
		return nil, errorAt(n.at, "the secret %s is shorter than %d bytes", n.text, minKeyLength)
	}
	b.keys = append(b.keys, key)
	return literal(types.NewBytes(0), &value{text: []byte(key)}), nil
}

func describe(e *expr) string {
	if e.Kind == 0 {
		return "null"
	}
	return e.String()
}

// strict returns a call that is NULL if any argument is. Apply must append to out.text, never alias it.
func (b *binder) strict(result types.Type, args []*expr, apply func(out *value, in []*value) error) *expr {
	for _, arg := range args {
		result.Nullable = result.Nullable || arg.Nullable
		b.fallible = b.fallible || mayBeOdd(arg.Type)
		if result.Kind == types.Text && arg.Kind == types.Text && result.Repertoire == types.Unicode {
			result.Special |= arg.Special & types.InvalidUTF8
		}
	}
	call, in, out := b.call, make([]*value, len(args)), new(value)
	return &expr{Type: result, eval: func() (_ *value, err error) {
		odd := false
		for i, arg := range args {
			if in[i], err = arg.eval(); err != nil || in[i].null {
				return in[i], err
			}
			odd = odd || in[i].odd
		}
		if out.null, out.text, err = false, out.text[:0], errOdd; !odd {
			err = apply(out, in)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", call, err)
		}
		return out, nil
	}}
}

// fallibly is strict, for a call that ordinary values can fail.
func (b *binder) fallibly(result types.Type, args []*expr, apply func(out *value, in []*value) error) *expr {
	b.fallible = true
	return b.strict(result, args, apply)
}

// convert gives a value another type as a column's contract would: exactly, or not at all.
func (b *binder) convert(arg *expr, to types.Type) (*expr, error) {
	to.Nullable = arg.Nullable
	fit := types.Compare(arg.Type, to)
	if fit.Verdict == types.Unsupported {
		return nil, errors.New(fit.Note)
	}
	b.fallible = b.fallible || fit.Guard.Any()
	write, cell, cast, read := newWriter(arg.Type), vector.New(arg.Type), vector.NewCast(arg.Type, to), newReader(to)
	return &expr{Type: to.After(arg.Type), eval: func() (*value, error) {
		in, err := arg.eval()
		if err != nil || in.null {
			return in, err
		}
		if cell.Reset(); in.odd {
			cell.AppendMark(string(in.text))
		} else if err := write(cell, in); err != nil {
			return nil, err
		}
		out, unfit := cast.Apply(cell, nil)
		if len(unfit) > 0 {
			return nil, misfit(to, unfit[0].Why)
		}
		return read(out, 0), nil
	}}, nil
}

// spelled returns a value's canonical text.
func (b *binder) spelled(arg *expr) (*expr, error) {
	if arg.Kind == types.Text && !mayBeOdd(arg.Type) {
		return arg, nil
	}
	return b.convert(arg, arg.AsText())
}

// whole returns a number that is small enough to count characters or days.
func whole(n *big.Rat) (int, error) {
	if !n.IsInt() || n.Num().BitLen() > 31 {
		return 0, errors.New("its count is out of range")
	}
	return int(n.Num().Int64()), nil
}
