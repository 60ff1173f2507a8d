package sesam

import (
	"sync"

	"github.com/intact-el/intact/internal/types"
)

// integerBits is the widest integer that a type can describe. Sesam's own have no bound.
const integerBits = 256

var catalog = sync.OnceValue(func() types.Catalog {
	c := types.Catalog{}
	c.AddPlain(system, "Boolean", types.NewBool())
	c.AddPlain(system, "Integer", types.NewInt(integerBits))
	c.AddPlain(system, "Decimal", types.NewDecimal(0, 0))
	c.AddPlain(system, "Float", types.NewFloat(64).Without(types.NaN|types.Infinity))
	c.AddPlain(system, "String", types.NewText(0))
	c.AddPlain(system, "Bytes", types.NewBytes(0))
	c.AddPlain(system, "Datetime", types.NewTimestamp(9, types.UTC))
	c.AddPlain(system, "UUID", types.NewUUID())
	// Varying is a label, or a list of labels, as the source's type has it.
	c.AddPlain(system, "Varying", types.NewText(0))
	for _, name := range []string{"URI", "NI"} {
		c.AddPlain(system, name, types.NewText(0).AsClosed())
	}
	c.AddPlain(system, "Dict", types.NewJSON().AsClosed())
	c.AddPlain(system, "List", types.NewJSON().AsClosed())
	return c
})

func (dialect) Parse(native string) (types.Type, error) { return catalog().Parse(native) }
