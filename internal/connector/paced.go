package connector

import (
	"net"
	"sync/atomic"
	"time"
)

const (
	// A reply is long from longReply on. A read of it that gets less than worthwhileRead is followed by a pause.
	longReply      = 1 << 20
	worthwhileRead = 192 << 10
	gatheringPause = 3 * time.Millisecond
)

// Paced returns a socket in which a long reply gathers. A reader that keeps up
// would otherwise be woken for each of the server's small writes, at a cost to both.
// It belongs below TLS, whose reads are short however much is waiting.
func Paced(socket net.Conn) net.Conn {
	if _, direct := socket.(*net.TCPConn); !direct { // a tunnel or a Unix socket has too little room to gather in
		return socket
	}
	return &paced{Conn: socket}
}

type paced struct {
	net.Conn
	// replied counts the bytes since the last write.
	replied atomic.Int64
	drained bool
}

func (c *paced) Write(p []byte) (int, error) {
	c.replied.Store(0)
	return c.Conn.Write(p)
}

func (c *paced) Read(p []byte) (int, error) {
	if c.drained && c.replied.Load() > longReply {
		time.Sleep(gatheringPause)
	}
	n, err := c.Conn.Read(p)
	c.replied.Add(int64(n))
	c.drained = n < min(len(p), worthwhileRead)
	return n, err
}
