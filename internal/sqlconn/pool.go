// Package sqlconn pools the connections of a database/sql driver, and reads their rows into vectors.
// It works below database/sql, which would repeat statements on other connections, and wait for a silent server.
package sqlconn

import (
	"context"
	"database/sql/driver"
	"errors"
	"math"
	"net"
	"sync"
	"time"

	"github.com/jackc/puddle/v2"

	"github.com/intact-el/intact/internal/connector"
)

// trustedIdleTime is how long a connection may rest before it is checked.
const trustedIdleTime = time.Second

// Server is how to talk to one server.
type Server struct {
	Dial connector.DialFunc
	// Timeout bounds logging in.
	Timeout time.Duration
	// Connect logs in through a dialer.
	Connect func(context.Context, *Dialer) (driver.Conn, error)
	// SetUp is run in each new session, and Ping in one that has rested.
	SetUp []string
	Ping  string
	// Explain names the cause of a driver's error, and ExplainLogin that of one from Connect.
	Explain, ExplainLogin func(error) error
}

// Dialer opens the sockets of one connection, so that they can be cut.
type Dialer struct {
	dial connector.DialFunc

	mutex   sync.Mutex
	sockets []net.Conn
	isCut   bool
}

func (d *Dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	socket, err := d.dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.isCut {
		return nil, errors.Join(net.ErrClosed, socket.Close())
	}
	d.sockets = append(d.sockets, socket)
	return socket, nil
}

// HostName tells go-mssqldb to leave names to the dialer, whose tunnel may resolve them.
func (*Dialer) HostName() string { return "" }

func (d *Dialer) cut() {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	for _, socket := range d.sockets {
		_ = socket.Close() // the driver may have closed it
	}
	d.isCut = true
}

// Open returns a connection of its own, outside any pool.
func (s Server) Open(ctx context.Context) (*Conn, error) {
	c := &Conn{dialer: &Dialer{dial: s.Dial}, explain: s.Explain}
	login, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	stop := context.AfterFunc(login, c.dialer.cut)
	var err error
	if c.Driver, err = s.Connect(login, c.dialer); !stop() || err != nil {
		c.dialer.cut()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if login.Err() != nil {
			err = errors.New("it did not answer within " + s.Timeout.String())
		}
		return nil, s.ExplainLogin(err)
	}
	if err := c.Exec(ctx, s.SetUp...); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Pool lends connections, and opens one only when none is idle.
type Pool struct {
	Server
	all *puddle.Pool[*Conn]
}

// NewPool returns a pool of at most so many connections; 0 is any number.
func NewPool(server Server, most int) *Pool {
	if most <= 0 {
		most = math.MaxInt16
	}
	all, _ := puddle.NewPool(&puddle.Config[*Conn]{Constructor: server.Open, Destructor: (*Conn).Close, MaxSize: int32(most)}) // it refuses only a size of 0
	return &Pool{server, all}
}

// Most returns how many connections can be lent at once.
func (p *Pool) Most() int { return int(p.all.Stat().MaxResources()) }

// Acquire lends a connection until its Release.
func (p *Pool) Acquire(ctx context.Context) (*Conn, error) {
	for {
		lent, err := p.all.Acquire(ctx)
		if err != nil {
			return nil, err
		}
		c := lent.Value()
		if c.lent = lent; lent.IdleDuration() < trustedIdleTime || p.answers(ctx, c) {
			return c, nil
		}
		lent.Destroy()
	}
}

func (p *Pool) answers(ctx context.Context, c *Conn) bool {
	ctx, cancel := context.WithTimeout(ctx, p.Timeout)
	defer cancel()
	_, err := c.Texts(ctx, p.Ping)
	return err == nil
}

// With lends a connection to work. One on which work fails is closed, which ends any transaction.
func (p *Pool) With(ctx context.Context, work func(*Conn) error) error {
	c, err := p.Acquire(ctx)
	if err != nil {
		return err
	}
	defer c.Release()
	if err = work(c); err != nil {
		c.Spoil()
	}
	return err
}

// Exec runs statements on one connection.
func (p *Pool) Exec(ctx context.Context, statements ...string) error {
	return p.With(ctx, func(c *Conn) error { return c.Exec(ctx, statements...) })
}

// Texts runs a query on any connection.
func (p *Pool) Texts(ctx context.Context, query string) (rows [][]string, err error) {
	err = p.With(ctx, func(c *Conn) error {
		rows, err = c.Texts(ctx, query)
		return err
	})
	return rows, err
}

func (p *Pool) Close() error {
	p.all.Close()
	return nil
}

// AcquireUpTo lends one connection, and as many more as can be had without waiting for others to give theirs back.
func (p *Pool) AcquireUpTo(ctx context.Context, n int) ([]*Conn, error) {
	first, err := p.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	all := []*Conn{first}
	for len(all) < n && int(p.all.Stat().AcquiredResources()) < p.Most() {
		patient, cancel := context.WithTimeout(ctx, p.Timeout)
		c, err := p.Acquire(patient)
		if cancel(); err != nil {
			break
		}
		all = append(all, c)
	}
	return all, nil //nolint:nilerr // a server may allow fewer than were asked for
}
