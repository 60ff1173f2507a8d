package clickhouse

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/intact-el/intact/internal/types"
)

// dialect is ClickHouse's types. The zero value describes a current server in an unknown zone.
type dialect struct {
	// shortCalendar is set for servers whose DateTime64 holds only the years 1900 to 2299.
	shortCalendar bool
	// inUTC is set where a timestamp that names no zone is shown in UTC.
	inUTC bool
}

const maxFixedString = 1<<24 - 1

var (
	firstShortMoment, lastShortMoment = types.StartOfYear(1900), types.EndOfYear(2299)

	anyBytes = types.NewText(0).With(types.InvalidUTF8)
	catalog  = types.Catalog{}
)

func (d dialect) Parse(native string) (types.Type, error) {
	t, err := catalog.Parse(native)
	if err == nil && (t.Closed || t.IP != 0) && !t.Verbatim {
		t.Unwrapped, _ = core(t.Native)
	}
	if err != nil || t.Kind != types.Timestamp {
		return t, err
	}
	if d.shortCalendar {
		t = within(t, firstShortMoment, lastShortMoment)
	}
	if d.inUTC && t.Location == "" {
		t.Zone = types.UTC
	}
	return t, nil
}

func init() {
	addNumbers()
	addTemporal()
	addWrappers()
	addVendorTypes()
	catalog.Add(ignoringSize(anyBytes.Named(system, "String")),
		"String", "text", "tinytext", "mediumtext", "longtext", "blob", "tinyblob", "mediumblob", "longblob", "bytea", "clob",
		"varbinary", "binary varying", "binary large object", "varchar", "varchar2", "nvarchar",
		"char", "char varying", "char large object", "character", "character varying", "character large object",
		"nchar", "nchar varying", "nchar large object", "national char", "national char varying",
		"national character", "national character varying", "national character large object")
	catalog.Add(fixedString, "FixedString", "binary")
	catalog.Add(enum, "Enum", "Enum8", "Enum16")
	catalog.AddPlain(system, "UUID", types.NewUUID())
	catalog.AddPlain(system, "IPv4", address(4, 15), "inet4")
	catalog.AddPlain(system, "IPv6", address(6, 45), "inet6")
}

func address(version int, length int64) types.Type {
	t := types.NewASCII(length)
	t.IP = version
	return t
}

// ignoringSize makes a type whose sizes, as in VARCHAR(10) or INT(11), the server accepts and forgets.
func ignoringSize(t types.Type) types.Maker {
	return func(d types.Declaration) (types.Type, error) {
		for _, arg := range d.Args {
			if _, err := strconv.ParseUint(arg, 10, 64); err != nil {
				return types.Plain(t)(d)
			}
		}
		return t, nil
	}
}

func addNumbers() {
	aliases := map[int][]string{8: {"tinyint", "int1"}, 16: {"smallint"}, 32: {"int", "integer", "mediumint"}, 64: {"bigint"}}
	for bits := 8; bits <= 256; bits *= 2 {
		name := fmt.Sprintf("Int%d", bits)
		signed, unsigned := []string{name}, []string{"U" + name}
		for _, alias := range aliases[bits] {
			signed, unsigned = append(signed, alias, alias+" signed"), append(unsigned, alias+" unsigned")
		}
		catalog.Add(ignoringSize(types.NewInt(bits).Named(system, name)), signed...)
		catalog.Add(ignoringSize(types.NewUint(bits).Named(system, "U"+name)), unsigned...)
	}
	catalog.Add(catalog["int8"], "byte")
	catalog.Add(catalog["int64"], "signed")
	catalog.Add(catalog["uint16"], "year")
	catalog.Add(catalog["uint64"], "unsigned", "bit", "set")

	catalog.AddPlain(system, "Bool", types.NewBool(), "boolean")
	catalog.AddPlain(system, "BFloat16", types.NewFloat(32).AsClosed())
	catalog.Add(ignoringSize(types.NewFloat(32).Named(system, "Float32")), "Float32", "float", "real", "single")
	catalog.Add(ignoringSize(types.NewFloat(64).Named(system, "Float64")), "Float64", "double", "double precision")

	catalog.Add(func(d types.Declaration) (types.Type, error) {
		precision, scale, err := d.PrecisionAndScale(10, types.MaxFixedPrecision)
		return decimal(precision, scale), err
	}, "Decimal", "dec", "numeric", "fixed")
	for name, precision := range map[string]int{"Decimal32": 9, "Decimal64": 18, "Decimal128": 38, "Decimal256": 76} {
		catalog.Add(func(d types.Declaration) (types.Type, error) {
			if len(d.Args) == 0 {
				return types.Type{}, fmt.Errorf("%s needs a scale, such as %s(2)", name, name)
			}
			scale, err := d.Size(0, 0, precision)
			return decimal(precision, scale), err
		}, name)
	}
}

func decimal(precision, scale int) types.Type {
	return types.NewDecimal(precision, scale).Named(system, fmt.Sprintf("Decimal(%d, %d)", precision, scale))
}

func fixedString(d types.Declaration) (types.Type, error) {
	if len(d.Args) == 0 {
		return types.Type{}, fmt.Errorf("%s needs a length, such as FixedString(16)", d.Name)
	}
	length, err := d.Size(0, 1, maxFixedString)
	t := anyBytes.Named(system, fmt.Sprintf("FixedString(%d)", length))
	t.Length, t.Unit, t.Fixed = int64(length), types.Octets, true
	return t, err
}

func addTemporal() {
	catalog.AddPlain(system, "Date", types.NewDate().Between(types.Moment{}, types.Moment{Sec: math.MaxUint16 * types.SecondsPerDay}))
	catalog.AddPlain(system, "Date32", types.NewDate().Between(firstShortMoment, lastShortMoment))
	catalog.Add(dateTime, "DateTime", "DateTime32", "DateTime64", "timestamp")
	catalog.Add(duration, "Time", "Time64")
}

func dateTime(d types.Declaration) (types.Type, error) {
	var zone string
	if last := len(d.Args) - 1; last >= 0 && strings.HasPrefix(d.Args[last], "'") {
		name, rest, err := cutQuoted(d.Args[last], "'")
		if err != nil || rest != "" {
			return types.Type{}, fmt.Errorf("%s is not a time zone; write it like 'Europe/Berlin'", d.Args[last])
		}
		zone, d.Args = name, d.Args[:last]
	}
	scale, wide, err := subseconds(d, "datetime64")
	if err != nil {
		return types.Type{}, err
	}
	t := types.NewTimestamp(0, types.Instant).Between(types.Moment{}, types.Moment{Sec: math.MaxUint32})
	name, args := "DateTime", []string(nil)
	if wide {
		t = within(types.SinceEpoch(scale, types.Instant), types.StartOfYear(1), types.EndOfYear(9999))
		name, args = "DateTime64", []string{strconv.Itoa(scale)}
	}
	if zone != "" {
		args = append(args, syntax.Text(zone))
	}
	if isUTC(zone) {
		t.Zone = types.UTC
	} else {
		t.Location = zone
	}
	return t.Named(system, spelling(name, args...)), nil
}

func duration(d types.Declaration) (types.Type, error) {
	const longest = 1000*3600 - 1
	scale, wide, err := subseconds(d, "time64")
	native := "Time"
	if wide {
		native = fmt.Sprintf("Time64(%d)", scale)
	}
	first := types.Moment{Sec: -longest}
	if scale > 0 {
		first = types.Moment{Sec: -longest - 1, Nano: int32(math.Pow10(9 - scale))}
	}
	return types.NewTime(scale).Between(first, types.Moment{Sec: longest, Nano: 999_999_999}).Named(system, native), err
}

// subseconds reads the digits of a 64-bit type. Its 32-bit sibling, given any digits, means it too.
func subseconds(d types.Declaration, wideName string) (scale int, wide bool, err error) {
	if d.Name == wideName {
		scale, err = d.Size(3, 0, 9)
		return scale, true, err
	}
	scale, err = d.Size(0, 0, 9)
	return scale, scale > 0, err
}

func isUTC(zone string) bool {
	return slices.Contains([]string{"UTC", "UCT", "GMT", "Universal", "Zulu"}, strings.TrimPrefix(zone, "Etc/"))
}

// within narrows a temporal type to the part of its range between two moments.
func within(t types.Type, first, last types.Moment) types.Type {
	if first.Before(t.Min) {
		first = t.Min
	}
	if t.Max.Before(last) {
		last = t.Max
	}
	return t.Between(first, last)
}

type enumValue struct {
	label  string
	number int16
}

// enumValues reads 'label' = number pairs. A label with no number takes the next one.
func enumValues(args []string) ([]enumValue, error) {
	values := make([]enumValue, len(args))
	labels, numbers := map[string]bool{}, map[int64]bool{}
	var number int64
	for i, arg := range args {
		label, rest, err := cutQuoted(arg, "'")
		if number++; err == nil && rest != "" {
			number, err = strconv.ParseInt(strings.TrimSpace(strings.TrimPrefix(rest, "=")), 10, 16)
		}
		if err != nil || number > math.MaxInt16 {
			return nil, fmt.Errorf("%s is not an enum's value; write it like 'new' = 1, with a number from -32768 to 32767", arg)
		}
		if labels[label] || numbers[number] {
			return nil, fmt.Errorf("%s repeats a label or a number of the enum", arg)
		}
		values[i], labels[label], numbers[number] = enumValue{label, int16(number)}, true, true
	}
	slices.SortFunc(values, func(a, b enumValue) int { return cmp.Compare(a.number, b.number) })
	return values, nil
}

func enum(d types.Declaration) (types.Type, error) {
	values, err := enumValues(d.Args)
	if err != nil {
		return types.Type{}, err
	}
	if len(values) == 0 {
		return types.Type{}, fmt.Errorf("%s needs values, such as Enum8('new' = 1, 'paid' = 2)", d.Name)
	}
	name := "Enum8"
	if wide := values[0].number < math.MinInt8 || values[len(values)-1].number > math.MaxInt8; wide && d.Name == "enum8" {
		return types.Type{}, fmt.Errorf("the numbers of an Enum8 run from %d to %d; write Enum16", math.MinInt8, math.MaxInt8)
	} else if wide || d.Name == "enum16" {
		name = "Enum16"
	}
	t := types.Type{Kind: types.Text}
	pairs := make([]string, len(values))
	for i, value := range values {
		pairs[i] = fmt.Sprintf("%s = %d", syntax.Text(value.label), value.number)
		t.Labels = append(t.Labels, value.label)
		if strings.Contains(value.label, "\x00") {
			t.Special |= types.NUL
		}
		if strings.HasSuffix(value.label, " ") {
			t.Special |= types.TrailingSpace
		}
		if !utf8.ValidString(value.label) {
			t.Special |= types.InvalidUTF8
		}
	}
	return t.Named(system, spelling(name, pairs...)).AsClosed(), nil
}

func spelling(name string, args ...string) string {
	if len(args) == 0 {
		return name
	}
	return name + "(" + strings.Join(args, ", ") + ")"
}
