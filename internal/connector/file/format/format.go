// Package format says what a file format must offer, and holds what formats of text share.
package format

import (
	"context"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/store"
)

// MaxColumns is as many as a spreadsheet has, and more than any sink takes.
const MaxColumns = 16384

// Format is one way to keep tables in files.
type Format struct {
	// Names are the values of the format option and, after a dot, the extensions of its files.
	Names []string
	// OneTable is set where Open always returns one table with no name, which can then be listed unopened.
	OneTable bool
	// Open returns the tables in some files, having read no more than it needs to name them.
	// The options' Format is one of Names if the user stated it.
	Open func(ctx context.Context, files []store.File, options connector.FileOptions) ([]Table, error)
}

// Table is rows that are spread over files. It is safe for concurrent use.
type Table interface {
	// Name is empty for a table that is named after its file or folder.
	Name() string
	// Describe returns the columns, and the number of rows or -1.
	Describe(ctx context.Context, selection connector.Selection) (columns connector.Columns, rows int64, err error)
	Snapshot(ctx context.Context, read connector.Read) (connector.Snapshot, error)
	Infer(ctx context.Context) (connector.Inference, error)
}
