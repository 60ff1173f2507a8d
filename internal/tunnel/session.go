package tunnel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
)

// missedKeepalives is how many may go unanswered, with nothing else heard, before the server counts as gone.
const missedKeepalives = 3

// session is one login.
type session struct {
	client *ssh.Client
	line   *line
	// users is guarded by the Tunnel's mutex.
	users int
}

func (t *Tunnel) logIn(ctx context.Context) (*session, error) {
	ctx, cancel := withConnectTimeout(ctx)
	defer cancel()
	server := t.config.Server()
	hosts, err := readKnownHosts(t.config, t.dir)
	if err != nil {
		return nil, err
	}
	// Ending ctx hangs up on the agent.
	offered, err := gatherCredentials(ctx, t.config, t.dir)
	if err != nil {
		return nil, err
	}
	socket, err := connector.DialDirect(ctx, "tcp", server)
	if err != nil {
		return nil, fault.Fail("%w", cmp.Or(context.Cause(ctx), err)).Fix("Check the host and port under ssh.")
	}
	line := newLine(socket, server, missedKeepalives*t.keepalive)
	stop := context.AfterFunc(ctx, func() { _ = line.Close() })
	conn, channels, requests, err := ssh.NewClientConn(line, server, &ssh.ClientConfig{
		User: t.config.User, Auth: offered.methods(), HostKeyCallback: hosts.check, HostKeyAlgorithms: hosts.algorithms(server),
	})
	if !stop() {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, explainHandshake(err, offered)
	}
	s := &session{client: ssh.NewClient(conn, channels, requests), line: line}
	go s.keepAlive(t.keepalive)
	return s, nil
}

func explainHandshake(err error, offered credentials) error {
	if explained, ok := errors.AsType[*fault.Error](err); ok {
		return explained
	}
	// The library has no type for either.
	if text := strings.ToLower(err.Error()); strings.Contains(text, "unable to authenticate") || strings.Contains(text, "too many authentication") {
		return offered.rejected()
	}
	return fault.Fail("%s", strings.TrimPrefix(err.Error(), "ssh: ")).Fix("Check that an SSH server listens at the host and port under ssh.")
}

// keepAlive keeps firewalls from dropping an idle tunnel, and gives a live server something to answer.
func (s *session) keepAlive(every time.Duration) {
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			// Any reply will do, and the line notices when there is none.
			_, _, _ = s.client.SendRequest("keepalive@openssh.com", true, nil)
		case <-s.line.life.Done():
			return
		}
	}
}

// line is the socket under a session. It ends once the server has been silent for too long, and
// remembers why it ended, since the library tells the channels on it only of an end of file.
type line struct {
	net.Conn
	server   string
	patience time.Duration
	life     context.Context
	end      context.CancelCauseFunc
}

func newLine(socket net.Conn, server string, patience time.Duration) *line {
	l := &line{Conn: socket, server: server, patience: patience}
	l.life, l.end = context.WithCancelCause(context.Background())
	return l
}

func (l *line) Read(p []byte) (int, error) {
	_ = l.SetReadDeadline(time.Now().Add(l.patience)) // it fails only where the read will
	n, err := l.Conn.Read(p)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		l.lose(fmt.Errorf("no answer to keepalives for %s", l.patience))
	case errors.Is(err, io.EOF):
		l.lose(errors.New("the server hung up"))
	case err != nil:
		l.lose(err)
	}
	return n, err
}

// Write may be the first to learn of a loss: reading a channel sends window updates.
func (l *line) Write(p []byte) (int, error) {
	n, err := l.Conn.Write(p)
	if err != nil {
		l.lose(err)
	}
	return n, err
}

func (l *line) Close() error {
	l.lose(errors.New("the session ended"))
	return l.Conn.Close()
}

// lose records the first cause. It is not wrapped, so that no driver takes it for a timeout of its own.
func (l *line) lose(cause error) {
	l.end(fmt.Errorf("the ssh tunnel through %s was lost: %s", l.server, cause.Error()))
}

// failure returns nil while the line is up.
func (l *line) failure() error { return context.Cause(l.life) }
