package digest

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/intact-el/intact/internal/vector"
)

// deepestJSON is past the nesting that any server reorders. A deeper document is compared as text.
const deepestJSON = 50_000

// jsonHasher digests a document by what it says: white space, the order of keys, escapes and the
// spelling of numbers do not count. Every digit does, and so does each value of a repeated key.
type jsonHasher struct {
	rest     []byte
	members  []member // of the objects that are open
	plain    []byte
	numerals numeralHasher
}

type member struct{ key, value uint64 }

func (h *jsonHasher) digest(text []byte) uint64 {
	h.rest, h.members = text, h.members[:0]
	digest, ok := h.value(0)
	if h.skipSpace(); !ok || len(h.rest) > 0 {
		return literal(text)
	}
	return digest
}

func (h *jsonHasher) skipSpace() {
	for len(h.rest) > 0 && (h.rest[0] == ' ' || h.rest[0] == '\n' || h.rest[0] == '\t' || h.rest[0] == '\r') {
		h.rest = h.rest[1:]
	}
}

func (h *jsonHasher) take(c byte) bool {
	if h.skipSpace(); len(h.rest) == 0 || h.rest[0] != c {
		return false
	}
	h.rest = h.rest[1:]
	return true
}

func (h *jsonHasher) value(depth int) (uint64, bool) {
	switch {
	case depth > deepestJSON:
		return 0, false
	case h.take('"'):
		return h.text()
	case h.take('{'):
		return h.object(depth)
	case h.take('['):
		return h.array(depth)
	}
	end := 0
	for end < len(h.rest) && h.rest[end] > ' ' && h.rest[end] != ',' && h.rest[end] != ']' && h.rest[end] != '}' {
		end++
	}
	word := h.rest[:end]
	h.rest = h.rest[end:]
	switch string(word) {
	case "true", "false", "null":
		return literal(word), true
	}
	return h.numerals.digest(word)
}

func (h *jsonHasher) array(depth int) (uint64, bool) {
	digest := arraySeed
	if h.take(']') {
		return digest, true
	}
	for more := true; more; more = h.take(',') {
		element, ok := h.value(depth + 1)
		if !ok {
			return 0, false
		}
		digest = Fold(digest, element)
	}
	return digest, h.take(']')
}

func (h *jsonHasher) object(depth int) (uint64, bool) {
	digest, first := objectSeed, len(h.members)
	if h.take('}') {
		return digest, true
	}
	for more := true; more; more = h.take(',') {
		if !h.take('"') {
			return 0, false
		}
		key, ok := h.text()
		if !ok || !h.take(':') {
			return 0, false
		}
		value, ok := h.value(depth + 1)
		if !ok {
			return 0, false
		}
		h.members = append(h.members, member{key, value})
	}
	slices.SortStableFunc(h.members[first:], func(a, b member) int { return cmp.Compare(a.key, b.key) })
	for _, m := range h.members[first:] {
		digest = Fold(Fold(digest, m.key), m.value)
	}
	h.members = h.members[:first]
	return digest, h.take('}')
}

// text reads a string whose opening quote has been taken.
func (h *jsonHasher) text() (uint64, bool) {
	h.plain = h.plain[:0]
	for {
		end := 0
		for end < len(h.rest) && h.rest[end] != '"' && h.rest[end] != '\\' {
			end++
		}
		if end == len(h.rest) {
			return 0, false
		}
		text, closed := h.rest[:end], h.rest[end] == '"'
		h.rest = h.rest[end:]
		if !closed || len(h.plain) > 0 {
			h.plain = append(h.plain, text...)
			text = h.plain
		}
		if closed {
			h.rest = h.rest[1:]
			return Fold(stringSeed, literal(text)), true
		}
		if !h.unescape() {
			return 0, false
		}
	}
}

func (h *jsonHasher) unescape() bool {
	if r, ok := codeUnit(h.rest); ok {
		h.rest = h.rest[len(`\u0000`):]
		low, _ := codeUnit(h.rest)
		switch pair := utf16.DecodeRune(r, low); {
		case pair != utf8.RuneError:
			h.plain, h.rest = utf8.AppendRune(h.plain, pair), h.rest[len(`\u0000`):]
		case utf16.IsSurrogate(r): // half a pair is neither U+FFFD nor any other half
			h.plain = append(h.plain, 0xff, byte(r>>8), byte(r))
		default:
			h.plain = utf8.AppendRune(h.plain, r)
		}
		return true
	}
	if len(h.rest) < 2 {
		return false
	}
	i := strings.IndexByte(`"\/bfnrt`, h.rest[1])
	if i >= 0 {
		h.plain, h.rest = append(h.plain, "\"\\/\b\f\n\r\t"[i]), h.rest[2:]
	}
	return i >= 0
}

// codeUnit reads the \u escape that text starts with.
func codeUnit(text []byte) (rune, bool) {
	digits, ok := bytes.CutPrefix(text, []byte(`\u`))
	if !ok || len(digits) < 4 {
		return 0, false
	}
	n, err := strconv.ParseUint(vector.String(digits[:4]), 16, 16)
	return rune(n), err == nil
}
