package sqlite

import (
	"context"
	"errors"
	"time"

	"zombiezen.com/go/sqlite"
)

const (
	// longestLoad is how long staged rows share a transaction. A commit for each batch would
	// wait for the disk too often, and one for the whole load would lock other programs out.
	longestLoad = time.Second
	// othersTurn is a pause after that commit, in which a waiting program can take the lock.
	othersTurn = 25 * time.Millisecond
)

var writerSettings = []string{
	"PRAGMA foreign_keys = OFF",
	// A rename must neither rewrite nor check the views on a table that has just been dropped.
	"PRAGMA legacy_alter_table = ON",
	"PRAGMA page_size = 16384",   // of a new file: a quarter of the system calls
	"PRAGMA cache_size = -16384", // KiB
}

// session is a sink's one connection. SQLite allows one writer, so all tables take turns at it.
type session struct {
	path string
	// turn holds a token while the other fields are in use.
	turn chan struct{}
	// conn is nil until the file exists.
	conn *conn
	// staged is the open transaction of staged rows, or nil.
	staged *transaction
}

// transaction holds rows of any number of writers, which learn of its failure from err.
type transaction struct {
	timer *time.Timer
	err   error
}

func (s *session) inTurn(ctx context.Context, do func() error) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
		return do()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// open connects. Without create, it leaves conn nil if there is no file.
func (s *session) open(ctx context.Context, create bool) error {
	if s.conn != nil || !create && !exists(s.path) {
		return nil
	}
	c, err := connect(ctx, s.path, sqlite.OpenReadWrite|sqlite.OpenCreate)
	if err != nil {
		return err
	}
	if err := c.exec(ctx, writerSettings...); err != nil {
		return errors.Join(err, c.Close())
	}
	s.conn = c
	return nil
}

// read calls do if the file exists.
func (s *session) read(ctx context.Context, do func(*conn) error) error {
	return s.inTurn(ctx, func() error {
		err := s.open(ctx, false)
		if err != nil || s.conn == nil {
			return err
		}
		if s.staged != nil {
			return do(s.conn)
		}
		if _, err = s.conn.beginReading(ctx); err == nil {
			err = do(s.conn)
		}
		return errors.Join(err, s.conn.rollback())
	})
}

// unlocked calls do while the session has no lock on the file.
func (s *session) unlocked(ctx context.Context, do func() error) error {
	return s.inTurn(ctx, func() error {
		s.commitStaged()
		return do()
	})
}

// transact calls do in a transaction of its own.
func (s *session) transact(ctx context.Context, do func(*conn) error) error {
	return s.unlocked(ctx, func() error {
		err := s.begin(ctx)
		if err != nil {
			return err
		}
		if err = do(s.conn); err == nil {
			// A commit is not interrupted, so its outcome is never in doubt.
			err = s.conn.exec(context.Background(), "COMMIT")
		}
		return errors.Join(err, s.conn.rollback())
	})
}

// begin takes every lock at once, so that no later statement has to wait for one.
func (s *session) begin(ctx context.Context) error {
	if err := s.open(ctx, true); err != nil {
		return err
	}
	if err := s.conn.exec(ctx, "BEGIN EXCLUSIVE"); err != nil {
		return errors.Join(err, s.conn.rollback())
	}
	return nil
}

// joinStaged returns the transaction of staged rows, which it begins if need be. The caller has the turn.
func (s *session) joinStaged(ctx context.Context) (*transaction, error) {
	if s.staged != nil {
		return s.staged, nil
	}
	if err := s.begin(ctx); err != nil {
		return nil, err
	}
	staged := &transaction{}
	staged.timer = time.AfterFunc(longestLoad, func() {
		_ = s.inTurn(context.Background(), func() error {
			if s.staged == staged {
				s.commitStaged()
				time.Sleep(othersTurn)
			}
			return nil
		})
	})
	s.staged = staged
	return staged, nil
}

func (s *session) commitStaged() {
	if s.staged != nil {
		s.endStaged(s.conn.exec(context.Background(), "COMMIT"))
	}
}

func (s *session) endStaged(outcome error) {
	s.staged.timer.Stop()
	s.staged.err = errors.Join(outcome, s.conn.rollback())
	s.staged = nil
}

func (s *session) close() error {
	return s.unlocked(context.Background(), func() error {
		c := s.conn
		if s.conn = nil; c == nil {
			return nil
		}
		return c.Close()
	})
}
