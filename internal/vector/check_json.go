package vector

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/intact-el/intact/internal/types"
)

var escapedNUL = []byte(`\u0000`)

// jsonCheck finds what a binary JSON column would reject or silently change.
type jsonCheck struct {
	keys    [][]byte // of the objects that are open
	objects []int    // where each open object's keys start
	floats  floatReader
}

func (c *jsonCheck) value(text []byte, guard *types.Guard) Misfit {
	if guard.Syntax && (!utf8.Valid(text) || !json.Valid(text)) {
		return badSyntax
	}
	if guard.Special.Has(types.JSONNull) && string(bytes.TrimSpace(text)) == "null" {
		return Misfit(types.JSONNull)
	}
	if guard.Special&^types.JSONNull == 0 {
		return Fits
	}
	c.keys, c.objects = c.keys[:0], c.objects[:0]
	var lastString []byte
	for i := 0; i < len(text); {
		var found types.Special
		end := i + 1
		switch b := text[i]; {
		case b == '"':
			end, found = scanString(text, i)
			lastString = text[i:end]
		case b == '-' || b-'0' <= 9:
			for end < len(text) && isNumberByte(text[end]) {
				end++
			}
			if guard.Special.Has(types.WideNumber) && c.isWide(text[i:end]) {
				found = types.WideNumber
			}
		case !guard.Special.Has(types.RepeatedKey):
		case b == '{':
			c.objects = append(c.objects, len(c.keys))
		case b == ':':
			c.keys = append(c.keys, plainKey(lastString))
		case b == '}' && len(c.objects) > 0 && c.closeObject():
			found = types.RepeatedKey
		}
		if guard.Special.Has(found) {
			return Misfit(found)
		}
		i = end
	}
	return Fits
}

func isNumberByte(b byte) bool {
	return b-'0' <= 9 || b == '.' || b|0x20 == 'e' || b == '+' || b == '-'
}

func scanString(text []byte, start int) (end int, found types.Special) {
	for i := start + 1; i < len(text); i++ {
		switch text[i] {
		case '"':
			return i + 1, found
		case '\\':
			if bytes.HasPrefix(text[i:], escapedNUL) {
				found = types.NUL
			}
			i++
		}
	}
	return len(text), found
}

// plainKey spells a key without escapes, so that equal keys are equal bytes.
func plainKey(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted
	}
	var key string
	if json.Unmarshal(quoted, &key) != nil {
		return quoted
	}
	return []byte(`"` + key + `"`)
}

// closeObject reports whether the innermost object repeats a key.
func (c *jsonCheck) closeObject() bool {
	start := c.objects[len(c.objects)-1]
	keys := c.keys[start:]
	c.keys, c.objects = c.keys[:start], c.objects[:len(c.objects)-1]
	slices.SortFunc(keys, bytes.Compare)
	return len(slices.CompactFunc(keys, bytes.Equal)) < len(keys)
}

func (c *jsonCheck) isWide(number []byte) bool {
	if !bytes.ContainsAny(number, ".eE") {
		if _, err := strconv.ParseInt(String(number), 10, 64); err == nil {
			return false
		}
		if _, err := strconv.ParseUint(String(number), 10, 64); err == nil {
			return false
		}
	}
	// A server prints a double with its shortest digits, so only those come back.
	c.floats.bits, c.floats.safeDigits, c.floats.shortestOnly = 64, 15, true
	_, why := c.floats.read(number)
	return why != Fits
}
