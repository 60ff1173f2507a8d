package spark

import (
	"fmt"
	"math"
	"strings"
	"sync"

	"github.com/intact-el/intact/internal/types"
)

const maxPrecision = 38

// The canonical names are those of the DataType classes; Spark SQL's are aliases.
var catalog = sync.OnceValue(func() types.Catalog {
	c := types.Catalog{}
	c.AddPlain(system, "BooleanType", types.NewBool(), "boolean")
	c.AddPlain(system, "ByteType", types.NewInt(8), "byte", "tinyint")
	c.AddPlain(system, "ShortType", types.NewInt(16), "short", "smallint")
	c.AddPlain(system, "IntegerType", types.NewInt(32), "int", "integer")
	c.AddPlain(system, "LongType", types.NewInt(64), "long", "bigint")
	c.AddPlain(system, "FloatType", types.NewFloat(32), "float", "real")
	c.AddPlain(system, "DoubleType", types.NewFloat(64), "double")
	c.Add(decimal, "DecimalType", "decimal", "dec", "numeric")
	c.AddPlain(system, "StringType", types.NewText(0), "string")
	c.Add(text("VarcharType", false), "VarcharType", "varchar")
	c.Add(text("CharType", true), "CharType", "char")
	c.AddPlain(system, "BinaryType", types.NewBytes(0), "binary")
	c.AddPlain(system, "DateType", types.NewDate(), "date")
	c.Add(timeOfDay, "TimeType", "time")
	// Spark shows these in the session's zone, which must be UTC for a wall clock to read unshifted.
	c.AddPlain(system, "TimestampType", types.NewTimestamp(6, types.UTC), "timestamp", "timestamp_ltz")
	c.AddPlain(system, "TimestampNTZType", types.NewTimestamp(6, types.WallClock), "timestamp_ntz")
	c.AddPlain(system, "VariantType", types.NewJSON().Without(types.WideNumber|types.RepeatedKey), "variant")

	// Nothing lands in the rest.
	closed := types.NewJSON().AsClosed()
	c.Add(container(c, "ArrayType", "IntegerType"), "ArrayType", "array")
	c.Add(container(c, "MapType", "StringType", "LongType"), "MapType", "map")
	c.Add(types.AnyArguments(closed.Named(system, "StructType")), "StructType", "struct")
	c.AddPlain(system, "NullType", closed, "void")
	c.AddPlain(system, "YearMonthIntervalType", closed, "interval year", "interval month", "interval year to month")
	c.AddPlain(system, "DayTimeIntervalType", closed, "interval day", "interval hour", "interval minute", "interval second",
		"interval day to hour", "interval day to minute", "interval day to second",
		"interval hour to minute", "interval hour to second", "interval minute to second")
	c.AddPlain(system, "CalendarIntervalType", closed, "interval")
	return c
})

func (dialect) Parse(native string) (types.Type, error) {
	return catalog().Parse(types.AngleBrackets(native))
}

// container is the maker of a type that holds as many others as its example does.
// Spark prints one more argument, which says whether they may be NULL.
func container(c types.Catalog, name string, example ...string) types.Maker {
	spell := func(elements []string) string { return name + "(" + strings.Join(elements, ",") + ")" }
	return func(d types.Declaration) (types.Type, error) {
		args := d.Args
		if last := len(example); len(args) == last+1 && (strings.EqualFold(args[last], "true") || strings.EqualFold(args[last], "false")) {
			args = args[:last]
		}
		if len(args) != len(example) {
			return types.Type{}, fmt.Errorf("%s takes the types that it holds, such as %s", name, spell(example))
		}
		elements := make([]string, len(args))
		for i, arg := range args {
			element, err := c.Parse(arg)
			if err != nil {
				return element, err
			}
			elements[i] = element.Native
		}
		return types.NewJSON().AsClosed().Named(system, spell(elements)), nil
	}
}

func decimal(d types.Declaration) (types.Type, error) {
	precision, scale, err := d.PrecisionAndScale(10, maxPrecision)
	return types.NewDecimal(precision, scale).Named(system, fmt.Sprintf("DecimalType(%d,%d)", precision, scale)), err
}

func text(name string, fixed bool) types.Maker {
	return func(d types.Declaration) (types.Type, error) {
		length, err := d.Size(1, 1, math.MaxInt32)
		t := types.NewText(int64(length)).Named(system, fmt.Sprintf("%s(%d)", name, length))
		t.Fixed = fixed
		return t, err
	}
}

func timeOfDay(d types.Declaration) (types.Type, error) {
	scale, err := d.Size(6, 0, 6)
	return types.NewTime(scale).Named(system, fmt.Sprintf("TimeType(%d)", scale)), err
}
