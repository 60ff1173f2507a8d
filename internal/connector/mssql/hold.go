package mssql

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/sqlconn"
)

const (
	heartbeat = time.Second
	// holdPatience is less than the 40 seconds in which the server's keep-alive gives a silent session up.
	holdPatience = 30 * time.Second
	// deathPatience lets the server notice that the last holder's socket has closed.
	deathPatience = 300 * time.Millisecond
)

// holds keeps every hold of a sink as an application lock of one session.
type holds struct {
	server *server
	// life bounds all I/O, so that one table's cancellation cannot cost the others their holds.
	life context.Context
	end  context.CancelFunc

	mutex   sync.Mutex
	session *sqlconn.Conn
	held    map[string]*hold
}

type hold struct {
	onLoss func(error)
	lost   error
}

func newHolds(s *server) *holds {
	h := &holds{server: s, held: map[string]*hold{}}
	h.life, h.end = context.WithCancel(context.Background())
	return h
}

func (h *holds) resource(name connector.TableName) string {
	return quoteText(fmt.Sprintf("%s%016x", connector.OwnPrefix, xxh3.HashString(strings.ToLower(h.server.table(name)))))
}

func (s sink) Hold(_ context.Context, name connector.TableName, lost func(error)) (func(), error) {
	h := s.holds
	h.mutex.Lock()
	defer h.mutex.Unlock()
	resource, outcome := h.resource(name), "-1"
	if h.held[resource] == nil {
		var err error
		outcome, err = h.ask(fmt.Sprintf("DECLARE @outcome int; EXEC @outcome = sp_getapplock %s, 'Exclusive', 'Session', %d; SELECT @outcome", resource, deathPatience.Milliseconds()))
		if err != nil {
			return nil, err
		}
	}
	if number(outcome) < 0 {
		return nil, fault.New(fault.Held, "another run holds %q", name.String()).Fix("Wait for it to finish, or stop it.")
	}
	h.held[resource] = &hold{onLoss: lost}
	return sync.OnceFunc(func() {
		h.mutex.Lock()
		defer h.mutex.Unlock()
		released := h.held[resource]
		if delete(h.held, resource); released.lost == nil {
			_, _ = h.ask("EXEC sp_releaseapplock " + resource + ", 'Session'; SELECT 1") // a failure ends the session, and the lock with it
		}
	}), nil
}

// confirm fails if a table was held and is no longer.
func (h *holds) confirm(names []connector.TableName) error {
	if len(names) == 0 {
		return nil
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.beat()
	for _, name := range names {
		if held := h.held[h.resource(name)]; held != nil && held.lost != nil {
			return held.lost
		}
	}
	return nil
}

// ask returns a value, and on any failure gives up the session and its holds.
func (h *holds) ask(query string) (_ string, err error) {
	ctx, cancel := context.WithTimeout(h.life, holdPatience)
	defer cancel()
	if h.session == nil {
		if h.session, err = h.server.Open(ctx); err != nil {
			return "", err
		}
		go h.watch(h.session)
	}
	rows, err := h.session.Texts(ctx, query)
	if err == nil {
		return rows[0][0], nil
	}
	h.session.Close()
	h.session = nil
	for _, held := range h.held {
		if held.lost == nil {
			if held.lost = fmt.Errorf("the session that held the target has ended: %w", err); h.life.Err() == nil {
				go held.onLoss(held.lost)
			}
		}
	}
	return "", err
}

func (h *holds) beat() bool {
	if h.session != nil {
		_, _ = h.ask("SELECT 1") // the holds hear of a failure
	}
	return h.session != nil
}

func (h *holds) watch(watched *sqlconn.Conn) {
	for alive := true; alive; {
		select {
		case <-time.After(heartbeat):
			h.mutex.Lock()
			alive = h.session == watched && h.beat()
			h.mutex.Unlock()
		case <-h.life.Done():
			return
		}
	}
}

func (h *holds) close() {
	h.end()
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.session != nil {
		h.session.Close()
		h.session = nil
	}
}
