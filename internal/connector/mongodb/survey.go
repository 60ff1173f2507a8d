package mongodb

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"unicode/utf8"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/infer"
	"github.com/intact-el/intact/internal/types"
)

// sorts is a set of BSON types, with a bit for each type's number and some for what tells values of one type apart.
type sorts uint32

const (
	doubles  sorts = 1 << bsoncore.TypeDouble
	strs     sorts = 1 << bsoncore.TypeString
	binaries sorts = 1 << bsoncore.TypeBinary
	int32s   sorts = 1 << bsoncore.TypeInt32
	int64s   sorts = 1 << bsoncore.TypeInt64
	decimals sorts = 1 << bsoncore.TypeDecimal128
)

const (
	// wideInts are beyond those that a double holds.
	wideInts sorts = 1 << (20 + iota)
	uuids
	// oddBinaries have a subtype that says what they are, which only JSON keeps.
	oddBinaries
	invalidStrings
	minKeys
	maxKeys

	integers = int32s | int64s | wideInts
)

// sortOf returns 0 for null.
func sortOf(value bsoncore.Value) sorts {
	switch value.Type {
	case bsoncore.TypeNull, bsoncore.TypeUndefined:
		return 0
	case bsoncore.TypeString:
		if !utf8.Valid(textOf(value)) {
			return invalidStrings
		}
	case bsoncore.TypeInt64:
		if n := value.Int64(); n > 1<<53 || n < -1<<53 {
			return wideInts
		}
	case bsoncore.TypeBinary:
		if subtype := value.Data[4]; subtype == bson.TypeBinaryUUID && len(value.Data) == 5+16 {
			return uuids
		} else if subtype != bson.TypeBinaryGeneric {
			return oddBinaries
		}
	case bsoncore.TypeMinKey:
		return minKeys
	case bsoncore.TypeMaxKey:
		return maxKeys
	}
	return 1 << value.Type
}

var nativeOfSort = map[sorts]string{
	0: "null", doubles: "double", strs: "string", 1 << bsoncore.TypeEmbeddedDocument: "object", 1 << bsoncore.TypeArray: "array", binaries: "binData", uuids: "uuid",
	1 << bsoncore.TypeObjectID: "objectId", 1 << bsoncore.TypeBoolean: "bool", 1 << bsoncore.TypeDateTime: "date", 1 << bsoncore.TypeRegex: "regex",
	1 << bsoncore.TypeDBPointer: "dbPointer", 1 << bsoncore.TypeJavaScript: "javascript", 1 << bsoncore.TypeSymbol: "symbol",
	1 << bsoncore.TypeCodeWithScope: "javascriptWithScope", int32s: "int", 1 << bsoncore.TypeTimestamp: "timestamp", minKeys: "minKey", maxKeys: "maxKey",
}

// field is what the values under one name have shown.
type field struct {
	name string
	seen sorts
	// whole and scale are the most digits that a decimal has had before and after its point.
	whole, scale int
	evidence     infer.Evidence
}

func (f *field) observe(value bsoncore.Value, document bson.Raw) {
	sort := sortOf(value)
	if sort == 0 {
		return
	}
	if f.evidence.Values++; f.seen&sort == 0 {
		example := shown(bson.RawValue{Type: bson.Type(value.Type), Value: value.Data})
		f.evidence.Examples = append(f.evidence.Examples, infer.Witness{File: idField + " " + shown(document.Lookup(idField)), Value: fmt.Sprintf("%.40s", example)})
	}
	if f.seen |= sort; sort == decimals {
		if digits, exponent, err := bson.NewDecimal128(value.Decimal128()).BigInt(); err == nil {
			f.whole, f.scale = max(f.whole, len(digits.Abs(digits).String())+exponent), max(f.scale, -exponent)
		} else if !errors.Is(err, bson.ErrParseNaN) { // an infinity, which no number of digits holds
			f.whole = maxPrecision + 1
		}
	}
}

// typeOf returns the narrowest type that keeps every value, and the sorts that it takes. Mixed is set where only JSON does.
func (f *field) typeOf() (t types.Type, takes sorts, mixed bool) {
	const longDigits = 19
	native, pure := nativeOfSort[f.seen]
	takes = f.seen
	switch only := func(some sorts) bool { return f.seen&^some == 0 }; {
	case f.seen == doubles, !pure && only(doubles|int32s|int64s) && f.seen&doubles != 0:
		native, takes = "double", doubles|int32s|int64s
	case pure:
	case only(integers):
		native, takes = "long", integers
	case only(strs | invalidStrings):
		native, takes = "string", strs|invalidStrings
	case only(decimals|integers) && max(f.whole, longDigits*min(bits.OnesCount32(uint32(f.seen&integers)), 1))+f.scale <= maxPrecision:
		native, takes = fmt.Sprintf("decimal(%d,%d)", maxPrecision, f.scale), decimals|integers
	case only(decimals):
		native = "decimal"
	case only(decimals | integers | doubles):
		native, takes = "number", decimals|integers|doubles
	default:
		native, takes, mixed = "object", ^sorts(0), true
	}
	t, _ = dialect{}.Parse(native) // each is in the catalog
	if t.Kind == types.Text && takes&invalidStrings != 0 {
		t = t.With(types.InvalidUTF8)
	} else if t.Kind == types.Decimal && !t.Unbounded() {
		t = t.Without(types.Infinity)
	}
	return t.OrNull(f.name != idField || f.seen == 0), takes, mixed
}

// survey is what some or all of a collection's documents show.
type survey struct {
	fields    []*field
	byName    map[string]*field
	documents int64
	complete  bool
}

func (s *survey) observe(document bson.Raw) error {
	s.documents++
	for e := elementsOf(document); e.next(); {
		f := s.byName[string(e.name)]
		if f == nil {
			if len(s.fields) == format.MaxColumns {
				return fault.Refuse("the documents have more than %d different fields", format.MaxColumns).Fix("Keep each whole with --type _json=json.")
			}
			f = &field{name: string(e.name)}
			s.fields, s.byName[f.name] = append(s.fields, f), f
		}
		f.observe(e.value, document)
	}
	return nil
}

// shape is how a collection's documents become rows.
type shape struct {
	columns connector.Columns
	takes   []sorts
	// ownID is set where intact made each _id, which is then no column.
	ownID bool
	key   []string
}

func (s *survey) shape(declared map[string]types.Type) (sh shape) {
	for _, f := range s.fields {
		t, takes, mixed := f.typeOf()
		column := connector.Column{Name: f.name, Type: t, Inferred: true, Indexed: f.name == idField}
		if stated, ok := declared[f.name]; ok && (mixed || f.seen == 0) && stated.Kind != types.JSON {
			column.Type, column.Inferred, takes = stated.With(types.Stray), false, ^sorts(0)
		}
		sh.columns, sh.takes = append(sh.columns, column), append(sh.takes, takes)
	}
	if s.byName[idField] != nil {
		sh.key = []string{idField}
	}
	return sh
}

// shape reads each value back as the type that it had before it landed, such as a time in microseconds from its text.
func (l layout) shape() (sh shape, err error) {
	for _, c := range l.Columns {
		t, err := dialect{}.Parse(c.Native)
		if err != nil {
			return sh, err
		}
		logical, unknown := types.ParseLogical(c.Logical)
		if stored := cmp.Or(spell(logical), "string"); unknown == nil && stored == c.Native && (logical.Kind != t.Kind || t.Kind == types.Timestamp && logical.Zone == types.WallClock) && logical.Kind != types.Text {
			t = logical
		}
		sh.columns, sh.takes = append(sh.columns, connector.Column{Name: c.Name, Type: t.OrNull(c.Nullable)}), append(sh.takes, ^sorts(0))
	}
	sh.ownID, sh.key = sh.columns.Index(idField) < 0, l.Key
	return sh, nil
}

func wholeShape(ownID bool) shape {
	t := named("object").Without(types.JSONNull)
	t.Whole = true
	return shape{columns: connector.Columns{{Name: connector.WholeJSON, Type: t}}, takes: []sorts{0}, ownID: ownID}
}

// named returns a type of the catalog's.
func named(native string) types.Type {
	t, _ := dialect{}.Parse(native)
	return t
}
