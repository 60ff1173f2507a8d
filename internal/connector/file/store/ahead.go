package store

import (
	"bytes"
	"context"
	"io"
	"slices"
	"sync"
)

const (
	filesAhead   = 16
	largestAhead = 1 << 20
)

// ReadAhead returns the same files. Opening one starts to fetch the small objects that follow it,
// each of which would otherwise take a round trip of its own.
func ReadAhead(files []File) []File {
	a := &ahead{files: files, fetches: map[int]func() ([]byte, error){}}
	eager := slices.Clone(files)
	for i, file := range files {
		if file.Version != "" && file.Size <= largestAhead {
			eager[i].Open = func(ctx context.Context) (Content, error) { return a.open(ctx, i) }
		}
	}
	return eager
}

type ahead struct {
	files []File

	mu sync.Mutex
	// fetches are those of the files that have yet to be opened.
	fetches map[int]func() ([]byte, error)
	// last is the file that was opened last.
	last int
}

func (a *ahead) open(ctx context.Context, index int) (Content, error) {
	// A fetch that failed may only have outlived the context of an earlier read.
	if fetch := a.advance(ctx, index); fetch != nil {
		if content, err := fetch(); err == nil {
			return spooled{io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))}, nil
		}
	}
	return a.files[index].Open(ctx)
}

// advance returns the fetch of a file, or nil. It looks ahead only while files are opened in turn.
func (a *ahead) advance(ctx context.Context, index int) func() ([]byte, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	own, inTurn := a.fetches[index], index > a.last && index <= a.last+filesAhead
	a.last = max(a.last, index)
	if !inTurn && own == nil {
		a.last = index
	}
	for i := range a.fetches {
		if i == index || i < index-filesAhead || i > index+2*filesAhead {
			delete(a.fetches, i)
		}
	}
	for i := index + 1; inTurn && i <= index+filesAhead && i < len(a.files); i++ {
		if file := a.files[i]; a.fetches[i] == nil && file.Size <= largestAhead {
			fetch := sync.OnceValues(func() ([]byte, error) { return file.whole(ctx) })
			a.fetches[i] = fetch
			go fetch() //nolint:errcheck // open gets the result
		}
	}
	return own
}

func (f File) whole(ctx context.Context) ([]byte, error) {
	content, err := f.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	stored := make([]byte, f.Size)
	_, err = io.ReadFull(content, stored)
	return stored, err
}
