package columnar

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/connector/file/store"
	"github.com/intact-el/intact/internal/fault"
)

// source is a file's bytes. It remembers a failure of the store, which a library may
// wrap or swallow, and which must not be taken for damage.
type source struct {
	content store.Content
	failed  error
}

func (s *source) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, errors.New("an offset is negative")
	}
	n, err := s.content.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		s.failed = err
	}
	return n, err
}

// opened is a File and the bytes that it is read from.
type opened struct {
	File
	reader Reader
	file   store.File
	source *source
}

func (r Reader) open(ctx context.Context, file store.File) (*opened, error) {
	content, err := file.Open(ctx)
	if err != nil {
		return nil, err
	}
	o := &opened{reader: r, file: file, source: &source{content: content}}
	err = contain(func() (err error) {
		o.File, err = r.Open(file, io.NewSectionReader(o.source, 0, file.Size))
		return err
	})
	if err != nil {
		return nil, errors.Join(o.explain(file.Path, err), content.Close())
	}
	return o, nil
}

func (o *opened) close() error { return o.source.content.Close() }

// finish closes the file, and checks that it is still the one that was listed.
func (o *opened) finish(ctx context.Context) error {
	if err := o.close(); err != nil || o.file.Version != "" {
		return err
	}
	content, err := o.file.Open(ctx)
	if err != nil {
		return err
	}
	return content.Close()
}

// contain runs a step of a format's library, which may panic on damaged input.
func contain(step func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			if err, _ = cause.(error); err == nil {
				err = fmt.Errorf("%v", cause)
			}
		}
	}()
	return step()
}

// explain says where a step failed. Unless the error has a remedy of its own, the file is to blame.
func (o *opened) explain(place string, err error) error {
	if o.source.failed != nil {
		return format.ReadError(place, o.source.failed)
	}
	if explained, ok := errors.AsType[*fault.Error](err); ok {
		placed := *explained
		placed.Cause = fmt.Errorf("%s: %w", place, explained.Cause)
		return &placed
	}
	return fault.Fail("%s: the file is cut off, damaged or not %s (%s)", place, o.reader.Name, err.Error()).Fix("Copy or export the file again.")
}
