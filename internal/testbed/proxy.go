package testbed

import (
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/intact-el/intact/internal/testbed/client"
)

// A Direction is one way through a proxy.
type Direction int

const (
	ToServer Direction = iota
	ToClient
)

// A FaultProxy forwards TCP connections to a server and breaks them on demand.
type FaultProxy struct {
	// Addr is the host:port that the proxy listens on.
	Addr string

	mu       sync.Mutex
	changed  *sync.Cond // signals that stalled or links changed
	links    map[*link]struct{}
	accepted int
	passed   [2]int64
	faults   [2]*fault
	stalled  bool
	messages int
	// onMessage strikes when messages reaches its count.
	onMessage *fault
	striking  bool
	delay     time.Duration
}

// A link is a client's connection and the one made for it to the server.
type link struct {
	client, server net.Conn
	// asking is set from the start of a message until the server answers.
	asking bool
}

// A fault strikes once, when so many bytes or messages have passed in all.
type fault struct {
	at     int64
	strike func()
}

// Proxy starts a proxy on a loopback port for the server at hostport. It stops when the test ends.
func Proxy(t testing.TB, hostport string) *FaultProxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &FaultProxy{Addr: listener.Addr().String(), links: map[*link]struct{}{}}
	p.changed = sync.NewCond(&p.mu)
	var accepting, forwarding sync.WaitGroup
	accepting.Go(func() {
		for {
			accepted, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := client.Dial(t.Context(), "tcp", hostport)
			if err != nil {
				_ = accepted.Close()
				continue
			}
			l := &link{client: accepted, server: server}
			p.locked(func() { p.links[l] = struct{}{}; p.accepted++ })
			forwarding.Go(func() { p.forward(l, ToServer, accepted, server) })
			forwarding.Go(func() {
				p.forward(l, ToClient, server, accepted)
				// Closing on unread data resets the connection, which can end clickhouse-local.
				_, _ = io.Copy(io.Discard, server)
				_ = server.Close()
			})
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		accepting.Wait()
		p.Cut()
		forwarding.Wait()
	})
	return p
}

// Cut closes every open connection. New ones are still served.
func (p *FaultProxy) Cut() {
	p.locked(func() {
		for l := range p.links {
			p.drop(l)
		}
	})
}

// CutAfter cuts once n more bytes have passed in a direction, over all connections.
func (p *FaultProxy) CutAfter(d Direction, n int64) { p.After(d, n, p.Cut) }

// Stall holds back all data, on new connections too, until Resume.
func (p *FaultProxy) Stall() { p.locked(func() { p.stalled = true }) }

// StallAfter stalls once n more bytes have passed in a direction, over all connections.
func (p *FaultProxy) StallAfter(d Direction, n int64) { p.After(d, n, p.Stall) }

// Resume ends a stall.
func (p *FaultProxy) Resume() { p.locked(func() { p.stalled = false }) }

// After calls strike once n more bytes have passed in a direction; the
// connection that carried the last of them waits for it to return. It replaces
// any earlier fault in that direction that has not struck yet.
func (p *FaultProxy) After(d Direction, n int64, strike func()) {
	p.locked(func() { p.faults[d] = &fault{p.passed[d] + n, strike} })
}

// AfterMessages calls strike once n more messages have reached the server, and before its answer
// to the last can pass. A message is what a client has sent since it last got an answer.
func (p *FaultProxy) AfterMessages(n int, strike func()) {
	p.locked(func() {
		p.onMessage = &fault{int64(p.messages + n), func() {
			strike()
			p.locked(func() { p.striking = false })
		}}
	})
}

// Messages returns how many messages have reached the server.
func (p *FaultProxy) Messages() (n int) {
	p.locked(func() { n = p.messages })
	return n
}

// Delay waits before each piece of data, of at most 32 KiB, in either direction.
func (p *FaultProxy) Delay(d time.Duration) { p.locked(func() { p.delay = d }) }

// Bytes returns how many bytes have passed in a direction.
func (p *FaultProxy) Bytes(d Direction) (n int64) {
	p.locked(func() { n = p.passed[d] })
	return n
}

// Connections returns how many connections are open, and how many there have been.
func (p *FaultProxy) Connections() (open, total int) {
	p.locked(func() { open, total = len(p.links), p.accepted })
	return open, total
}

func (p *FaultProxy) locked(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
	p.changed.Broadcast()
}

// drop needs the lock held.
func (p *FaultProxy) drop(l *link) {
	_, _ = l.client.Close(), l.server.(*net.TCPConn).CloseWrite()
	_ = l.server.SetReadDeadline(time.Now().Add(100 * time.Millisecond))
	delete(p.links, l)
}

func (p *FaultProxy) forward(l *link, d Direction, from, to net.Conn) {
	defer p.locked(func() { p.drop(l) })
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		for data := buffer[:n]; len(data) > 0; {
			allowed, delay, strike := p.admit(l, d, len(data))
			time.Sleep(delay)
			_, err := to.Write(data[:allowed])
			strike()
			if err != nil {
				return
			}
			data = data[allowed:]
		}
	}
}

// admit waits out a stall, then says how many of n bytes may pass, after what
// delay, and what to call when they have.
func (p *FaultProxy) admit(l *link, d Direction, n int) (allowed int, delay time.Duration, strike func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for {
		if _, open := p.links[l]; !open {
			return n, 0, func() {} // the write fails and ends the forwarding
		}
		if !p.stalled && !p.striking {
			break
		}
		p.changed.Wait()
	}
	strike = func() {}
	if f := p.faults[d]; f != nil && p.passed[d]+int64(n) >= f.at {
		n, strike, p.faults[d] = int(f.at-p.passed[d]), f.strike, nil
	}
	if d == ToServer && !l.asking {
		if p.messages++; p.onMessage != nil && p.onMessage.at == int64(p.messages) {
			strike, p.striking = p.onMessage.strike, true
		}
	}
	l.asking = d == ToServer
	p.passed[d] += int64(n)
	return n, p.delay, strike
}
