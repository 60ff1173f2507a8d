package format

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
)

// TooWide is the error for a file that brings its table to more than MaxColumns.
func TooWide(path string) error {
	return fault.Refuse("%s brings the table to more than %d columns", path, MaxColumns).
		Fix("Read files of one kind at a time. Where the keys of JSON or XML are data, keep each record whole with --type _json=json or --type _xml=xml.")
}

// Empty is the error for a file that has neither a header nor a record.
func Empty(path string) error {
	return fault.Refuse("%s %w", path, connector.ErrNoColumns).Fix("Check the export that wrote it.")
}

// FirstHeader keeps files of different kinds out of one table. It is safe for concurrent use.
type FirstHeader struct {
	once  sync.Once
	path  string
	names []string
}

// Compare refuses a header that has no name in common with the first that it was given.
func (h *FirstHeader) Compare(path string, names []string) error {
	h.once.Do(func() { h.path, h.names = path, slices.Sorted(slices.Values(names)) })
	for _, name := range names {
		if _, shared := slices.BinarySearch(h.names, name); shared {
			return nil
		}
	}
	return fault.Refuse("%s has no column in common with %s", path, h.path).
		Fix("The files of a folder or glob are one table. Copy each kind with a glob of its own.")
}

// ColumnNames makes a header's cells into distinct names: an empty one becomes column_N, by its
// position, and a repeated one gains _2, _3 and so on. A name that the header has is never taken.
func ColumnNames(header []string) []string {
	names, taken := make([]string, len(header)), make(map[string]bool, len(header))
	for i, cell := range header {
		if name := strings.TrimSpace(cell); name != "" && !taken[name] {
			names[i], taken[name] = name, true
		}
	}
	repeats := map[string]int{}
	for i, cell := range header {
		if names[i] != "" {
			continue
		}
		base := strings.TrimSpace(cell)
		if base == "" {
			base = fmt.Sprint("column_", i+1)
		}
		for names[i] = base; taken[names[i]]; {
			repeats[base]++
			names[i] = fmt.Sprint(base, "_", repeats[base]+1)
		}
		taken[names[i]] = true
	}
	return names
}
