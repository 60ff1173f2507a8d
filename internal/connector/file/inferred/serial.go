package inferred

import (
	"io"
	"iter"
	"sync"

	"github.com/intact-el/intact/internal/infer"
)

// Serial is the core of a Reader whose file can only be walked from its start to its end.
// The lanes take turns at the walk, and parse the values in parallel.
type Serial struct {
	path   string
	mu     sync.Mutex
	block  *infer.Block
	next   func() (error, bool)
	stop   func()
	failed error
	blocks int64
}

// Walk fills the block that it is given. Whenever that is full it calls more, which returns
// the next one, or nil if the walk is to end.
type Walk func(block *infer.Block, more func() *infer.Block) error

// NewSerial returns the blocks of a walk through a file.
func NewSerial(path string, walk Walk) *Serial {
	s := &Serial{path: path}
	s.next, s.stop = iter.Pull(func(yield func(error) bool) {
		stopped := false
		err := walk(s.block, func() *infer.Block {
			if stopped = stopped || !yield(nil); stopped {
				return nil
			}
			return s.block
		})
		if !stopped {
			yield(err)
		}
	})
	return s
}

func (s *Serial) Next(block *infer.Block) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	block.Start(s.path)
	block.Data, block.Size, block.Offset = block.Data[:0], 0, s.blocks
	if s.block, s.blocks = block, s.blocks+1; s.failed == nil {
		var more bool
		if s.failed, more = s.next(); !more {
			s.failed = io.EOF
		}
	}
	return s.failed
}

// Stop ends the walk.
func (s *Serial) Stop() { s.stop() }
