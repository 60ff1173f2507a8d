package postgres

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/intact-el/intact/internal/types"
)

const (
	maxPrecision = 1000
	maxLength    = 10485760
	maxNameBytes = 63
	// microseconds is the finest scale of a time.
	microseconds = 6
	// lastYear is that of timestamps; dates go further.
	lastYear = 294276
)

// dialect holds the settings of a database that change what its types hold.
type dialect struct {
	// moneyScale follows lc_monetary.
	moneyScale int
	// countsBytes is set for the encoding SQL_ASCII, where a length is not in characters.
	countsBytes bool
}

var usualDialect = dialect{moneyScale: 2}

func (d dialect) Parse(native string) (types.Type, error) {
	t, err := d.parse(native)
	return t.Type, err
}

// The server ignores an array's declared size and dimensions.
var arraySuffix = regexp.MustCompile(`(?i)(\s+array)?(\s*\[\s*\d*\s*\])+$|\s+array$`)

func (d dialect) parse(native string) (dataType, error) {
	name := strings.TrimPrefix(strings.TrimSpace(native), "pg_catalog.")
	element := arraySuffix.ReplaceAllString(name, "")
	if !strings.HasPrefix(element, "__") {
		element = strings.TrimPrefix(element, "_") // the catalog's own name for an array
	}
	scalar, err := d.parseScalar(element)
	if err != nil || element == name {
		return scalar, err
	}
	return arrayOf(scalar), nil
}

func (d dialect) parseScalar(name string) (dataType, error) {
	if example, ok := exampleUserType(strings.ToLower(name)); ok {
		return example, nil
	}
	t, err := catalog().Parse(name)
	switch {
	case err != nil:
		return dataType{}, err
	case t.Native == "money":
		t.Scale = d.moneyScale
	case t.Kind == types.Text && d.countsBytes:
		t.Unit = types.Octets
	}
	return builtIn(t), nil
}

var catalog = sync.OnceValue(func() types.Catalog {
	c := types.Catalog{}
	addNumbers(c)
	addStrings(c)
	addTimes(c)
	addVendorTypes(c)
	return c
})

func addNumbers(c types.Catalog) {
	c.AddPlain(system, "boolean", types.NewBool(), "bool")
	c.AddPlain(system, "smallint", types.NewInt(16), "int2", "smallserial", "serial2")
	c.AddPlain(system, "integer", types.NewInt(32), "int", "int4", "serial", "serial4")
	c.AddPlain(system, "bigint", types.NewInt(64), "int8", "bigserial", "serial8")
	c.Add(numeric, "numeric", "decimal", "dec")
	// Money counts in 64 bits. Past that a write fails; it never rounds.
	c.AddPlain(system, "money", types.NewDecimal(19, 2))

	single, double := types.NewFloat(32).Named(system, "real"), types.NewFloat(64).Named(system, "double precision")
	c.Add(types.Plain(single), "real", "float4")
	c.Add(types.Plain(double), "double precision", "float8", "double")
	c.Add(func(d types.Declaration) (types.Type, error) {
		mantissa, err := d.Size(53, 1, 53)
		if mantissa <= 24 {
			return single, err
		}
		return double, err
	}, "float")
}

func numeric(d types.Declaration) (types.Type, error) {
	if len(d.Args) == 0 {
		return types.NewDecimal(0, 0).With(types.NaN|types.Infinity).Named(system, "numeric"), nil
	}
	precision, scale, err := d.PrecisionAndScale(0, maxPrecision)
	t := types.NewDecimal(precision, scale)
	if err != nil {
		var ok bool
		if precision, scale, ok = outlyingScale(d); !ok {
			return t, err
		}
		// numeric(2,-3) holds thousands, and numeric(2,5) less than a thousandth.
		t = types.NewDecimal(max(precision-min(scale, 0), scale), max(scale, 0)).AsClosed()
	}
	return t.With(types.NaN).Named(system, fmt.Sprintf("numeric(%d,%d)", precision, scale)), nil
}

// outlyingScale reads a scale below zero or above the precision, as PostgreSQL 15 allows.
func outlyingScale(d types.Declaration) (precision, scale int, ok bool) {
	if len(d.Args) != 2 {
		return 0, 0, false
	}
	precision, _ = strconv.Atoi(d.Args[0])
	scale, err := strconv.Atoi(d.Args[1])
	return precision, scale, err == nil && precision >= 1 && precision <= maxPrecision && scale >= -maxPrecision && scale <= maxPrecision
}

func text() types.Type { return types.NewText(0).Without(types.NUL) }

func addStrings(c types.Catalog) {
	c.AddPlain(system, "text", text())
	c.Add(characters("varchar", "varchar", 0), "varchar", "character varying", "char varying",
		"national character varying", "national char varying", "nchar varying")
	c.Add(characters("char", "", 1), "char", "character", "nchar", "national character", "national char")
	c.Add(characters("char", "bpchar", 0), "bpchar")

	name, xml := text(), text()
	name.Length, name.Unit, xml.XML = maxNameBytes, types.Octets, true
	c.AddPlain(system, "name", name)
	c.AddPlain(system, "xml", xml)
	c.AddPlain(system, `"char"`, verbatim(types.NewASCII(4).With(types.TrailingSpace)))

	c.AddPlain(system, "bytea", types.NewBytes(0))
	c.AddPlain(system, "uuid", types.NewUUID())
	c.AddPlain(system, "json", types.NewJSON())
	c.AddPlain(system, "jsonb", types.NewJSON().Without(types.NUL|types.RepeatedKey))

	for native, length := range map[string]int64{"inet": 49, "cidr": 49, "macaddr": 17, "macaddr8": 23} {
		c.AddPlain(system, native, verbatim(types.NewASCII(length)))
	}
}

func characters(bounded, unbounded string, fallback int) types.Maker {
	return func(d types.Declaration) (types.Type, error) {
		length, err := d.Size(fallback, 1, maxLength)
		t := text().Named(system, unbounded)
		if length > 0 {
			t.Length, t.Fixed, t.Native = int64(length), bounded == "char", fmt.Sprintf("%s(%d)", bounded, length)
		}
		return t, err
	}
}

var firstMoment = types.At(-4713, 11, 24, 0, 0, 0, 0)

func addTimes(c types.Catalog) {
	c.AddPlain(system, "date", types.NewDate().Between(firstMoment, types.EndOfYear(5874897)).With(types.Infinity))
	c.Add(withScale("time", func(scale int) types.Type {
		return types.NewTime(scale).Between(types.Moment{}, types.Moment{Sec: types.SecondsPerDay})
	}), "time", "time without time zone")

	timestamp := func(zone types.Zone) func(int) types.Type {
		return func(scale int) types.Type {
			return types.NewTimestamp(scale, zone).Between(firstMoment, types.EndOfYear(lastYear)).With(types.Infinity)
		}
	}
	c.Add(withScale("timestamp", timestamp(types.WallClock)), "timestamp", "timestamp without time zone")
	c.Add(withScale("timestamptz", timestamp(types.Instant)), "timestamptz", "timestamp with time zone")

	// No logical type holds a time with an offset, or months, days and seconds apart.
	asText := func(longest string) func(int) types.Type {
		return func(int) types.Type { return verbatim(types.NewASCII(int64(len(longest)))) }
	}
	c.Add(withScale("timetz", asText("23:59:59.999999+15:59:59")), "timetz", "time with time zone")
	interval := asText("-178956969 years -11 mons +2147483647 days -2562047788:00:54.775807")
	for _, fields := range []string{"", " second", " day to second", " hour to second", " minute to second"} {
		c.Add(withScale("interval"+fields, interval), "interval"+fields)
	}
	for _, fields := range []string{"year", "month", "day", "hour", "minute", "year to month", "day to hour", "day to minute", "hour to minute"} {
		c.AddPlain(system, "interval "+fields, interval(0))
	}
}

func withScale(name string, newType func(scale int) types.Type) types.Maker {
	return func(d types.Declaration) (types.Type, error) {
		scale, err := d.Size(microseconds, 0, microseconds)
		if err != nil {
			return types.Type{}, err
		}
		if len(d.Args) == 0 {
			return newType(scale).Named(system, name), nil
		}
		return newType(scale).Named(system, fmt.Sprintf("%s(%d)", name, scale)), nil
	}
}
