package sqlite

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"

	"zombiezen.com/go/sqlite"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
)

// maxCatalogReaders bounds the connections that describe tables. Each one parses the whole schema.
const maxCatalogReaders = 2

type source struct {
	path string
	// catalogReaders holds a token for each call of withConn.
	catalogReaders chan struct{}

	mu   sync.Mutex
	idle []*conn
}

func openSource(ctx context.Context, config connector.Config) (connector.Source, error) {
	path, err := locate(config.Address)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(path); err != nil {
		return nil, fault.Refuse("the file %s does not exist", path).Fix("Check the path: sqlite:shop.db is relative, and sqlite:///data/shop.db is absolute.")
	}
	s := &source{path: path, catalogReaders: make(chan struct{}, maxCatalogReaders)}
	if err := s.withConn(ctx, func(*conn) error { return nil }); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *source) acquire(ctx context.Context) (*conn, error) {
	s.mu.Lock()
	if last := len(s.idle) - 1; last >= 0 {
		defer s.mu.Unlock()
		c := s.idle[last]
		s.idle = s.idle[:last]
		return c, nil
	}
	s.mu.Unlock()
	return connect(ctx, s.path, sqlite.OpenReadOnly)
}

// release ends a connection's transaction, which also removes the temporary objects made in it.
func (s *source) release(c *conn) error {
	if err := c.rollback(); err != nil {
		return errors.Join(err, c.Close())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = append(s.idle, c)
	return nil
}

// sink returns this process's sink on the same file, or nil.
func (s *source) sink() *sink {
	found, _ := sinksByPath.Load(s.path)
	same, _ := found.(*sink)
	return same
}

// withConn calls do in a transaction that is rolled back.
func (s *source) withConn(ctx context.Context, do func(*conn) error) error {
	select {
	case s.catalogReaders <- struct{}{}:
		defer func() { <-s.catalogReaders }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	run := func() error {
		c, err := s.acquire(ctx)
		if err != nil {
			return err
		}
		if _, err = c.beginReading(ctx); err == nil {
			err = do(c)
		}
		return errors.Join(err, s.release(c))
	}
	if same := s.sink(); same != nil {
		return same.unlocked(ctx, run)
	}
	return run()
}

// beginReading fixes what a connection sees. The version changes with each commit of another connection.
func (c *conn) beginReading(ctx context.Context) (version int64, err error) {
	if err := c.exec(ctx, "BEGIN", touchSchema); err != nil {
		return 0, err
	}
	return c.number(ctx, "PRAGMA data_version")
}

func (s *source) Tables(ctx context.Context) (listings []connector.Listing, err error) {
	err = s.withConn(ctx, func(c *conn) error {
		listings, err = c.listings(ctx)
		return err
	})
	return listings, err
}

func (c *conn) listings(ctx context.Context) (listings []connector.Listing, err error) {
	const query = "SELECT name, type = 'shadow' FROM pragma_table_list WHERE schema = 'main' AND name NOT GLOB 'sqlite_*' ORDER BY name"
	err = c.each(ctx, query, func(row *sqlite.Stmt) error {
		if name := row.ColumnText(0); !strings.HasPrefix(name, connector.OwnPrefix) {
			listings = append(listings, connector.Listing{Name: connector.TableName{Name: name}, Schema: "main", OnlyByName: row.ColumnBool(1)})
		}
		return nil
	})
	return listings, err
}

func (s *source) Close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.idle {
		err = errors.Join(err, c.Close())
	}
	s.idle = nil
	return err
}
