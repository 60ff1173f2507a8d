package conformance

import (
	"context"
	"errors"
	"net"
	"sync"

	"github.com/intact-el/intact/internal/connector"
)

var errDead = errors.New("the process is dead")

// wire watches a connector's connections. As a server sees it, it can kill the process.
type wire struct {
	// lastWrite, if set, is the write after which every connection is closed, and no other is made.
	lastWrite int

	mutex        sync.Mutex
	open         map[*wireConn]bool
	peak, writes int
}

// tapped returns the rig with its connections on a wire.
func (r rig) tapped(w *wire) rig {
	r.server()
	w.open = map[*wireConn]bool{}
	openSource, openSink := r.driver.OpenSource, r.driver.OpenSink
	r.driver.OpenSource = func(ctx context.Context, config connector.Config) (connector.Source, error) {
		config.Dial = w.dial
		return openSource(ctx, config)
	}
	r.driver.OpenSink = func(ctx context.Context, config connector.Config) (connector.Sink, error) {
		config.Dial = w.dial
		return openSink(ctx, config)
	}
	return r
}

func (w *wire) isDead() bool { return w.lastWrite > 0 && w.writes >= w.lastWrite }

func (w *wire) dial(ctx context.Context, network, address string) (net.Conn, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.isDead() {
		return nil, errDead
	}
	conn, err := connector.DialDirect(ctx, network, address)
	if err != nil {
		return nil, err
	}
	watched := &wireConn{conn, w}
	w.open[watched] = true
	w.peak = max(w.peak, len(w.open))
	return watched, nil
}

func (w *wire) counts() (open, peak, writes int) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return len(w.open), w.peak, w.writes
}

type wireConn struct {
	net.Conn
	wire *wire
}

func (c *wireConn) Write(data []byte) (int, error) {
	n, err := c.Conn.Write(data)
	c.wire.mutex.Lock()
	defer c.wire.mutex.Unlock()
	if c.wire.writes++; c.wire.isDead() {
		for other := range c.wire.open {
			_ = other.Conn.Close()
		}
	}
	return n, err
}

func (c *wireConn) Close() error {
	c.wire.mutex.Lock()
	defer c.wire.mutex.Unlock()
	delete(c.wire.open, c)
	return c.Conn.Close()
}

// stepped returns the rig with each call that changes its sink going through around.
func (r rig) stepped(around func(call func() error) error) rig {
	openSink := r.driver.OpenSink
	r.driver.OpenSink = func(ctx context.Context, config connector.Config) (connector.Sink, error) {
		sink, err := openSink(ctx, config)
		if err != nil {
			return nil, err
		}
		return steppedSink{sink, around}, nil
	}
	return r
}

type steppedSink struct {
	connector.Sink
	around func(call func() error) error
}

func (s steppedSink) Stage(ctx context.Context, load connector.Load) (staging connector.Staging, err error) {
	err = s.around(func() error {
		staging, err = s.Sink.Stage(ctx, load)
		return err
	})
	return steppedStaging{staging, s.around}, err
}

func (s steppedSink) Apply(ctx context.Context, ops ...connector.Op) error {
	return s.around(func() error { return s.Sink.Apply(ctx, ops...) })
}

type steppedStaging struct {
	connector.Staging
	around func(call func() error) error
}

func (s steppedStaging) Seal(ctx context.Context) (rows int64, err error) {
	err = s.around(func() error {
		rows, err = s.Staging.Seal(ctx)
		return err
	})
	return rows, err
}
