package vector

import "strings"

// failurePrefix sets a failure apart from the marks that are values.
const failurePrefix = "\x00\xfftransform failed\x00"

// AppendFailure adds a row that a transform could give no value. No cast lets it through.
func (v *Vector) AppendFailure(reason string) { v.AppendMark(failurePrefix + reason) }

// Failure returns why a row has no value, if it has none.
func (v *Vector) Failure(row int) (reason string, failed bool) {
	text, _ := v.MarkAt(row)
	return strings.CutPrefix(text, failurePrefix)
}
