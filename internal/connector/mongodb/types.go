package mongodb

import (
	"fmt"
	"sync"

	"github.com/intact-el/intact/internal/types"
)

const (
	// maxPrecision is the digits of a Decimal128.
	maxPrecision = 34
	// dateScale is the milliseconds of a date.
	dateScale = 3
)

// The canonical names are those of the $type operator.
var catalog = sync.OnceValue(func() types.Catalog {
	c := types.Catalog{}
	c.AddPlain(system, "bool", types.NewBool(), "boolean")
	c.AddPlain(system, "int", types.NewInt(32), "int32", "NumberInt")
	c.AddPlain(system, "long", types.NewInt(64), "int64", "NumberLong")
	c.AddPlain(system, "double", types.NewFloat(64))
	c.Add(decimal, "decimal", "decimal128", "NumberDecimal")
	c.AddPlain(system, "number", anyDecimal())
	c.AddPlain(system, "string", types.NewText(0))
	c.AddPlain(system, "binData", types.NewBytes(0), "binary")
	c.AddPlain(system, "uuid", types.NewUUID())
	c.AddPlain(system, "date", types.SinceEpoch(dateScale, types.UTC), "datetime", "ISODate")

	id := types.NewASCII(24).AsClosed()
	id.Fixed = true
	c.AddPlain(system, "objectId", id)
	// A timestamp is replication's counter: seconds in its high half, an ordinal in its low.
	c.AddPlain(system, "timestamp", types.NewUint(64).AsClosed())
	c.AddPlain(system, "javascript", types.NewText(0).AsClosed(), "code")
	c.AddPlain(system, "symbol", types.NewText(0).AsClosed())
	c.AddPlain(system, "null", types.NewText(0).AsClosed().OrNull(true))
	c.AddPlain(system, "undefined", types.NewText(0).AsClosed().OrNull(true))

	// Nested values read as Extended JSON, which spells a wide number as a string.
	nested := types.NewJSON().Without(types.WideNumber)
	nested.Unwritable, nested.Verbatim = types.RepeatedKey|types.JSONNull, true
	c.AddPlain(system, "object", nested, "document")
	c.AddPlain(system, "array", nested.AsClosed())

	special := types.Type{Kind: types.JSON, Special: types.NUL}.AsVendor("BSON", "its Extended JSON", "")
	special.Verbatim = true
	c.AddPlain(system, "regex", special, "regexp")
	for _, name := range []string{"javascriptWithScope", "dbPointer", "minKey", "maxKey"} {
		c.AddPlain(system, name, special)
	}
	return c
})

func (dialect) Parse(native string) (types.Type, error) { return catalog().Parse(native) }

// anyDecimal is closed because its point floats: no domain says "34 digits, wherever they stand".
func anyDecimal() types.Type {
	return types.NewDecimal(0, 0).With(types.NaN | types.Infinity).AsClosed()
}

// decimal also reads decimal(p,s): a Decimal128 field that is known to keep to those digits.
func decimal(d types.Declaration) (types.Type, error) {
	if len(d.Args) == 0 {
		return anyDecimal().Named(system, "decimal"), nil
	}
	precision, scale, err := d.PrecisionAndScale(0, maxPrecision)
	t := types.NewDecimal(precision, scale).With(types.NaN | types.Infinity)
	return t.Named(system, fmt.Sprintf("decimal(%d,%d)", precision, scale)), err
}
