package clickhouse

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"net"
	"strconv"

	"github.com/ClickHouse/ch-go"
	"github.com/ClickHouse/ch-go/proto"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
)

// inlineBytes is how much of a row format goes in one statement. The protocol streams only Native blocks.
const inlineBytes = 4 << 20

// tcpConn speaks the native protocol.
type tcpConn struct {
	socket net.Conn
	client *ch.Client
}

func dialTCP(ctx context.Context, o *options, dial connector.DialFunc) (conn, error) {
	ctx, cancel := context.WithTimeout(ctx, o.connectTimeout)
	defer cancel()
	socket, err := dial(ctx, "tcp", o.address)
	if err != nil {
		return nil, loginError{err}
	}
	stream := socket
	if o.secure {
		stream = tls.Client(socket, o.tls)
	}
	// The database is chosen after the login: an unknown one in the greeting crashes clickhouse-local.
	client, err := ch.Connect(ctx, stream, ch.Options{
		User: o.user, Password: o.password, Database: "system", ClientName: "intact",
		Compression: o.compression, ReadTimeout: ch.NoTimeout,
	})
	if err != nil {
		socket.Close()
		return nil, loginError{err}
	}
	c := &tcpConn{socket, client}
	if err := c.query(ctx, request{sql: "USE " + syntax.Name(cmp.Or(o.database, "default"))}, nil); err != nil {
		c.close()
		return nil, loginError{err}
	}
	return c, nil
}

func (c *tcpConn) close() { c.socket.Close() }

// do closes the socket on cancellation, which ends blocked I/O here and the query on the server.
func (c *tcpConn) do(ctx context.Context, req request, query ch.Query) error {
	defer context.AfterFunc(ctx, c.close)()
	query.Body, query.QueryID = req.sql, req.id
	for name, value := range req.settings {
		query.Settings = append(query.Settings, ch.Setting{Key: name, Value: value, Important: true})
	}
	return c.client.Do(ctx, query)
}

func (c *tcpConn) query(ctx context.Context, req request, blocks proto.Result) error {
	if blocks == nil {
		return c.do(ctx, req, ch.Query{Result: new(proto.Results).Auto(), OnResult: func(context.Context, proto.Block) error { return nil }})
	}
	var received uint64
	return c.do(ctx, req, ch.Query{
		Result: blocks,
		OnResult: func(_ context.Context, block proto.Block) error {
			received += uint64(block.Rows)
			return nil
		},
		// The driver passes on a row of totals as if it were data. The server's count leaves it out.
		OnProfile: func(_ context.Context, profile proto.Profile) error {
			if received > profile.Rows {
				return fault.Fail("the result has a row of totals, which is not a row of the table").Fix("Remove WITH TOTALS from the query or view.")
			}
			return nil
		},
	})
}

func (c *tcpConn) insert(ctx context.Context, req request, w wire, next nextBatch) error {
	if rows, ok := w.(*rowWire); ok {
		return c.insertInline(ctx, req, rows, next)
	}
	req.sql += w.clause()
	return c.insertBlocks(ctx, req, w.(*nativeWire), next)
}

func (c *tcpConn) insertBlocks(ctx context.Context, req request, w *nativeWire, next nextBatch) error {
	var stopped error
	w.rows = 0
	err := c.do(ctx, req, ch.Query{Input: w.input, OnInput: func(ctx context.Context) error {
		w.rows = 0
		batch := next(ctx)
		if batch == nil {
			return cmp.Or(ctx.Err(), io.EOF)
		}
		if stopped = w.load(batch); stopped != nil {
			c.close() // or the driver would wait for the server's answer
		}
		return stopped
	}})
	return cmp.Or(stopped, err)
}

func (c *tcpConn) insertInline(ctx context.Context, req request, w *rowWire, next nextBatch) error {
	var data bytes.Buffer
	for {
		batch := next(ctx)
		if batch != nil {
			if err := w.write(&data, batch); err != nil {
				return err
			}
		}
		if data.Len() >= inlineBytes || batch == nil && data.Len() > 0 {
			statement := w.inline(req.sql, data.Bytes())
			roomy := settings{"max_query_size": strconv.Itoa(len(statement) + 1)}
			if err := c.query(ctx, request{sql: statement, settings: merged(req.settings, roomy)}, nil); err != nil {
				return err
			}
			data.Reset()
		}
		if batch == nil {
			return ctx.Err()
		}
	}
}
