package clickhouse

import (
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
	socket socket
	client *ch.Client
	// midStream is set once a statement has ended badly, and the server may still be sending.
	midStream bool
}

func dialTCP(ctx context.Context, o *options, dial connector.DialFunc) (conn, error) {
	ctx, cancel := context.WithTimeout(ctx, o.connectTimeout)
	defer cancel()
	raw, err := dial(ctx, "tcp", o.address)
	if err != nil {
		return nil, loginError{err}
	}
	c := &tcpConn{socket: newSocket(raw)}
	stream := net.Conn(c.socket)
	if o.secure {
		stream = tls.Client(stream, o.tls)
	}
	// The database is chosen afterwards: a failed login ends clickhouse-local, so an unknown database must not be one.
	c.client, err = ch.Connect(ctx, stream, ch.Options{
		User: o.user, Password: o.password, Database: "system", ClientName: "intact",
		Compression: o.compression, ReadTimeout: ch.NoTimeout,
	})
	if err == nil {
		err = c.query(ctx, request{sql: "USE " + syntax.Name(cmp.Or(o.database, "default"))}, nil)
	}
	if err != nil {
		c.socket.release(0)
		return nil, loginError{err}
	}
	return c, nil
}

func (c *tcpConn) close() {
	if c.midStream {
		c.socket.release(farewell)
	} else {
		c.socket.release(0)
	}
}

// do interrupts the socket on cancellation, which ends blocked I/O here and the query on the server.
func (c *tcpConn) do(ctx context.Context, req request, query ch.Query) error {
	// The driver must see no deadline, or it would set the socket's over the interruption.
	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		c.socket.Close()
		cancel()
	})()
	query.Body, query.QueryID = req.sql, req.id
	for name, value := range req.settings {
		query.Settings = append(query.Settings, ch.Setting{Key: name, Value: value, Important: true})
	}
	err := c.client.Do(running, query)
	c.midStream = err != nil
	return err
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
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	var stopped error
	w.rows, w.awaited = 0, false
	err := c.do(ctx, req, ch.Query{Input: w.input, OnInput: func(ctx context.Context) error {
		if !w.awaited { // the driver asks for rows even while it reads the server's refusal
			<-ctx.Done()
			return ctx.Err()
		}
		w.rows = 0
		batch := next(ctx)
		if batch == nil {
			return cmp.Or(ctx.Err(), io.EOF)
		}
		if stopped = w.load(batch); stopped != nil {
			abandon() // or the driver would wait for the server's answer
		}
		return stopped
	}})
	return cmp.Or(stopped, err)
}

func (c *tcpConn) insertInline(ctx context.Context, req request, w *rowWire, next nextBatch) (err error) {
	data := w.inlineStart(req.sql)
	start := len(data)
	for {
		batch := next(ctx)
		if batch != nil {
			if data, err = w.appendRows(data, batch); err != nil {
				return err
			}
		}
		if len(data)-start >= inlineBytes || batch == nil && len(data) > start {
			statement := w.inline(req.sql, data)
			roomy := settings{"max_query_size": strconv.Itoa(len(statement) + 1)}
			if err := c.query(ctx, request{sql: statement, settings: merged(req.settings, roomy)}, nil); err != nil {
				return err
			}
			data = data[:start]
		}
		if batch == nil {
			return ctx.Err()
		}
	}
}
