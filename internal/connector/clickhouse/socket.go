package clickhouse

import (
	"io"
	"net"
	"time"
)

// farewell bounds the wait for a server to close its side of a connection.
const farewell = 250 * time.Millisecond

// socket is a connection that ends in two steps. Close interrupts it, and release frees it.
type socket interface {
	net.Conn
	// release waits up to patience for the server to close its side.
	release(patience time.Duration)
}

func newSocket(c net.Conn) socket {
	if direct, ok := c.(*net.TCPConn); ok {
		return directSocket{direct}
	}
	return tunnelSocket{c}
}

type tunnelSocket struct{ net.Conn }

func (s tunnelSocket) release(time.Duration) { s.Close() }

// directSocket never closes on unread data. That would reset the connection, which
// ClickHouse logs as an error and clickhouse-local does not always survive.
type directSocket struct{ *net.TCPConn }

func (s directSocket) Close() error {
	_ = s.SetReadDeadline(time.Now())
	return s.CloseWrite()
}

func (s directSocket) release(patience time.Duration) {
	_ = s.CloseWrite()
	_ = s.SetReadDeadline(time.Now().Add(patience))
	_, _ = io.Copy(io.Discard, s.TCPConn)
	s.TCPConn.Close()
}
