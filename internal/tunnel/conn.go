package tunnel

import (
	"cmp"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	relayBuffer = 128 << 10
	// flushGrace is how long Close waits for a driver's last words to leave.
	flushGrace = 100 * time.Millisecond
)

// conn gives an SSH channel what drivers need of a socket to cancel their work: deadlines, and a Close
// that unblocks at once. Each direction has its own pipe, so that an error which the server sent before
// it hung up can still be read after a write has failed.
type conn struct {
	in, out net.Conn
	remote  net.Addr
	line    *line
	closed  atomic.Bool
	finish  func()
}

func newConn(channel net.Conn, remote net.Addr, line *line, release func()) *conn {
	in, fromServer := net.Pipe()
	out, toServer := net.Pipe()
	flushed := make(chan struct{})
	go func() {
		defer fromServer.Close()
		relay(fromServer, channel)
	}()
	go func() {
		defer close(flushed)
		defer toServer.Close()
		relay(channel, toServer)
	}()
	return &conn{in: in, out: out, remote: remote, line: line, finish: sync.OnceFunc(func() {
		select {
		case <-flushed:
		case <-time.After(flushGrace):
		}
		go channel.Close() // it blocks on a stalled line
		release()
	})}
}

// relay drops its error, which the other end of the pipe learns of by its closing.
func relay(to io.Writer, from io.Reader) {
	_, _ = io.CopyBuffer(to, from, make([]byte, relayBuffer))
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.in.Read(p)
	return n, c.explain("read", err)
}

func (c *conn) Write(p []byte) (int, error) {
	n, err := c.out.Write(p)
	if errors.Is(err, io.ErrClosedPipe) {
		err = syscall.EPIPE
	}
	return n, c.explain("write", err)
}

// explain returns the error that a socket would. A lost tunnel never passes for a clean end.
func (c *conn) explain(op string, err error) error {
	switch {
	case err == nil:
		return nil
	case c.closed.Load():
		err = net.ErrClosed
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = os.ErrDeadlineExceeded
	default:
		if err = cmp.Or(c.line.failure(), err); errors.Is(err, io.EOF) {
			return io.EOF
		}
	}
	return &net.OpError{Op: op, Net: c.remote.Network(), Addr: c.remote, Err: err}
}

func (c *conn) Close() error {
	c.closed.Store(true)
	err := errors.Join(c.in.Close(), c.out.Close())
	c.finish()
	return err
}

func (c *conn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

// A pipe refuses a deadline once its other end has closed. A socket does not, and the next call tells why.

func (c *conn) SetReadDeadline(t time.Time) error {
	_ = c.in.SetReadDeadline(t)
	return nil
}

func (c *conn) SetWriteDeadline(t time.Time) error {
	_ = c.out.SetWriteDeadline(t)
	return nil
}

func (c *conn) LocalAddr() net.Addr { return c.line.LocalAddr() }

// RemoteAddr can be dialled again, as PostgreSQL's driver does to cancel a query.
func (c *conn) RemoteAddr() net.Addr { return c.remote }

// farAddr is an address as the SSH server sees it. It is no *net.TCPAddr, so nobody takes its loopback for ours.
type farAddr struct{ network, address string }

func (a farAddr) Network() string { return a.network }
func (a farAddr) String() string  { return a.address }
