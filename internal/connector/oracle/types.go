package oracle

import (
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/intact-el/intact/internal/types"
)

const (
	maxPrecision = 38
	// maxVarying is the longest VARCHAR2 or RAW, under MAX_STRING_SIZE = EXTENDED.
	maxVarying = 32767
	maxPadded  = 2000
)

var catalog = sync.OnceValue(func() types.Catalog {
	c := types.Catalog{}
	c.AddPlain(system, "BOOLEAN", types.NewBool(), "bool")
	c.Add(number, "number", "numeric", "decimal", "dec")
	c.AddPlain(system, "INTEGER", anyPrecision(0), "int", "smallint")
	// FLOAT is a NUMBER whose precision is stated in bits, not an IEEE 754 number.
	c.Add(sized("FLOAT", 126, 126, func(int64) types.Type { return types.NewDecimal(0, 0) }), "float")
	c.Add(types.Plain(types.NewDecimal(0, 0).Named(system, "FLOAT(126)")), "double precision")
	c.Add(types.Plain(types.NewDecimal(0, 0).Named(system, "FLOAT(63)")), "real")
	c.AddPlain(system, "BINARY_FLOAT", types.NewFloat(32))
	c.AddPlain(system, "BINARY_DOUBLE", types.NewFloat(64))

	c.Add(text("CHAR", 1, maxPadded), "char", "character")
	c.Add(text("VARCHAR2", maxVarying, maxVarying), "varchar2", "varchar", "char varying", "character varying")
	c.Add(sized("NCHAR", 1, maxPadded, inUnits), "nchar", "national char", "national character")
	c.Add(sized("NVARCHAR2", maxVarying, maxVarying, inUnits),
		"nvarchar2", "nchar varying", "national char varying", "national character varying")
	c.AddPlain(system, "CLOB", types.NewText(0))
	c.AddPlain(system, "NCLOB", types.NewText(0))
	c.AddPlain(system, "LONG", types.NewText(0), "long varchar")
	c.Add(sized("RAW", maxVarying, maxVarying, types.NewBytes), "raw")
	c.AddPlain(system, "LONG RAW", types.NewBytes(0))
	c.AddPlain(system, "BLOB", types.NewBytes(0))
	c.AddPlain(system, "ROWID", types.NewASCII(18))
	c.Add(types.AnyArguments(types.NewASCII(0).Named(system, "UROWID")), "urowid")
	c.AddPlain(system, "JSON", types.NewJSON().Without(types.RepeatedKey))
	c.AddPlain(system, "XMLTYPE", types.Type{Kind: types.Text, XML: true, Special: types.TrailingSpace}, "sys.xmltype")

	c.AddPlain(system, "DATE", moment(0, types.WallClock))
	c.Add(timestamp("", types.WallClock), "timestamp")
	c.Add(timestamp(" WITH TIME ZONE", types.Offset), "timestamp with time zone")
	c.Add(timestamp(" WITH LOCAL TIME ZONE", types.Instant), "timestamp with local time zone")

	interval := types.NewASCII(0).AsVendor("interval", "an ISO 8601 duration", "TO_CHAR(col)")
	c.Add(types.AnyArguments(interval.Named(system, "INTERVAL YEAR TO MONTH")), "interval year to month")
	c.Add(types.AnyArguments(interval.Named(system, "INTERVAL DAY TO SECOND")), "interval day to second")
	vector := types.Type{Kind: types.JSON}.AsVendor("array", "a JSON array", "FROM_VECTOR(col RETURNING CLOB)")
	c.Add(types.AnyArguments(vector.Named(system, "VECTOR")), "vector")
	// A user's types go by the names of their kinds.
	collection := types.NewJSON().AsVendor("array", "a JSON array", "JSON_ARRAY(col)")
	c.Add(types.AnyArguments(collection.Named(system, "VARRAY")), "varray", "varying array")
	c.AddPlain(system, "NESTED TABLE", collection)
	c.AddPlain(system, "OBJECT", types.NewJSON().AsVendor("composite", "a JSON object", "JSON_OBJECT(col)"))
	c.AddPlain(system, "REF", types.NewASCII(0).AsVendor("reference", "hexadecimal text", "REFTOHEX(col)"))
	c.AddPlain(system, "SDO_GEOMETRY", types.NewASCII(0).AsVendor("spatial", "WKT with its SRID", "SDO_UTIL.TO_WKTGEOMETRY(col)"),
		"mdsys.sdo_geometry")
	c.AddPlain(system, "BFILE", types.NewBytes(0).AsVendor("file locator", "the bytes of its file", "TO_BLOB(col)"))
	c.AddPlain(system, "ANYDATA", types.NewJSON().AsVendor("variant", "a JSON object of its base type and value", "ANYDATA.ACCESSVARCHAR2(col)"),
		"sys.anydata")
	return c
})

func (dialect) Parse(native string) (types.Type, error) { return catalog().Parse(native) }

// anyPrecision is NUMBER(*,scale). Nothing stops it from holding more than 38 digits; such a value is a stray.
func anyPrecision(scale int) types.Type { return exact(maxPrecision, scale).With(types.Stray) }

// exact returns the domain of NUMBER(precision,scale), whose scale may be negative or exceed its precision.
func exact(precision, scale int) types.Type {
	return types.NewDecimal(max(precision, scale, precision-scale), max(scale, 0))
}

func number(d types.Declaration) (types.Type, error) {
	const leastScale, mostScale = -84, 127
	star := len(d.Args) > 0 && d.Args[0] == "*"
	switch {
	case len(d.Args) == 0 && d.Name != "number": // the standard's names default to whole numbers
		return anyPrecision(0).Named(system, "NUMBER(*,0)"), nil
	case len(d.Args) == 0 || star && len(d.Args) == 1:
		return types.NewDecimal(0, 0).Named(system, "NUMBER"), nil
	}
	var (
		precision, scale = maxPrecision, 0
		err              error
	)
	if !star {
		precision, err = strconv.Atoi(d.Args[0])
	}
	if err == nil && len(d.Args) > 1 {
		scale, err = strconv.Atoi(d.Args[1])
	}
	if err != nil || len(d.Args) > 2 || precision < 1 || precision > maxPrecision || scale < leastScale || scale > mostScale {
		return types.Type{}, fmt.Errorf("%s takes a precision from 1 to %d and a scale from %d to %d, such as NUMBER(%d,%d)",
			d.Name, maxPrecision, leastScale, mostScale, min(max(precision, 1), maxPrecision), min(max(scale, leastScale), mostScale))
	}
	if star {
		return anyPrecision(scale).Named(system, fmt.Sprintf("NUMBER(*,%d)", scale)), nil
	}
	return exact(precision, scale).Named(system, fmt.Sprintf("NUMBER(%d,%d)", precision, scale)), nil
}

func sized(name string, fallback, most int, newType func(int64) types.Type) types.Maker {
	return func(d types.Declaration) (types.Type, error) {
		size, err := d.Size(fallback, 1, most)
		return newType(int64(size)).Named(system, fmt.Sprintf("%s(%d)", name, size)), err
	}
}

func inUnits(length int64) types.Type {
	t := types.NewText(length)
	t.Unit = types.UTF16Units
	return t
}

// text reads a length in bytes or, with CHAR after it, in characters. The bytes are those of the
// database's character set, and in none does a UTF-16 unit take less than one.
func text(name string, fallback, most int) types.Maker {
	return func(d types.Declaration) (types.Type, error) {
		if len(d.Args) != 1 {
			return sized(name, fallback, most, inUnits)(d)
		}
		size, inCharacters := strings.CutSuffix(strings.ToUpper(d.Args[0]), "CHAR")
		d.Args = []string{strings.TrimSpace(strings.TrimSuffix(size, "BYTE"))}
		t, err := sized(name, fallback, most, inUnits)(d)
		if inCharacters {
			t.Unit, t.Native = types.Characters, fmt.Sprintf("%s(%d CHAR)", name, t.Length)
		}
		return t, err
	}
}

// moment spans 4712 BC to AD 9999.
func moment(scale int, zone types.Zone) types.Type {
	return types.NewTimestamp(scale, zone).Between(types.StartOfYear(-4711), types.EndOfYear(9999))
}

func timestamp(suffix string, zone types.Zone) types.Maker {
	return func(d types.Declaration) (types.Type, error) {
		scale, err := d.Size(6, 0, 9)
		return moment(scale, zone).Named(system, fmt.Sprintf("TIMESTAMP(%d)%s", scale, suffix)), err
	}
}
