package json

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"

	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/infer"
)

const (
	// valueColumn holds the records of a file in which they are not objects.
	valueColumn = "value"
	keepWhole   = "keep each record whole with --type _json=json"
	space       = " \t\r\n"
)

// asWritten takes all that the grammar does. The encoding is checked apart, and a record's own keys and strings as they are cut.
var asWritten = jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// flaw is what is wrong at an offset in a record.
type flaw struct {
	at           int
	what, remedy string
}

func (f *flaw) in(place string) *fault.Error {
	return fault.Fail("%s: %s", place, f.what).Fix("%s", f.remedy)
}

// syntaxFlaw explains an error of a decoder.
func syntaxFlaw(err error) *flaw {
	f := &flaw{what: "bad JSON: " + err.Error(), remedy: "Mend the JSON there."}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		f.at, f.what = int(syntax.ByteOffset), "bad JSON: "+syntax.Err.Error()
		if syntax.Err.Error() == "exceeded max depth" { // the library exports neither this error nor its limit
			f.what, f.remedy = "the JSON is nested deeper than the limit of 10,000 levels", "Flatten it."
		} else if rest, ok := strings.CutPrefix(syntax.Err.Error(), "invalid character '"); ok && strings.Contains(rest, "at start of") {
			f.remedy = cmp.Or(likelyRemedy(rest[0]), f.remedy)
		}
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		f.what, f.remedy = "bad JSON: it ends in the middle of a value", "Check that it was written in full."
	}
	return f
}

// likelyRemedy names the usual reason for a character where a value should start.
func likelyRemedy(c byte) string {
	switch c {
	case 'N', 'I', 'T', 'F':
		return `JSON has no NaN, Infinity, None, True or False. Write null, true or false, or put the word in quotes.`
	case ',', ']', '}':
		return "Remove the stray comma, or add the value that is missing."
	case '/', '#':
		return "JSON has no comments. Remove it."
	}
	return ""
}

// cutter cuts records into the cells of a block.
type cutter struct {
	scanner
	block *infer.Block
	// values is set where each record is one value, and not an object with a value for each column.
	values bool
	name   []byte
}

var (
	// errSyntax is a flaw that has yet to be explained.
	errSyntax = &flaw{}
	// errTooWide is a fault of the table, for which no one record can be set aside.
	errTooWide = &flaw{}
)

// cut adds the record that the block's data has from start to end, or else says why it cannot.
func (c *cutter) cut(start, end, line int) *flaw {
	c.data = c.block.Data[:end]
	at, f := c.record(c.peek(start))
	if _, at = c.peek(at); f == nil && at == end {
		c.block.EndRecord(line)
		return nil
	}
	c.block.DropRecord()
	if f == nil || f == errSyntax {
		return explain(c.data[start:])
	}
	if f != errTooWide {
		f.at -= start
	}
	return f
}

// explain says what breaks the grammar in a record.
func explain(record []byte) *flaw {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(record), asWritten)
	if _, err := decoder.ReadValue(); err != nil {
		return syntaxFlaw(err)
	}
	rest := bytes.TrimLeft(record[decoder.InputOffset():], space)
	return &flaw{len(record) - len(rest), "bad JSON: text follows the end of the record", "Put each record on a line of its own."}
}

func (c *cutter) record(first byte, at int) (end int, _ *flaw) {
	b := c.block
	switch {
	case b.Whole == "" && c.values:
		return c.field(b.Index([]byte(valueColumn)), first, at, 0)
	case b.Whole == "" && first == '{':
		return c.object(at)
	}
	switch end = c.value(first, at, 0); {
	case end != len(c.data):
		return end, errSyntax
	case b.Whole == "":
		return end, &flaw{at, "the record is not an object, as the first one is", "Remove it, or " + keepWhole + "."}
	}
	b.Set(0, infer.Cell{Start: uint32(at), End: uint32(end), Form: infer.Nested})
	return end, nil
}

func (c *cutter) object(at int) (end int, f *flaw) {
	next, at := c.peek(at + 1)
	for more := next != '}'; more; next, at, more = c.comma(end) {
		c.escaped = false
		if end = c.key(next, at); end == bad {
			return bad, errSyntax
		}
		name := c.data[at+1 : end-1]
		if c.escaped {
			var err error
			if c.name, err = jsontext.AppendUnquote(c.name[:0], c.data[at:end]); err != nil {
				return bad, halfCharacter(at)
			}
			name = c.name
		}
		index := c.block.Index(name)
		if index == format.MaxColumns {
			return bad, errTooWide
		}
		next, at = c.colon(end)
		if end, f = c.field(index, next, at, 1); f != nil {
			return bad, f
		}
	}
	if next != '}' {
		return bad, errSyntax
	}
	return at + 1, nil
}

func (c *cutter) field(index int, first byte, at, depth int) (end int, _ *flaw) {
	c.escaped, c.spaced = false, false
	if end = c.value(first, at, depth); end == bad {
		return bad, errSyntax
	}
	b, cell := c.block, infer.Cell{Start: uint32(at), End: uint32(end), Form: infer.Number}
	switch length := len(b.Data); first {
	case 'n':
		cell = infer.Cell{}
	case 't', 'f':
		cell.Form = infer.Boolean
	case '"':
		if cell = (infer.Cell{Start: cell.Start + 1, End: cell.End - 1, Form: infer.String}); c.escaped {
			var err error
			if b.Data, err = jsontext.AppendUnquote(b.Data, c.data[at:end]); err != nil {
				return bad, halfCharacter(at)
			}
			cell = b.Since(length, infer.String)
		}
	case '{', '[':
		if cell.Form = infer.Nested; c.spaced {
			b.Data = appendCompact(b.Data, c.data[at:end])
			cell = b.Since(length, infer.Nested)
		}
	}
	if earlier, repeated := b.Set(index, cell); repeated && (earlier.Form != cell.Form || !bytes.Equal(b.Text(earlier), b.Text(cell))) {
		return bad, &flaw{at, fmt.Sprintf("the key %q has two values", b.Names[index]), "Remove one, or " + keepWhole + "."}
	}
	return end, nil
}

func halfCharacter(at int) *flaw {
	return &flaw{at, `the string has half a character: a \u escape of a surrogate without its pair`, "Mend it, or " + keepWhole + "."}
}

// reject sets a record aside, or returns the error for it. The record starts at a position.
func (c *cutter) reject(record []byte, start format.Position, f *flaw) error {
	if f == errTooWide {
		return format.TooWide(c.block.File)
	}
	why := f.in(start.After(record[:min(f.at, len(record))]).In(c.block.File))
	why.Remedy += " " + format.OrQuarantine
	return c.block.Reject(start.Line, record, why)
}
