package testbed

import (
	"bytes"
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
	delay    time.Duration
	watcher  func(*Message, Moment)
}

// A link is a client's connection and the one made for it to the server.
type link struct {
	client, server net.Conn
	// sending is held while a watched message is on its way, so that its answer cannot overtake it.
	sending    sync.Mutex
	unanswered []*Message
}

// A Message is what a client sent at once, up to 32 KiB.
type Message struct {
	Data []byte
	// Cut closes the message's connection.
	Cut func()
}

// A Moment is a point on a message's way.
type Moment string

const (
	// Unsent messages have not reached the server.
	Unsent Moment = "unsent"
	// Sent messages are being worked on.
	Sent Moment = "sent"
	// Answered messages have an answer that has not reached the client.
	Answered Moment = "answered"
)

// A fault strikes once, when so many bytes have passed in all.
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

// Watch has see called at each moment of each later message, while its connection waits. Nil ends the watch.
func (p *FaultProxy) Watch(see func(*Message, Moment)) { p.locked(func() { p.watcher = see }) }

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

// lastWords is how long a server may go on answering a client that is gone. It is well within the time that a run waits for a dead one's hold.
const lastWords = 500 * time.Millisecond

// drop needs the lock held.
func (p *FaultProxy) drop(l *link) {
	_, _ = l.client.Close(), l.server.(*net.TCPConn).CloseWrite()
	_ = l.server.SetReadDeadline(time.Now().Add(lastWords))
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
		var see func(*Message, Moment)
		p.locked(func() { see = p.watcher })
		pass := func() { err = p.pass(l, d, buffer[:n], to) }
		switch {
		case see == nil:
			pass()
		case d == ToServer:
			l.send(&Message{bytes.Clone(buffer[:n]), func() { p.locked(func() { p.drop(l) }) }}, see, pass)
		default:
			l.answer(see, pass)
		}
		if err != nil {
			return
		}
	}
}

func (l *link) send(m *Message, see func(*Message, Moment), pass func()) {
	l.sending.Lock()
	defer l.sending.Unlock()
	see(m, Unsent)
	pass()
	see(m, Sent)
	l.unanswered = append(l.unanswered, m)
}

func (l *link) answer(see func(*Message, Moment), pass func()) {
	l.sending.Lock()
	answered := l.unanswered
	l.unanswered = nil
	l.sending.Unlock()
	for _, m := range answered {
		see(m, Answered)
	}
	pass()
}

func (p *FaultProxy) pass(l *link, d Direction, data []byte, to net.Conn) error {
	for len(data) > 0 {
		allowed, delay, strike := p.admit(l, d, len(data))
		time.Sleep(delay)
		_, err := to.Write(data[:allowed])
		strike()
		if err != nil {
			return err
		}
		data = data[allowed:]
	}
	return nil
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
		if !p.stalled {
			break
		}
		p.changed.Wait()
	}
	strike = func() {}
	if f := p.faults[d]; f != nil && p.passed[d]+int64(n) >= f.at {
		n, strike, p.faults[d] = int(f.at-p.passed[d]), f.strike, nil
	}
	p.passed[d] += int64(n)
	return n, p.delay, strike
}
