package types

import "strings"

// Special is a set of unusual values that some systems hold and others do not.
type Special uint16

const (
	NaN Special = 1 << iota
	Infinity
	// ZeroDate is a date that no calendar has, such as 0000-00-00 or 2024-02-30.
	ZeroDate
	// NUL is the character U+0000; in JSON, its escape.
	NUL
	InvalidUTF8
	TrailingSpace
	// WideNumber is a JSON number that neither a 64-bit integer nor a double holds.
	WideNumber
	// RepeatedKey is a JSON object that has a key twice.
	RepeatedKey
	// JSONNull is a JSON value that is null as a whole, which is not NULL.
	JSONNull
	// Stray is a value that is not of its column's type, as files and SQLite allow.
	Stray
)

var specialNames = [...]string{
	"NaN", "infinities", "zero or impossible dates", "the NUL character", "invalid UTF-8",
	"trailing spaces", "JSON numbers that a double would round", "repeated JSON keys", "the JSON value null", "values of another type",
}

// Has reports whether any of other is in s.
func (s Special) Has(other Special) bool { return s&other != 0 }

func (s Special) String() string { return strings.Join(s.names(), ", ") }

func (s Special) names() []string {
	var names []string
	for bit, name := range specialNames {
		if s.Has(1 << bit) {
			names = append(names, name)
		}
	}
	return names
}

// Writable returns the special values that a column of type t can be given.
func (t Type) Writable() Special { return t.Special &^ (t.Unwritable | Stray) }
