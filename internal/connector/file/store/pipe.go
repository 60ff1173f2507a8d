package store

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
)

// pipe keeps a stream in a temporary file, since a table may have to be read again with wider types.
type pipe struct {
	name string
	open func() (io.ReadCloser, error)

	start sync.Once
	spool *os.File
	// size and err are set once filled is closed.
	filled chan struct{}
	size   int64
	err    error
}

func newPipe(name string, open func() (io.ReadCloser, error)) *pipe {
	return &pipe{name: name, open: open, filled: make(chan struct{})}
}

func (p *pipe) Name() string     { return filepath.Base(p.name) }
func (p *pipe) Location() string { return connector.PipeLocation }

func (p *pipe) List(ctx context.Context) ([]File, error) {
	p.start.Do(func() {
		if p.spool, p.err = os.CreateTemp("", "intact-pipe-"); p.err != nil {
			close(p.filled)
			return
		}
		// Where an open file can lose its name, even a killed run leaves nothing behind.
		_ = os.Remove(p.spool.Name())
		go p.fill() // a read of a pipe cannot be cancelled
	})
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-p.filled:
	}
	if p.err != nil {
		return nil, fault.Fail("keeping %s in a temporary file: %w", p.name, p.err).Fix("Set TMPDIR to a folder with room for all of the input.")
	}
	open := func(context.Context) (Content, error) { return spooled{io.NewSectionReader(p.spool, 0, p.size)}, nil }
	return []File{{Path: p.name, Size: p.size, Open: open}}, nil
}

func (p *pipe) fill() {
	defer close(p.filled)
	var stream io.ReadCloser
	if stream, p.err = p.open(); p.err == nil {
		defer stream.Close()
		p.size, p.err = io.Copy(p.spool, stream)
	}
}

func (p *pipe) Close() error {
	p.start.Do(func() {})
	if p.spool == nil {
		return nil
	}
	err := p.spool.Close()
	if removal := os.Remove(p.spool.Name()); !errors.Is(removal, os.ErrNotExist) {
		err = errors.Join(err, removal)
	}
	return err
}

type spooled struct{ *io.SectionReader }

func (spooled) Close() error { return nil }
