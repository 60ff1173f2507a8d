package json

import (
	"encoding/binary"
	"math/bits"

	"github.com/intact-el/intact/internal/vector"
)

const (
	// maxDepth is the limit of the library, which reads what is around the records.
	maxDepth = 10_000
	// bad stands for an offset where the grammar is broken.
	bad = -1
)

// scanner finds where JSON values end, several times as fast as a decoder that gives tokens.
// It only tells whether the grammar holds, and leaves it to the library to say why not.
// Its methods take the offset at which something starts, and return the one after it, or bad.
type scanner struct {
	data []byte
	// escaped is set by a string with an escape, and spaced by space between tokens.
	escaped, spaced bool
}

// peek returns the first byte from an offset on that is not space, or 0, and where it is.
func (s *scanner) peek(at int) (byte, int) {
	for ; uint(at) < uint(len(s.data)); at++ {
		if c := s.data[at]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c, at
		}
		s.spaced = true
	}
	return 0, at
}

// value reads a value that starts with first, inside so many lists and objects.
func (s *scanner) value(first byte, at, depth int) int {
	switch first {
	case '"':
		return s.text(at)
	case '{', '[':
		return s.members(first, at, depth+1)
	case 't':
		return s.word(at, "true")
	case 'f':
		return s.word(at, "false")
	case 'n':
		return s.word(at, "null")
	case 0:
		return bad
	}
	return s.number(at)
}

func (s *scanner) members(opening byte, at, depth int) int {
	closing := opening + 2 // ] or }
	c, at := s.peek(at + 1)
	if depth > maxDepth {
		return bad
	}
	for more := c != closing; more; {
		if opening == '{' {
			c, at = s.colon(s.key(c, at))
		}
		c, at, more = s.comma(s.value(c, at, depth))
	}
	if c != closing {
		return bad
	}
	return at + 1
}

func (s *scanner) key(first byte, at int) int {
	if first != '"' {
		return bad
	}
	return s.text(at)
}

// colon peeks past the colon that must come next.
func (s *scanner) colon(at int) (byte, int) {
	if c, at := s.peek(at); c == ':' {
		return s.peek(at + 1)
	}
	return 0, bad
}

// comma peeks past a comma if one comes next, and reports whether one did.
func (s *scanner) comma(at int) (_ byte, _ int, found bool) {
	c, at := s.peek(at)
	if found = c == ','; found {
		c, at = s.peek(at + 1)
	}
	return c, at, found
}

func (s *scanner) word(at int, word string) int {
	if end := at + len(word); end <= len(s.data) && vector.String(s.data[at:end]) == word {
		return end
	}
	return bad
}

func (s *scanner) number(at int) int {
	if s.is(at, '-') {
		at++
	}
	if s.is(at, '0') {
		at++
	} else {
		at = s.digits(at)
	}
	if s.is(at, '.') {
		at = s.digits(at + 1)
	}
	if s.is(at, 'e') || s.is(at, 'E') {
		if at++; s.is(at, '-') || s.is(at, '+') {
			at++
		}
		at = s.digits(at)
	}
	return at
}

func (s *scanner) is(at int, c byte) bool { return uint(at) < uint(len(s.data)) && s.data[at] == c }

func (s *scanner) digits(start int) int {
	at, data := start, s.data
	for at < len(data) && data[at]-'0' <= 9 {
		at++
	}
	if at == start {
		return bad
	}
	return at
}

// text reads a string. The encoding is checked apart.
func (s *scanner) text(at int) int {
	data := s.data
	for at++; ; {
		switch at = endOfPlainText(data, at); {
		case at == len(data) || data[at] < ' ':
			return bad
		case data[at] == '"':
			return at + 1
		}
		length := escapeLength(data[at+1:])
		if length == 0 {
			return bad
		}
		at, s.escaped = at+1+length, true
	}
}

// endOfPlainText finds the next quote, backslash or control character, eight bytes at a time.
func endOfPlainText(data []byte, at int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; at+8 <= len(data); at += 8 {
		word := binary.LittleEndian.Uint64(data[at:])
		quotes, backslashes := word^ones*'"', word^ones*'\\'
		// The lowest bit that this sets is in the first ASCII byte that a subtraction takes below zero.
		if found := ((quotes - ones) | (backslashes - ones) | (word - ones*' ')) &^ word & highs; found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(data) && data[at] != '"' && data[at] != '\\' && data[at] >= ' ' {
		at++
	}
	return at
}

// escapeLength measures what follows a backslash. It is 0 for what is no escape.
func escapeLength(text []byte) int {
	if len(text) == 0 {
		return 0
	}
	switch text[0] {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return 1
	case 'u':
		const length = len("u00E9")
		for i := 1; i < length; i++ {
			if i == len(text) || text[i]-'0' > 9 && text[i]|0x20-'a' > 5 {
				return 0
			}
		}
		return length
	}
	return 0
}

// appendCompact leaves out the space between the tokens of valid JSON. The library's way would replace half a character.
func appendCompact(dst, value []byte) []byte {
	s := scanner{data: value}
	for c, at := s.peek(0); at < len(value); c, at = s.peek(at) {
		if start := at; c == '"' {
			at = s.text(at)
			dst = append(dst, value[start:at]...)
		} else {
			dst, at = append(dst, c), at+1
		}
	}
	return dst
}
