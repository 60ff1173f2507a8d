package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/sqlgen"
	"github.com/intact-el/intact/internal/vector"
)

const (
	// maxPause bounds the wait for a table's lock and the time that it is held, together.
	maxPause = 800 * time.Millisecond
	// A reader is worth its login for this many rows, or this many bytes.
	rowsPerReader  = 5000
	bytesPerReader = 4 << 20
	fewRows        = 200_000
	// partsPerReader lets a fast reader take over from a slow one.
	partsPerReader = 2

	closeTimeout = time.Second
)

// lockSettings make the server end the pause by itself if this process freezes.
// MariaDB waits for open transactions only with autocommit off.
const lockSettings = "SET autocommit = 0, innodb_table_locks = 1, lock_wait_timeout = 1, innodb_lock_wait_timeout = 1, wait_timeout = 2"

// snapshot is transactions that all see one state of a table.
type snapshot struct {
	source
	read connector.Read
	// parts are conditions that every row meets exactly one of.
	parts []string
	why   string

	selectList string
	sessions   []*conn
	free       chan *conn
}

func (s source) Snapshot(ctx context.Context, read connector.Read) (connector.Snapshot, error) {
	first, err := s.acquire(ctx)
	if err != nil {
		return nil, err
	}
	snap := &snapshot{source: s, read: read, sessions: []*conn{first}}
	if err := snap.open(ctx); err != nil {
		_ = snap.Close()
		return nil, err
	}
	return snap, nil
}

func (s *snapshot) open(ctx context.Context) error {
	table := s.read.Table
	wanted := min(int64(s.read.Readers), max(table.Rows/rowsPerReader, table.Bytes/bytesPerReader))
	if wanted > 1 && table.Serial == "" && s.read.Where != "" && s.selectsFew(ctx) {
		wanted = 1
	}
	switch {
	case wanted > 1 && table.Serial == "":
		if err := s.startTogether(ctx, int(wanted)); err != nil {
			return err
		}
	case wanted > 1 || !s.isTable() && s.read.Readers > 1:
		s.why = table.Serial
	}
	first := s.sessions[0]
	s.free = make(chan *conn, len(s.sessions))
	for _, c := range s.sessions {
		s.free <- c
	}
	return first.during(ctx, func() error {
		if len(s.sessions) == 1 {
			s.parts = []string{""}
			if err := s.begin(first); err != nil {
				return err
			}
		}
		return s.checkColumns(first)
	})
}

// selectsFew reports whether an index leads to rows that are read sooner than they are shared out, as those of an increment are.
func (s *snapshot) selectsFew(ctx context.Context) bool {
	var rows int64
	first := s.sessions[0]
	err := first.during(ctx, func() (err error) {
		rows, err = first.estimateRows(syntax.From(s.read.Selection), s.read.Where)
		return err
	})
	return err == nil && rows < min(fewRows, s.read.Table.Rows/10) // the read meets any error again
}

// isTable is false for a view or query, which has no estimate.
func (s *snapshot) isTable() bool { return s.read.Table.Rows >= 0 }

// begin opens a transaction. A table's first read fixes the point in time, and does so only
// once no other can take the table's name. A view or query is one statement anyway.
func (s *snapshot) begin(c *conn) error {
	if err := c.exec("START TRANSACTION READ ONLY"); err != nil || !s.isTable() {
		return err
	}
	return c.exec("SELECT 1 FROM " + syntax.From(s.read.Selection) + " LIMIT 1")
}

func (s *snapshot) currentColumns(c *conn) ([]column, error) {
	if s.isTable() {
		return s.columns(c, s.read.Selection.Table)
	}
	r, err := s.selected(c, s.read.Selection)
	if err != nil {
		return nil, err
	}
	return r.columns, nil
}

// checkColumns describes the selection again, now that the transaction keeps a table from changing.
func (s *snapshot) checkColumns(c *conn) error {
	now, err := s.currentColumns(c)
	if err != nil {
		return err
	}
	columns := make([]column, len(s.read.Columns))
	for i, planned := range s.read.Columns {
		var ok bool
		if columns[i], ok = findColumn(now, planned.Name); !ok || columns[i].Type.Native != planned.Type.Native {
			return fault.Fail("column %q has changed since the run was planned, when it was %s", planned.Name, planned.Type.Native).Fix("Run again.")
		}
	}
	s.selectList = selectList(columns)
	return nil
}

// startTogether leaves either several sessions in transactions that began while
// the table's writers were paused, or one session in none, and the reason.
func (s *snapshot) startTogether(ctx context.Context, wanted int) error {
	first := s.sessions[0]
	s.addSessions(ctx, wanted)
	if len(s.sessions) < 3 {
		return s.startAlone(ctx)
	}
	last := len(s.sessions) - 1
	locker := s.sessions[last]
	s.sessions = s.sessions[:last]
	err := first.during(ctx, func() (err error) {
		s.parts, err = s.split(first, s.read.Selection, partsPerReader*len(s.sessions))
		return err
	})
	if err == nil && len(s.parts) > 1 {
		err = s.beginWhilePaused(ctx, locker)
	}
	s.discard(locker)
	switch {
	case err == nil && len(s.parts) > 1:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case err == nil:
		s.why = "the table's key has too few values to cut it by"
	case hasCode(err, deniedCodes...):
		s.why = "the account lacks the LOCK TABLES privilege, which parallel readers need to start at one point in time"
	case errors.Is(err, context.DeadlineExceeded):
		s.why = "the table's writers could not be paused within a second, which parallel readers need to start at one point in time"
	case isServerError(err):
		s.why = "parallel readers could not be started: " + err.Error()
	default:
		return err
	}
	return s.startAlone(ctx)
}

// addSessions opens up to n more, and does not wait for a place under the cap.
func (s *snapshot) addSessions(ctx context.Context, n int) {
	more := make([]*conn, n)
	var logins errgroup.Group
	for i := range more {
		if !s.inUse.TryAcquire(1) {
			s.why = "max_connections leaves no room for more readers, beside the connection that starts them at one point in time"
			break
		}
		logins.Go(func() (err error) {
			more[i], err = s.take(ctx)
			return err
		})
	}
	if err := logins.Wait(); err != nil {
		s.why = "no more connections could be opened: " + err.Error()
	}
	for _, c := range slices.DeleteFunc(more, func(c *conn) bool { return c == nil }) {
		if c.server.identity() == s.sessions[0].server.identity() {
			s.sessions = append(s.sessions, c)
		} else {
			s.why = "the address leads to several servers"
			s.discard(c)
		}
	}
}

func (s *snapshot) beginWhilePaused(ctx context.Context, locker *conn) error {
	if err := locker.during(ctx, func() error { return locker.exec(lockSettings) }); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, maxPause)
	defer cancel()
	return locker.during(ctx, func() error {
		if err := locker.exec("LOCK TABLES " + syntax.From(s.read.Selection) + " READ"); err != nil {
			return err
		}
		var starts errgroup.Group
		for _, c := range s.sessions {
			starts.Go(func() error { return c.during(ctx, func() error { return s.begin(c) }) })
		}
		if err := starts.Wait(); err != nil {
			return err
		}
		// An answer proves that the lock was held until now.
		return locker.exec("UNLOCK TABLES")
	})
}

func (s *snapshot) startAlone(ctx context.Context) error {
	_ = s.Close()
	c, err := s.acquire(ctx)
	if err == nil {
		s.sessions = []*conn{c}
	}
	return err
}

func (s *snapshot) Parts() int { return len(s.parts) }

func (s *snapshot) Readers() (int, string) { return len(s.sessions), s.why }

func (s *snapshot) Read(ctx context.Context, part int, out *vector.Stream) error {
	var c *conn
	select {
	case c = <-s.free:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { s.free <- c }()
	if !c.reusable() {
		return fault.Fail("part %d cannot be read after an earlier one failed", part+1)
	}
	query := fmt.Sprintf("SELECT %s FROM %s%s", s.selectList, syntax.From(s.read.Selection), sqlgen.Where(s.parts[part], s.read.Where))
	return c.during(ctx, func() error { return c.stream(query, s.read.Columns, out) })
}

func (s *snapshot) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	for _, c := range s.sessions {
		if c.reusable() && c.during(ctx, func() error { return c.exec("ROLLBACK") }) == nil {
			s.release(c)
		} else {
			s.discard(c)
		}
	}
	s.sessions = nil
	return nil
}
