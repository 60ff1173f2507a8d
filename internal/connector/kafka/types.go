package kafka

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"

	"github.com/intact-el/intact/internal/types"
)

const maxPrecision = 1000

// catalog has one name for each domain, with those of the other two schema languages as aliases.
var catalog = sync.OnceValue(func() types.Catalog {
	c := types.Catalog{}
	wrapped := func(native string, t types.Type, wrapper string, aliases ...string) {
		c.AddPlain(system, native, t, aliases...)
		c.Add(types.Plain(t.Named(system, native).OrNull(true)), "google.protobuf."+wrapper)
	}
	wrapped("boolean", types.NewBool(), "BoolValue", "bool")
	wrapped("int32", types.NewInt(32), "Int32Value", "int", "sint32", "sfixed32")
	wrapped("int64", types.NewInt(64), "Int64Value", "long", "sint64", "sfixed64")
	wrapped("uint32", types.NewUint(32), "UInt32Value", "fixed32")
	wrapped("uint64", types.NewUint(64), "UInt64Value", "fixed64")
	wrapped("float", types.NewFloat(32), "FloatValue", "float32")
	wrapped("double", types.NewFloat(64), "DoubleValue", "float64")
	wrapped("bytes", types.NewBytes(0), "BytesValue")
	wrapped("string", types.NewText(0), "StringValue")
	c.Add(formatted, "string")
	c.AddPlain(system, "int8", types.NewInt(8)) // these two are Kafka Connect's
	c.AddPlain(system, "int16", types.NewInt(16))
	// JSON Schema's integer has no bound. One past 64 bits is a stray.
	c.AddPlain(system, "integer", types.NewInt(64).With(types.Stray))
	c.Add(decimal, "decimal", "number", "big-decimal", "google.type.Decimal", "confluent.type.Decimal")
	c.Add(fixed, "fixed")
	c.AddPlain(system, "uuid", types.NewUUID())
	c.AddPlain(system, "null", types.NewText(0).AsClosed().OrNull(true))
	// Its symbols are left out of the domain, because each version of a schema has its own.
	c.Add(types.AnyArguments(types.NewASCII(0).AsVendor("enum", "its label", "").Named(system, "enum")), "enum")
	c.Add(types.AnyArguments(types.NewJSON().Named(system, "json")),
		"json", "record", "object", "message", "struct", "array", "repeated", "map", "union", "oneof",
		"google.protobuf.Struct", "google.protobuf.Value", "google.protobuf.ListValue", "google.protobuf.Any")
	addTimes(c)
	return c
})

func addTimes(c types.Catalog) {
	days := func(n int64) types.Moment { return types.Moment{Sec: n * types.SecondsPerDay} }
	c.AddPlain(system, "date", types.NewDate().Between(days(math.MinInt32), days(math.MaxInt32)))
	c.AddPlain(system, "time-millis", types.NewTime(3))
	c.AddPlain(system, "time-micros", types.NewTime(6))
	for unit, scale := range map[string]int{"millis": 3, "micros": 6, "nanos": 9} {
		c.AddPlain(system, "timestamp-"+unit, types.SinceEpoch(scale, types.Instant))
		c.AddPlain(system, "local-timestamp-"+unit, types.SinceEpoch(scale, types.WallClock))
	}
	c.AddPlain(system, "google.protobuf.Timestamp", types.NewTimestamp(9, types.Instant))
	c.AddPlain(system, "google.type.Date", types.NewDate().With(types.ZeroDate))
	c.AddPlain(system, "google.type.TimeOfDay", types.NewTime(9).Between(types.Moment{}, days(1)))
	c.AddPlain(system, "duration", types.NewASCII(0).AsClosed(), "google.protobuf.Duration") // in ISO 8601
}

// formatted reads a string, or one in a JSON Schema format. A time's format may
// be followed by its digits after the second, as in string(date-time,6).
func formatted(d types.Declaration) (types.Type, error) {
	text := types.NewText(0).Named(system, "string")
	if len(d.Args) == 0 {
		return text, nil
	}
	format := strings.ToLower(d.Args[0])
	scale, err := types.Declaration{Name: format, Args: d.Args[1:]}.Size(9, 0, 9)
	if err != nil {
		return text, errors.New("a format takes 0 to 9 digits after the second, such as string(date-time,6)")
	}
	native := fmt.Sprintf("string(%s,%d)", format, scale)
	switch format {
	case "uuid":
		return types.NewUUID().Named(system, "uuid"), nil
	case "date":
		return types.NewDate().Named(system, "string(date)"), nil
	case "local-time":
		return types.NewTime(scale).Named(system, native), nil
	case "local-date-time":
		return types.NewTimestamp(scale, types.WallClock).Named(system, native), nil
	case "date-time":
		return types.NewTimestamp(scale, types.Offset).Named(system, native), nil
	}
	return text, nil // formats are an open set, and the others are text
}

func decimal(d types.Declaration) (types.Type, error) {
	precision, scale, err := d.PrecisionAndScale(0, maxPrecision)
	t := types.NewDecimal(precision, scale)
	return t.Named(system, t.String()), err
}

func fixed(d types.Declaration) (types.Type, error) {
	size, err := d.Size(0, 1, math.MaxInt32)
	if size == 0 && err == nil {
		return types.NewBytes(0).Named(system, "bytes"), nil
	}
	t := types.NewBytes(int64(size)).Named(system, fmt.Sprintf("fixed(%d)", size))
	t.Fixed = true
	return t, err
}

// Parse reads a type's name, a Protobuf field's type with its label, or a schema in Avro's or JSON Schema's JSON.
func (d dialect) Parse(native string) (types.Type, error) {
	t, err := parseAny(native)
	if t.Kind == types.JSON { // null is how NULL is written
		t.Unwritable = types.JSONNull
	} else if t.Kind == types.Float && !d.format.isBinary() {
		t.Unwritable = types.NaN | types.Infinity
	}
	return t, err
}

func parseAny(native string) (types.Type, error) {
	native = strings.TrimSpace(native)
	if native != "" && strings.ContainsRune(`[{"`, rune(native[0])) {
		return parseSchema(native)
	}
	label, rest, _ := strings.Cut(native, " ")
	switch strings.ToLower(label) {
	case "repeated":
		return parseName("json")
	case "optional":
		t, err := parseName(rest)
		return t.OrNull(true), err
	}
	return parseName(native)
}

func parseName(name string) (types.Type, error) { return catalog().Parse(types.AngleBrackets(name)) }
