package sqlite

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/intact-el/intact/internal/sqlgen"
	"github.com/intact-el/intact/internal/types"
)

// affinity is the storage class into which a column converts what it is given.
type affinity uint8

const (
	noAffinity affinity = iota
	textAffinity
	integerAffinity
	realAffinity
	numericAffinity
)

// untyped stands for a column with no declared type, or ANY in a STRICT table.
const untyped = "ANY"

// affinityOf follows https://sqlite.org/datatype3.html#determination_of_column_affinity.
func affinityOf(native string) affinity {
	upper := strings.ToUpper(native)
	has := func(word string) bool { return strings.Contains(upper, word) }
	switch {
	case has("INT"):
		return integerAffinity
	case has("CHAR") || has("CLOB") || has("TEXT"):
		return textAffinity
	case has("BLOB") || upper == untyped:
		return noAffinity
	case has("REAL") || has("FLOA") || has("DOUB"): //nolint:misspell // SQLite looks for these four letters
		return realAffinity
	}
	return numericAffinity
}

const (
	maxPrecision = 1000
	// integerDigits and realDigits always survive in an INTEGER and a REAL.
	integerDigits = 18
	realDigits    = 15
	// defaultScale covers SQLite's own milliseconds, and the microseconds of most drivers.
	defaultScale = 6
)

var (
	integerType = types.NewInt(64)
	realType    = types.NewFloat(64).Without(types.NaN) // SQLite stores NaN as NULL
	textType    = types.NewText(0).With(types.InvalidUTF8)
	blobType    = types.NewBytes(0)
)

var catalog = func() types.Catalog {
	c := types.Catalog{}
	clock := func(newType func(scale int) types.Type) types.Maker {
		return func(d types.Declaration) (types.Type, error) {
			scale, err := d.Size(defaultScale, 0, 9)
			return newType(scale), err
		}
	}
	timestamp := func(zone types.Zone) types.Maker {
		return clock(func(scale int) types.Type { return types.NewTimestamp(scale, zone) })
	}
	// SQLite ignores a length or a display width.
	for _, name := range []string{"integer", "int", "tinyint", "smallint", "mediumint", "bigint"} {
		c.Add(types.AnyArguments(integerType), name, name+" unsigned")
	}
	c.Add(types.AnyArguments(integerType), "int2", "int4", "int8", "unsigned big int")
	c.Add(types.AnyArguments(realType), "real", "float", "double", "double precision")
	c.Add(types.AnyArguments(textType), "text", "clob", "char", "character", "varchar", "character varying", "varying character",
		"nchar", "native character", "nvarchar", untyped)
	c.Add(types.AnyArguments(blobType), "blob", "binary", "varbinary", "bytea")
	c.Add(func(d types.Declaration) (types.Type, error) {
		precision, scale, err := d.PrecisionAndScale(0, maxPrecision)
		return types.NewDecimal(precision, scale), err
	}, "numeric", "decimal", "decimal_text")
	c.Add(types.Plain(types.NewBool()), "boolean", "bool")
	c.Add(types.Plain(types.NewDate()), "date")
	c.Add(clock(types.NewTime), "time")
	c.Add(timestamp(types.WallClock), "datetime", "timestamp", "timestamp without time zone")
	c.Add(timestamp(types.Instant), "timestamptz", "timestamp with time zone")
	c.Add(timestamp(types.Offset), "datetimeoffset")
	c.Add(types.Plain(types.NewUUID()), "uuid")
	c.Add(types.Plain(types.NewJSON()), "json", "json_text")
	return c
}()

// plainType matches the declared types that need no quotes.
var plainType = regexp.MustCompile(`^[A-Z_][A-Z0-9_ ]*(\(\d+(,\d+)?\))?$`)

func (dialect) Parse(native string) (types.Type, error) {
	t, err := catalog.Parse(native)
	if err != nil {
		return t, err
	}
	declaration, _ := types.ParseDeclaration(native) // the catalog has just read it
	native = strings.ToUpper(declaration.Name)
	if len(declaration.Args) > 0 {
		native += "(" + strings.Join(declaration.Args, ",") + ")"
	}
	if !plainType.MatchString(native) {
		return t, fmt.Errorf("%s takes at most two numbers, such as %[1]s(10)", declaration.Name)
	}
	return declaredAs(t, native), nil
}

// declaredAs returns t as the type of a column. Whatever is in a column of text can be read as text.
func declaredAs(t types.Type, native string) types.Type {
	t.Origin = types.Origin{System: system, Native: native, Verbatim: true}
	if t.Kind == types.Text {
		return t
	}
	return t.With(types.Stray)
}

// columnType returns the type of an existing column, whose declaration may be any text.
// Known is false where that says no more than an affinity.
func columnType(declared string, strict bool) (t types.Type, known bool) {
	isAny := strings.EqualFold(declared, untyped)
	if declared == "" || strict && isAny {
		return declaredAs(textType, untyped), false
	}
	if t, err := (dialect{}).Parse(declared); err == nil && !isAny {
		return t, true
	}
	// Quotes keep the affinity, and keep a name such as PRIMARY KEY from meaning more.
	native := sqlgen.Standard.Name(declared)
	switch affinityOf(native) {
	case textAffinity:
		return declaredAs(textType, native), true
	case integerAffinity:
		return declaredAs(integerType, native), false
	case noAffinity:
		return declaredAs(blobType, native), false
	}
	return declaredAs(realType, native), false
}

func (d sinkDialect) Parse(native string) (types.Type, error) {
	t, err := d.dialect.Parse(native)
	return writable(t), err
}

// writable turns what a column is taken to hold into what it can be given.
func writable(t types.Type) types.Type {
	t = t.Without(types.Stray)
	switch t.Kind {
	case types.Text:
		t.Unwritable = types.InvalidUTF8 // SQLite would keep it, but its drivers fail on it
	case types.Decimal:
		return writableDecimal(t)
	case types.Date, types.Timestamp:
		const farthestYear = 5_874_897 // PostgreSQL's last, and within 32 bits of days
		return t.Between(types.StartOfYear(-farthestYear), types.EndOfYear(farthestYear)).With(types.ZeroDate | types.Infinity)
	case types.Time:
		const longest = 1000 * 3600
		return t.Between(types.Moment{Sec: -longest}, types.Moment{Sec: longest})
	}
	return t
}

func writableDecimal(t types.Type) types.Type {
	var kept types.Type
	switch {
	case affinityOf(t.Native) == textAffinity:
		return t.With(types.NaN | types.Infinity)
	case t.Unbounded() || t.Scale > 0 && t.Precision > realDigits:
		kept = realType
	case t.Precision > integerDigits:
		kept = integerType
	default:
		return t
	}
	kept.Origin, kept.Nullable = t.Origin, t.Nullable
	return kept
}
