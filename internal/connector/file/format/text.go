package format

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/intact-el/intact/internal/connector/file/store"
	"github.com/intact-el/intact/internal/fault"
)

// Encoding turns the bytes of files into UTF-8. The zero value reads UTF-8.
type Encoding struct {
	name  string
	other encoding.Encoding
}

// NewEncoding reads the option encoding, which may be empty.
func NewEncoding(name string) (Encoding, error) {
	if name == "" {
		return Encoding{}, nil
	}
	found, err := htmlindex.Get(name)
	if err != nil {
		return Encoding{}, fault.Refuse("unknown encoding %q", name).Fix("Use a name such as utf-8, utf-16, windows-1252, iso-8859-2, shift_jis or gbk.")
	}
	if found == unicode.UTF8 {
		return Encoding{}, nil
	}
	return Encoding{name: name, other: found}, nil
}

// Open returns a file's text, which may start with a byte-order mark and must pass FirstInvalid.
func (e Encoding) Open(ctx context.Context, file store.File) (io.ReadCloser, error) {
	raw, err := file.Bytes(ctx)
	if err != nil || e.other == nil {
		return raw, err
	}
	return struct {
		io.Reader
		io.Closer
	}{transform.NewReader(raw, unicode.BOMOverride(e.other.NewDecoder())), raw}, nil
}

// SkipMark returns a text without its byte-order mark, and with room to peek at a chunk of it.
func SkipMark(text io.Reader) *bufio.Reader {
	const mark = "\ufeff"
	buffered := bufio.NewReaderSize(&sticky{text: text}, ChunkBytes)
	for head, _ := buffered.Peek(len(mark)); string(head) == mark; head, _ = buffered.Peek(len(mark)) {
		_, _ = buffered.Discard(len(mark)) // it has been peeked at
	}
	return buffered
}

// sticky repeats its first error, which a peek would otherwise use up.
type sticky struct {
	text io.Reader
	err  error
}

func (s *sticky) Read(p []byte) (n int, _ error) {
	if s.err == nil {
		n, s.err = s.text.Read(p)
	}
	return n, s.err
}

// FirstInvalid returns where text from Open first shows that the encoding is wrong, or -1.
func (e Encoding) FirstInvalid(text []byte) int {
	if e.other != nil { // a decoder puts this in place of what it cannot read
		return bytes.IndexRune(text, utf8.RuneError)
	}
	if utf8.Valid(text) {
		return -1
	}
	for at := 0; ; {
		r, size := utf8.DecodeRune(text[at:])
		if r == utf8.RuneError && size == 1 {
			return at
		}
		at += size
	}
}

// Invalid is the error for text at a place, such as "a.csv, line 3", that is not in the encoding.
func (e Encoding) Invalid(place string) error {
	name := "UTF-8"
	if e.other != nil {
		name = e.name
	}
	return fault.Fail("%s: the text is not %s", place, name).
		Fix("Name the file's encoding with --encoding (encoding), such as --encoding windows-1252 or --encoding utf-16. " +
			"If it is compressed, its name must say so, or for a pipe --file-format, as in csv.gz.")
}

// ReadError is the error for a read that failed at a place.
func ReadError(place string, err error) error {
	if errors.Is(err, store.ErrBadArchive) {
		return fault.Fail("%s: %w", place, err).Fix("Copy or export the file again, and check that its extension names its compression.")
	}
	if _, explained := errors.AsType[*fault.Error](err); explained || errors.Is(err, context.Canceled) {
		return err
	}
	return fault.Fail("%s: %w", place, err)
}
