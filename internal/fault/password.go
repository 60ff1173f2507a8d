package fault

import "regexp"

// An address typed in the wrong place is echoed by errors that know nothing of addresses.
var password = regexp.MustCompile(`(://[^:/@\s]*:)\S*(@)|(?i)\b((?:password|pwd)=)[^&\s"]+`)

// WithoutPasswords returns a message that is safe to show.
func WithoutPasswords(message string) string { return password.ReplaceAllString(message, "$1$3***$2") }
