package clickhouse

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/sqlgen"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// rowsPerReader is the fewest rows that are worth another reader.
const rowsPerReader = 100_000

// snapshot is one query, since ClickHouse gives two queries no common point in time.
// The server reads on all its cores, and each block goes to whichever part is free.
type snapshot struct {
	parts int
	free  chan *part
	stop  context.CancelFunc
	// done is closed once err is set.
	done chan struct{}
	err  error
}

// part is a reader's stream, lent to the query for one block.
type part struct {
	batch *vector.Batch
	// filled gets the block's rows and bytes, unless the query fails.
	filled chan extent
}

type extent struct{ rows, bytes int }

func (s *source) Snapshot(ctx context.Context, read connector.Read) (connector.Snapshot, error) {
	query, decoders, err := s.selectQuery(read)
	if err != nil {
		return nil, err
	}
	snap := &snapshot{parts: max(read.Readers, 1), free: make(chan *part), done: make(chan struct{})}
	if rows := read.Table.Rows; rows >= 0 {
		snap.parts = int(min(int64(snap.parts), rows/rowsPerReader+1))
	}
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	snap.stop = stop
	running := make(chan struct{})
	started := sync.OnceFunc(func() { close(running) })
	header := vector.NewBatch(read.Columns.Types())
	go func() {
		defer close(snap.done)
		snap.err = s.withConn(life, func(ctx context.Context, c conn) error {
			return c.query(ctx, s.request(query), blockFunc(func(r *proto.Reader, revision int, block proto.Block) error {
				started()
				if block.Rows == 0 {
					_, err := decodeBlock(r, revision, block, decoders, header)
					return err
				}
				select {
				case p := <-snap.free:
					size, err := decodeBlock(r, revision, block, decoders, p.batch)
					if err == nil {
						p.filled <- extent{block.Rows, size}
					}
					return err
				case <-ctx.Done():
					return ctx.Err()
				}
			}))
		})
	}()
	// By its first block, the server has chosen the data parts that the query sees.
	select {
	case <-running:
	case <-snap.done:
		if snap.err != nil {
			stop()
			return nil, snap.err
		}
	case <-ctx.Done():
		snap.Close()
		return nil, context.Cause(ctx)
	}
	return snap, nil
}

func (s *source) selectQuery(read connector.Read) (string, []*decoder, error) {
	decoders := make([]*decoder, len(read.Columns))
	expressions := make([]string, len(read.Columns))
	for i, column := range read.Columns {
		var err error
		switch column.Type.Kind {
		case types.JSON:
			err = s.require(exactJSON, "the JSON of column "+column.Name+" could lose values")
		case types.Opaque:
			err = s.require(exactBinary, "column "+column.Name+" could lose its types")
		}
		if err != nil {
			return "", nil, err
		}
		if decoders[i], err = newDecoder(column); err != nil {
			return "", nil, err
		}
		// Without an alias, two equal expressions would be one column.
		expressions[i] = fmt.Sprintf("%s AS %sc%d", decoders[i].expression, connector.OwnPrefix, i)
	}
	return "SELECT " + strings.Join(expressions, ", ") + " FROM " + syntax.From(read.Selection) + sqlgen.Where(read.Where), decoders, nil
}

func (s *snapshot) Parts() int { return s.parts }

func (s *snapshot) Readers() (int, string) { return s.parts, "" }

func (s *snapshot) Read(ctx context.Context, _ int, out *vector.Stream) error {
	defer context.AfterFunc(ctx, s.stop)()
	p := &part{batch: out.Batch, filled: make(chan extent)}
	for {
		select {
		case s.free <- p:
		case block := <-p.filled:
			if err := out.EndRows(block.rows, block.bytes); err != nil {
				return err
			}
		case <-s.done:
			return cmp.Or(context.Cause(ctx), s.err)
		}
	}
}

func (s *snapshot) Close() error {
	s.stop()
	<-s.done
	return nil
}
