// Package tunnel reaches a database through an SSH server whose host key is known.
package tunnel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
)

const defaultKeepalive = 15 * time.Second

// Tunnel carries all of an endpoint's connections over one SSH login. It logs in when the
// first opens, again if that login is lost, and logs out with the last, so it needs no closing.
type Tunnel struct {
	config    Config
	dir       string
	keepalive time.Duration

	// loggingIn is a lock whose waiters can be cancelled.
	loggingIn chan struct{}
	mutex     sync.Mutex
	current   *session
}

// New returns a tunnel whose relative paths start at dir. It does no I/O.
func New(config Config, dir string) *Tunnel {
	return &Tunnel{config: config, dir: dir, keepalive: defaultKeepalive, loggingIn: make(chan struct{}, 1)}
}

func (t *Tunnel) String() string { return t.config.String() }

// Open logs in, and stays so at least until release is called. Opening before a driver dials
// keeps a fault of the SSH server from being told as one of the database. A nil Tunnel does nothing.
func (t *Tunnel) Open(ctx context.Context) (release func(), err error) {
	if t == nil {
		return func() {}, nil
	}
	s, err := t.acquire(ctx)
	if err != nil {
		return nil, err
	}
	return func() { t.release(s) }, nil
}

// Dial is a connector.DialFunc. The SSH server resolves the address, so its loopback and sockets are meant.
func (t *Tunnel) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	s, err := t.acquire(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := withConnectTimeout(ctx)
	defer cancel()
	channel, err := s.client.DialContext(ctx, network, address)
	if err != nil {
		defer t.release(s)
		return nil, t.explainDial(address, cmp.Or(context.Cause(ctx), s.line.failure(), err))
	}
	return newConn(channel, farAddr{network, address}, s.line, func() { t.release(s) }), nil
}

func (t *Tunnel) explainDial(address string, err error) error {
	refusal, refused := errors.AsType[*ssh.OpenChannelError](err)
	switch {
	case !refused:
		return fmt.Errorf("reach %s through ssh %s: %w", address, t, err)
	case refusal.Reason == ssh.Prohibited:
		return fault.Fail("ssh %s may not forward to %s: %s", t, address, refusal.Message).
			Fix("Check AllowTcpForwarding and PermitOpen on the SSH server, and the key's options in authorized_keys.")
	}
	return fault.Fail("ssh %s cannot reach %s: %s", t, address, refusal.Message).Fix("Write the database's host and port as the SSH server sees them.")
}

func (t *Tunnel) acquire(ctx context.Context) (*session, error) {
	select {
	case t.loggingIn <- struct{}{}:
		defer func() { <-t.loggingIn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if s := t.share(); s != nil {
		return s, nil
	}
	s, err := t.logIn(ctx)
	if err != nil {
		return nil, fmt.Errorf("ssh %s: %w", t, err)
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.current, s.users = s, 1
	return s, nil
}

func (t *Tunnel) share() *session {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	s := t.current
	if s == nil || s.users == 0 || s.line.failure() != nil {
		return nil
	}
	s.users++
	return s
}

func (t *Tunnel) release(s *session) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if s.users--; s.users == 0 {
		_ = s.client.Close() // nothing is left that could be lost
	}
}

func withConnectTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, connector.ConnectTimeout, fmt.Errorf("no answer within %s", connector.ConnectTimeout))
}
