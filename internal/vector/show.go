package vector

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/intact-el/intact/internal/types"
)

// longestShown cuts a value in a message.
const longestShown = 200

// Show returns a value for a message: text in quotes, bytes in hexadecimal, long values cut.
func Show(t types.Type, values *Vector, row int) string {
	if values.IsNull(row) {
		return "NULL"
	}
	if reason, failed := values.Failure(row); failed {
		return "(failed: " + reason + ")"
	}
	_, marked := values.MarkAt(row)
	text, rest := values.Bytes(row), ""
	if values.Width > 0 || marked { // the rest is its own text, and may be too long to copy
		text = NewFormatter(t)(nil, values, row)
	}
	if len(text) > longestShown {
		end := longestShown
		for t.Kind != types.Bytes && end > longestShown-utf8.UTFMax && !utf8.RuneStart(text[end]) {
			end--
		}
		text, rest = text[:end], fmt.Sprintf("... (%d bytes)", len(text))
	}
	switch {
	case t.Kind == types.Text || t.Kind == types.JSON || marked && t.Special.Has(types.Stray):
		return strconv.Quote(string(text)) + rest
	case t.Kind == types.Bytes || t.Kind == types.Opaque:
		return "0x" + hex.EncodeToString(text) + rest
	}
	return string(text) + rest
}
