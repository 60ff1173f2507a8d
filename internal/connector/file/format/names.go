package format

import (
	"fmt"
	"strings"
)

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
