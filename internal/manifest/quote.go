package manifest

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	plainWord   = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	yamlKeyword = regexp.MustCompile(`(?i)^(null|true|false|yes|no|on|off|y|n)$`)
)

// Quote returns text as a key or value that a manifest reads back unchanged, inside { } and [ ] too.
func Quote(text string) string {
	if plainWord.MatchString(text) && !yamlKeyword.MatchString(text) {
		return text
	}
	return strconv.Quote(strings.ReplaceAll(text, "${", "$${"))
}
