// Package columnar makes a table of files that state their types and keep their values by column.
package columnar

import (
	"io"

	"github.com/intact-el/intact/internal/connector/file/store"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

const (
	// MaxDepth bounds how deeply the fields of a schema nest.
	MaxDepth = 200
	// MaxValueBytes bounds the JSON of a nested value, which can be far larger than what the file stores of it.
	MaxValueBytes = 1 << 30
)

// The errors of those limits.
var (
	ErrTooDeep  = fault.Refuse("its fields nest more deeply than the limit of %d", MaxDepth).Fix("Export the deep column as JSON text.")
	ErrTooLarge = fault.Fail("a nested value is larger than the limit of 1 GiB").Fix("Leave the column out with --exclude-columns (exclude_columns).")
)

// Reader is a format's way into its files.
type Reader struct {
	// Name is the format's, for messages.
	Name string
	// Open reads a file's schema and index.
	Open func(file store.File, content *io.SectionReader) (File, error)
}

// File is an open file. It is used by one goroutine.
type File interface {
	Fields() []Field
	// Size returns the number of groups, which are read independently, and of rows or -1.
	Size() (groups int, rows int64)
	// Read hands a group to take, in one run of rows or several, with the Values of each of some fields.
	Read(group int, fields []int, take func(rows int64, columns []Values) error) error
}

// Field is a column of one file.
type Field struct {
	Name string
	// Type has no Kind where the file says only that every value is NULL.
	Type types.Type
	// Nested is set where the reader itself spells the JSON, which then needs no Check.
	Nested bool
	// Unreadable, if set, says why the values cannot be read. The other fields still can.
	Unreadable error
}

// Values adds a field's next rows to v, which is empty: as many as are asked for,
// or fewer, but at least one, once v holds the given number of bytes.
type Values func(v *vector.Vector, rows, bytes int) error
