package clickhouse

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/types"
)

func addWrappers() {
	catalog.Add(func(d types.Declaration) (types.Type, error) {
		inner, err := onlyElement(d, "Nullable")
		if err != nil {
			return inner, err
		}
		if !canBeNullable(inner.Native) {
			return inner, fmt.Errorf("%s cannot be inside Nullable; make the innermost type Nullable, as in LowCardinality(Nullable(String))", inner.Native)
		}
		return inner.Named(system, spelling("Nullable", inner.Native)).OrNull(true), nil
	}, "Nullable")
	catalog.Add(func(d types.Declaration) (types.Type, error) {
		inner, err := onlyElement(d, "LowCardinality")
		if err == nil && (inner.Verbatim || inner.Kind == types.Decimal || family(inner.Native) == "LowCardinality") {
			err = fmt.Errorf("%s cannot be inside LowCardinality; write it without", inner.Native)
		}
		return inner.Named(system, spelling("LowCardinality", inner.Native)), err
	}, "LowCardinality")
	catalog.Add(func(d types.Declaration) (types.Type, error) {
		if len(d.Args) != 2 || d.Args[0] == "" {
			return types.Type{}, errors.New("write SimpleAggregateFunction with a function and a type, such as SimpleAggregateFunction(sum, UInt64)")
		}
		inner, err := catalog.Parse(d.Args[1])
		return inner.Named(system, spelling("SimpleAggregateFunction", d.Args[0], inner.Native)), err
	}, "SimpleAggregateFunction")
}

// family returns the outermost name of a canonical spelling.
func family(native string) string {
	name, _, _ := strings.Cut(native, "(")
	return name
}

// core returns a canonical spelling without its wrappers, and whether Nullable was one of them.
func core(native string) (bare string, nullable bool) {
	switch name := family(native); name {
	case "Nullable", "LowCardinality", "SimpleAggregateFunction":
		args := arguments(native)
		bare, nullable = core(args[len(args)-1])
		return bare, nullable || name == "Nullable"
	}
	return native, false
}

// arguments returns those of a canonical spelling, which is known to parse.
func arguments(native string) []string {
	d, _ := types.ParseDeclaration(native)
	return d.Args
}

func canBeNullable(native string) bool {
	return !slices.Contains([]string{
		"Nullable", "LowCardinality", "Array", "Map", "Nested", "Variant", "Dynamic", "AggregateFunction",
		"Geometry", "Ring", "LineString", "MultiLineString", "Polygon", "MultiPolygon",
	}, family(native))
}

func onlyElement(d types.Declaration, name string) (types.Type, error) {
	if len(d.Args) != 1 {
		return types.Type{}, fmt.Errorf("%s takes one type, such as %s(String)", name, name)
	}
	return catalog.Parse(d.Args[0])
}

// vendor returns a type that travels in its own encoding to ClickHouse, and as form elsewhere.
func vendor(form types.Type, class, formName, workaround string) types.Type {
	form.Verbatim = true
	return form.AsVendor(class, formName, workaround)
}

func addVendorTypes() {
	const (
		asJSON = "toJSONString(col) AS col"
		tagged = `a JSON object with its "type" and "value"`
	)
	json := types.NewJSON()
	catalog.Add(container("Array", "Array(String)", 1, vendor(json, "array", "a JSON array", asJSON)), "Array")
	catalog.Add(container("Map", "Map(String, UInt8)", 2, vendor(json, "map", "a JSON object", asJSON)), "Map")
	catalog.Add(container("Tuple", "Tuple(String, UInt8)", 0, vendor(json, "tuple", "a JSON array or, with names, an object", asJSON)), "Tuple")
	catalog.Add(container("Nested", "Nested(id UInt8)", 0, vendor(json, "nested table", "a JSON array of objects", asJSON)), "Nested")

	variant := vendor(json, "variant", tagged, "toString(col) or toJSONString(col)").OrNull(true)
	catalog.Add(container("Variant", "Variant(String, UInt8)", 0, variant), "Variant")
	catalog.Add(parameterized("Dynamic", 0, variant), "Dynamic")

	document := vendor(json, "JSON with typed paths", "JSON text", "toJSONString(col)")
	catalog.Add(parameterized("JSON", 0, document), "JSON")
	catalog.Add(parameterized("Object", 1, document), "Object")
	catalog.Add(parameterized("QBit", 2, vendor(json, "vector", "a JSON array", "toJSONString(CAST(col AS Array(Float64)))")), "QBit")

	const asCoordinates = "toJSONString(col) or wkt(col)"
	for _, name := range []string{"Point", "Ring", "LineString", "MultiLineString", "Polygon", "MultiPolygon"} {
		catalog.AddPlain(system, name, vendor(json, "spatial", "JSON arrays of coordinates", asCoordinates))
	}
	catalog.AddPlain(system, "Geometry", vendor(json, "spatial", tagged, asCoordinates).OrNull(true))

	state := vendor(types.NewASCII(0), "aggregate state", "its bytes in hexadecimal", "finalizeAggregation(col)")
	catalog.Add(parameterized("AggregateFunction", 1, state), "AggregateFunction")
	for _, unit := range []string{"Nanosecond", "Microsecond", "Millisecond", "Second", "Minute", "Hour", "Day", "Week", "Month", "Quarter", "Year"} {
		catalog.AddPlain(system, "Interval"+unit, vendor(types.NewASCII(20), "interval", "its count of "+strings.ToLower(unit)+"s", "toString(col)"))
	}
	catalog.AddPlain(system, "Nothing", types.NewASCII(1).AsVendor("a column with no values", "NULL", "the other columns, to drop col from the projection"))
}

// container makes a type of count element types, or if count is 0, of any number.
func container(name, example string, count int, t types.Type) types.Maker {
	return func(d types.Declaration) (types.Type, error) {
		if count > 0 && len(d.Args) != count || len(d.Args) == 0 && name != "Tuple" {
			return t, fmt.Errorf("%s is written like %s", name, example)
		}
		elements := make([]string, len(d.Args))
		for i, arg := range d.Args {
			label := ""
			if name == "Tuple" || name == "Nested" {
				label, arg = cutLabel(arg)
			}
			element, err := catalog.Parse(arg)
			if err != nil {
				return t, err
			}
			elements[i] = label + element.Native
		}
		if name == "Variant" {
			slices.Sort(elements)
		}
		return t.Named(system, name+"("+strings.Join(elements, ", ")+")"), nil
	}
}

// cutLabel splits a tuple's element into its name as written, with a space after it, and its type.
func cutLabel(element string) (label, native string) {
	if _, rest, err := cutQuoted(element, "`\""); err == nil {
		return strings.TrimSpace(strings.TrimSuffix(element, rest)) + " ", rest
	}
	words := strings.Fields(family(element))
	if _, known := catalog[strings.ToLower(strings.Join(words, " "))]; known || len(words) < 2 {
		return "", element
	}
	return words[0] + " ", strings.TrimPrefix(element, words[0])
}

// parameterized makes a type whose arguments, at least least of them, only the server interprets.
func parameterized(name string, least int, t types.Type) types.Maker {
	return func(d types.Declaration) (types.Type, error) {
		if len(d.Args) < least || slices.Contains(d.Args, "") {
			return t, fmt.Errorf("%s lacks an argument", name)
		}
		return t.Named(system, spelling(name, d.Args...)), nil
	}
}
