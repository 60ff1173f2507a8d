package json

import (
	"bytes"
	"encoding/base64"
	"errors"
	"io"
	"slices"

	"encoding/json/jsontext"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/connector/sesam"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// SesamOutput returns the writer of a JSON list of Sesam entities.
func SesamOutput() format.Output {
	return format.Output{
		Names: []string{"sesam"}, Within: "json", Dialect: sesam.Driver().SinkDialect, WholeRows: true, Check: checkEntities,
		Start: func(w io.Writer, layout format.Layout) (format.Writer, error) {
			return startList(w, func() format.RowSpeller { return newEntity(layout).spell })
		},
		ReadBack: noOptions, Unspell: untag,
	}
}

// idColumns returns where the values of an entity's id stand.
func idColumns(layout format.Layout) (at []int) {
	if i := layout.Columns.Index(sesam.ID); i >= 0 && len(layout.Key) == 0 {
		return []int{i}
	}
	for _, name := range layout.Key {
		at = append(at, layout.Columns.Index(name))
	}
	return at
}

func checkEntities(layout format.Layout) error {
	at, own := idColumns(layout), layout.Columns.Index(sesam.ID)
	switch {
	case len(at) == 0:
		return fault.Refuse("an entity's _id comes from the key, and the table has none").Fix("Name the columns that identify a row with --unique-key, or unique_key.")
	case own >= 0 && !slices.Equal(at, []int{own}):
		return fault.Refuse("an entity's _id comes from the key, and the column _id is not the key").Fix("Add --unique-key _id, or give the column another name with --rename.")
	case own >= 0 && layout.Columns[own].Type.Kind != types.Text:
		return fault.Refuse("an entity's _id is a string, and the column _id is not").Fix("Add --type _id=string, or give the column another name with --rename.")
	}
	return nil
}

// entity spells rows as objects that start with their _id.
type entity struct {
	*object
	layout  format.Layout
	key     []int
	formats []vector.Formatter
	// hasID is set where a column is the _id.
	hasID    bool
	id, part []byte
}

func newEntity(layout format.Layout) *entity {
	e := &entity{object: newObject(layout, taggedFormatter), layout: layout, key: idColumns(layout), hasID: layout.Columns.Index(sesam.ID) >= 0}
	for _, i := range e.key {
		format := vector.NewFormatter(layout.Columns[i].Type)
		switch layout.Columns[i].Type.Kind {
		case types.Bytes:
			format = appendBase64
		case types.Timestamp:
			format = shortISO(format)
		}
		e.formats = append(e.formats, format)
	}
	if !e.hasID {
		e.members[0].lead[0] = ','
	}
	return e
}

func (e *entity) spell(dst []byte, batch *vector.Batch, row int) ([]byte, error) {
	e.id = e.id[:0]
	for n, i := range e.key {
		if batch.Columns[i].IsNull(row) {
			return dst, fault.Fail("column %q is NULL, so a row has no _id", e.layout.Columns[i].Name).Fix("Choose a key that is never NULL with --unique-key.")
		}
		if n > 0 {
			e.id = append(e.id, ':')
		}
		e.part = e.formats[n](e.part[:0], batch.Columns[i], row)
		for _, c := range e.part {
			if len(e.key) > 1 && (c == ':' || c == '\\') { // or else two keys could give one id
				e.id = append(e.id, '\\')
			}
			e.id = append(e.id, c)
		}
	}
	if !e.hasID {
		dst = appendUntagged(append(dst, `{"`+sesam.ID+`":`...), e.id)
	}
	return e.object.spell(dst, batch, row)
}

func taggedFormatter(column connector.Column) vector.Formatter {
	t, canonical := column.Type, vector.NewFormatter(column.Type)
	switch {
	case t.Kind == types.Decimal:
		return quoted("~f", canonical)
	case t.Kind == types.Timestamp:
		return quoted("~t", shortISO(canonical))
	case t.Kind == types.Bytes:
		return quoted("~b", appendBase64)
	case t.Kind == types.UUID:
		return quoted("~u", canonical)
	case t.Kind == types.Float:
		return func(dst []byte, v *vector.Vector, row int) []byte {
			start := len(dst)
			if dst = canonical(dst, v, row); !bytes.ContainsAny(dst[start:], ".e") { // which Sesam would take for an Integer
				dst = append(dst, ".0"...)
			}
			return dst
		}
	case column.Listed:
		return appendLabels
	case t.Kind == types.Text:
		return func(dst []byte, v *vector.Vector, row int) []byte { return appendUntagged(dst, v.Bytes(row)) }
	}
	return canonical
}

// shortISO leaves out the zeros that end the nine decimals of a time in UTC.
func shortISO(canonical vector.Formatter) vector.Formatter {
	full := iso(canonical)
	return func(dst []byte, v *vector.Vector, row int) []byte {
		start := len(dst)
		if dst = full(dst, v, row); bytes.IndexByte(dst[start:], '.') < 0 {
			return dst
		}
		return append(bytes.TrimSuffix(bytes.TrimRight(dst[:len(dst)-1], "0"), []byte(".")), 'Z')
	}
}

// appendUntagged doubles the ~ that would make a tag of a text's start.
func appendUntagged(dst, text []byte) []byte {
	start := len(dst)
	if dst = appendString(dst, text); len(text) > 0 && text[0] == '~' {
		return slices.Insert(dst, start+1, '~')
	}
	return dst
}

func appendLabels(dst []byte, v *vector.Vector, row int) []byte {
	labels := v.Bytes(row)
	if len(labels) == 0 {
		return append(dst, "[]"...)
	}
	before := byte('[')
	for label := range bytes.SplitSeq(labels, []byte(",")) {
		dst, before = appendUntagged(append(dst, before), label), ','
	}
	return append(dst, ']')
}

var errTag = errors.New("the value has another tag")

func untag(column connector.Column) format.Unspeller {
	t := column.Type
	if column.Listed {
		return joinLabels
	}
	tag := map[types.Kind]string{types.Decimal: "~f", types.Timestamp: "~t", types.Bytes: "~b", types.UUID: "~u"}[t.Kind]
	return func(dst, text []byte) ([]byte, error) {
		value, tagged := bytes.CutPrefix(text, []byte(tag))
		switch {
		case !tagged:
			return dst, errTag
		case t.Kind == types.Bytes:
			return base64.StdEncoding.AppendDecode(dst, value)
		case t.Kind == types.Text && bytes.HasPrefix(value, []byte("~~")):
			value = value[1:]
		}
		return append(dst, value...), nil
	}
}

func joinLabels(dst, list []byte) ([]byte, error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(list))
	_, err := decoder.ReadToken()
	for separator := ""; err == nil && decoder.PeekKind() == '"'; separator = "," {
		var token jsontext.Token
		if token, err = decoder.ReadToken(); err == nil {
			dst = append(append(dst, separator...), bytes.TrimPrefix([]byte(token.String()), []byte("~"))...)
		}
	}
	return dst, err
}
