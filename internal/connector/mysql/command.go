package mysql

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strconv"
	"strings"

	protocol "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/intact-el/intact/internal/fault"
)

// result is the whole reply to a statement, in text.
type result struct {
	fields   []*protocol.Field
	rows     []row
	affected int64
	warnings int
}

// row holds nil for NULL.
type row [][]byte

func (r row) text(column int) string {
	if column < 0 || column >= len(r) {
		return ""
	}
	return string(r[column])
}

// number returns 0 for NULL.
func (r row) number(column int) int64 {
	n, _ := strconv.ParseInt(r.text(column), 10, 64)
	return n
}

// first returns the first row, or one of NULLs if there is none.
func (r result) first() row {
	if len(r.rows) == 0 {
		return nil
	}
	return r.rows[0]
}

func newQuery(statement string) []byte { return append(newCommand(protocol.COM_QUERY), statement...) }

func (c *conn) query(statement string) (result, error) {
	if err := c.send(newQuery(statement)); err != nil {
		return result{}, err
	}
	return c.readResult()
}

// exec runs statements until one fails.
func (c *conn) exec(statements ...string) error {
	for _, statement := range statements {
		if _, err := c.query(statement); err != nil {
			return err
		}
	}
	return nil
}

func (c *conn) readResult() (r result, err error) {
	message, err := c.receive()
	if err != nil {
		return r, err
	}
	if message[0] == protocol.OK_HEADER {
		affected, rest, _ := cutNumber(message[1:])
		_, rest, _ = cutNumber(rest)
		if len(rest) < 4 {
			return r, errMalformed
		}
		c.busy = false
		return result{affected: int64(affected), warnings: int(binary.LittleEndian.Uint16(rest[2:]))}, nil
	}
	if r.fields, err = c.readResultFields(message); err != nil {
		return r, err
	}
	for {
		if message, err = c.receive(); err != nil {
			return r, err
		}
		if isEOF(message) {
			r.warnings = c.endResult(message)
			return r, nil
		}
		values, rest := make(row, len(r.fields)), bytes.Clone(message)
		for i := range values {
			var ok bool
			if len(rest) > 0 && rest[0] == 0xfb {
				rest = rest[1:]
			} else if values[i], rest, ok = cutString(rest); !ok {
				return r, errMalformed
			}
		}
		r.rows = append(r.rows, values)
	}
}

func (c *conn) endResult(eof []byte) (warnings int) {
	c.busy = false
	return int(binary.LittleEndian.Uint16(eof[1:]))
}

// readResultFields follows the first message of a reply. That is malformed
// too if it asks for a local file: only a load answers such a request.
func (c *conn) readResultFields(first []byte) ([]*protocol.Field, error) {
	count, _, ok := cutNumber(first)
	if !ok || count == 0 || count > 1<<16 {
		return nil, errMalformed
	}
	return c.readFields(int(count))
}

func (c *conn) readFields(count int) ([]*protocol.Field, error) {
	if count == 0 {
		return nil, nil
	}
	fields := make([]*protocol.Field, 0, count)
	for {
		message, err := c.receive()
		switch {
		case err != nil:
			return nil, err
		case isEOF(message) != (len(fields) == count):
			return nil, errMalformed
		case isEOF(message):
			return fields, nil
		}
		field, err := parseField(bytes.Clone(message))
		if err != nil {
			return nil, err
		}
		fields = append(fields, field)
	}
}

// parseField is not the library's own, which panics on a short message.
func parseField(message []byte) (*protocol.Field, error) {
	f := new(protocol.Field)
	var catalog []byte
	for _, name := range []*[]byte{&catalog, &f.Schema, &f.Table, &f.OrgTable, &f.Name, &f.OrgName} {
		*name, message, _ = cutString(message)
	}
	if len(message) < 11 {
		return nil, errMalformed
	}
	f.Charset, f.ColumnLength = binary.LittleEndian.Uint16(message[1:]), binary.LittleEndian.Uint32(message[3:])
	f.Type, f.Flag, f.Decimal = message[7], binary.LittleEndian.Uint16(message[8:]), message[10]
	return f, nil
}

// prepared is a statement that the server has parsed and checked.
type prepared struct {
	id     uint32
	fields []*protocol.Field
}

func (c *conn) prepare(statement string) (p prepared, err error) {
	if err := c.send(append(newCommand(protocol.COM_STMT_PREPARE), statement...)); err != nil {
		return p, err
	}
	message, err := c.receive()
	if err != nil {
		return p, err
	}
	if len(message) < 9 || message[0] != protocol.OK_HEADER {
		return p, errMalformed
	}
	p.id = binary.LittleEndian.Uint32(message[1:])
	columns, parameters := binary.LittleEndian.Uint16(message[5:]), binary.LittleEndian.Uint16(message[7:])
	if _, err = c.readFields(int(parameters)); err != nil {
		return p, err
	}
	if p.fields, err = c.readFields(int(columns)); err != nil {
		return p, err
	}
	c.busy = false
	if parameters > 0 {
		return p, errors.Join(fault.Refuse("the SQL has a ? placeholder, and nothing fills it").Fix("Write the value in its place."), c.forget(p))
	}
	return p, nil
}

// forget frees a statement. The server does not answer.
func (c *conn) forget(p prepared) error {
	err := c.send(binary.LittleEndian.AppendUint32(newCommand(protocol.COM_STMT_CLOSE), p.id))
	c.busy = err != nil
	return err
}

// fieldsOf checks a query without running it, and returns its columns.
func (c *conn) fieldsOf(query string) ([]*protocol.Field, error) {
	p, err := c.prepare(query)
	if err != nil {
		return nil, err
	}
	return p.fields, c.forget(p)
}

// execute starts a statement whose rows follow in the binary protocol, and returns their columns.
func (c *conn) execute(p prepared) ([]*protocol.Field, error) {
	const noCursor, once = 0, 1
	message := binary.LittleEndian.AppendUint32(newCommand(protocol.COM_STMT_EXECUTE), p.id)
	if err := c.send(binary.LittleEndian.AppendUint32(append(message, noCursor), once)); err != nil {
		return nil, err
	}
	first, err := c.receive()
	if err != nil {
		return nil, err
	}
	return c.readResultFields(first)
}

// warnings returns what the server had to say about the last statement.
func (c *conn) warnings() ([]*serverError, error) {
	r, err := c.query("SHOW WARNINGS")
	all := make([]*serverError, len(r.rows))
	for i, warning := range r.rows {
		all[i] = &serverError{uint16(warning.number(1)), strings.ToValidUTF8(warning.text(2), "\uFFFD")}
	}
	return all, err
}
