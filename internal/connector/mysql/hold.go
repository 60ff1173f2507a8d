package mysql

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync"
	"time"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
)

const (
	heartbeat = time.Second
	// The server ends a silent session, and so its holds, after holdTimeout seconds.
	// This process gives them up sooner, so that two runs never both think they have one.
	holdTimeout     = 45
	holdPatience    = 30 * time.Second
	releasePatience = 2 * time.Second
	// A run that has just died keeps its holds until the server sees its socket close.
	holdAttempts, holdRetry = 4, 50 * time.Millisecond
)

// holds are named locks, all on one session.
type holds struct {
	pool *pool
	// life ends when the sink is closed.
	life context.Context
	stop context.CancelFunc

	mu      sync.Mutex
	session *conn
	// lost has an entry for each lock that is held.
	lost      map[string]*func(error)
	stopBeats context.CancelFunc
}

func (s *sink) Hold(ctx context.Context, name connector.TableName, lost func(error)) (func(), error) {
	lock := fmt.Sprintf("intact:%.24x", sha256.Sum256([]byte(s.tableKey(name))))
	release := func() {
		done := make(chan struct{})
		go func() { s.holds.release(lock, &lost); close(done) }()
		select {
		case <-done:
		case <-time.After(releasePatience): // a silent server must not keep a stopped run from ending
		}
	}
	for range holdAttempts {
		// The shared session must outlive one table's context, so the wait is abandoned and not interrupted.
		var taken bool
		done := make(chan error, 1)
		go func() {
			var err error
			taken, err = s.holds.take(ctx, lock, &lost)
			done <- err
		}()
		select {
		case <-ctx.Done():
			go func() { <-done; release() }() //nolint:errcheck // nobody waits for the outcome
			return nil, ctx.Err()
		case err := <-done:
			if err != nil {
				return nil, err
			}
		}
		if taken {
			return release, nil
		}
		time.Sleep(holdRetry)
	}
	return nil, fault.New(fault.Held, "another run is loading %s", name).Fix("Wait for it to end, and run again.")
}

func (h *holds) take(ctx context.Context, lock string, lost *func(error)) (bool, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if _, held := h.lost[lock]; held { // the server would let one session take a lock twice
		return false, nil
	}
	if h.session == nil {
		if err := h.start(ctx); err != nil {
			return false, err
		}
	}
	r, err := h.ask("SELECT GET_LOCK(" + quoteText(lock) + ", 0)")
	if err != nil || r.first().number(0) != 1 {
		return false, err
	}
	h.lost[lock] = lost
	return true, nil
}

func (h *holds) start(ctx context.Context) error {
	c, err := h.pool.acquire(ctx)
	if err != nil {
		return err
	}
	if err := c.during(ctx, func() error { return c.exec(fmt.Sprint("SET wait_timeout = ", holdTimeout)) }); err != nil {
		h.pool.discard(c)
		return err
	}
	beats, stop := context.WithCancel(h.life)
	h.session, h.lost, h.stopBeats = c, map[string]*func(error){}, stop
	go h.beat(beats)
	return nil
}

func (h *holds) beat(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(heartbeat):
		}
		h.mu.Lock()
		if ctx.Err() == nil {
			_, _ = h.ask("DO 0") // a failure is told to every holder
		}
		h.mu.Unlock()
	}
}

// ask runs a statement on the session. A failure ends the session, and every hold with it.
func (h *holds) ask(statement string) (r result, err error) {
	ctx, cancel := context.WithTimeout(h.life, holdPatience)
	defer cancel()
	err = h.session.during(ctx, func() (err error) {
		r, err = h.session.query(statement)
		return err
	})
	if err == nil && !h.session.interrupted {
		return r, nil
	}
	if ctx.Err() != nil {
		err = lostConnection(fmt.Errorf("no answer within %s", holdPatience))
	}
	for _, lost := range h.lost {
		if *lost != nil {
			go (*lost)(err)
		}
	}
	h.end()
	return r, err
}

func (h *holds) release(lock string, owner *func(error)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.lost[lock] != owner {
		return
	}
	delete(h.lost, lock)
	_, _ = h.ask("DO RELEASE_LOCK(" + quoteText(lock) + ")") // a failure ends the session, which releases it too
}

func (h *holds) end() {
	h.stopBeats()
	h.pool.discard(h.session)
	h.session, h.lost = nil, nil
}

func (h *holds) close() {
	h.stop()
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.session != nil {
		h.end()
	}
}
