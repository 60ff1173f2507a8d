package vector

import (
	"bytes"
	"cmp"

	"github.com/intact-el/intact/internal/types"
)

// Order compares two values that are neither NULL nor marked.
type Order func(a *Vector, i int, b *Vector, j int) int

// NewOrder returns the order of a type, which for text is that of its bytes. It is nil for decimals that are kept as text.
func NewOrder(t types.Type) Order {
	switch width := Width(t); {
	case t.Kind == types.Float:
		return func(a *Vector, i int, b *Vector, j int) int { return cmp.Compare(a.Float(i), b.Float(j)) }
	case t.Kind == types.Decimal && width == 0:
		return nil
	case width == 0 || t.Kind == types.UUID:
		return func(a *Vector, i int, b *Vector, j int) int { return bytes.Compare(a.Bytes(i), b.Bytes(j)) }
	case width <= 8 && !t.Unsigned:
		return func(a *Vector, i int, b *Vector, j int) int { return cmp.Compare(a.Int(i), b.Int(j)) }
	}
	return func(a *Vector, i int, b *Vector, j int) int {
		this, negative := a.Magnitude(i, t.Unsigned)
		that, alsoNegative := b.Magnitude(j, t.Unsigned)
		switch {
		case this == that && negative == alsoNegative:
			return 0
		case negative != alsoNegative && negative, negative == alsoNegative && this.exceeds(&that) == negative:
			return -1
		}
		return 1
	}
}
