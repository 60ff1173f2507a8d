package mongodb

import (
	"encoding/hex"
	"errors"
	"unicode/utf8"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// errMisfit is a value, or a field, that the described columns have no place for.
var errMisfit = errors.New("a value does not fit the described columns")

// decoder appends a value that is not null. After an error it has appended nothing.
type decoder func(v *vector.Vector, value bsoncore.Value) error

func newDecoder(t types.Type) decoder {
	switch t.Kind {
	case types.Opaque:
		return func(v *vector.Vector, value bsoncore.Value) error {
			v.Data = append(append(v.Data, byte(value.Type)), value.Data...)
			v.EndValue()
			return nil
		}
	case types.JSON:
		return func(v *vector.Vector, value bsoncore.Value) error {
			data, err := appendJSON(v.Data, value, 0)
			if err == nil {
				v.Data = data
				v.EndValue()
			}
			return err
		}
	}
	direct, parse, text := directDecoder(t), vector.NewParser(t), []byte(nil)
	return func(v *vector.Vector, value bsoncore.Value) error {
		if direct(v, value) {
			return nil
		}
		text = appendText(text[:0], value)
		readable := value.Type == bsoncore.TypeString && t.Kind != types.Bytes && t.Native != "objectId" || t.Kind != types.Text && t.Kind != types.Bytes
		if (readable || t.Special.Has(types.Stray) && t.Kind == types.Text) && parse(v, text) == vector.Fits {
			return nil
		}
		if !t.Special.Has(types.Stray) {
			return errMisfit
		}
		v.AppendMark(string(text))
		return nil
	}
}

// appendText writes a value as a vector.Parser would read it.
func appendText(dst []byte, value bsoncore.Value) []byte {
	switch value.Type {
	case bsoncore.TypeString:
		return append(dst, textOf(value)...)
	case bsoncore.TypeObjectID:
		return hex.AppendEncode(dst, value.Data)
	case bsoncore.TypeDouble:
		return vector.AppendFloatText(dst, value.Double(), 64)
	case bsoncore.TypeDecimal128:
		return append(dst, bson.NewDecimal128(value.Decimal128()).String()...)
	case bsoncore.TypeDateTime:
		return value.Time().UTC().AppendFormat(dst, "2006-01-02 15:04:05.000-07:00")
	}
	dst, _ = appendJSON(dst, value, 0) // what is damaged does not parse
	return dst
}

// directDecoder appends the values that need no detour through text.
func directDecoder(t types.Type) func(*vector.Vector, bsoncore.Value) bool {
	switch t.Kind {
	case types.Bool:
		return func(v *vector.Vector, value bsoncore.Value) bool {
			return value.Type == bsoncore.TypeBoolean && appended(v, int64(value.Data[0]&1))
		}
	case types.Int:
		return func(v *vector.Vector, value bsoncore.Value) bool {
			if value.Type == bsoncore.TypeTimestamp && t.Native == "timestamp" || value.Type == bsoncore.TypeInt64 && t.Bits == 64 && !t.Unsigned {
				v.AppendBytes(value.Data)
				return true
			}
			return value.Type == bsoncore.TypeInt32 && t.Bits >= 32 && !t.Unsigned && appended(v, int64(value.Int32()))
		}
	case types.Float:
		return func(v *vector.Vector, value bsoncore.Value) bool {
			if value.Type != bsoncore.TypeDouble || t.Bits != 64 {
				return false
			}
			v.AppendBytes(value.Data)
			return true
		}
	case types.Decimal:
		return decimalDecoder(t)
	case types.Date, types.Timestamp:
		clock, milliseconds := vector.NewClock(t), vector.NewClock(named("date"))
		return func(v *vector.Vector, value bsoncore.Value) bool {
			return value.Type == bsoncore.TypeDateTime && clock.Append(v, milliseconds.Moment(value.DateTime()), 0) == vector.Fits
		}
	case types.Text:
		return textDecoder(t)
	}
	wanted := map[types.Kind]sorts{types.Bytes: binaries, types.UUID: uuids}[t.Kind]
	return func(v *vector.Vector, value bsoncore.Value) bool {
		if value.Type != bsoncore.TypeBinary || sortOf(value) != wanted || t.Length > 0 && int64(len(value.Data)-5) != t.Length {
			return false
		}
		v.AppendBytes(value.Data[5:])
		return true
	}
}

func appended(v *vector.Vector, n int64) bool {
	v.AppendInt(n)
	return true
}

// A Decimal128 has its sign in the highest bit, and then its exponent, counted from -6176.
const exponentShift, exponentBias = 49, 6176

func decimalDecoder(t types.Type) func(*vector.Vector, bsoncore.Value) bool {
	usual, below := uint64(exponentBias-t.Scale)<<exponentShift, vector.Pow10[min(t.Precision, len(vector.Pow10)-1)]
	return func(v *vector.Vector, value bsoncore.Value) bool {
		if value.Type != bsoncore.TypeDecimal128 || v.Width == 0 {
			return false
		}
		high, low := value.Decimal128()
		if high&^(1<<63) != usual || low >= below {
			return false
		}
		v.AppendMagnitude(vector.Magnitude{low}, high != usual)
		return true
	}
}

func textDecoder(t types.Type) func(*vector.Vector, bsoncore.Value) bool {
	if t.Native == "objectId" {
		return func(v *vector.Vector, value bsoncore.Value) bool {
			if value.Type != bsoncore.TypeObjectID {
				return false
			}
			v.Data = hex.AppendEncode(v.Data, value.Data)
			v.EndValue()
			return true
		}
	}
	wanted, ok := map[string]bsoncore.Type{"string": bsoncore.TypeString, "symbol": bsoncore.TypeSymbol, "javascript": bsoncore.TypeJavaScript}[t.Native]
	return func(v *vector.Vector, value bsoncore.Value) bool {
		if !ok || value.Type != wanted || !t.Special.Has(types.InvalidUTF8) && !utf8.Valid(textOf(value)) {
			return false
		}
		v.AppendBytes(textOf(value))
		return true
	}
}

// rowDecoder appends documents to a batch.
type rowDecoder struct {
	shape
	// places has, for each of the shape's columns, its place in the batch or -1.
	places   []int
	decoders []decoder
	byName   map[string]int
	required []int
}

func newRowDecoder(sh shape, read connector.Columns) *rowDecoder {
	d := &rowDecoder{shape: sh, byName: make(map[string]int, len(sh.columns))}
	for i, column := range sh.columns {
		d.byName[column.Name], d.places = i, append(d.places, read.Index(column.Name))
	}
	for i, column := range read {
		if d.decoders = append(d.decoders, newDecoder(column.Type)); !column.Type.Nullable {
			d.required = append(d.required, i)
		}
	}
	return d
}

// append adds a document as the batch's next row, or after an error nothing.
func (d *rowDecoder) append(batch *vector.Batch, document bson.Raw) error {
	err := d.fill(batch, document)
	for _, i := range d.required {
		if err == nil && (batch.Columns[i].Len() == batch.Rows || batch.Columns[i].IsNull(batch.Rows)) {
			err = errMisfit
		}
	}
	for _, v := range batch.Columns {
		if filled := v.Len() > batch.Rows; err != nil && filled {
			v.DropLast()
		} else if err == nil && !filled {
			v.AppendNull()
		}
	}
	return err
}

func (d *rowDecoder) fill(batch *vector.Batch, document bson.Raw) error {
	e := elementsOf(document)
	if d.columns[0].Type.Whole {
		// The server keeps _id first. One that a JSON record brought along is never an ObjectId.
		if d.ownID && e.next() && e.value.Type == bsoncore.TypeObjectID {
			document = bsoncore.BuildDocument(nil, e.rest)
		}
		return d.decoders[0](batch.Columns[0], bsoncore.Value{Type: bsoncore.TypeEmbeddedDocument, Data: document})
	}
	for at := 0; e.next(); at++ {
		// Most documents have their fields in one order.
		if at >= len(d.columns) || d.columns[at].Name != string(e.name) {
			var known bool
			if at, known = d.byName[string(e.name)]; !known && d.ownID && string(e.name) == idField {
				at = -1
				continue
			} else if !known {
				return errMisfit
			}
		}
		if place := d.places[at]; place >= 0 {
			if err := d.value(batch, place, d.takes[at], e.value); err != nil {
				return err
			}
		}
	}
	if len(e.rest) > 0 {
		return errDamaged
	}
	return nil
}

func (d *rowDecoder) value(batch *vector.Batch, place int, takes sorts, value bsoncore.Value) error {
	v := batch.Columns[place]
	switch {
	case v.Len() > batch.Rows:
		return errors.New("it has a field twice")
	case value.Type == bsoncore.TypeNull || value.Type == bsoncore.TypeUndefined:
		v.AppendNull()
		return nil
	case (value.Type != bsoncore.TypeString || takes&strs == 0) && takes&sortOf(value) == 0: // the decoder checks a string's bytes
		return errMisfit
	}
	return d.decoders[place](v, value)
}
