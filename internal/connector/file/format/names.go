package format

import (
	"fmt"
	"strings"

	"github.com/intact-el/intact/internal/fault"
)

// TooWide is the error for a file that brings its table to more than MaxColumns.
func TooWide(path string) error {
	return fault.Refuse("%s brings the table to more than %d columns", path, MaxColumns).
		Fix("Read files of one kind at a time. Where the keys of JSON or XML are data, keep each record whole with --type _json=json or --type _xml=xml.")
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
