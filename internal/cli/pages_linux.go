package cli

import (
	"fmt"
	"os"
	"strings"
	"syscall"
)

// shedPages gives back the pages of the program's file that starting it has touched. Most belong
// to drivers that the run does not use, and the others come back from the page cache.
func shedPages() {
	mappings, _ := os.ReadFile("/proc/self/smaps") // without it, the pages stay
	var start, end uintptr
	var access string
	for line := range strings.Lines(string(mappings)) {
		if name, rest, _ := strings.Cut(line, " "); !strings.HasSuffix(name, ":") {
			_, _ = fmt.Sscanf(line, "%x-%x %s", &start, &end, &access)
		} else if name == "Anonymous:" && strings.TrimSpace(rest) == "0 kB" && (access == "r-xp" || access == "r--p") {
			// No page of this mapping differs from its file, and none can come to.
			_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, start, end-start, syscall.MADV_DONTNEED)
		}
	}
}
