// Package markup reads XML as a stream of tokens, within limits. It never reads a DTD, so it neither expands nor fetches an entity.
package markup

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/fault"
)

// MaxDepth bounds the nesting of elements.
const MaxDepth = 1000

// Decoder is an xml.TokenReader that leaves the prefixes of names as they are written.
// Its user releases the window at the end of each record.
type Decoder struct {
	*format.Window
	// Open are the elements that have started and not ended.
	Open []xml.StartElement
	// Start is the offset of the last token.
	Start int64

	raw     *xml.Decoder
	tooLong string
}

// NewDecoder returns a decoder of a window. TooLong is the remedy for a record that is.
func NewDecoder(window *format.Window, tooLong string) *Decoder {
	d := &Decoder{Window: window, raw: xml.NewDecoder(window), tooLong: tooLong}
	// The text is already UTF-8, whatever its declaration says.
	d.raw.CharsetReader = func(_ string, text io.Reader) (io.Reader, error) { return text, nil }
	return d
}

// End returns the offset after the last token.
func (d *Decoder) End() int64 { return d.raw.InputOffset() }

// Token returns the next token, which is valid until the next call, or io.EOF after a clean end.
func (d *Decoder) Token() (xml.Token, error) {
	d.Start = d.End()
	token, err := d.raw.RawToken()
	if err != nil {
		return nil, d.explain(err)
	}
	switch t := token.(type) {
	case xml.StartElement:
		if d.Open = append(d.Open, t); len(d.Open) > MaxDepth {
			return nil, fault.Fail("%s: the XML is nested deeper than the limit of %d levels", d.Place(d.Start), MaxDepth).Fix("Flatten it.")
		}
	case xml.EndElement:
		last := len(d.Open) - 1
		if last < 0 {
			return nil, d.bad(d.Start, "</"+Name(t.Name)+"> closes nothing")
		}
		if d.Open[last].Name != t.Name {
			return nil, d.bad(d.Start, "</"+Name(t.Name)+"> stands where <"+Name(d.Open[last].Name)+"> is to be closed")
		}
		d.Open = d.Open[:last]
	case xml.CharData:
		if len(d.Open) == 0 && !IsSpace(t) {
			return nil, d.bad(d.Start, "text stands outside every element")
		}
	default:
		return token, nil
	}
	if at := surrogateReference(d.Until(d.End())[d.Start-d.Offset():]); at >= 0 {
		return nil, d.bad(d.Start+int64(at), "the reference is to half a character, a surrogate").Fix("Write the character itself, or one reference to it, such as &#x1F600;.")
	}
	return token, nil
}

// surrogateReference finds in a token what the library would silently replace with U+FFFD, or returns -1.
func surrogateReference(written []byte) int {
	for rest := written; !bytes.HasPrefix(written, []byte("<![CDATA[")); {
		_, after, found := bytes.Cut(rest, []byte("&#"))
		if !found {
			break
		}
		number, _, _ := bytes.Cut(after, []byte(";"))
		base := 10
		if hex, ok := bytes.CutPrefix(number, []byte("x")); ok {
			number, base = hex, 16
		}
		if code, err := strconv.ParseInt(string(number), base, 32); err == nil && utf16.IsSurrogate(rune(code)) {
			return len(written) - len(after) - len("&#")
		}
		rest = after
	}
	return -1
}

func (d *Decoder) explain(err error) error {
	if cause := d.Blame(d.End(), d.tooLong); cause != nil {
		return cause
	}
	what := strings.TrimPrefix(err.Error(), "xml: ")
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		what = syntax.Msg
	}
	switch {
	case err == io.EOF && len(d.Open) == 0: //nolint:errorlint // only the bare value is a clean end
		return io.EOF
	case errors.Is(err, io.EOF):
		return d.bad(d.End(), "it ends before <"+Name(d.Open[len(d.Open)-1].Name)+"> is closed").Fix("Check that it was written in full.")
	case strings.Contains(what, "entity"):
		return d.bad(d.End(), what).Fix("Write & as &amp;. An entity that a DTD defines is never expanded or fetched: put its text in its place.")
	}
	return d.bad(d.End(), what)
}

func (d *Decoder) bad(offset int64, what string) *fault.Error {
	if cause, ok := errors.AsType[*fault.Error](d.Blame(offset, d.tooLong)); ok {
		return cause
	}
	return fault.Fail("%s: bad XML: %s", d.Place(offset), what).Fix("Mend the XML there.")
}

// Name returns a name as it is written.
func Name(name xml.Name) string {
	if name.Space == "" {
		return name.Local
	}
	return name.Space + ":" + name.Local
}

// IsSpace reports whether text is only what XML counts as white space.
func IsSpace(text []byte) bool { return len(bytes.TrimLeft(text, " \t\r\n")) == 0 }
