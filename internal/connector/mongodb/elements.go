package mongodb

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"

	"encoding/json/jsontext"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/intact-el/intact/internal/vector"
)

const maxDepth = 1000

var errDamaged = errors.New("its BSON is damaged")

// elements walks a document or array without allocating.
type elements struct {
	rest  []byte
	name  []byte
	value bsoncore.Value
}

func elementsOf(document []byte) elements {
	const length, end = 4, 1
	return elements{rest: document[min(length, len(document)):max(len(document)-end, min(length, len(document)))]}
}

// next returns false at the end, and at damage, after which rest is not empty.
func (e *elements) next() bool {
	if len(e.rest) == 0 {
		return false
	}
	end := bytes.IndexByte(e.rest, 0)
	if end < 1 {
		return false
	}
	value, rest, ok := bsoncore.ReadValue(e.rest[end+1:], bsoncore.Type(e.rest[0]))
	if ok {
		e.name, e.value, e.rest = e.rest[1:end], value, rest
	}
	return ok
}

// textOf returns the bytes of a string, symbol or piece of code.
func textOf(value bsoncore.Value) []byte { return value.Data[4:max(len(value.Data)-1, 4)] }

// appendJSON writes what JSON has as itself, and the rest in canonical Extended JSON.
func appendJSON(dst []byte, value bsoncore.Value, depth int) (_ []byte, err error) {
	switch value.Type {
	case bsoncore.TypeString:
		if dst, err = jsontext.AppendQuote(dst, textOf(value)); err != nil {
			return dst, errors.New("a nested string is not UTF-8")
		}
		return dst, nil
	case bsoncore.TypeInt32, bsoncore.TypeInt64:
		return strconv.AppendInt(dst, value.AsInt64(), 10), nil
	case bsoncore.TypeBoolean:
		return strconv.AppendBool(dst, value.Data[0] != 0), nil
	case bsoncore.TypeNull:
		return append(dst, "null"...), nil
	case bsoncore.TypeEmbeddedDocument, bsoncore.TypeArray:
		return appendNested(dst, value, depth+1)
	case bsoncore.TypeDBPointer: // whose name the driver does not escape
		name, id, ok := value.DBPointerOK()
		if dst, err = jsontext.AppendQuote(append(dst, `{"$dbPointer":{"$ref":`...), name); err != nil || !ok {
			return dst, errDamaged
		}
		return fmt.Appendf(dst, `,"$id":{"$oid":"%x"}}}`, id), nil
	case bsoncore.TypeDouble:
		if f, start := value.Double(), len(dst); !math.IsNaN(f) && !math.IsInf(f, 0) {
			if dst = vector.AppendFloatText(dst, f, 64); !bytes.ContainsAny(dst[start:], ".e") {
				dst = append(dst, ".0"...)
			}
			return dst, nil
		}
	}
	wrapped, err := bson.MarshalExtJSON(bson.D{{Key: "", Value: bson.RawValue{Type: bson.Type(value.Type), Value: value.Data}}}, true, false)
	if err != nil || value.Type == bsoncore.TypeCodeWithScope && !jsontext.Value(wrapped).IsValid() { // a scope may hold such a pointer
		return dst, errDamaged
	}
	// The driver writes this escape in place of a byte that is not UTF-8, and for nothing else.
	if replaced := []byte(`\ufffd`); bytes.Contains(wrapped, replaced) && bytes.Contains(bytes.ReplaceAll(wrapped, []byte(`\\`), nil), replaced) {
		return dst, errors.New("some of its code, a symbol or a pattern is not UTF-8")
	}
	return append(dst, wrapped[len(`{"":`):len(wrapped)-1]...), nil
}

func appendNested(dst []byte, value bsoncore.Value, depth int) (_ []byte, err error) {
	if depth > maxDepth {
		return dst, errors.New("it is nested deeper than 1,000 levels")
	}
	brackets := "[]"
	if value.Type == bsoncore.TypeEmbeddedDocument {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	e := elementsOf(value.Data)
	for e.next() {
		if value.Type == bsoncore.TypeEmbeddedDocument {
			if dst, err = jsontext.AppendQuote(dst, e.name); err != nil {
				return dst, errors.New("a field's name is not UTF-8")
			}
			dst = append(dst, ':')
		}
		if dst, err = appendJSON(dst, e.value, depth); err != nil {
			return dst, err
		}
		dst = append(dst, ',')
	}
	if len(e.rest) > 0 {
		return dst, errDamaged
	}
	return append(bytes.TrimSuffix(dst, []byte(",")), brackets[1]), nil
}

// shown returns a value for a message.
func shown(value bson.RawValue) string {
	if value.Type == 0 {
		return "NULL"
	}
	text, _ := appendJSON(nil, bsoncore.Value{Type: bsoncore.Type(value.Type), Data: value.Value}, 0) // as far as it can be read
	return string(text)
}
