package format

import (
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/fault"
)

// RecordsOption names the option records_path in a message.
const RecordsOption = "--records-path (records_path)"

// RecordsPath returns the steps of the option records_path, which are apart by slashes or else by dots.
func RecordsPath(stated string) ([]string, error) {
	path, separator := strings.NewReplacer("[*]", "", "[]", "").Replace(stated), "."
	if strings.Contains(path, "/") {
		separator = "/"
	} else if path == "$" || strings.HasPrefix(path, "$.") {
		path = path[1:]
	}
	steps := slices.DeleteFunc(strings.Split(path, separator), func(step string) bool { return step == "" })
	if slices.ContainsFunc(steps, func(step string) bool { return strings.ContainsAny(step, "[*") }) {
		return nil, fault.Refuse("records_path cannot be %q", stated).Fix("Write only names, such as data.items or /data/items.")
	}
	return steps, nil
}
