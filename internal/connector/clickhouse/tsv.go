package clickhouse

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// newTSVWire returns TabSeparated, converted by a SELECT: left to itself, the
// server would read a clock time in the column's zone, and older ones would round floats.
func newTSVWire(columns connector.Columns, encoders []encoder, transferEncoding string) (*rowWire, error) {
	w := &rowWire{format: "TabSeparated", columns: columns.Names(), null: `\N`}
	var fields, values []string
	for i, column := range columns {
		if isOpaque(column) {
			return nil, fault.Refuse("column %q of type %s has no exact form in %s", column.Name, column.Type.Native, formatTSV).Fix("Remove export_format.")
		}
		field := fmt.Sprintf("%sc%d", connector.OwnPrefix, i)
		sent, conversion, cell := tsvField(column.Type, encoders[i], transferEncoding != "text")
		fields = append(fields, field+" "+withNullability(sent, encoders[i].nullable))
		values = append(values, fmt.Sprintf(conversion, field))
		w.cells, w.separators = append(w.cells, cell), append(w.separators, "\t")
	}
	w.separators[len(columns)-1] = "\n"
	w.structure, w.selected = strings.Join(fields, ", "), strings.Join(values, ", ")
	return w, nil
}

// tsvField returns the type that the server reads a field as, the expression that converts it, and its writer.
func tsvField(t types.Type, e encoder, epoch bool) (sent, conversion string, cell appendValue) {
	switch t.Kind {
	case types.Text:
		return e.bare, "%s", appendEscaped
	case types.Float:
		return "String", fmt.Sprintf("toFloat%d(%%s)", t.Bits), formatted(t)
	case types.Timestamp:
		inUTC := spelling("DateTime64", strconv.Itoa(t.Scale), "'UTC'")
		if epoch {
			return "Int64", "reinterpret(%s, " + syntax.Text(inUTC) + ")", formatted(types.NewInt(64))
		}
		return inUTC, "%s", formatted(types.NewTimestamp(t.Scale, types.WallClock))
	}
	return e.bare, "%s", formatted(t)
}

func formatted(t types.Type) appendValue {
	format := vector.NewFormatter(t)
	return func(dst []byte, v *vector.Vector, row int) ([]byte, error) { return format(dst, v, row), nil }
}

var tsvEscapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r', 0: '0'}

func appendEscaped(dst []byte, v *vector.Vector, row int) ([]byte, error) {
	text, start := v.Bytes(row), 0
	for i, c := range text {
		if escape := tsvEscapes[c]; escape != 0 {
			dst, start = append(append(dst, text[start:i]...), '\\', escape), i+1
		}
	}
	return append(dst, text[start:]...), nil
}
