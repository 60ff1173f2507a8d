package mysql

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/intact-el/intact/internal/connector"
)

const (
	// maxLookups is how many sessions read the catalog at once, however many tables are asked about.
	maxLookups = 4
	// trustedIdleTime is how long a session may rest before it is checked.
	trustedIdleTime = time.Second
	killTimeout     = time.Second
)

// pool shares sessions, and keeps their number under the cap. A new one is opened only when none is idle.
type pool struct {
	*dialer
	server  server
	dialect dialect

	inUse, lookups *semaphore.Weighted
	kills          sync.WaitGroup

	mu     sync.Mutex
	idle   []*conn
	closed bool
}

func openPool(ctx context.Context, config connector.Config, setUp func(*conn) error) (*pool, error) {
	dialer, err := newDialer(config, setUp)
	if err != nil {
		return nil, err
	}
	limit := int64(config.MaxConnections)
	if limit <= 0 {
		limit = math.MaxInt32
	}
	p := &pool{dialer: dialer, inUse: semaphore.NewWeighted(limit), lookups: semaphore.NewWeighted(maxLookups)}
	err = p.with(ctx, func(c *conn) (err error) {
		p.server = c.server
		p.dialect = dialect{release: c.server.release, foldsTableNames: c.server.variables["lower_case_table_names"] != "0"}
		p.dialect.collations, err = c.collations()
		return err
	})
	if err != nil {
		_ = p.Close()
		return nil, err
	}
	return p, nil
}

func (p *pool) acquire(ctx context.Context) (*conn, error) {
	if err := p.inUse.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	return p.take(ctx)
}

// take returns a session for a place under the cap that the caller has won.
func (p *pool) take(ctx context.Context) (*conn, error) {
	for c := p.popIdle(); c != nil; c = p.popIdle() {
		if time.Since(c.idleSince) < trustedIdleTime || c.ping(ctx, p.timeout) == nil {
			return c, nil
		}
		c.close()
	}
	c, err := p.connect(ctx)
	if err != nil {
		p.inUse.Release(1)
	}
	return c, err
}

func (c *conn) ping(ctx context.Context, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return c.during(ctx, func() error { return c.exec("DO 0") })
}

func (p *pool) popIdle() (c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		c, p.idle = p.idle[last], p.idle[:last]
	}
	return c
}

// release takes back a session that is as it was when acquired, or else broken.
func (p *pool) release(c *conn) {
	p.mu.Lock()
	keep := c.reusable() && !p.closed
	if keep {
		c.idleSince, c.joined = time.Now(), nil
		p.idle = append(p.idle, c)
		p.inUse.Release(1)
	}
	p.mu.Unlock()
	if !keep {
		p.discard(c)
	}
}

// discard ends a session. The server notices a closed socket only when it
// next uses it, so a statement that was interrupted is killed as well.
func (p *pool) discard(c *conn) {
	running := c.busy && c.interrupted
	c.quit()
	if !running {
		p.inUse.Release(1)
		return
	}
	p.kills.Go(func() {
		ctx, cancel := context.WithTimeout(context.Background(), killTimeout)
		defer cancel()
		killer, err := p.take(ctx)
		if err != nil {
			return
		}
		if killer.server.identity() == c.server.identity() {
			_ = killer.during(ctx, func() error { return killer.exec(fmt.Sprintf("KILL %d", c.id)) }) // it may have ended already
		}
		killer.quit()
		p.inUse.Release(1)
	})
}

// with lends a session to work.
func (p *pool) with(ctx context.Context, work func(*conn) error) error {
	c, err := p.acquire(ctx)
	if err != nil {
		return err
	}
	defer p.release(c)
	return c.during(ctx, func() error { return work(c) })
}

// lookUp is with, for short reads of the catalog.
func (p *pool) lookUp(ctx context.Context, work func(*conn) error) error {
	if err := p.lookups.Acquire(ctx, 1); err != nil {
		return err
	}
	defer p.lookups.Release(1)
	return p.with(ctx, work)
}

func (p *pool) Close() error {
	p.kills.Wait()
	p.mu.Lock()
	idle := p.idle
	p.idle, p.closed = nil, true
	p.mu.Unlock()
	for _, c := range idle {
		c.quit()
	}
	return nil
}
