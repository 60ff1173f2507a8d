package mysql

import (
	"strconv"
	"strings"

	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// encoder writes one column's values as text that the server reads back exactly.
type encoder struct {
	// format is nil for a column of strings, which need escaping instead.
	format vector.Formatter
	// open and close go around a value in an INSERT.
	open, close string
	// reading is the expression, around %s, by which LOAD DATA reads a field that it cannot store as it is.
	reading string
}

func newEncoder(t types.Type) encoder {
	e := encoder{open: "'", close: "'"}
	switch {
	case t.Kind == types.Bytes || t.Kind == types.Opaque:
		e.open = "_binary'"
	case t.Native == "year":
		// As a string, 0 would be the year 2000.
		e.format = func(dst []byte, v *vector.Vector, row int) []byte { return vector.AppendPadded(dst, v.Uint(row), 4) }
	case t.IsExactNumber():
		e = encoder{format: numberFormatter(t)}
		if strings.HasPrefix(t.Native, "bit(") {
			e.reading = "CAST(%s AS UNSIGNED)"
		}
	case t.Kind == types.Float:
		// The server reads a double and then rounds it, so a float's own shortest digits could give its neighbour.
		e.format = func(dst []byte, v *vector.Vector, row int) []byte {
			return strconv.AppendFloat(dst, v.Float(row), 'g', -1, 64)
		}
	case t.IsTemporal():
		t.Zone = types.WallClock // the session is in UTC
		e.format = vector.NewFormatter(t)
	default:
		if t.Kind == types.UUID {
			e.format = vector.NewFormatter(t)
		}
		if t.Kind != types.Text || t.Closed || declarationOf(t).charset != utf8mb4 {
			e.reading = "CONVERT(%s USING utf8mb4)"
		}
	}
	return e
}

func numberFormatter(t types.Type) vector.Formatter {
	switch {
	case t.Kind == types.Decimal:
		return vector.NewFormatter(t)
	case t.Kind == types.Bool || t.Unsigned:
		return func(dst []byte, v *vector.Vector, row int) []byte { return strconv.AppendUint(dst, v.Uint(row), 10) }
	}
	return func(dst []byte, v *vector.Vector, row int) []byte { return strconv.AppendInt(dst, v.Int(row), 10) }
}

// escapes maps a byte to what follows a backslash in its place, or to 0.
type escapes [256]byte

var (
	literalEscapes = &escapes{'\\': '\\', '\'': '\''}
	fieldEscapes   = &escapes{'\\': '\\', '\t': 't', '\n': 'n'}
)

func (e *escapes) append(dst, value []byte) []byte {
	start := 0
	for i, b := range value {
		if e[b] != 0 {
			dst, start = append(append(dst, value[start:i]...), '\\', e[b]), i+1
		}
	}
	return append(dst, value[start:]...)
}
