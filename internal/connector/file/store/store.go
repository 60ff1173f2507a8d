// Package store is where the bytes of files come from: a disk or a pipe.
package store

import (
	"context"
	"io"
	"time"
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
	// Open returns the bytes as they are stored. Reading to their end fails if the file has changed.
	Open func(ctx context.Context) (Content, error)
}

// Content is an open file. ReadAt serves formats that keep an index at their end.
type Content interface {
	io.ReadCloser
	io.ReaderAt
}
