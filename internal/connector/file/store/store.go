// Package store is where the bytes of files come from: a disk, a pipe or, in a package below, a bucket.
package store

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"time"

	"github.com/intact-el/intact/internal/fault"
)

// Store holds the files that one address names. It is safe for concurrent use.
type Store interface {
	// Name is the base name of the file or folder, which names the table.
	Name() string
	// Location identifies the files whatever address led to them.
	Location() string
	// List returns at least one file, ordered by path.
	List(ctx context.Context) ([]File, error)
	Close() error
}

// File is one version of a file. It can be read any number of times.
type File struct {
	// Path is how messages name it. Its extensions give the format and compression.
	Path     string
	Size     int64
	Modified time.Time
	// Touched moves with every write, even one that puts Modified back. It is 0 where the system has no such time.
	Touched int64
	// Version is set where a store tags content, as with an ETag. Every read is then of that version.
	Version string
	// Open returns the bytes as they are stored. Reading to their end fails if the file has changed.
	Open func(ctx context.Context) (Content, error)
}

// Location identifies the file whatever address led to it.
func (f File) Location() string {
	if f.Version != "" {
		return f.Path
	}
	return filepath.ToSlash(absolute(f.Path))
}

// ErrNoMatch is wrapped by List's error for a folder or glob that has no file.
var ErrNoMatch = errors.New("no file matches")

// NoMatch is that error.
func NoMatch(address string) error {
	return fault.Refuse("%w %s", ErrNoMatch, address).Fix("Check the path. Hidden files, and folders that start with _, are left out.")
}

// Content is an open file. ReadAt serves formats that keep an index at their end.
type Content interface {
	io.ReadCloser
	io.ReaderAt
}
