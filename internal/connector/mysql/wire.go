package mysql

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"time"

	protocol "github.com/go-mysql-org/go-mysql/mysql"
)

const (
	headerSize = 4
	// maxPayload is what one packet carries. A message of that size or more goes on in the next.
	maxPayload = 1<<24 - 1
	// maxMessage is the greatest max_allowed_packet, times the growth of text that is converted to UTF-8.
	maxMessage = 3 << 30

	smallBuffer = 16 << 10
	largeBuffer = 256 << 10
)

var errMalformed = errors.New("the server sent a malformed packet")

// conn is a session after its login. It frames packets itself, so that
// rows are decoded where the socket's reads put them.
type conn struct {
	socket net.Conn
	id     uint32
	server server
	// security describes the connection's encryption, and is empty if it has none.
	security string

	buffer     []byte
	start, end int
	// joined holds a message that is larger than buffer.
	joined   []byte
	sequence byte

	// busy is set from a command until the end of its reply, and so also after any failure of I/O.
	busy bool
	// interrupted is set once a context has closed the socket.
	interrupted bool
	idleSince   time.Time
}

// during runs work, and closes the socket if ctx ends first.
func (c *conn) during(ctx context.Context, work func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, c.close)
	err := work()
	if !stop() {
		c.interrupted = true
		if err != nil {
			return ctx.Err()
		}
	}
	return err
}

func (c *conn) close() { _ = c.socket.Close() }

func (c *conn) reusable() bool { return !c.busy && !c.interrupted }

// quit says goodbye where it can, so that the server does not log an aborted connection.
func (c *conn) quit() {
	if c.reusable() {
		_ = c.socket.SetDeadline(time.Now().Add(time.Second))
		_ = c.send(newCommand(protocol.COM_QUIT))
	}
	c.close()
}

// newCommand returns a message with room for a header, to which a command's arguments are appended.
func newCommand(command byte) []byte { return []byte{headerSize: command} }

// send starts an exchange.
func (c *conn) send(message []byte) error {
	c.sequence, c.busy = 0, true
	return c.write(message)
}

// write sends a message that starts with room for a header. It overwrites parts of a long one.
func (c *conn) write(message []byte) error {
	for {
		size := min(len(message)-headerSize, maxPayload)
		binary.LittleEndian.PutUint32(message, uint32(size)|uint32(c.sequence)<<24)
		c.sequence++
		if _, err := c.socket.Write(message[:headerSize+size]); err != nil {
			return c.explainFailedWrite(err)
		}
		if size < maxPayload {
			return nil
		}
		message = message[size:]
	}
}

// explainFailedWrite prefers the error that a server sends before it hangs up.
func (c *conn) explainFailedWrite(err error) error {
	_ = c.socket.SetReadDeadline(time.Now().Add(100 * time.Millisecond))
	if last, readErr := c.read(); readErr == nil && len(last) > 0 && last[0] == protocol.ERR_HEADER {
		return parseError(last)
	}
	return lostConnection(err)
}

// fill reads until the buffer holds n bytes.
func (c *conn) fill(n int) error {
	c.end, c.start = copy(c.buffer, c.buffer[c.start:c.end]), 0
	read, err := io.ReadAtLeast(c.socket, c.buffer[c.end:], n-c.end)
	c.end += read
	if err != nil {
		return lostConnection(err)
	}
	return nil
}

// enlarge readies the buffer for a long result.
func (c *conn) enlarge() {
	if len(c.buffer) < largeBuffer {
		c.buffer = append(c.buffer, make([]byte, largeBuffer-len(c.buffer))...)
	}
}

func (c *conn) readHeader() (size int, err error) {
	if c.end-c.start < headerSize {
		if err := c.fill(headerSize); err != nil {
			return 0, err
		}
	}
	header := binary.LittleEndian.Uint32(c.buffer[c.start:])
	c.start += headerSize
	c.sequence = byte(header>>24) + 1
	return int(header & maxPayload), nil
}

// read returns the next message, which is valid until the next call.
func (c *conn) read() ([]byte, error) {
	size, err := c.readHeader()
	switch {
	case err != nil:
		return nil, err
	case size > len(c.buffer):
		return c.readLong(size)
	case c.end-c.start < size:
		if err := c.fill(size); err != nil {
			return nil, err
		}
	}
	c.start += size
	return c.buffer[c.start-size : c.start], nil
}

func (c *conn) readLong(size int) (message []byte, err error) {
	for message = c.joined[:0]; int64(len(message)) < maxMessage; {
		message = slices.Grow(message, size)
		rest := message[len(message) : len(message)+size]
		buffered := copy(rest, c.buffer[c.start:c.end])
		c.start += buffered
		if _, err := io.ReadFull(c.socket, rest[buffered:]); err != nil {
			return nil, lostConnection(err)
		}
		if message = message[:len(message)+size]; size < maxPayload {
			c.joined = message
			return message, nil
		}
		if size, err = c.readHeader(); err != nil {
			return nil, err
		}
	}
	return nil, errMalformed
}

// receive is read, with a server's error as the error that ends the exchange.
func (c *conn) receive() ([]byte, error) {
	message, err := c.read()
	switch {
	case err != nil:
		return nil, err
	case len(message) == 0:
		return nil, errMalformed
	case message[0] == protocol.ERR_HEADER:
		err := parseError(message)
		c.busy = endsSession(err)
		return nil, err
	}
	return message, nil
}

func isEOF(message []byte) bool { return message[0] == protocol.EOF_HEADER && len(message) == 5 }

// cutNumber takes a length-encoded integer off data.
func cutNumber(data []byte) (n uint64, rest []byte, ok bool) {
	if len(data) == 0 {
		return 0, nil, false
	}
	size := 0
	switch data[0] {
	case 0xfb, 0xff:
		return 0, nil, false
	case 0xfc:
		size = 2
	case 0xfd:
		size = 3
	case 0xfe:
		size = 8
	default:
		return uint64(data[0]), data[1:], true
	}
	if len(data) <= size {
		return 0, nil, false
	}
	return littleEndian(data[1 : 1+size]), data[1+size:], true
}

// cutString takes a length-encoded string off data.
func cutString(data []byte) (value, rest []byte, ok bool) {
	size, rest, ok := cutNumber(data)
	if !ok || size > uint64(len(rest)) {
		return nil, nil, false
	}
	return rest[:size], rest[size:], true
}

func littleEndian(data []byte) uint64 {
	var word [8]byte
	copy(word[:], data)
	return binary.LittleEndian.Uint64(word[:])
}
