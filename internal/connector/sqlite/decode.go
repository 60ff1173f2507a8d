package sqlite

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"slices"
	"strconv"

	"zombiezen.com/go/sqlite"

	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// decoder appends a value that is not NULL, and returns the bytes that it took beyond its vector's width.
type decoder func(v *vector.Vector, stmt *sqlite.Stmt, column int, class sqlite.ColumnType) int

func newDecoder(t types.Type) decoder {
	general := textDecoder(t)
	switch {
	case t.Kind == types.Opaque:
		return decodeStored
	case t.Kind == types.Int && t.SignedBits() == 64:
		return func(v *vector.Vector, stmt *sqlite.Stmt, column int, class sqlite.ColumnType) int {
			if class != sqlite.TypeInteger {
				return general(v, stmt, column, class)
			}
			v.AppendInt(stmt.ColumnInt64(column))
			return 0
		}
	case t.Kind == types.Float && t.Bits == 64:
		return func(v *vector.Vector, stmt *sqlite.Stmt, column int, class sqlite.ColumnType) int {
			if class != sqlite.TypeFloat {
				return general(v, stmt, column, class)
			}
			v.AppendFloat(stmt.ColumnFloat(column))
			return 0
		}
	case t.Kind == types.Text || t.Kind == types.Bytes:
		return decodeString
	}
	return general
}

// decodeStored writes what bindStored reads.
func decodeStored(v *vector.Vector, stmt *sqlite.Stmt, column int, class sqlite.ColumnType) int {
	start := len(v.Data)
	v.Data = append(v.Data, byte(class))
	switch class {
	case sqlite.TypeInteger:
		v.Data = binary.LittleEndian.AppendUint64(v.Data, uint64(stmt.ColumnInt64(column)))
	case sqlite.TypeFloat:
		v.Data = binary.LittleEndian.AppendUint64(v.Data, math.Float64bits(stmt.ColumnFloat(column)))
	default:
		v.Data = appendValue(v.Data, stmt, column, class)
	}
	v.EndValue()
	return len(v.Data) - start
}

func decodeString(v *vector.Vector, stmt *sqlite.Stmt, column int, class sqlite.ColumnType) int {
	start := len(v.Data)
	v.Data = appendValue(v.Data, stmt, column, class)
	v.EndValue()
	return len(v.Data) - start
}

// textDecoder parses a value's text, and marks one that is not of the type.
func textDecoder(t types.Type) decoder {
	parse := vector.NewParser(t)
	var text []byte
	return func(v *vector.Vector, stmt *sqlite.Stmt, column int, class sqlite.ColumnType) int {
		text = appendValue(text[:0], stmt, column, class)
		if class == sqlite.TypeFloat && t.Kind == types.Int {
			if f := stmt.ColumnFloat(column); f == math.Trunc(f) && !math.IsInf(f, 0) { // its shortest digits may be another integer
				text = strconv.AppendFloat(text[:0], f, 'f', 0, 64)
			}
		}
		// The bytes of a blob are not digits or a date, whatever they look like. Drivers do store JSON so.
		isBlob := class == sqlite.TypeBlob
		switch {
		case (!isBlob || t.Kind == types.JSON) && parse(v, text) == vector.Fits:
		case isBlob:
			v.AppendMark("x'" + hex.EncodeToString(text) + "'")
		default:
			v.AppendMark(string(text))
		}
		return len(text)
	}
}

// appendValue appends text or a blob as it is, and a number as its shortest exact digits.
func appendValue(dst []byte, stmt *sqlite.Stmt, column int, class sqlite.ColumnType) []byte {
	switch class {
	case sqlite.TypeInteger:
		return strconv.AppendInt(dst, stmt.ColumnInt64(column), 10)
	case sqlite.TypeFloat:
		return vector.AppendFloatText(dst, stmt.ColumnFloat(column), 64)
	}
	// Asking for the length turns the text of a UTF-16 file into UTF-8, so it comes first.
	start, length := len(dst), stmt.ColumnLen(column)
	dst = slices.Grow(dst, length)[:start+length]
	stmt.ColumnBytes(column, dst[start:])
	return dst
}
