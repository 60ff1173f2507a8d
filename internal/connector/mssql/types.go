package mssql

import (
	"fmt"
	"strings"
	"sync"

	"github.com/intact-el/intact/internal/types"
)

const (
	maxPrecision = 38
	maxScale     = 7
	// A bounded column holds this many bytes. Longer ones are declared (max).
	maxBytes = 8000
	maxUnits = maxBytes / 2

	rowversion = "rowversion"
	collate    = " COLLATE "
)

var catalog = sync.OnceValue(func() types.Catalog {
	c := types.Catalog{}
	addNumbers(c)
	addStrings(c)
	addTimes(c)

	xml := types.NewText(0).Without(types.NUL).AsClosed() // the server rewrites what it is given
	xml.XML = true
	c.AddPlain(system, "xml", xml)
	c.AddPlain(system, "json", types.NewJSON().Without(types.RepeatedKey).AsClosed())
	c.AddPlain(system, "uniqueidentifier", types.NewUUID())

	variant := types.NewJSON().AsVendor("variant", "a JSON object of its base type and value", "CAST(col AS nvarchar(4000))")
	c.AddPlain(system, "sql_variant", variant)
	hierarchy := types.NewASCII(0).AsVendor("hierarchy", "its path, such as /1/3/", "col.ToString()")
	spatial := types.NewASCII(0).AsVendor("spatial", "WKT with its SRID", "col.AsTextZM()")
	hierarchy.Verbatim, spatial.Verbatim = true, true
	c.AddPlain(system, "hierarchyid", hierarchy)
	c.AddPlain(system, "geometry", spatial)
	c.AddPlain(system, "geography", spatial)
	c.Add(embedding, "vector")
	// An alias type is its base type. One from an assembly has only its serialized bytes.
	c.AddPlain(system, "udt", types.NewBytes(0).AsVendor("CLR type", "its serialized bytes", "col.ToString()"), "clr", "user-defined")
	return c
})

func addNumbers(c types.Catalog) {
	c.AddPlain(system, "bit", types.NewBool())
	c.AddPlain(system, "tinyint", types.NewUint(8))
	c.AddPlain(system, "smallint", types.NewInt(16))
	c.AddPlain(system, "int", types.NewInt(32), "integer")
	c.AddPlain(system, "bigint", types.NewInt(64))
	c.Add(decimal("decimal"), "decimal", "dec")
	c.Add(decimal("numeric"), "numeric")
	// These count ten-thousandths in 64 and 32 bits. Past that a write fails; it never rounds.
	c.AddPlain(system, "money", types.NewDecimal(19, 4))
	c.AddPlain(system, "smallmoney", types.NewDecimal(10, 4))

	single := types.Type{Kind: types.Float, Bits: 32}.Named(system, "real")
	double := types.Type{Kind: types.Float, Bits: 64}.Named(system, "float")
	c.Add(types.Plain(single), "real")
	c.Add(types.Plain(double), "double precision")
	c.Add(func(d types.Declaration) (types.Type, error) {
		mantissa, err := d.Size(53, 1, 53)
		if mantissa <= 24 {
			return single, err
		}
		return double, err
	}, "float")
}

func decimal(name string) types.Maker {
	return func(d types.Declaration) (types.Type, error) {
		precision, scale, err := d.PrecisionAndScale(18, maxPrecision)
		return types.NewDecimal(precision, scale).Named(system, fmt.Sprintf("%s(%d,%d)", name, precision, scale)), err
	}
}

func addStrings(c types.Catalog) {
	// Without a collation, varchar has the code page of a default installation.
	narrow, wide, bytes := types.NewText(0), types.NewText(0), types.NewBytes(0)
	narrow.Repertoire, wide.Unit = types.Windows1252, types.UTF16Units

	c.Add(padded("char", narrow, maxBytes), "char", "character")
	c.Add(padded("nchar", wide, maxUnits), "nchar", "national char", "national character")
	c.Add(padded("binary", bytes, maxBytes), "binary")
	c.Add(varying("varchar", narrow, maxBytes), "varchar", "char varying", "character varying")
	c.Add(varying("nvarchar", wide, maxUnits), "nvarchar", "national char varying", "national character varying")
	c.Add(varying("varbinary", bytes, maxBytes), "varbinary", "binary varying")

	deprecated := func(t types.Type, successor string) types.Type {
		t.Vendor = &types.Vendor{Class: "deprecated", Form: "its content, unchanged", Workaround: "CAST(col AS " + successor + "(max))"}
		return t
	}
	c.AddPlain(system, "text", deprecated(narrow, "varchar"))
	c.AddPlain(system, "ntext", deprecated(wide, "nvarchar"), "national text")
	c.AddPlain(system, "image", deprecated(bytes, "varbinary"))

	wide.Length = 128
	c.Add(types.Plain(wide.Named(system, "nvarchar(128)")), "sysname")
	bytes.Length, bytes.Fixed = 8, true
	c.AddPlain(system, rowversion, bytes.AsClosed(), "timestamp")
}

func padded(name string, base types.Type, most int) types.Maker {
	return func(d types.Declaration) (types.Type, error) {
		length, err := d.Size(1, 1, most)
		t := base.Named(system, fmt.Sprintf("%s(%d)", name, length))
		t.Length, t.Fixed = int64(length), true
		return t, err
	}
}

// varying reads a name with no length as (max): it comes from a catalog that lists lengths apart.
func varying(name string, base types.Type, most int) types.Maker {
	return func(d types.Declaration) (types.Type, error) {
		if len(d.Args) == 0 || len(d.Args) == 1 && (strings.EqualFold(d.Args[0], "max") || d.Args[0] == "-1") {
			return base.Named(system, name+"(max)"), nil
		}
		t, err := padded(name, base, most)(d)
		if err != nil {
			return t, fmt.Errorf("%w, or %s(max)", err, name)
		}
		t.Fixed = false
		return t, nil
	}
}

func addTimes(c types.Catalog) {
	c.AddPlain(system, "date", types.NewDate())
	c.Add(clock("time", types.NewTime), "time")
	c.Add(clock("datetime2", func(scale int) types.Type { return types.NewTimestamp(scale, types.WallClock) }), "datetime2")
	c.Add(clock("datetimeoffset", func(scale int) types.Type { return types.NewTimestamp(scale, types.Offset) }), "datetimeoffset")
	// These round what they are given, to 1/300 of a second and to the minute.
	c.AddPlain(system, "datetime", types.NewTimestamp(3, types.WallClock).
		Between(types.StartOfYear(1753), types.At(9999, 12, 31, 23, 59, 59, 997_000_000)).AsClosed())
	c.AddPlain(system, "smalldatetime", types.NewTimestamp(0, types.WallClock).
		Between(types.StartOfYear(1900), types.At(2079, 6, 6, 23, 59, 0, 0)).AsClosed())
}

func clock(name string, newType func(scale int) types.Type) types.Maker {
	return func(d types.Declaration) (types.Type, error) {
		scale, err := d.Size(maxScale, 0, maxScale)
		return newType(scale).Named(system, fmt.Sprintf("%s(%d)", name, scale)), err
	}
}

func embedding(d types.Declaration) (types.Type, error) {
	const maxDimensions = 1998
	dimensions, err := d.Size(maxDimensions, 1, maxDimensions)
	t := types.Type{Kind: types.JSON}.AsVendor("array", "a JSON array", "CAST(col AS nvarchar(max))")
	return t.Named(system, fmt.Sprintf("vector(%d)", dimensions)), err
}

func (d dialect) Parse(native string) (types.Type, error) {
	words := strings.Fields(strings.NewReplacer("[", "", "]", "").Replace(native))
	if last := len(words) - 1; last >= 2 && strings.EqualFold(words[last-1], "collate") {
		t, err := catalog().Parse(strings.Join(words[:last-1], " "))
		if err != nil {
			return t, err
		}
		return collated(t, words[last], 0)
	}
	t, err := catalog().Parse(strings.Join(words, " "))
	if err != nil || d.collation == "" || !takesCollation(t) {
		return t, err
	}
	t, err = collated(t, d.collation, d.codePage)
	return d.unadorned(t), err
}

func takesCollation(t types.Type) bool { return t.Kind == types.Text && !t.XML && !t.Verbatim }

// unadorned leaves the database's own collation out of a type's spelling.
func (d dialect) unadorned(t types.Type) types.Type {
	if plain, collation, ok := strings.Cut(t.Native, collate); ok && strings.EqualFold(collation, d.collation) {
		t.Native = plain
	}
	return t
}

// collated applies a collation, which for char and varchar also chooses the code page. That is 0 where no server has told it.
func collated(t types.Type, collation string, codePage int) (types.Type, error) {
	const nameCharacters = "abcdefghijklmnopqrstuvwxyz0123456789_"
	lower := strings.ToLower(collation)
	if !takesCollation(t) || strings.Trim(lower, nameCharacters) != "" {
		return t, fmt.Errorf("a collation is a name after a text type, such as nvarchar(50) COLLATE %s", keyCollation)
	}
	t.Native += collate + collation
	switch {
	case t.Unit == types.UTF16Units:
	case strings.HasSuffix(lower, "_utf8") || codePage == utf8Page:
		t.Repertoire, t.Unit = types.Unicode, types.Octets
	case codePage == 1252, strings.HasPrefix(lower, "latin1_general_"), strings.HasPrefix(lower, "sql_") && strings.Contains(lower, "_cp1_"):
	default:
		// The server turns what a code page lacks into "?", so one that is not known takes only its own text.
		t.Repertoire, t.CodePage = types.BMP, codePage
		t.Fixed, t.Closed = t.Fixed && codePage != 0 && !isDoubleByte(codePage), t.Closed || codePage == 0
	}
	return t, nil
}

const utf8Page = 65001

func isDoubleByte(codePage int) bool { return 932 <= codePage && codePage <= 950 }
