package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/intact-el/intact/internal/fault"
)

// Position is a place in a text. Both numbers count from 1, and the column counts characters.
type Position struct{ Line, Column int }

// After returns where text ends that starts at p.
func (p Position) After(text []byte) Position {
	if last := bytes.LastIndexByte(text, '\n'); last >= 0 {
		p, text = Position{p.Line + bytes.Count(text, []byte{'\n'}), 1}, text[last+1:]
	}
	p.Column += utf8.RuneCount(text)
	return p
}

// In names the place for a message.
func (p Position) In(path string) string {
	return fmt.Sprintf("%s, line %d, column %d", path, p.Line, p.Column)
}

// ErrTooLong is what a Window returns once it holds more than MaxRecordBytes.
var ErrTooLong = fmt.Errorf("the record is longer than the limit of %d MiB", MaxRecordBytes>>20)

// Window stands between a text and a streaming decoder. It keeps what has been read until that
// is released, which gives records as they were written, their places, and a bound on their size.
type Window struct {
	path     string
	text     io.Reader
	encoding Encoding
	held     bytes.Buffer
	// offset and start are where held starts.
	offset int64
	start  Position
	failed error
}

// NewWindow returns a window on the text of a file.
func NewWindow(path string, text io.Reader, encoding Encoding) *Window {
	return &Window{path: path, text: text, encoding: encoding, start: Position{1, 1}}
}

func (w *Window) Read(p []byte) (int, error) {
	if w.held.Len() > MaxRecordBytes {
		w.failed = ErrTooLong
		return 0, w.failed
	}
	n, err := w.text.Read(p[:min(len(p), ChunkBytes)])
	if w.held.Write(p[:n]); err != nil && !errors.Is(err, io.EOF) {
		w.failed = err
	}
	return n, err
}

// Offset returns where the text starts that has not been released.
func (w *Window) Offset() int64 { return w.offset }

// Until returns the text from the last release up to an offset. It is valid until the next read.
func (w *Window) Until(offset int64) []byte {
	return w.held.Bytes()[:min(max(offset-w.offset, 0), int64(w.held.Len()))]
}

// At returns the position of an offset.
func (w *Window) At(offset int64) Position { return w.start.After(w.Until(offset)) }

// Place names an offset for a message.
func (w *Window) Place(offset int64) string { return w.At(offset).In(w.path) }

// Release forgets the text before an offset, after a check of its encoding.
func (w *Window) Release(offset int64) error {
	text := w.Until(offset)
	if at := w.encoding.FirstInvalid(text); at >= 0 {
		return w.encoding.Invalid(w.Place(w.offset + int64(at)))
	}
	w.start, w.offset = w.start.After(text), w.offset+int64(len(text))
	w.held.Next(len(text))
	return nil
}

// Blame returns why a decoder failed at an offset, or nil if that is down to the syntax.
// Remedy is for a record that is too long.
func (w *Window) Blame(offset int64, remedy string) error {
	switch {
	case errors.Is(w.failed, ErrTooLong):
		return fault.Fail("%s: %w", w.Place(w.offset), w.failed).Fix("%s", remedy)
	case w.failed != nil:
		return ReadError(w.Place(w.offset+int64(w.held.Len())), w.failed)
	}
	text := w.Until(offset + utf8.UTFMax)
	at := w.encoding.FirstInvalid(text)
	if nul := bytes.IndexByte(text, 0); at < 0 && nul >= 0 && w.offset+int64(nul) < 4 { // UTF-16 without its byte-order mark
		at = nul
	}
	if at >= 0 && w.offset+int64(at) <= offset {
		return w.encoding.Invalid(w.Place(w.offset + int64(at)))
	}
	return nil
}
