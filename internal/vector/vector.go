// Package vector holds batches of columns and the kernels that guard and convert them.
//
// A value's layout follows from its type (see [Width]):
//
//	Bool            one byte, 0 or 1
//	Int             little-endian, 1 to 32 bytes
//	Decimal         the unscaled integer in 4, 8, 16 or 32 bytes; past 76 digits or unbounded, plain decimal text
//	Float           IEEE 754, 4 or 8 bytes
//	Date            int32 days since 1970-01-01
//	Time, Timestamp int64 ticks of 10^-Scale seconds, since midnight or 1970-01-01; instants count in UTC
//	UUID            16 bytes, in the order of its text
//	the rest        bytes between two offsets; Text and JSON are UTF-8
package vector

import (
	"slices"
	"unsafe"

	"github.com/intact-el/intact/internal/types"
)

// Vector is a reusable column of values. Under a NULL or a Mark the data means nothing.
type Vector struct {
	// Width is the bytes of each value, or 0 where they vary.
	Width int
	Data  []byte
	// Offsets has one entry more than there are values, when Width is 0.
	Offsets []uint32
	// Minutes holds each row's offset from UTC, for timestamps whose zone is types.Offset.
	Minutes []int16
	// Marks lists, in row order, the values that the layout cannot hold.
	Marks []Mark

	// nulls has a byte for each row up to the last NULL, so appending a value never touches it.
	nulls []byte
}

// Mark stands beside the data for a value that the layout cannot hold: a decimal NaN,
// an infinite or zero date, a timestamp beyond 64 bits, or a stray value.
type Mark struct {
	Row int
	// Text is the value's canonical text: "NaN", "Infinity", "-Infinity" for numbers;
	// "infinity", "-infinity", "0000-00-00 00:00:00" for dates; a stray value as it was read.
	Text string
}

// Width returns the bytes of one value of t, or 0 if values vary in length.
func Width(t types.Type) int {
	switch t.Kind {
	case types.Bool:
		return 1
	case types.Int, types.Float:
		return t.StorageBits() / 8
	case types.Date:
		return 4
	case types.Time, types.Timestamp:
		return 8
	case types.UUID:
		return 16
	case types.Decimal:
		switch p := t.Precision; {
		case p == 0 || p > types.MaxFixedPrecision:
			return 0
		case p <= 9:
			return 4
		case p <= 18:
			return 8
		case p <= 38:
			return 16
		}
		return 32
	}
	return 0
}

// New returns an empty vector for values of t.
func New(t types.Type) *Vector {
	v := &Vector{Width: Width(t)}
	v.Reset()
	return v
}

// Reset empties v and keeps its memory.
func (v *Vector) Reset() {
	v.Data, v.Minutes, v.Marks, v.nulls = v.Data[:0], v.Minutes[:0], v.Marks[:0], v.nulls[:0]
	if v.Width == 0 {
		v.Offsets = append(v.Offsets[:0], 0)
	}
}

// View returns a vector that shares v's values, and whose rows can be made NULL without changing v.
func (v *Vector) View() *Vector {
	view := *v
	view.nulls = slices.Clone(v.nulls)
	return &view
}

// Len returns the number of values.
func (v *Vector) Len() int {
	if v.Width == 0 {
		return len(v.Offsets) - 1
	}
	return len(v.Data) / v.Width
}

// Bytes returns a row's data, in either layout. It is valid until v changes.
func (v *Vector) Bytes(row int) []byte {
	if v.Width == 0 {
		return v.Data[v.Offsets[row]:v.Offsets[row+1]]
	}
	return v.Data[row*v.Width : (row+1)*v.Width]
}

// AppendBytes adds a value that is already in v's layout.
func (v *Vector) AppendBytes(value []byte) {
	v.Data = append(v.Data, value...)
	if v.Width == 0 {
		v.EndValue()
	}
}

// EndValue closes a value of varying length that was appended to Data.
func (v *Vector) EndValue() { v.Offsets = append(v.Offsets, uint32(len(v.Data))) }

// AppendZero adds a value of zero bytes.
func (v *Vector) AppendZero() {
	if v.Width == 0 {
		v.EndValue()
		return
	}
	v.Data = append(v.Data, make([]byte, v.Width)...)
}

// AppendNull adds a NULL.
func (v *Vector) AppendNull() {
	v.SetNull(v.Len())
	v.AppendZero()
}

// AppendMark adds a value that the layout cannot hold.
func (v *Vector) AppendMark(text string) {
	v.Marks = append(v.Marks, Mark{Row: v.Len(), Text: text})
	v.AppendZero()
}

// AppendRow adds a row of another vector of the same layout.
func (v *Vector) AppendRow(from *Vector, row int) {
	if from.IsNull(row) {
		v.AppendNull()
		return
	}
	if text, ok := from.MarkAt(row); ok {
		v.AppendMark(text)
		return
	}
	if minutes := from.OffsetMinutes(row); minutes != 0 {
		v.SetOffsetMinutes(v.Len(), minutes)
	}
	v.AppendBytes(from.Bytes(row))
}

// SetNull makes a row NULL.
func (v *Vector) SetNull(row int) {
	v.nulls = extend(v.nulls, row+1)
	v.nulls[row] = 1
}

// IsNull reports whether a row is NULL.
func (v *Vector) IsNull(row int) bool { return row < len(v.nulls) && v.nulls[row] != 0 }

// HasNulls reports whether any row is NULL.
func (v *Vector) HasNulls() bool { return len(v.nulls) > 0 }

// AppendNullMap appends to dst a byte for each row: 1 for NULL, else 0.
func (v *Vector) AppendNullMap(dst []byte) []byte {
	return extend(append(dst, v.nulls...), len(dst)+v.Len())
}

// MarkAt returns the text of a row that is marked.
func (v *Vector) MarkAt(row int) (string, bool) {
	if len(v.Marks) == 0 {
		return "", false
	}
	return v.findMark(row)
}

func (v *Vector) findMark(row int) (string, bool) {
	i, found := slices.BinarySearchFunc(v.Marks, row, func(m Mark, row int) int { return m.Row - row })
	if !found {
		return "", false
	}
	return v.Marks[i].Text, true
}

// SetOffsetMinutes records a row's offset from UTC.
func (v *Vector) SetOffsetMinutes(row int, minutes int16) {
	v.Minutes = extend(v.Minutes, row+1)
	v.Minutes[row] = minutes
}

// OffsetMinutes returns a row's offset from UTC.
func (v *Vector) OffsetMinutes(row int) int16 {
	if row < len(v.Minutes) {
		return v.Minutes[row]
	}
	return 0
}

// extend pads s with zeros to at least n elements.
func extend[T byte | int16](s []T, n int) []T {
	if n <= len(s) {
		return s
	}
	return append(s, make([]T, n-len(s))...)
}

// Scalar is a value that a vector holds in one machine word.
type Scalar interface {
	~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Values returns v's data as a slice of T, whose size must be v.Width. It does not copy.
func Values[T Scalar](v *Vector) []T {
	var zero T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(v.Data))), len(v.Data)/int(unsafe.Sizeof(zero)))
}

// String views bytes as a string, for a call that does not keep it.
func String(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
