package columnar

import (
	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/types"
)

// merged is what the files say of one column.
type merged struct {
	name string
	// t has no Kind while every value is NULL. First is the file that gave it one.
	t        types.Type
	first    string
	files    int
	nullable bool
	// settled is set once the files have disagreed, and the declared type has taken the place of theirs.
	settled bool
}

func (m *merged) add(path string, t, declared types.Type) error {
	m.files++
	if m.nullable = m.nullable || t.Nullable || t.Kind == 0; t.Kind == 0 {
		return nil
	}
	if t.Kind == types.Text && declared.Kind == types.Bytes { // the way in for text that is not UTF-8
		t = types.NewBytes(0)
	}
	if t = t.OrNull(false); m.t.Kind == 0 {
		m.t, m.first = t, path
		return nil
	}
	if wider, ok := widen(m.t, t); ok && !m.settled && (declared.Kind == 0 || !mixesFloat(m.t, t)) {
		m.t = wider
		return nil
	}
	if declared.Kind != 0 && converts(t, declared) && converts(m.t, declared) {
		m.t, m.settled = declared.OrNull(false), true
		return nil
	}
	return fault.Refuse("column %q is %s in %s, but %s in %s", m.name, m.t, m.first, t, path).
		Fix("Declare a type that holds both, such as --type %s=string (schema_contract), or pick files of one kind with a glob.", m.name)
}

func converts(from, to types.Type) bool { return types.Compare(from, to).Verdict != types.Unsupported }

func (m *merged) column(declared map[string]types.Type, files int) connector.Column {
	t, stated := declared[m.name]
	switch {
	case m.t.Kind != 0:
		return connector.Column{Name: m.name, Type: m.t.OrNull(m.nullable || m.files < files)}
	case stated:
		return connector.Column{Name: m.name, Type: t.OrNull(true)}
	}
	return connector.Column{Name: m.name, Type: types.NewText(0).OrNull(true), Inferred: true}
}

func same(a, b types.Type) bool {
	return a.Kind == b.Kind && a.Bits == b.Bits && a.Unsigned == b.Unsigned && a.Precision == b.Precision && a.Scale == b.Scale &&
		a.Length == b.Length && a.Fixed == b.Fixed && a.Min == b.Min && a.Max == b.Max && a.Zone == b.Zone && a.Special == b.Special &&
		a.XML == b.XML
}

// mixesFloat recognises whole numbers beside floats, as pandas writes a column that has a NULL in only some files.
func mixesFloat(a, b types.Type) bool {
	return a.Kind == types.Int && b.Kind == types.Float || a.Kind == types.Float && b.Kind == types.Int
}

// widen returns the type that holds the values of both. Only a double may fall short, which the read checks.
func widen(a, b types.Type) (types.Type, bool) {
	if a.Kind > b.Kind {
		a, b = b, a
	}
	switch kinds := [2]types.Kind{a.Kind, b.Kind}; {
	case same(a, b):
		return a, true
	case kinds == [2]types.Kind{types.Int, types.Int} && a.Unsigned == b.Unsigned:
		a.Bits = max(a.Bits, b.Bits)
		return a, true
	case kinds == [2]types.Kind{types.Int, types.Int} && max(a.SignedBits(), b.SignedBits()) <= 64:
		return types.NewInt(types.NewInt(max(a.SignedBits(), b.SignedBits())).StorageBits()), true
	case a.Kind != types.Bool && a.IsExactNumber() && b.IsExactNumber():
		return widenDecimal(a, b), true
	case mixesFloat(a, b), kinds == [2]types.Kind{types.Float, types.Float}:
		return types.NewFloat(64), true
	case kinds == [2]types.Kind{types.Text, types.JSON}:
		return a, true
	case kinds == [2]types.Kind{types.Text, types.Bytes}, kinds == [2]types.Kind{types.Bytes, types.Bytes}:
		return types.NewBytes(0), true
	case a.IsTemporal() && b.IsTemporal() && (a.Kind == types.Time) == (b.Kind == types.Time) && a.Zone == b.Zone:
		b.Scale = max(a.Scale, b.Scale)
		if a.Min.Before(b.Min) {
			b.Min = a.Min
		}
		if b.Max.Before(a.Max) {
			b.Max = a.Max
		}
		return b.With(a.Special), true
	}
	return a, false
}

func widenDecimal(a, b types.Type) types.Type {
	if a.Unbounded() || b.Unbounded() {
		return types.NewDecimal(0, 0)
	}
	scale := max(a.Scale, b.Scale)
	return types.NewDecimal(max(a.Digits()-a.Scale, b.Digits()-b.Scale)+scale, scale)
}
