package mysql

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/intact-el/intact/internal/types"
)

const (
	maxPrecision  = 65
	maxClockScale = 6
	// maxRowBytes bounds a varchar or varbinary, and all of a row's together.
	maxRowBytes = 65535
	// maxDuration is 838:59:59.
	maxDuration = 839*3600 - 1
)

var integerBits = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}

// largeSizes are the prefixes of text and blob, with the bytes that each holds; 0 is more than a server sends.
var largeSizes = []struct {
	prefix string
	bytes  int64
}{{"tiny", 1<<8 - 1}, {"", 1<<16 - 1}, {"medium", 1<<24 - 1}, {"long", 0}}

var spatialNames = []string{
	"geometry", "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon", "geometrycollection",
}

// maker returns a type with its canonical spelling in Native.
type maker func(dialect, declaration) (types.Type, error)

var makers = func() map[string]maker {
	all := map[string]maker{
		"decimal": dialect.decimal, "float": dialect.float, "double": dialect.float, "bit": dialect.bit,
		"date": plain(types.NewDate().Between(types.StartOfYear(0), types.EndOfYear(9999)).With(types.ZeroDate)),
		"time": dialect.clock, "datetime": dialect.clock, "timestamp": dialect.clock, "year": dialect.year,
		"char": dialect.text, "varchar": dialect.text, "binary": dialect.bytes, "varbinary": dialect.bytes,
		"json": dialect.json, "enum": dialect.labelled, "set": dialect.labelled, "vector": dialect.vector,
		"uuid":  plain(types.NewUUID()),
		"inet4": plain(types.NewASCII(15).AsClosed()),
		"inet6": plain(types.NewASCII(45).AsClosed()),
	}
	for name := range integerBits {
		all[name] = dialect.integer
	}
	for _, size := range largeSizes {
		all[size.prefix+"text"], all[size.prefix+"blob"] = large("text", size.bytes), large("blob", size.bytes)
	}
	spatial := types.NewASCII(0).AsVendor("spatial", "WKT with its SRID, such as SRID=4326;POINT(13.4 52.5)", "ST_AsText(col)")
	spatial.Verbatim = true
	for _, name := range spatialNames {
		all[name] = plain(spatial)
	}
	return all
}()

func (d dialect) Parse(native string) (types.Type, error) {
	declared, err := parseDeclaration(native)
	if err != nil {
		return types.Type{}, err
	}
	build, ok := makers[declared.Name]
	switch {
	case !ok:
		known := slices.Concat(slices.Sorted(maps.Keys(makers)), slices.Sorted(maps.Keys(aliases)))
		return types.Type{}, &types.UnknownError{Name: declared.Name, Known: known}
	case !d.hasType(declared.Name):
		return types.Type{}, fmt.Errorf("%s has no type %s", d.release, declared.Name)
	case declared.collation != "" && !d.collations.has(declared.collation):
		return types.Type{}, fmt.Errorf("%s has no collation %s", d.release, declared.collation)
	}
	return build(d, declared)
}

func named(t types.Type, native string) types.Type { return t.Named(system, native) }

func plain(t types.Type) maker {
	return func(_ dialect, d declaration) (types.Type, error) {
		return types.Plain(named(t, d.Name))(d.Declaration)
	}
}

func (dialect) integer(d declaration) (types.Type, error) {
	width, err := d.Size(0, 0, 255)
	t := types.NewInt(integerBits[d.Name])
	t.Unsigned, t.Flag = d.unsigned, d.Name == "tinyint" && width == 1 && !d.unsigned
	if t.Flag || d.zerofill && width > 0 {
		return named(t, sized(d.Name, int64(width))+d.sign()), err
	}
	return named(t, d.Name+d.sign()), err
}

func (d dialect) maxScale() int {
	if d.mariaDB {
		return 38
	}
	return 30
}

func (d dialect) decimal(declared declaration) (types.Type, error) {
	precision, scale, err := declared.PrecisionAndScale(10, maxPrecision)
	if err == nil && scale > d.maxScale() {
		err = fmt.Errorf("decimal keeps at most %d digits after the point; the nearest valid form is decimal(%d,%[1]d)", d.maxScale(), precision)
	}
	return named(types.NewDecimal(precision, scale), fmt.Sprintf("decimal(%d,%d)%s", precision, scale, declared.sign())), err
}

func (dialect) float(d declaration) (types.Type, error) {
	t, name := types.Type{Kind: types.Float, Bits: 64}, "double"
	if len(d.Args) > 1 {
		if d.Name == "float" {
			t.Bits = 32
		}
		// Such a column rounds what it is given, and does not warn.
		digits, scale, err := d.PrecisionAndScale(0, 255)
		return named(t.AsClosed(), fmt.Sprintf("%s(%d,%d)%s", d.Name, digits, scale, d.sign())), err
	}
	mantissa, err := d.Size(0, 0, 53)
	if d.Name == "float" && mantissa <= 24 {
		t.Bits, name = 32, "float"
	}
	return named(t, name+d.sign()), err
}

func (dialect) bit(d declaration) (types.Type, error) {
	bits, err := d.Size(1, 1, 64)
	if bits == 1 {
		return named(types.NewBool(), "bit(1)"), err
	}
	return named(types.NewUint(bits), sized("bit", int64(bits))), err
}

func (dialect) year(d declaration) (types.Type, error) {
	_, err := d.Size(4, 4, 4)
	return named(types.NewUint(12).AsClosed(), "year"), err
}

func (d dialect) clock(declared declaration) (types.Type, error) {
	scale, err := declared.Size(0, 0, maxClockScale)
	native := declared.Name
	if scale > 0 {
		native = sized(native, int64(scale))
	}
	const lastNano = 999_999_999
	var t types.Type
	switch declared.Name {
	case "datetime":
		t = types.NewTimestamp(scale, types.WallClock).Between(types.StartOfYear(0), types.EndOfYear(9999)).With(types.ZeroDate)
	case "timestamp":
		first, last := types.Moment{Sec: 1}, types.Moment{Sec: 1<<31 - 1, Nano: lastNano}
		if d.mariaDB && scale > 0 {
			first.Sec = 0
		}
		if d.mariaDBSince(11, 5) {
			last.Sec = 1<<32 - 1
		}
		t = types.NewTimestamp(scale, types.Instant).Between(first, last).With(types.ZeroDate)
	default:
		t = types.NewTime(scale).Between(types.Moment{Sec: -maxDuration}, types.Moment{Sec: maxDuration})
		if d.mariaDB && scale > 0 { // its range takes in the last second's fractions
			t = t.Between(t.Min, types.Moment{Sec: maxDuration, Nano: lastNano})
			t.Min = types.Moment{Sec: -maxDuration - 1, Nano: 1e9 - t.Max.Nano}
		}
	}
	return named(t, native), err
}

// length returns the argument of char, varchar, binary or varbinary.
func (d declaration) length(bytesEach int64) (int64, error) {
	if !strings.HasPrefix(d.Name, "var") {
		length, err := d.Size(1, 0, 255)
		return int64(length), err
	}
	length, err := d.Size(255, 0, int(maxRowBytes/bytesEach))
	return int64(length), err
}

func (dialect) text(d declaration) (types.Type, error) {
	set := charsets[d.charset]
	length, err := d.length(set.maxBytes)
	t := types.NewText(max(length, 1))
	t.Repertoire = set.repertoire
	if d.Name == "char" {
		t = t.Without(types.TrailingSpace)
	}
	return named(t, sized(d.Name, length)+d.encoding()), err
}

func (dialect) bytes(d declaration) (types.Type, error) {
	length, err := d.length(1)
	t := types.NewBytes(max(length, 1))
	t.Fixed = d.Name == "binary" && length > 0
	return named(t, sized(d.Name, length)), err
}

// smallestLarge returns the smallest text or blob type that holds so many bytes; 0 is unbounded.
func smallestLarge(family string, bytes int64) (name string, holds int64) {
	for _, size := range largeSizes {
		if bytes > 0 && bytes <= size.bytes {
			return size.prefix + family, size.bytes
		}
	}
	return "long" + family, 0
}

func large(family string, bytes int64) maker {
	return func(_ dialect, d declaration) (types.Type, error) {
		asked, err := d.Size(0, 0, 1<<32-1)
		name, holds, set := d.Name, bytes, charsets[d.charset]
		if family == "blob" {
			set = charsets[binaryCharset]
		}
		if asked > 0 {
			name, holds = smallestLarge(family, int64(asked)*set.maxBytes)
		}
		if family == "blob" {
			return named(types.NewBytes(holds), name), err
		}
		t := types.NewText(holds)
		t.Repertoire = set.repertoire
		if isUTF8(d.charset) && holds > 0 {
			t.Unit = types.Octets
		}
		return named(t, name+d.encoding()), err
	}
}

func (d dialect) json(declared declaration) (types.Type, error) {
	t := types.NewJSON()
	if !d.mariaDB {
		// A document can hold a decimal that SQL put there, but JSON text is read into doubles.
		t = t.Without(types.RepeatedKey)
		t.Unwritable = types.WideNumber
	}
	return plain(t)(d, declared)
}

// labelled makes an enum or a set. Its spelling has no character set, so that
// the same labels are the same type on every server.
func (dialect) labelled(d declaration) (types.Type, error) {
	labels, err := d.labels()
	t := types.Type{Kind: types.Text, Special: types.NUL}
	quoted := make([]string, len(labels))
	var longest, total int64
	for i, label := range labels {
		quoted[i] = quoteText(label)
		length := int64(utf8.RuneCountInString(label))
		longest, total = max(longest, length, 1), total+length+1
	}
	native := d.Name
	if len(labels) > 0 {
		native += "(" + strings.Join(quoted, ",") + ")"
	}
	if d.Name == "set" {
		t.Length = total
		return named(t.AsVendor("set", "its labels, separated by commas", "CAST(col AS CHAR)"), native), err
	}
	if len(labels) > 0 {
		t.Length, t.Labels = longest, labels
	}
	return named(t.AsVendor("enum", "its label", "CAST(col AS CHAR)"), native), err
}

func (dialect) vector(d declaration) (types.Type, error) {
	dimensions, err := d.Size(2048, 1, 16383)
	t := types.Type{Kind: types.JSON}.AsVendor("vector", "a JSON array of numbers", "")
	t.Verbatim = true
	return named(t, sized("vector", int64(dimensions))), err
}
