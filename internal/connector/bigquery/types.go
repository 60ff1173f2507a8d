package bigquery

import (
	"fmt"
	"math"
	"sync"

	"github.com/intact-el/intact/internal/types"
)

// exactType is one of the two decimals, by the digits that it holds before and after the point.
type exactType struct {
	name         string
	whole, scale int
}

var (
	numeric    = exactType{"NUMERIC", 29, 9}
	bigNumeric = exactType{"BIGNUMERIC", 38, 38}
)

func (e exactType) holds(t types.Type) bool {
	return !t.Unbounded() && t.Precision-t.Scale <= e.whole && t.Scale <= e.scale
}

func (e exactType) parse(d types.Declaration) (types.Type, error) {
	if len(d.Args) == 0 {
		return types.NewDecimal(e.whole+e.scale, e.scale).Named(system, e.name), nil
	}
	precision, scale, err := d.PrecisionAndScale(0, e.whole+e.scale)
	t := types.NewDecimal(precision, scale).Named(system, fmt.Sprintf("%s(%d,%d)", e.name, precision, scale))
	if err == nil && !e.holds(t) {
		nearest := min(scale, e.scale)
		err = fmt.Errorf("%s holds %d digits before the point and %d after it; the nearest valid form is %s(%d,%d)",
			e.name, e.whole, e.scale, e.name, min(precision-scale, e.whole)+nearest, nearest)
	}
	return t, err
}

var catalog = sync.OnceValue(func() types.Catalog {
	c := types.Catalog{}
	c.AddPlain(system, "BOOL", types.NewBool(), "boolean")
	c.AddPlain(system, "INT64", types.NewInt(64), "int", "integer", "smallint", "bigint", "tinyint", "byteint")
	c.Add(numeric.parse, "numeric", "decimal")
	c.Add(bigNumeric.parse, "bignumeric", "bigdecimal")
	c.AddPlain(system, "FLOAT64", types.NewFloat(64), "float")
	c.Add(sized("STRING", types.NewText), "string")
	c.Add(sized("BYTES", types.NewBytes), "bytes")
	c.AddPlain(system, "DATE", types.NewDate())
	c.AddPlain(system, "TIME", types.NewTime(6))
	c.AddPlain(system, "DATETIME", types.NewTimestamp(6, types.WallClock))
	c.AddPlain(system, "TIMESTAMP", types.NewTimestamp(6, types.Instant))
	// JSON keeps the first of two equal keys, and rounds a wide number to a double.
	c.AddPlain(system, "JSON", types.NewJSON().Without(types.WideNumber|types.RepeatedKey))
	// GEOGRAPHY snaps and reorders vertices.
	c.AddPlain(system, "GEOGRAPHY", types.NewASCII(0).AsClosed())
	c.AddPlain(system, "INTERVAL", types.NewASCII(0).AsClosed())
	nested := nestedTypes{c}
	c.Add(nested.array, "array")
	c.Add(nested.record, "struct", "record")
	c.Add(nested.period, "range")
	return c
})

func (dialect) Parse(native string) (types.Type, error) {
	return catalog().Parse(types.AngleBrackets(native))
}

func sized(name string, newType func(int64) types.Type) types.Maker {
	return func(d types.Declaration) (types.Type, error) {
		length, err := d.Size(0, 1, math.MaxInt32)
		if length == 0 {
			return newType(0).Named(system, name), err
		}
		return newType(int64(length)).Named(system, fmt.Sprintf("%s(%d)", name, length)), err
	}
}
