package csv

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/infer"
)

// noQuote is a byte that valid UTF-8 never has.
const noQuote = 0xFF

// syntax is RFC 4180, except that a quote which does not start its field is text.
type syntax struct {
	delimiter, quote byte
	// newline is \n, with any \r before it dropped, or else \r.
	newline byte
	// spaced makes one space after a delimiter a part of it.
	spaced bool
}

// flaw is what is wrong with a record.
type flaw uint8

const (
	sound flaw = iota
	unclosedQuote
	textAfterQuote
)

// scanner cuts whole records into cells. It unescapes quotes in place.
type scanner struct {
	syntax
	data []byte
	at   int
	line int
	// dry leaves data as it is, so the text of a cell with a quote in it is wrong.
	dry bool
}

// record appends the cells of the next record, but no more than most, and counts them all.
// After a flaw, fields includes the flawed one and at and line are where it starts.
func (s *scanner) record(cells []infer.Cell, most int) (_ []infer.Cell, fields int, _ flaw) {
	data, at := s.data, s.at
	for {
		var cell infer.Cell
		fields++
		if at < len(data) && data[at] == s.quote {
			var wrong flaw
			s.at = at
			if cell, at, wrong = s.quoted(at + 1); wrong != sound {
				return cells, fields, wrong
			}
		} else {
			start := at
			at = s.endOfField(at)
			end := at
			if at == len(data) || data[at] == s.newline {
				for end > start && data[end-1] == '\r' {
					end--
				}
			}
			if cell = (infer.Cell{Start: uint32(start), End: uint32(end)}); end > start {
				cell.Form = infer.Bare
			}
		}
		if fields <= most {
			cells = append(cells, cell)
		}
		if at == len(data) || data[at] == s.newline {
			s.at, s.line = min(at+1, len(data)), s.line+1
			return cells, fields, sound
		}
		if at++; s.spaced && at < len(data) && data[at] == ' ' {
			at++
		}
	}
}

// skipLine follows a flaw. A record whose quote is broken is taken to end with the line on which that opens.
func (s *scanner) skipLine() {
	if length := bytes.IndexByte(s.data[s.at:], s.newline); length >= 0 {
		s.at, s.line = s.at+length+1, s.line+1
	} else {
		s.at = len(s.data)
	}
}

// endOfField finds the next delimiter or newline, eight bytes at a time.
func (s *scanner) endOfField(at int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	data, delimiters, newlines := s.data, ones*uint64(s.delimiter), ones*uint64(s.newline)
	for ; at+8 <= len(data); at += 8 {
		word := binary.LittleEndian.Uint64(data[at:])
		d, n := word^delimiters, word^newlines
		// The lowest bit that this sets is in the first zero byte of d or n.
		if found := ((d-ones)&^d | (n-ones)&^n) & highs; found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(data) && data[at] != s.delimiter && data[at] != s.newline {
		at++
	}
	return at
}

// quoted reads a field from after its opening quote, and returns where it ends.
func (s *scanner) quoted(start int) (_ infer.Cell, at int, _ flaw) {
	data, quote := s.data, s.quote
	length := bytes.IndexByte(data[start:], quote)
	if length < 0 {
		return infer.Cell{}, 0, unclosedQuote
	}
	end := start + length
	for at = end; ; at, end = at+1, end+1 {
		if at == len(data) {
			return infer.Cell{}, 0, unclosedQuote
		}
		c := data[at]
		if c == quote {
			if at++; at == len(data) || data[at] != quote {
				break
			}
		}
		if !s.dry {
			data[end] = c
		}
	}
	closed := at
	if at = s.skipPadding(at); at < len(data) && data[at] != s.delimiter && data[at] != s.newline {
		return infer.Cell{}, 0, textAfterQuote
	}
	if s.dry {
		end = closed - 1
	}
	s.line += bytes.Count(data[start:end], []byte{s.newline})
	return infer.Cell{Start: uint32(start), End: uint32(end), Form: infer.Quoted}, at, sound
}

// skipPadding passes the spaces and carriage returns after a closing quote.
func (s *scanner) skipPadding(at int) int {
	for ; at < len(s.data); at++ {
		if c := s.data[at]; c != ' ' && c != '\r' || c == s.delimiter || c == s.newline {
			break
		}
	}
	return at
}

// wholeRecords returns the length of the records that end in data, which starts with one.
// It agrees with scanner on every text that has no flaw, and on all that precedes a flaw.
func (s syntax) wholeRecords(data []byte) int {
	if from := s.lateOutsideQuotes(data); from > 0 {
		if end := s.lastRecordEnd(data, from); end > 0 {
			return end
		}
	}
	return s.lastRecordEnd(data, 0)
}

// wholeRecordsPastFlaws is wholeRecords for a scanner that goes on after a flaw.
func (s syntax) wholeRecordsPastFlaws(data []byte) int {
	look := scanner{syntax: s, data: data[:s.lastNewline(data)+1], dry: true}
	for look.at < len(look.data) {
		start := look.at
		switch _, _, flaw := look.record(nil, 0); {
		case flaw == unclosedQuote && (start > 0 || len(data) <= format.MaxRecordBytes):
			return start // more of the file may close it
		case flaw != sound:
			look.skipLine()
		}
	}
	return look.at
}

// lateOutsideQuotes looks near the end of data for a place that is outside quotes whatever precedes it,
// or returns 0. A lone quote in mid-field is one: it closes a quoted field, or is text in a bare one.
func (s syntax) lateOutsideQuotes(data []byte) int {
	const reach = 4096
	for at := s.lastNewline(data) - 1; at > max(len(data)-reach, 0); at-- {
		if data[at] == s.quote && data[at-1] != s.quote && data[at+1] != s.quote && !s.startsField(data, at) {
			return at + 1
		}
	}
	return 0
}

func (s syntax) lastNewline(data []byte) int { return bytes.LastIndexByte(data, s.newline) }

// startsField reports whether a place starts a field, provided that it is outside quotes.
func (s syntax) startsField(data []byte, at int) bool {
	return at == 0 || data[at-1] == s.delimiter || data[at-1] == s.newline ||
		s.spaced && at > 1 && data[at-1] == ' ' && data[at-2] == s.delimiter
}

// lastRecordEnd follows the quotes from a place outside them, and returns the end of the last record, or 0.
func (s syntax) lastRecordEnd(data []byte, at int) (end int) {
	for {
		outside := data[at:]
		opening := bytes.IndexByte(outside, s.quote)
		if opening >= 0 {
			outside = outside[:opening]
		}
		if last := s.lastNewline(outside); last >= 0 {
			end = at + last + 1
		}
		if opening < 0 {
			return end
		}
		if at += opening + 1; !s.startsField(data, at-1) {
			continue
		}
		for escaped := true; escaped; {
			closing := bytes.IndexByte(data[at:], s.quote)
			if closing < 0 {
				return end
			}
			at += closing + 1
			if escaped = at < len(data) && data[at] == s.quote; escaped {
				at++
			}
		}
	}
}
