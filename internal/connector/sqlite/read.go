package sqlite

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"zombiezen.com/go/sqlite"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/vector"
)

// rowsPerPart is large enough that a part's start costs nothing, and small enough to keep readers even.
const rowsPerPart = 50_000

type snapshot struct {
	source  *source
	columns connector.Columns
	// queries has one query for each part.
	queries []string
	// free holds the connections that no part is using.
	free  chan *conn
	conns []*conn
	// why explains a lack of readers.
	why string
	// spooled is set if the rows were set aside in the first connection's temporary table.
	spooled bool
}

func (s *source) Snapshot(ctx context.Context, read connector.Read) (connector.Snapshot, error) {
	snap := &snapshot{source: s, columns: read.Columns}
	var err error
	if same := s.sink(); same != nil {
		err = same.unlocked(ctx, func() error { return snap.spool(ctx, read) })
	} else {
		err = snap.open(ctx, read)
	}
	if err != nil {
		return nil, errors.Join(err, snap.Close())
	}
	snap.free = make(chan *conn, len(snap.conns))
	for _, c := range snap.conns {
		snap.free <- c
	}
	return snap, nil
}

func (s *snapshot) addConn(ctx context.Context) (*conn, error) {
	c, err := s.source.acquire(ctx)
	if err == nil {
		s.conns = append(s.conns, c)
	}
	return c, err
}

// spool copies the rows to a temporary table, as a reader's lock on the file would keep the sink from writing.
func (s *snapshot) spool(ctx context.Context, read connector.Read) error {
	c, err := s.addConn(ctx)
	if err != nil {
		return err
	}
	const table = "temp." + connector.OwnPrefix + "spool"
	// The columns have no type, so no value changes its storage class.
	columns := make([]string, len(read.Columns))
	for i := range columns {
		columns[i] = fmt.Sprint("c", i)
	}
	s.spooled, s.queries = true, []string{"SELECT * FROM " + table}
	return c.exec(ctx,
		"CREATE TABLE "+table+" ("+strings.Join(columns, ", ")+")",
		"INSERT INTO "+table+" "+selectRows(read))
}

func selectRows(read connector.Read, conditions ...string) string {
	return "SELECT " + syntax.Names(read.Columns.Names()) + from(read.Selection, conditions...)
}

func (s *snapshot) open(ctx context.Context, read connector.Read) error {
	readers := 1
	if read.Table.Serial == "" && read.Table.Rows > rowsPerPart {
		readers = int(min(int64(max(read.Readers, 1)), read.Table.Rows/rowsPerPart+1))
	}
	for range readers {
		if _, err := s.addConn(ctx); err != nil {
			return err
		}
	}
	if err := s.begin(ctx); err != nil {
		return err
	}
	if len(s.conns) == 1 {
		s.queries = []string{selectRows(read)}
		return nil
	}
	return s.cut(ctx, read)
}

// begin starts every connection's transaction. They see one point in time if the first
// connection, which begins last, saw no commit meanwhile. Otherwise it reads alone.
func (s *snapshot) begin(ctx context.Context) error {
	first, others := s.conns[0], s.conns[1:]
	before, err := first.number(ctx, "PRAGMA data_version")
	if err != nil {
		return err
	}
	for _, c := range others {
		if _, err := c.beginReading(ctx); err != nil {
			return err
		}
	}
	after, err := first.beginReading(ctx)
	if err != nil || before == after || len(others) == 0 {
		return err
	}
	s.conns, s.why = s.conns[:1], "the file was being written while the readers started"
	for _, c := range others {
		err = errors.Join(err, s.source.release(c))
	}
	return err
}

// cut makes a part of each run of rowsPerPart rowids.
func (s *snapshot) cut(ctx context.Context, read connector.Read) error {
	c := s.conns[0]
	r, err := c.selected(ctx, read.Selection)
	if err != nil {
		return err
	}
	for start, more := int64(math.MinInt64), true; more; {
		onward, below := fmt.Sprintf("%s >= %d", r.rowid, start), ""
		more = false
		next := fmt.Sprintf("SELECT %s FROM %s WHERE %s ORDER BY 1 LIMIT 1 OFFSET %d", r.rowid, syntax.Table(r.Name), onward, rowsPerPart)
		if err := c.each(ctx, next, func(row *sqlite.Stmt) error {
			start, more = row.ColumnInt64(0), true
			below = fmt.Sprintf("%s < %d", r.rowid, start)
			return nil
		}); err != nil {
			return err
		}
		s.queries = append(s.queries, selectRows(read, onward, below))
	}
	return nil
}

func (s *snapshot) Parts() int { return len(s.queries) }

func (s *snapshot) Readers() (n int, why string) { return len(s.conns), s.why }

func (s *snapshot) Read(ctx context.Context, part int, out *vector.Stream) error {
	c := <-s.free
	defer func() { s.free <- c }()
	decoders := make([]decoder, len(s.columns))
	for i, column := range s.columns {
		decoders[i] = newDecoder(column.Type)
	}
	return c.each(ctx, s.queries[part], func(row *sqlite.Stmt) error {
		size := 0
		for i, v := range out.Columns {
			if class := row.ColumnType(i); class == sqlite.TypeNull {
				v.AppendNull()
			} else {
				size += decoders[i](v, row, i, class)
			}
		}
		return out.EndRow(size)
	})
}

func (s *snapshot) Close() (err error) {
	for _, c := range s.conns {
		if s.spooled { // closing deletes the temporary file
			err = errors.Join(err, c.Close())
		} else {
			err = errors.Join(err, s.source.release(c))
		}
	}
	s.conns = nil
	return err
}
