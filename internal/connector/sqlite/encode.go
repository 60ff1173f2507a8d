package sqlite

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"strings"

	"zombiezen.com/go/sqlite"

	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// binder gives a statement's parameter a value that is not NULL.
type binder func(stmt *sqlite.Stmt, parameter int, v *vector.Vector, row int) error

func newBinder(t types.Type) binder {
	keepsText := affinityOf(t.Native) == textAffinity
	switch {
	case t.Kind == types.Opaque:
		return bindStored
	case t.Kind == types.Bool || t.Kind == types.Int:
		return bindInteger
	case t.Kind == types.Float && affinityOf(t.Native) == realAffinity:
		return bindReal
	case t.Kind == types.Float:
		return bindNumeric
	case t.Kind == types.Decimal && !keepsText:
		return shortDecimalBinder(t.Scale)
	case t.Kind == types.Bytes:
		return bindBlob
	case t.Kind == types.JSON && !keepsText:
		return jsonBinder()
	case t.Kind == types.Text || t.Kind == types.JSON:
		return bindText
	}
	return canonicalBinder(t)
}

// bindStored takes SQLite's opaque form: the storage class in one byte, then the value.
func bindStored(stmt *sqlite.Stmt, parameter int, v *vector.Vector, row int) error {
	stored := v.Bytes(row)
	switch value := stored[1:]; sqlite.ColumnType(stored[0]) {
	case sqlite.TypeInteger:
		stmt.BindInt64(parameter, int64(binary.LittleEndian.Uint64(value)))
	case sqlite.TypeFloat:
		stmt.BindFloat(parameter, math.Float64frombits(binary.LittleEndian.Uint64(value)))
	case sqlite.TypeText:
		stmt.BindText(parameter, vector.String(value))
	default:
		stmt.BindBytes(parameter, value)
	}
	return nil
}

func bindInteger(stmt *sqlite.Stmt, parameter int, v *vector.Vector, row int) error {
	stmt.BindInt64(parameter, v.Int(row))
	return nil
}

func bindReal(stmt *sqlite.Stmt, parameter int, v *vector.Vector, row int) error {
	stmt.BindFloat(parameter, v.Float(row))
	return nil
}

func bindText(stmt *sqlite.Stmt, parameter int, v *vector.Vector, row int) error {
	stmt.BindText(parameter, vector.String(v.Bytes(row)))
	return nil
}

func bindBlob(stmt *sqlite.Stmt, parameter int, v *vector.Vector, row int) error {
	stmt.BindBytes(parameter, v.Bytes(row))
	return nil
}

// largestWholeReal ends the range in which a REAL holds every integer.
const largestWholeReal = 1 << 53

// bindNumeric fills a NUMERIC column, which turns a whole float into an integer.
// Past 2^53 that integer may have other digits than the number that the float stood for.
func bindNumeric(stmt *sqlite.Stmt, parameter int, v *vector.Vector, row int) error {
	f := v.Float(row)
	if size := math.Abs(f); size > largestWholeReal && size <= math.MaxInt64 && !printsExactly(f) {
		return changedByAffinity(vector.AppendFloatText(nil, f, 64), "DECIMAL_TEXT")
	}
	stmt.BindFloat(parameter, f)
	return nil
}

func printsExactly(whole float64) bool {
	var shortest, exact [24]byte
	return bytes.Equal(strconv.AppendFloat(shortest[:0], whole, 'f', -1, 64), strconv.AppendFloat(exact[:0], whole, 'f', 0, 64))
}

func changedByAffinity(number []byte, better string) error {
	return fault.Fail("SQLite would change the number %.100s in a column of this type", number).Fix("Declare the target's column as %s.", better)
}

// shortDecimalBinder is for decimals that an INTEGER or a REAL always holds.
// Both sides of the division are exact, so its result is the nearest float.
func shortDecimalBinder(scale int) binder {
	if scale == 0 {
		return bindInteger
	}
	unit := float64(vector.Pow10[scale])
	return func(stmt *sqlite.Stmt, parameter int, v *vector.Vector, row int) error {
		stmt.BindFloat(parameter, float64(v.Int(row))/unit)
		return nil
	}
}

// jsonBinder fills a column declared as JSON, which stores a document that is one number as a number.
func jsonBinder() binder {
	integer, parseInteger := vector.New(integerType), vector.NewParser(integerType)
	float, parseFloat := vector.New(realType), vector.NewParser(realType)
	return func(stmt *sqlite.Stmt, parameter int, v *vector.Vector, row int) error {
		text := bytes.TrimSpace(v.Bytes(row))
		if len(text) == 0 || text[0] != '-' && text[0]-'0' > 9 {
			return bindText(stmt, parameter, v, row)
		}
		integer.Reset()
		float.Reset()
		switch {
		case parseInteger(integer, text) == vector.Fits:
			return bindInteger(stmt, parameter, integer, 0)
		case parseFloat(float, text) == vector.Fits:
			return bindNumeric(stmt, parameter, float, 0)
		}
		return changedByAffinity(text, "JSON_TEXT")
	}
}

// canonicalBinder writes canonical text. That of a date, time or UUID never looks like a number, so no affinity changes it.
func canonicalBinder(t types.Type) binder {
	format := storedFormatter(t)
	var text []byte
	return func(stmt *sqlite.Stmt, parameter int, v *vector.Vector, row int) error {
		text = format(text[:0], v, row)
		stmt.BindText(parameter, vector.String(text))
		return nil
	}
}

// storedFormatter gives a column that states no scale whole seconds as SQLite's own functions write them, since text is compared as text.
func storedFormatter(t types.Type) vector.Formatter {
	format := vector.NewFormatter(t)
	if !t.IsTemporal() || t.Scale == 0 || strings.Contains(t.Native, "(") {
		return format
	}
	noFraction := []byte("." + strings.Repeat("0", t.Scale))
	return func(dst []byte, v *vector.Vector, row int) []byte {
		start := len(dst)
		dst = format(dst, v, row)
		if at := bytes.Index(dst[start:], noFraction); at >= 0 {
			return slices.Delete(dst, start+at, start+at+len(noFraction))
		}
		return dst
	}
}
