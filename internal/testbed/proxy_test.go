package testbed_test

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/intact-el/intact/internal/testbed"
)

func echoProxy(t *testing.T) *testbed.FaultProxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				_, _ = io.Copy(conn, conn)
			}()
		}
	}()
	return testbed.Proxy(t, listener.Addr().String())
}

func send(t *testing.T, p *testbed.FaultProxy, message string) net.Conn {
	conn, err := net.Dial("tcp", p.Addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	if _, err := io.WriteString(conn, message); err != nil {
		t.Fatal(err)
	}
	return conn
}

func expect(t *testing.T, conn net.Conn, want string) {
	t.Helper()
	_ = conn.SetReadDeadline(time.Now().Add(time.Minute))
	got := make([]byte, len(want))
	if _, err := io.ReadFull(conn, got); err != nil || string(got) != want {
		t.Fatalf("got %q, %v; want %q", got, err, want)
	}
}

func TestProxyCutsAtTheExactByteAndOnlyOnce(t *testing.T) {
	p := echoProxy(t)
	idle := send(t, p, "hello")
	expect(t, idle, "hello")

	p.CutAfter(testbed.ToClient, 4)
	if got, _ := io.ReadAll(send(t, p, "0123456789")); string(got) != "0123" {
		t.Errorf("got %q before the cut", got)
	}
	if _, err := idle.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the idle connection: got %v, want EOF", err)
	}
	expect(t, send(t, p, "0123456789"), "0123456789")
	if open, total := p.Connections(); open != 1 || total != 3 {
		t.Errorf("%d connections open of %d, want 1 of 3", open, total)
	}
}

func TestProxyStallsAndResumesWithNothingLost(t *testing.T) {
	p := echoProxy(t)
	p.StallAfter(testbed.ToClient, 4)
	conn := send(t, p, "0123456789")
	expect(t, conn, "0123")
	_ = conn.SetReadDeadline(time.Now().Add(100 * time.Millisecond))
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("while stalled: got %v, want a timeout", err)
	}
	p.Resume()
	expect(t, conn, "456789")
}

func TestProxyDelaysBothWays(t *testing.T) {
	p := echoProxy(t)
	p.Delay(20 * time.Millisecond)
	start := time.Now()
	expect(t, send(t, p, "x"), "x")
	if took := time.Since(start); took < 40*time.Millisecond {
		t.Errorf("the round trip took %v", took)
	}
}

func TestProxyShowsEachMomentOfAMessage(t *testing.T) {
	p := echoProxy(t)
	seen := make(chan string, 10)
	p.Watch(func(m *testbed.Message, at testbed.Moment) {
		if seen <- string(m.Data) + " " + string(at); string(m.Data) == "lost" && at == testbed.Answered {
			m.Cut()
		}
	})
	spared := send(t, p, "first")
	expect(t, spared, "first")
	if got, _ := io.ReadAll(send(t, p, "lost")); len(got) > 0 {
		t.Errorf("got the answer %q", got)
	}
	for _, want := range []string{"first unsent", "first sent", "first answered", "lost unsent", "lost sent", "lost answered"} {
		if got := <-seen; got != want {
			t.Errorf("saw %q, want %q", got, want)
		}
	}
	if open, _ := p.Connections(); open != 1 {
		t.Errorf("%d connections are open, want the one that was spared", open)
	}
}
