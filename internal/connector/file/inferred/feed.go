package inferred

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/intact-el/intact/internal/connector/file/store"
	"github.com/intact-el/intact/internal/infer"
)

// Reader cuts one file into blocks.
type Reader interface {
	// Next fills a block, perhaps with no records, or returns io.EOF after the file's clean end.
	// Several goroutines call it at once, each with its own block. Every file that has
	// columns gives at least one block.
	Next(block *infer.Block) error
	// Notation adds what the file's syntax shows to what the user stated.
	Notation(stated infer.Notation) infer.Notation
	// Layout says how the file is read, for Inference.Layout.
	Layout() string
	// Close follows the last call of Next.
	Close() error
}

// Opener starts to read a file. Files are opened in order, one at a time.
type Opener func(ctx context.Context, file store.File) (Reader, error)

// feed hands the blocks of many files to several lanes, each block once.
// A lane takes a file of its own while there are any, and then helps with another's.
type feed struct {
	open Opener
	// lenient and whole are asked of every block.
	lenient bool
	whole   string

	mu      sync.Mutex
	waiting []store.File
	opened  int
	active  []*openFile
}

type openFile struct {
	Reader
	number, lanes int

	// busy is shared by the calls of Next. An error waits for them, so that the file's first is the one reported.
	busy     sync.RWMutex
	mu       sync.Mutex
	failed   error
	failedAt int64
}

func (f *openFile) next(block *infer.Block) error {
	if err := f.try(block); err == nil || err == io.EOF { //nolint:errorlint // only the bare value is a clean end
		return err
	}
	f.busy.Lock()
	defer f.busy.Unlock()
	return f.failed
}

func (f *openFile) try(block *infer.Block) error {
	f.busy.RLock()
	defer f.busy.RUnlock()
	block.Malformed = block.Malformed[:0]
	err := f.Next(block)
	if err != nil && err != io.EOF { //nolint:errorlint // as above
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.failed == nil || block.Offset < f.failedAt {
			f.failed, f.failedAt = err, block.Offset
		}
	}
	return err
}

// drain calls use with blocks until no file has any left.
func (f *feed) drain(ctx context.Context, use func(*infer.Block) error) error {
	block := infer.Block{Lenient: f.lenient, Whole: f.whole}
	for {
		file, err := f.join(ctx)
		if file == nil {
			return err
		}
		for err == nil {
			if err = context.Cause(ctx); err == nil {
				err = file.next(&block)
			}
			if err == io.EOF { //nolint:errorlint // only the bare value is a clean end
				err = nil
				break
			}
			if block.Number = file.number; err == nil {
				err = use(&block)
			}
		}
		if closing := f.leave(file); err != nil {
			return err
		} else if closing != nil {
			return closing
		}
	}
}

func (f *feed) join(ctx context.Context) (*openFile, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.waiting) > 0 {
		reader, err := f.open(ctx, f.waiting[0])
		if err != nil {
			return nil, err
		}
		f.waiting, f.active = f.waiting[1:], append(f.active, &openFile{Reader: reader, number: f.opened})
		f.opened++
	}
	if len(f.active) == 0 {
		return nil, nil
	}
	file := f.active[len(f.active)-1]
	file.lanes++
	return file, nil
}

// leave follows the end of a file or an error, so no other lane need join it.
func (f *feed) leave(file *openFile) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.active = slices.DeleteFunc(f.active, func(other *openFile) bool { return other == file })
	if file.lanes--; file.lanes > 0 {
		return nil
	}
	return file.Close()
}

// errEnough stops a drain that has seen what it came for.
var errEnough = errors.New("the sample is full")
