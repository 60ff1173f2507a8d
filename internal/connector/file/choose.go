package file

import (
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/connector/file/store"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/suggest"
)

const formatOption = "--file-format (format)"

// formatNamed returns the format that the option format, or an extension without its dot, names.
func formatNamed(name string) (format.Format, bool) {
	for _, f := range formats() {
		if slices.Contains(f.Names, name) {
			return f, true
		}
	}
	return format.Format{}, false
}

func formatNames() (names []string) {
	for _, f := range formats() {
		names = append(names, f.Names...)
	}
	return names
}

// chooseFormat returns the format that was stated, or else the one that all the files' extensions name.
func chooseFormat(stated string, files []store.File) (chosen format.Format, _ error) {
	if stated != "" {
		f, ok := formatNamed(stated)
		if !ok {
			return f, fault.Refuse("unknown file format %q%s", stated, suggest.Hint(stated, formatNames())).Fix("The formats are: %s.", strings.Join(formatNames(), ", "))
		}
		return f, nil
	}
	for i, file := range files {
		_, extension, _ := store.SplitName(file.Path)
		f, ok := formatNamed(strings.TrimPrefix(extension, "."))
		if extension == "" || extension == ".txt" || extension == ".dat" {
			f, ok = formats()[0], true
		}
		switch {
		case !ok:
			return f, fault.Refuse("the extension of %s names no format that intact reads", file.Path).
				Fix("Leave it out with a glob, or name its format with %s: %s.", formatOption, strings.Join(formatNames(), ", "))
		case i > 0 && f.Names[0] != chosen.Names[0]:
			return f, fault.Refuse("%s and %s have different formats", files[0].Path, file.Path).
				Fix("The files of a folder are one table. Pick one format with a glob such as '*%s'.", extension)
		}
		chosen = f
	}
	return chosen, nil
}
