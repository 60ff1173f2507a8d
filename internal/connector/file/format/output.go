package format

import (
	"bytes"
	"encoding/hex"
	"io"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// Output is one way to write a table to a file. Where files go, and when they appear, is the sink's affair.
type Output struct {
	// Names are the values of the format option and, after a dot, the extensions that choose it.
	// The first is the extension of the files that the sink names.
	Names []string
	// Within, if set, is the format whose syntax and extension this one borrows.
	Within string
	// Dialect says where types land. Its domains guard the values that the format cannot hold.
	Dialect connector.SinkDialect
	// Packed is set where the format compresses its own bytes, so that .gz and .zst are refused.
	Packed bool
	// Serial is set where a file takes one Encoder at a time. Otherwise each lane has its own.
	Serial bool
	// WholeRows is set where no column can be left to the name of a partition's folder.
	WholeRows bool
	// Check, if set, refuses a layout while the run is planned.
	Check func(Layout) error
	// Start begins a file. Each Write to w costs a system call or more, and none may overlap another.
	Start func(w io.Writer, layout Layout) (Writer, error)

	// ReadBack is set for a format whose files state no types, and whose values are therefore read back as text.
	// It returns the options under which a file that was written with others is read without a guess.
	ReadBack func(written connector.FileOptions) connector.FileOptions
	// Unspell, if set, returns how such a file's text becomes a type's canonical text, or nil if it is that already.
	Unspell func(connector.Column) Unspeller
}

// Unspeller appends the value that a text stands for.
type Unspeller func(dst, text []byte) ([]byte, error)

// HexPrefix starts bytes that are written as hexadecimal digits, so that no reader takes them for a number.
const HexPrefix = `\x`

// UnspellHex is the Output.Unspell of a format that has only such bytes to undo.
func UnspellHex(column connector.Column) Unspeller {
	if column.Type.Kind != types.Bytes {
		return nil
	}
	return func(dst, text []byte) ([]byte, error) {
		return hex.AppendDecode(dst, bytes.TrimPrefix(text, []byte(HexPrefix)))
	}
}

// Layout is what a file holds.
type Layout struct {
	// Table is the target's name, for a format that records one.
	Table string
	// Columns have types that Output.Dialect gave, in the order of a batch.
	Columns connector.Columns
	// Key is the source's primary key or the unique key, or empty.
	Key     []string
	Options connector.FileOptions
}

// Writer is a file that is being written. One that is abandoned is simply dropped,
// so it must hold nothing but memory.
type Writer interface {
	// Encoder returns a stream of rows into the file. Unless Output.Serial is set, several are
	// used at once: each encodes into its own memory, and takes turns only to write to the file.
	Encoder() Encoder
	// Finish ends the file, which may have no rows. It follows the Flush of every Encoder.
	Finish() error
}

// Encoder takes batches whose values have passed the guards of their columns' types.
type Encoder interface {
	// Write does not keep the batch. What it holds back is bounded by some megabytes.
	Write(batch *vector.Batch) error
	// Flush writes what was held back. It is the last call.
	Flush() error
}
