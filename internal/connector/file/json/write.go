package json

import (
	"bytes"
	"encoding/base64"
	"io"

	"encoding/json/jsontext"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/format"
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
		Dialect: format.TextDialect{System: "json", Wire: "JSON text", Narrow: spellable},
		Start: func(w io.Writer, layout format.Layout) (format.Writer, error) {
			return &format.Rows{To: w, NewSpeller: func() format.RowSpeller {
				o := newObject(layout, valueFormatter)
				o.end = "}\n"
				return o.spell
			}}, nil
		},
		ReadBack: noOptions,
		Unspell: func(column connector.Column) format.Unspeller {
			if column.Type.Kind != types.Bytes {
				return nil
			}
			return base64.StdEncoding.AppendDecode
		},
	}
}

func noOptions(connector.FileOptions) connector.FileOptions { return connector.FileOptions{} }

// spellable leaves out the numbers that JSON has no word for, and the null that stands for NULL.
func spellable(t types.Type) types.Type {
	if t.IsTemporal() {
		return t
	}
	return t.Without(types.NaN | types.Infinity | types.JSONNull)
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
	members []member
	end     string
}

type member struct {
	// lead is all that stands before the value.
	lead  []byte
	value vector.Formatter
}

func newObject(layout format.Layout, formatter func(connector.Column) vector.Formatter) *object {
	o, before := &object{end: "}"}, byte('{')
	for _, column := range layout.Columns {
		lead := append(appendString([]byte{before}, []byte(column.Name)), ':')
		o.members, before = append(o.members, member{lead, formatter(column)}), ','
	}
	return o
}

func (o *object) spell(dst []byte, batch *vector.Batch, row int) ([]byte, error) {
	for i, v := range batch.Columns {
		if dst = append(dst, o.members[i].lead...); v.IsNull(row) {
			dst = append(dst, "null"...)
		} else {
			dst = o.members[i].value(dst, v, row)
		}
	}
	return append(dst, o.end...), nil
}

func valueFormatter(column connector.Column) vector.Formatter {
	canonical := vector.NewFormatter(column.Type)
	switch column.Type.Kind {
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
