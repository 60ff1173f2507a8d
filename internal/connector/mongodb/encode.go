package mongodb

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"encoding/json/jsontext"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// encoder appends a value that is not NULL, without its type and name.
type encoder func(dst []byte, v *vector.Vector, row int) ([]byte, bsoncore.Type, error)

func newEncoder(t types.Type) encoder {
	plain := func(kind bsoncore.Type, write vector.Formatter) encoder {
		return func(dst []byte, v *vector.Vector, row int) ([]byte, bsoncore.Type, error) {
			return write(dst, v, row), kind, nil
		}
	}
	raw := func(dst []byte, v *vector.Vector, row int) []byte { return append(dst, v.Bytes(row)...) }
	withSubtype := func(subtype byte) encoder {
		return plain(bsoncore.TypeBinary, func(dst []byte, v *vector.Vector, row int) []byte {
			return bsoncore.AppendBinary(dst, subtype, v.Bytes(row))
		})
	}
	if kind, ok := map[string]bsoncore.Type{
		"bool": bsoncore.TypeBoolean, "int": bsoncore.TypeInt32, "long": bsoncore.TypeInt64, "double": bsoncore.TypeDouble,
		"date": bsoncore.TypeDateTime, "timestamp": bsoncore.TypeTimestamp,
	}[t.Native]; ok {
		return plain(kind, raw) // the layouts are the same
	}
	switch {
	case t.Kind == types.Opaque:
		return func(dst []byte, v *vector.Vector, row int) ([]byte, bsoncore.Type, error) {
			return append(dst, v.Bytes(row)[1:]...), bsoncore.Type(v.Bytes(row)[0]), nil
		}
	case t.Kind == types.JSON:
		return new(fromJSON).encode
	case t.Kind == types.Decimal:
		return decimalEncoder(t)
	case t.Kind == types.UUID:
		return withSubtype(bson.TypeBinaryUUID)
	case t.Kind == types.Bytes:
		return withSubtype(bson.TypeBinaryGeneric)
	case t.Native == "objectId":
		return func(dst []byte, v *vector.Vector, row int) ([]byte, bsoncore.Type, error) {
			dst, err := hex.AppendDecode(dst, v.Bytes(row))
			return dst, bsoncore.TypeObjectID, err
		}
	}
	kind := cmp.Or(map[string]bsoncore.Type{"symbol": bsoncore.TypeSymbol, "javascript": bsoncore.TypeJavaScript}[t.Native], bsoncore.TypeString)
	return plain(kind, func(dst []byte, v *vector.Vector, row int) []byte {
		return bsoncore.AppendString(dst, vector.String(v.Bytes(row)))
	})
}

func decimalEncoder(t types.Type) encoder {
	format := vector.NewFormatter(t)
	return func(dst []byte, v *vector.Vector, row int) ([]byte, bsoncore.Type, error) {
		if _, marked := v.MarkAt(row); marked || v.Width == 0 {
			return appendDecimal(dst, string(format(nil, v, row)))
		}
		digits, negative := v.Magnitude(row, false)
		high := digits[1] | uint64(exponentBias-t.Scale)<<exponentShift
		if negative {
			high |= 1 << 63
		}
		return bsoncore.AppendDecimal128(dst, high, digits[0]), bsoncore.TypeDecimal128, nil
	}
}

func appendDecimal(dst []byte, text string) ([]byte, bsoncore.Type, error) {
	number, err := bson.ParseDecimal128(text)
	if err != nil {
		return dst, 0, fmt.Errorf("%.60s is beyond a Decimal128", text)
	}
	high, low := number.GetBytes()
	return bsoncore.AppendDecimal128(dst, high, low), bsoncore.TypeDecimal128, nil
}

// fromJSON turns JSON into the same value in BSON. A key such as $date is only a key.
type fromJSON struct {
	in      bytes.Buffer
	decoder jsontext.Decoder
}

func (j *fromJSON) encode(dst []byte, v *vector.Vector, row int) ([]byte, bsoncore.Type, error) {
	j.in = *bytes.NewBuffer(v.Bytes(row))
	j.decoder.Reset(&j.in)
	return j.value(dst)
}

func (j *fromJSON) value(dst []byte) ([]byte, bsoncore.Type, error) {
	switch j.decoder.PeekKind() {
	case '{':
		return j.nested(dst, '}', bsoncore.TypeEmbeddedDocument)
	case '[':
		return j.nested(dst, ']', bsoncore.TypeArray)
	}
	text, err := j.decoder.ReadValue()
	switch text.Kind() {
	case '"':
		start, dst := bsoncore.ReserveLength(dst)
		dst, err = jsontext.AppendUnquote(dst, text)
		return bsoncore.UpdateLength(append(dst, 0), start, int32(len(dst))-start-3), bsoncore.TypeString, err
	case 't', 'f':
		return bsoncore.AppendBoolean(dst, text.Kind() == 't'), bsoncore.TypeBoolean, nil
	case '0':
		return appendNumber(dst, vector.String(text))
	}
	return dst, bsoncore.TypeNull, err
}

// appendNumber follows a guard, so a number that is no 64-bit integer is one that a double holds.
func appendNumber(dst []byte, text string) ([]byte, bsoncore.Type, error) {
	if !strings.ContainsAny(text, ".eE") {
		switch n, err := strconv.ParseInt(text, 10, 64); {
		case err != nil:
			return appendDecimal(dst, text)
		case n < math.MinInt32 || n > math.MaxInt32:
			return bsoncore.AppendInt64(dst, n), bsoncore.TypeInt64, nil
		default:
			return bsoncore.AppendInt32(dst, int32(n)), bsoncore.TypeInt32, nil
		}
	}
	f, err := strconv.ParseFloat(text, 64)
	return bsoncore.AppendDouble(dst, f), bsoncore.TypeDouble, err
}

func (j *fromJSON) nested(dst []byte, end jsontext.Kind, kind bsoncore.Type) ([]byte, bsoncore.Type, error) {
	const deepest = 178 // the server stores 180 levels, of which the row is one
	_, err := j.decoder.ReadToken()
	if j.decoder.StackDepth() > deepest {
		err = errors.New("its JSON is nested deeper than MongoDB stores")
	}
	start, dst := bsoncore.ReserveLength(dst)
	for i := int64(0); err == nil && j.decoder.PeekKind() != end; i++ {
		head := len(dst)
		if dst = append(dst, 0); kind == bsoncore.TypeArray {
			dst = strconv.AppendInt(dst, i, 10)
		} else if dst, err = j.name(dst); err != nil {
			break
		}
		var inner bsoncore.Type
		dst, inner, err = j.value(append(dst, 0))
		dst[head] = byte(inner)
	}
	if err == nil {
		_, err = j.decoder.ReadToken()
	}
	return bsoncore.UpdateLength(append(dst, 0), start, int32(len(dst))+1-start), kind, err
}

func (j *fromJSON) name(dst []byte) ([]byte, error) {
	start := len(dst)
	quoted, err := j.decoder.ReadValue()
	if err == nil {
		dst, err = jsontext.AppendUnquote(dst, quoted)
	}
	if bytes.IndexByte(dst[start:], 0) >= 0 {
		err = errors.New("a key in its JSON has the NUL character")
	}
	return dst, err
}

// stagedID is where rows that are only staged keep their _id, which may repeat there.
const stagedID = connector.OwnPrefix + "id"

// rowEncoder writes rows as documents.
type rowEncoder struct {
	names    []string
	encoders []encoder
	// key has the places of the columns that _id is made of.
	key   []int
	whole bool
}

// keyInID reports whether a load's _id is made of its key.
func keyInID(load connector.Load) bool {
	return len(load.Key) > 0 && (load.Columns.Index(idField) < 0 || slices.Equal(load.Key, []string{idField}))
}

func newRowEncoder(load connector.Load) *rowEncoder {
	e := &rowEncoder{names: load.Columns.Names(), whole: len(load.Columns) == 1 && load.Columns[0].Name == connector.WholeJSON}
	for _, column := range load.Columns {
		e.encoders = append(e.encoders, newEncoder(column.Type))
	}
	if at := load.Columns.Index(idField); at >= 0 && load.Transient {
		e.names[at] = stagedID
	} else if at < 0 {
		for _, name := range load.Key {
			e.key = append(e.key, load.Columns.Index(name))
		}
	}
	return e
}

func (e *rowEncoder) append(dst []byte, batch *vector.Batch, row int) (_ []byte, err error) {
	if e.whole {
		return e.appendWhole(dst, batch.Columns[0], row)
	}
	start, dst := bsoncore.ReserveLength(dst)
	if len(e.key) == 1 {
		dst, err = e.element(dst, idField, batch, e.key[0], row)
	} else if len(e.key) > 1 {
		var inner int32
		inner, dst = bsoncore.AppendDocumentElementStart(dst, idField)
		for i := 0; i < len(e.key) && err == nil; i++ {
			dst, err = e.element(dst, e.names[e.key[i]], batch, e.key[i], row)
		}
		dst = bsoncore.UpdateLength(append(dst, 0), inner, int32(len(dst))+1-inner)
	}
	for i := 0; i < len(e.names) && err == nil; i++ {
		dst, err = e.element(dst, e.names[i], batch, i, row)
	}
	return bsoncore.UpdateLength(append(dst, 0), start, int32(len(dst))+1-start), err
}

func (e *rowEncoder) appendWhole(dst []byte, v *vector.Vector, row int) (_ []byte, err error) {
	var kind bsoncore.Type
	if !v.IsNull(row) {
		dst, kind, err = e.encoders[0](dst, v, row)
	}
	if err == nil && kind != bsoncore.TypeEmbeddedDocument {
		err = errors.New("its _json is not an object, as a document must be")
	}
	return dst, err
}

func (e *rowEncoder) element(dst []byte, name string, batch *vector.Batch, column, row int) ([]byte, error) {
	head := len(dst)
	if dst = bsoncore.AppendHeader(dst, bsoncore.TypeNull, name); batch.Columns[column].IsNull(row) {
		return dst, nil
	}
	dst, kind, err := e.encoders[column](dst, batch.Columns[column], row)
	dst[head] = byte(kind)
	return dst, err
}
