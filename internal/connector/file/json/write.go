package json

import (
	"bytes"
	"encoding/base64"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// Output returns the writer of a JSON list of objects.
func Output() format.Output {
	out := LinesOutput()
	out.Names = []string{"json"}
	out.Start = func(w io.Writer, layout format.Layout) (format.Writer, error) {
		return startList(w, func() format.RowSpeller { return newObject(layout, valueFormatter).spell })
	}
	return out
}

// LinesOutput returns the writer of JSON Lines.
func LinesOutput() format.Output {
	return format.Output{
		Names:   LinesFormat().Names,
		Dialect: format.TextDialect{System: "json", Wire: "JSON text", Narrow: finiteNumbers},
		Start: func(w io.Writer, layout format.Layout) (format.Writer, error) {
			return &format.Rows{To: w, NewSpeller: func() format.RowSpeller {
				o := newObject(layout, valueFormatter)
				o.end = "}\n"
				return o.spell
			}}, nil
		},
		ReadBack: noOptions,
		Unspell: func(t types.Type) format.Unspeller {
			if t.Kind != types.Bytes {
				return nil
			}
			return base64.StdEncoding.AppendDecode
		},
	}
}

func noOptions(connector.FileOptions) connector.FileOptions { return connector.FileOptions{} }

func finiteNumbers(t types.Type) types.Type {
	if t.IsTemporal() {
		return t
	}
	return t.Without(types.NaN | types.Infinity)
}

func startList(w io.Writer, newSpeller func() format.RowSpeller) (format.Writer, error) {
	_, err := io.WriteString(w, "[\n")
	return &format.Rows{To: w, Between: ",\n", NewSpeller: newSpeller, End: func() error {
		_, err := io.WriteString(w, "\n]\n")
		return err
	}}, err
}

// object spells rows as JSON objects.
type object struct {
	layout  format.Layout
	members []member
	end     string
}

type member struct {
	// lead is all that stands before the value.
	lead   []byte
	column int
	value  vector.Formatter
	// nested is set for JSON, whose own null would read as NULL.
	nested bool
}

func newObject(layout format.Layout, formatter func(types.Type) vector.Formatter) *object {
	o, before := &object{layout: layout, end: "}"}, byte('{')
	for i, column := range layout.Columns {
		lead := append(appendString([]byte{before}, []byte(column.Name)), ':')
		o.members, before = append(o.members, member{lead, i, formatter(column.Type), column.Type.Kind == types.JSON}), ','
	}
	return o
}

func (o *object) spell(dst []byte, batch *vector.Batch, row int) ([]byte, error) {
	for i := range o.members {
		m := &o.members[i]
		v := batch.Columns[m.column]
		if dst = append(dst, m.lead...); v.IsNull(row) {
			dst = append(dst, "null"...)
			continue
		}
		start := len(dst)
		if dst = m.value(dst, v, row); m.nested && string(dst[start:]) == "null" {
			name := o.layout.Columns[m.column].Name
			return dst, fault.Fail("column %q, row %s: the JSON value null could not be told from NULL", name, o.layout.Identify(batch, row)).
				Fix("Write the column's JSON as strings, with --type %s=string or schema_contract.", name)
		}
	}
	return append(dst, o.end...), nil
}

func valueFormatter(t types.Type) vector.Formatter {
	canonical := vector.NewFormatter(t)
	switch t.Kind {
	case types.Bool, types.Int, types.Decimal, types.Float:
		return canonical
	case types.Text:
		return func(dst []byte, v *vector.Vector, row int) []byte { return appendString(dst, v.Bytes(row)) }
	case types.JSON:
		return func(dst []byte, v *vector.Vector, row int) []byte { return appendCompact(dst, v.Bytes(row)) }
	case types.Bytes:
		return quoted("", appendBase64)
	case types.Timestamp:
		return quoted("", iso(canonical))
	}
	return quoted("", canonical)
}

func appendString(dst, text []byte) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // the guards have let only UTF-8 through
	return dst
}

func appendBase64(dst []byte, v *vector.Vector, row int) []byte {
	return base64.StdEncoding.AppendEncode(dst, v.Bytes(row))
}

// quoted makes a string of a tag and of text that needs no escapes.
func quoted(tag string, text vector.Formatter) vector.Formatter {
	opening := `"` + tag
	return func(dst []byte, v *vector.Vector, row int) []byte {
		return append(text(append(dst, opening...), v, row), '"')
	}
}

// iso gives a canonical timestamp the T and Z of ISO 8601.
func iso(canonical vector.Formatter) vector.Formatter {
	return func(dst []byte, v *vector.Vector, row int) []byte {
		start := len(dst)
		dst = canonical(dst, v, row)
		if space := bytes.IndexByte(dst[start:], ' '); space >= 0 {
			dst[start+space] = 'T'
		}
		if clock, inUTC := bytes.CutSuffix(dst, []byte("+00:00")); inUTC {
			return append(clock, 'Z')
		}
		return dst
	}
}
