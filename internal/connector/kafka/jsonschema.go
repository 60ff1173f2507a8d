package kafka

import (
	"bytes"
	"encoding/base64"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"math"
	"slices"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// parseJSONSchema makes a column of each property. One whose type is not plain is JSON, which holds any value.
func parseJSONSchema(text string, _ map[string]string) (*schema, error) {
	var root struct {
		Properties jsontext.Value `json:"properties"`
	}
	if err := json.Unmarshal([]byte(text), &root); err != nil {
		return nil, err
	}
	s := &schema{toJSON: func(dst, payload []byte, _ func(string) bool) ([]byte, error) { return append(dst, payload...), nil }}
	decoder := jsontext.NewDecoder(bytes.NewReader(root.Properties))
	for _, err := decoder.ReadToken(); err == nil && decoder.PeekKind() == '"'; {
		token, _ := decoder.ReadToken() // the whole has been read once
		name := token.String()
		property, _ := decoder.ReadValue()
		t, unknown := parseSchema(string(property))
		if unknown != nil || t.Closed {
			t = named("json")
		}
		// Nothing makes a producer keep to "required".
		s.fields = append(s.fields, connector.Column{Name: name, Type: t.Without(types.Stray).OrNull(true)})
	}
	return s, nil
}

// named returns a type of the catalog's.
func named(native string) types.Type {
	t, _ := parseName(native)
	return t
}

type jsonProperty struct {
	Type     []string `json:"type"`
	Format   string   `json:"format,omitempty"`
	Encoding string   `json:"contentEncoding,omitempty"`
}

// jsonSchemaOf is closed to other properties, which is what lets a registry take one more as compatible.
func jsonSchemaOf(fields connector.Columns) string {
	properties := []byte("{")
	for _, field := range fields {
		var p jsonProperty
		switch t := field.Type; {
		case t.Kind == types.Bool:
			p.Type = []string{"boolean"}
		case t.Kind == types.Int:
			p.Type = []string{"integer"}
		case t.Kind == types.Decimal || t.Kind == types.Float:
			p.Type = []string{"number"}
		case t.Kind == types.JSON:
			p.Type = []string{"object", "array", "string", "number", "boolean"}
		case t.Kind == types.Bytes:
			p.Type, p.Encoding = []string{"string"}, "base64"
		case t.Kind == types.Timestamp && t.Zone != types.WallClock:
			p.Type, p.Format = []string{"string"}, "date-time"
		default:
			p.Type, p.Format = []string{"string"}, map[types.Kind]string{types.Date: "date", types.UUID: "uuid"}[t.Kind]
		}
		if field.Type.Nullable {
			p.Type = slices.Insert(p.Type, 0, "null")
		}
		spelt, _ := json.Marshal(p) // it holds only plain data
		properties = append(append(appendName(properties, field.Name), spelt...), ',')
	}
	return `{"$schema":"http://json-schema.org/draft-07/schema#","type":"object","additionalProperties":false,"properties":` + string(closed(properties, '}')) + "}"
}

func appendName(dst []byte, name string) []byte {
	dst, _ = jsontext.AppendQuote(dst, name) // a schema's names are UTF-8
	return append(dst, ':')
}

// closed ends an object or array, in place of the comma after its last member if it has one.
func closed(text []byte, end byte) []byte { return append(bytes.TrimSuffix(text, []byte(",")), end) }

var errNotUTF8 = errors.New("a string is not UTF-8")

func appendString[Text ~string | ~[]byte](dst []byte, text Text) ([]byte, error) {
	dst, err := jsontext.AppendQuote(dst, text)
	if err != nil {
		return dst, errNotUTF8
	}
	return dst, nil
}

// appendEmbedded appends a string that holds JSON as that JSON.
func appendEmbedded(dst []byte, text jsontext.Value) ([]byte, error) {
	if !text.IsValid(jsontext.AllowDuplicateNames(true)) {
		return dst, errors.New("a field that holds JSON has other text")
	}
	return append(dst, text...), nil
}

func appendBase64(dst, data []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), data), '"')
}

// appendFloat puts in quotes what JSON has no number for.
func appendFloat(dst []byte, f float64, bits int) []byte {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return append(vector.AppendFloatText(append(dst, '"'), f, bits), '"')
	}
	return vector.AppendFloatText(dst, f, bits)
}
