package json

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/infer"
)

const (
	// valueColumn holds the records of a file in which they are not objects.
	valueColumn = "value"
	keepWhole   = "keep each record whole with --type _json=json"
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
		}
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		f.what, f.remedy = "bad JSON: it ends in the middle of a value", "Check that it was written in full."
	}
	return f
}

// cutter cuts records into the cells of a block.
type cutter struct {
	block *infer.Block
	// values is set where each record is one value, and not an object with a value for each column.
	values  bool
	decoder jsontext.Decoder
	text    bytes.Buffer
	// start is where the record stands in the block's data.
	start int
	key   []byte
}

// cut adds the record that the block's data has from start to end, or else says why it cannot.
func (c *cutter) cut(start, end, line int) *flaw {
	c.start, c.text = start, *bytes.NewBuffer(c.block.Data[start:end])
	c.decoder.Reset(&c.text, asWritten)
	f := c.record()
	if f == nil {
		if rest := bytes.TrimLeft(c.decoder.UnreadBuffer(), " \t\r\n"); len(rest) > 0 {
			f = &flaw{end - start - len(rest), "bad JSON: text follows the end of the record", "Put each record on a line of its own."}
		}
	}
	if f != nil {
		c.block.DropRecord()
		return f
	}
	c.block.EndRecord(line)
	return nil
}

func (c *cutter) record() *flaw {
	switch {
	case c.block.Whole != "":
		value, err := c.decoder.ReadValue()
		if err != nil {
			return syntaxFlaw(err)
		}
		c.block.Set(c.block.Index([]byte(c.block.Whole)), c.last(value, infer.Nested))
		return nil
	case c.values:
		return c.field(c.block.Index([]byte(valueColumn)))
	case c.decoder.PeekKind() == '{':
		return c.object()
	}
	if _, err := c.decoder.ReadValue(); err != nil {
		return syntaxFlaw(err)
	}
	return &flaw{0, "the record is not an object, as the first one is", "Remove it, or " + keepWhole + "."}
}

func (c *cutter) object() *flaw {
	_, err := c.decoder.ReadToken()
	for err == nil && c.decoder.PeekKind() != '}' && len(c.block.Names) <= format.MaxColumns {
		var quoted jsontext.Value
		if quoted, err = c.decoder.ReadValue(); err != nil {
			break
		}
		key := []byte(quoted[1 : len(quoted)-1])
		if bytes.IndexByte(key, '\\') >= 0 {
			if c.key, err = jsontext.AppendUnquote(c.key[:0], quoted); err != nil {
				return c.halfCharacter(quoted)
			}
			key = c.key
		}
		if f := c.field(c.block.Index(key)); f != nil {
			return f
		}
	}
	if len(c.block.Names) > format.MaxColumns {
		return errTooWide
	}
	if err == nil {
		_, err = c.decoder.ReadToken()
	}
	if err != nil {
		return syntaxFlaw(err)
	}
	return nil
}

// errTooWide is a fault of the table, for which no one record can be set aside.
var errTooWide = &flaw{}

func (c *cutter) field(index int) *flaw {
	value, err := c.decoder.ReadValue()
	if err != nil {
		return syntaxFlaw(err)
	}
	b, cell := c.block, c.last(value, infer.Number)
	switch end := len(b.Data); value[0] {
	case 'n':
		cell = infer.Cell{}
	case 't', 'f':
		cell.Form = infer.Boolean
	case '"':
		if cell = (infer.Cell{Start: cell.Start + 1, End: cell.End - 1, Form: infer.String}); bytes.IndexByte(value, '\\') >= 0 {
			if b.Data, err = jsontext.AppendUnquote(b.Data, value); err != nil {
				return c.halfCharacter(value)
			}
			cell = b.Since(end, infer.String)
		}
	case '{', '[':
		if cell.Form = infer.Nested; bytes.ContainsAny(value, " \t\r\n") {
			b.Data = appendCompact(b.Data, value)
			cell = b.Since(end, infer.Nested)
		}
	}
	if earlier, repeated := b.Set(index, cell); repeated && (earlier.Form != cell.Form || !bytes.Equal(b.Text(earlier), b.Text(cell))) {
		return &flaw{c.offset(value), fmt.Sprintf("the key %q has two values", b.Names[index]), "Remove one, or " + keepWhole + "."}
	}
	return nil
}

// appendCompact leaves out the space between the tokens of valid JSON. The library's way would replace half a character.
func appendCompact(dst, value []byte) []byte {
	quoted, escaped := false, false
	for _, c := range value {
		if quoted || c > ' ' {
			dst = append(dst, c)
		}
		quoted, escaped = quoted != (c == '"' && !escaped), c == '\\' && !escaped
	}
	return dst
}

// offset returns where in the record the value starts that was read last.
func (c *cutter) offset(value []byte) int { return int(c.decoder.InputOffset()) - len(value) }

func (c *cutter) last(value []byte, form infer.Form) infer.Cell {
	start := c.start + c.offset(value)
	return infer.Cell{Start: uint32(start), End: uint32(start + len(value)), Form: form}
}

func (c *cutter) halfCharacter(quoted []byte) *flaw {
	return &flaw{c.offset(quoted), `the string has half a character: a \u escape of a surrogate without its pair`, "Mend it, or " + keepWhole + "."}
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
