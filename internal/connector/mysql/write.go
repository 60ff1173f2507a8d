package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	protocol "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/vector"
)

const (
	// loadPacketBytes is sent at a time, and loadBytes in one LOAD DATA, whose warnings come only at its end.
	loadPacketBytes = 128 << 10
	loadBytes       = 32 << 20
	// insertBytes is a statement's size, unless one row is larger.
	insertBytes = 512 << 10
)

// wire is a way to send rows.
type wire interface {
	row(columns []*vector.Vector, row int) error
	// finish returns once the server has answered for every row.
	finish() error
}

// writer fills a staging table on one session. Each statement commits: nobody reads the table until it is published.
type writer struct {
	staging
	ctx  context.Context
	c    *conn
	wire wire
}

// statement is what both wires know of the one that they are filling.
type statement struct {
	c        *conn
	encoders []encoder
	// start is the text up to the first row.
	start  string
	buffer []byte
	rows   int64
}

func (s staging) Writer(ctx context.Context) (connector.Writer, error) {
	c, err := s.acquire(ctx)
	if err != nil {
		return nil, err
	}
	w := &writer{staging: s, ctx: ctx, c: c}
	common := statement{c: c}
	for _, column := range s.load.Columns {
		common.encoders = append(common.encoders, newEncoder(column.Type))
	}
	table, names := syntax.Table(s.load.Staging), s.load.Columns.Names()
	if s.loadsData() {
		common.start = loadStatement(table, names, common.encoders)
		w.wire = &loader{statement: common}
	} else {
		common.start = "INSERT INTO " + table + " (" + syntax.Names(names) + ") VALUES "
		w.wire = &inserter{statement: common, limit: c.server.maxAllowedPacket() - 1}
	}
	return w, nil
}

func (w *writer) Write(batch *vector.Batch) error {
	if w.roundsJSON {
		if err := checkJSONNumbers(w.load.Columns, batch); err != nil {
			return err
		}
	}
	return w.c.during(w.ctx, func() error {
		for row := range batch.Rows {
			if err := w.wire.row(batch.Columns, row); err != nil {
				return err
			}
		}
		return nil
	})
}

func (w *writer) Commit() error { return w.c.during(w.ctx, w.wire.finish) }

func (w *writer) Close() {
	if w.c != nil {
		w.c.interrupted = w.c.interrupted || w.c.busy // abandoned in mid-statement
		w.release(w.c)
		w.c = nil
	}
}

// confirm reads the answer to a statement that sent so many rows.
func (s *statement) confirm(rows int64) error {
	r, err := s.c.readResult()
	if hasCode(err, valueCodes...) {
		return changedValue(err)
	} else if err != nil {
		return err
	}
	if err := s.c.checkUnchanged(r); err != nil {
		return err
	}
	if r.affected != rows {
		return fault.Fail("the server stored %d of %d rows", r.affected, rows)
	}
	return nil
}

// valueCodes are the errors with which a strict server refuses a value.
var valueCodes = []uint16{
	protocol.ER_WARN_DATA_OUT_OF_RANGE, protocol.WARN_DATA_TRUNCATED, protocol.ER_TRUNCATED_WRONG_VALUE,
	protocol.ER_TRUNCATED_WRONG_VALUE_FOR_FIELD, protocol.ER_DATA_TOO_LONG, errInvalidJSON, errJSONTooDeep,
}

// loader streams rows to LOAD DATA LOCAL.
type loader struct {
	statement
	// sent counts the open statement's bytes.
	sent int
}

// loadStatement reads fields as bytes, so that binary values pass unconverted.
func loadStatement(table string, names []string, encoders []encoder) string {
	fields := make([]string, len(names))
	var assignments []string
	for i, name := range names {
		if fields[i] = syntax.Name(name); encoders[i].reading != "" {
			variable := fmt.Sprint("@field", i)
			assignments = append(assignments, fields[i]+" = "+fmt.Sprintf(encoders[i].reading, variable))
			fields[i] = variable
		}
	}
	statement := "LOAD DATA LOCAL INFILE 'rows' INTO TABLE " + table + " CHARACTER SET binary (" + strings.Join(fields, ", ") + ")"
	if assignments != nil {
		statement += " SET " + strings.Join(assignments, ", ")
	}
	return statement
}

func (l *loader) open() error {
	if err := l.c.send(newQuery(l.start)); err != nil {
		return err
	}
	request, err := l.c.receive()
	if err == nil && request[0] != protocol.LocalInFile_HEADER {
		err = errMalformed
	}
	l.buffer = append(l.buffer[:0], make([]byte, headerSize)...)
	return err
}

func (l *loader) row(columns []*vector.Vector, row int) error {
	if l.rows == 0 {
		if err := l.open(); err != nil {
			return err
		}
	}
	l.rows++
	for i, v := range columns {
		switch format := l.encoders[i].format; {
		case v.IsNull(row):
			l.buffer = append(l.buffer, `\N`...)
		case format != nil:
			l.buffer = format(l.buffer, v, row)
		default:
			if err := l.text(v.Bytes(row)); err != nil {
				return err
			}
		}
		l.buffer = append(l.buffer, '\t')
	}
	if l.buffer[len(l.buffer)-1] = '\n'; l.sent >= loadBytes {
		return l.finish()
	}
	return l.flush(loadPacketBytes)
}

// text sends a long value in pieces, so that it is never in memory twice.
func (l *loader) text(value []byte) error {
	for len(value) > loadPacketBytes {
		l.buffer, value = fieldEscapes.append(l.buffer, value[:loadPacketBytes]), value[loadPacketBytes:]
		if err := l.flush(1); err != nil {
			return err
		}
	}
	l.buffer = fieldEscapes.append(l.buffer, value)
	return l.flush(loadPacketBytes)
}

// flush sends the buffer if it holds at least so many bytes.
func (l *loader) flush(least int) error {
	if len(l.buffer)-headerSize < least {
		return nil
	}
	err := l.c.write(l.buffer)
	l.sent, l.buffer = l.sent+len(l.buffer), l.buffer[:headerSize]
	return err
}

func (l *loader) finish() error {
	if l.rows == 0 {
		return nil
	}
	if err := l.flush(1); err != nil {
		return err
	}
	if err := l.flush(0); err != nil { // an empty packet ends the file
		return err
	}
	rows := l.rows
	l.rows, l.sent = 0, 0
	return l.confirm(rows)
}

// inserter sends INSERT statements, and writes each while the server runs the one before.
type inserter struct {
	statement
	// limit is the longest statement that the server takes.
	limit int
	// unconfirmed counts the rows of the statement that is running.
	unconfirmed int64
}

func (in *inserter) row(columns []*vector.Vector, row int) error {
	if in.rows == 0 {
		in.buffer = append(append(in.buffer[:0], newCommand(protocol.COM_QUERY)...), in.start...)
	}
	before := len(in.buffer)
	in.buffer = in.appendRow(in.buffer, columns, row)
	size := len(in.buffer) - headerSize
	switch {
	case size > in.limit && in.rows == 0:
		return fault.Fail("a row takes %d bytes in an INSERT, and the server's max_allowed_packet is %d", size, in.limit+1).
			Fix("Raise max_allowed_packet on the server, or turn its local_infile on.")
	case size > in.limit:
		in.buffer = in.buffer[:before]
		if err := in.send(); err != nil {
			return err
		}
		return in.row(columns, row)
	}
	if in.rows++; size < insertBytes {
		return nil
	}
	return in.send()
}

func (in *inserter) appendRow(dst []byte, columns []*vector.Vector, row int) []byte {
	dst = append(dst, '(')
	for i, v := range columns {
		switch e := &in.encoders[i]; {
		case v.IsNull(row):
			dst = append(dst, "NULL"...)
		case e.format != nil:
			dst = append(e.format(append(dst, e.open...), v, row), e.close...)
		default:
			value := v.Bytes(row)
			dst = slices.Grow(dst, len(value)+len(value)/64) // room for a few escapes, so that a long value is not moved
			dst = append(literalEscapes.append(append(dst, e.open...), value), e.close...)
		}
		dst = append(dst, ',')
	}
	dst[len(dst)-1] = ')'
	return append(dst, ',')
}

func (in *inserter) await() error {
	rows := in.unconfirmed
	if in.unconfirmed = 0; rows == 0 {
		return nil
	}
	return in.confirm(rows)
}

func (in *inserter) send() error {
	if err := in.await(); err != nil || in.rows == 0 {
		return err
	}
	in.unconfirmed, in.rows = in.rows, 0
	return in.c.send(in.buffer[:len(in.buffer)-len(",")])
}

func (in *inserter) finish() error {
	if err := in.send(); err != nil {
		return err
	}
	return in.await()
}
