package bucket

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"

	"github.com/intact-el/intact/internal/connector/file/store"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/web"
)

const (
	// blockBytes is the least that ReadAt asks for, since a request takes as long as a megabyte does.
	blockBytes = 1 << 20
	keptBlocks = 8
	// resumptions is how often a download is taken up again without gaining a byte.
	resumptions = 3
)

// content reads one version of an object.
type content struct {
	*bucket
	ctx    context.Context
	object object
	whole  *stream

	mu sync.Mutex
	// blocks are those of the latest short reads, the oldest first.
	blocks []block
}

type block struct {
	offset int64
	bytes  func() ([]byte, error)
}

func (c *content) Read(p []byte) (int, error) {
	if c.whole == nil {
		c.whole = &stream{content: c, end: c.object.size}
	}
	return c.whole.Read(p)
}

func (c *content) Close() error {
	if c.whole != nil {
		c.whole.hangUp()
	}
	return nil
}

func (c *content) ReadAt(p []byte, offset int64) (n int, err error) {
	for at := offset; n < len(p) && err == nil; at = offset + int64(n) {
		switch rest := p[n:]; {
		case at < 0 || at >= c.object.size:
			return n, io.EOF
		case len(rest) >= blockBytes:
			rest = rest[:min(int64(len(rest)), c.object.size-at)]
			if err = c.fill(rest, at); err == nil {
				n += len(rest)
			}
		default:
			var bytes []byte
			if bytes, err = c.block(at - at%blockBytes)(); err == nil {
				n += copy(rest, bytes[at%blockBytes:])
			}
		}
	}
	return n, err
}

func (c *content) block(offset int64) func() ([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.blocks, func(b block) bool { return b.offset == offset }); i >= 0 {
		return c.blocks[i].bytes
	}
	fetch := sync.OnceValues(func() ([]byte, error) {
		bytes := make([]byte, min(blockBytes, c.object.size-offset))
		return bytes, c.fill(bytes, offset)
	})
	if c.blocks = append(c.blocks, block{offset, fetch}); len(c.blocks) > keptBlocks {
		c.blocks = slices.Delete(c.blocks, 0, 1)
	}
	return fetch
}

func (c *content) fill(p []byte, offset int64) error {
	s := &stream{content: c, at: offset, end: offset + int64(len(p))}
	defer s.hangUp()
	_, err := io.ReadFull(s, p)
	return err
}

// stream reads a range, and goes on where a lost connection has left it.
type stream struct {
	content *content
	at, end int64
	body    io.ReadCloser
}

func (s *stream) Read(p []byte) (n int, err error) {
	c := s.content
	if s.at == s.end {
		return 0, io.EOF
	}
	for try := 1; try <= resumptions; try++ {
		if s.body == nil {
			if err := web.Pause(c.ctx, try); err != nil {
				return 0, err
			}
			if s.body, err = s.request(); err != nil {
				return 0, err
			}
		}
		n, err = s.body.Read(p[:min(int64(len(p)), s.end-s.at)])
		if s.at += int64(n); err != nil || s.at == s.end {
			s.hangUp()
		}
		if n > 0 || err == nil {
			return n, nil
		}
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return 0, c.explain(c.ctx, "read all of", c.object.key, err)
}

func (s *stream) request() (io.ReadCloser, error) {
	c := s.content
	file := c.file(c.object)
	body, err := c.blobs.NewRangeReader(c.ctx, c.object.key, s.at, s.end-s.at, nil)
	if isMissing(err) || statusOf(err) == http.StatusRequestedRangeNotSatisfiable {
		return nil, store.Changed(file.Path)
	} else if err != nil {
		return nil, c.explain(c.ctx, "read", c.object.key, err)
	}
	switch served := detailsOf(body.As); {
	case served.version != c.object.version:
		err = store.Changed(file.Path)
	case served.encoding == "gzip" && !file.Compressed():
		err = fault.Refuse("%s is stored with Content-Encoding: gzip, which its name does not say", file.Path).Fix("Rename it, so that it ends in .gz.")
	case served.length > 0 && served.length != s.end-s.at:
		err = fault.Fail("the server answered with %d bytes of %s, and not with the %d from offset %d", served.length, file.Path, s.end-s.at, s.at).
			Fix("Check that it, and any proxy before it, serves ranges and leaves content as it is.")
	default:
		return body, nil
	}
	_ = body.Close()
	return nil, err
}

func (s *stream) hangUp() {
	if s.body != nil {
		_ = s.body.Close()
		s.body = nil
	}
}
