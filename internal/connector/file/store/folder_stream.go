package store

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/intact-el/intact/internal/fault"
)

// Scratch is a temporary file that is gone once it is closed.
type Scratch struct{ *os.File }

// NewScratch returns an empty file in TMPDIR.
func NewScratch() (Scratch, error) {
	file, err := os.CreateTemp("", "intact-")
	if err != nil {
		return Scratch{}, noScratch(err)
	}
	// Where an open file can lose its name, even a killed run leaves nothing behind.
	_ = os.Remove(file.Name())
	return Scratch{file}, nil
}

func noScratch(err error) error {
	return fault.Fail("writing a temporary file: %w", err).Fix("Set TMPDIR to a folder with room for all of the rows.")
}

func (s Scratch) Write(p []byte) (int, error) {
	n, err := s.File.Write(p)
	if err != nil {
		return n, noScratch(err)
	}
	return n, nil
}

// Reader returns what has been written, from its start.
func (s Scratch) Reader() io.Reader { return io.NewSectionReader(s.File, 0, 1<<62) }

func (s Scratch) Close() error {
	err := s.File.Close()
	_ = os.Remove(s.Name())
	return err
}

// stream is a Folder that is always empty. A file waits in TMPDIR, so that a run that fails or starts over has sent nothing.
type stream struct {
	name string
	open func() (io.WriteCloser, error)
}

func streamTo(name string, open func() (io.WriteCloser, error)) Destination {
	return Destination{Folder: &stream{name, open}, Name: filepath.Base(name), Stream: true}
}

type keptOpen struct{ io.Writer }

func (keptOpen) Close() error { return nil }

func (s *stream) Path(string) string                                      { return s.name }
func (*stream) Location(string) string                                    { return "" }
func (*stream) Find(context.Context, string) (*File, error)               { return nil, nil }
func (*stream) Below(context.Context, string) (map[string]File, error)    { return nil, nil }
func (s *stream) Hold(context.Context, string, func(error)) (Hold, error) { return s, nil }
func (*stream) Remove(context.Context, string) error                      { return nil }
func (*stream) Release()                                                  {}
func (*stream) Close() error                                              { return nil }

func (s *stream) Create(context.Context, string) (Draft, error) {
	scratch, err := NewScratch()
	return streamDraft{scratch, s}, err
}

type streamDraft struct {
	Scratch
	to *stream
}

func (streamDraft) Close() error { return nil }
func (d streamDraft) Abort()     { _ = d.Scratch.Close() }

func (d streamDraft) Commit(ctx context.Context) error {
	defer d.Abort()
	done := make(chan error, 1)
	go func() { // a write to a pipe cannot be cancelled
		out, err := d.to.open()
		if err == nil {
			_, err = io.Copy(out, d.Reader())
			err = errors.Join(err, out.Close())
		}
		done <- err
	}()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case err := <-done:
		return unwritable(d.to.name, err)
	}
}
