package tunnel

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/intact-el/intact/internal/testbed"
	"github.com/intact-el/intact/internal/tunnel/tunneltest"
)

// database is a name that only the SSH server can resolve.
const database = "db.invalid:5432"

type rig struct {
	*Tunnel
	server *tunneltest.Server
	// wire stands between the tunnel and its server.
	wire *testbed.FaultProxy
}

func echo(c net.Conn) { _, _ = io.Copy(c, c) }

func newRig(t *testing.T, serve func(net.Conn)) rig {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			c, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer c.Close()
				serve(c)
			}()
		}
	}()
	server := tunneltest.Start(t, map[string]string{database: listener.Addr().String(), "down.invalid:1": "no port"})
	wire := testbed.Proxy(t, server.Addr)
	isolate(t, map[string]string{"known_hosts": knownhosts.Line([]string{wire.Addr}, server.HostKey)})
	config, err := ParseLogin(tunneltest.User + "@" + wire.Addr)
	if err != nil {
		t.Fatal(err)
	}
	config.Password = tunneltest.Password
	return rig{New(*config, ""), server, wire}
}

func (r rig) dial(t *testing.T) net.Conn {
	t.Helper()
	c, err := r.Dial(t.Context(), "tcp", database)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func wantEcho(t *testing.T, c net.Conn, size int) {
	t.Helper()
	sent, got := make([]byte, size), make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(sent)
	go func() { _, _ = c.Write(sent) }()
	if _, err := io.ReadFull(c, got); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("%d bytes did not come back unchanged: %v", size, err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

func TestConnectionsShareOneLoginThatEndsWithTheLast(t *testing.T) {
	r := newRig(t, echo)
	first := r.dial(t)
	var all sync.WaitGroup
	for i := range 4 {
		c := r.dial(t)
		all.Go(func() {
			defer c.Close()
			wantEcho(t, c, 3<<20+i)
		})
	}
	all.Wait()
	wantEcho(t, first, 1)
	if logins := r.server.Logins.Load(); logins != 1 {
		t.Errorf("%d logins", logins)
	}
	if remote := first.RemoteAddr(); remote.Network() != "tcp" || remote.String() != database {
		t.Errorf("the remote address %v cannot be dialled again", remote)
	}
	_ = first.Close()
	eventually(t, "the logout", func() bool { return r.server.Sessions.Load() == 0 })
	wantEcho(t, r.dial(t), 1)
}

func TestDeadlinesLeaveTheConnectionUsable(t *testing.T) {
	c := newRig(t, echo).dial(t)
	time.AfterFunc(20*time.Millisecond, func() { _ = c.SetDeadline(time.Now()) })
	_, err := c.Read(make([]byte, 1))
	if timeout, ok := errors.AsType[net.Error](err); !ok || !timeout.Timeout() || !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("got %v", err)
	}
	_ = c.SetDeadline(time.Time{})
	wantEcho(t, c, 100)
}

func TestAStalledLineBlocksNoDeadlineCloseOrContext(t *testing.T) {
	r := newRig(t, echo)
	reader, writer := r.dial(t), r.dial(t)
	r.wire.Stall()

	_ = writer.SetWriteDeadline(time.Now().Add(100 * time.Millisecond))
	if _, err := writer.Write(make([]byte, 16<<20)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("write: %v", err)
	}
	time.AfterFunc(20*time.Millisecond, func() { _ = reader.Close() })
	if _, err := reader.Read(make([]byte, 1)); !errors.Is(err, net.ErrClosed) {
		t.Errorf("read: %v", err)
	}
	for _, step := range []string{"opening a channel", "logging in"} {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		if _, err := r.Dial(ctx, "tcp", database); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s: %v", step, err)
		}
		cancel()
		_ = writer.Close()
	}
}

func TestKeepalivesHoldAnIdleLineAndEndASilentOne(t *testing.T) {
	r := newRig(t, echo)
	r.keepalive = 300 * time.Millisecond
	c := r.dial(t)
	eventually(t, "keepalives", func() bool { return r.server.Keepalives.Load() > missedKeepalives })
	wantEcho(t, c, 1)

	r.wire.Stall()
	_, err := c.Read(make([]byte, 1))
	wantError(t, err, "the ssh tunnel through", "no answer to keepalives")
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		t.Error("a driver would take it for its own deadline, and read again")
	}
}

func TestALostTunnelIsNoEndOfFileAndIsMadeAgain(t *testing.T) {
	r := newRig(t, func(c net.Conn) {
		_, _ = io.ReadFull(c, make([]byte, 1))
		_, _ = c.Write(make([]byte, 4<<20))
	})
	for range 20 { // a read or a write may be the first to fail
		c := r.dial(t)
		r.wire.CutAfter(testbed.ToClient, 1<<20)
		_, _ = c.Write([]byte{1})
		_, err := io.Copy(io.Discard, c)
		wantError(t, err, "the ssh tunnel through", "was lost")
	}
}

func TestLastWordsArriveBothWays(t *testing.T) {
	t.Run("from the server, after a failed write", func(t *testing.T) {
		c := newRig(t, func(c net.Conn) { _, _ = c.Write([]byte("disk full")) }).dial(t)
		eventually(t, "a write to fail", func() bool {
			_, err := c.Write([]byte("row"))
			return err != nil
		})
		if got, err := io.ReadAll(c); string(got) != "disk full" || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
	})
	t.Run("from the client, just before it closes", func(t *testing.T) {
		heard := make(chan []byte)
		c := newRig(t, func(c net.Conn) {
			words, _ := io.ReadAll(c)
			heard <- words
		}).dial(t)
		_, _ = c.Write([]byte("quit"))
		_ = c.Close()
		if got := <-heard; string(got) != "quit" {
			t.Errorf("got %q", got)
		}
	})
}

func TestARefusedForwardNamesItsCause(t *testing.T) {
	r := newRig(t, echo)
	_, err := r.Dial(t.Context(), "tcp", "other.invalid:1")
	wantError(t, err, "may not forward to other.invalid:1", "AllowTcpForwarding")
	_, err = r.Dial(t.Context(), "tcp", "down.invalid:1")
	wantError(t, err, "cannot reach down.invalid:1", "as the SSH server sees them")
	eventually(t, "the logout", func() bool { return r.server.Sessions.Load() == 0 })
}
