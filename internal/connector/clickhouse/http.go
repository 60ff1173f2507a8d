package clickhouse

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/ClickHouse/ch-go"
	"github.com/ClickHouse/ch-go/proto"
	"github.com/klauspost/compress/gzip"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
)

const (
	// keepAlive is less than the 3 seconds after which older servers close an idle connection.
	keepAlive = 2 * time.Second
	// maxExceptionBytes is twice what the server writes of an exception in a response.
	maxExceptionBytes = 32 << 10
	socketBuffer      = 256 << 10
)

// httpConn is at most one HTTP connection.
type httpConn struct {
	*options
	transport *http.Transport
}

func newHTTPConn(o *options, dial connector.DialFunc) conn {
	return &httpConn{o, &http.Transport{
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			ctx, cancel := context.WithTimeout(ctx, o.connectTimeout)
			defer cancel()
			socket, err := dial(ctx, network, address)
			if err != nil {
				return nil, loginError{err}
			}
			return socket, nil
		},
		TLSClientConfig: o.tls, TLSHandshakeTimeout: o.connectTimeout,
		MaxConnsPerHost: 1, IdleConnTimeout: keepAlive, DisableCompression: o.compression == ch.CompressionDisabled,
	}}
}

func (c *httpConn) close() { c.transport.CloseIdleConnections() }

// post sends a statement as body, and passes the result to blocks. It follows no redirect.
func (c *httpConn) post(ctx context.Context, req request, body io.Reader, encoding string, blocks proto.Result) error {
	parameters := url.Values{"default_format": {"Native"}}
	for name, value := range req.settings {
		parameters.Set(name, value)
	}
	if c.database != "" {
		parameters.Set("database", c.database)
	}
	if req.id != "" {
		parameters.Set("query_id", req.id)
	}
	endpoint := url.URL{Scheme: "http", Host: c.address, Path: "/" + strings.TrimPrefix(c.httpPath, "/"), RawQuery: parameters.Encode()}
	if c.secure {
		endpoint.Scheme = "https"
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint.String(), body)
	if err != nil {
		return err
	}
	post.SetBasicAuth(c.user, c.password)
	post.Header.Set("User-Agent", "intact")
	if encoding != "" {
		post.Header.Set("Content-Encoding", encoding)
	}
	response, err := c.transport.RoundTrip(post)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return readResponse(response, blocks)
}

func (c *httpConn) query(ctx context.Context, req request, blocks proto.Result) error {
	return c.post(ctx, req, strings.NewReader(req.sql), "", blocks)
}

// readResponse returns nil only if the server, and nothing in between, ended the result.
// A query that fails once its rows have started keeps the status 200, and appends its exception.
func readResponse(response *http.Response, blocks proto.Result) error {
	body := &tailReader{Reader: response.Body}
	if response.StatusCode != http.StatusOK {
		body.drain()
		return cmp.Or(findException(body.tail), error(fault.Fail("the server answered %s: %.200q", response.Status, bytes.TrimSpace(body.tail)).
			Fix("Check that the address names ClickHouse's HTTP port (usually 8123, or 8443 for HTTPS), and any proxy before it.")))
	}
	if response.Header.Get("X-ClickHouse-Query-Id") == "" && response.Header.Get("X-ClickHouse-Summary") == "" {
		return fault.Fail("the answer is not from ClickHouse").Fix("Check the port and http_path, and that a proxy passes on the X-ClickHouse headers.")
	}
	if response.Close && response.ContentLength < 0 && response.TransferEncoding == nil && !response.Uncompressed {
		return fault.Fail("the answer has neither a length nor chunks, so a cut would look like its end").Fix("Make the proxy before ClickHouse speak HTTP/1.1.")
	}
	var err error
	if blocks == nil {
		_, err = io.Copy(io.Discard, body)
	} else if err = readBlocks(body, blocks); errors.Is(err, errMalformed) {
		body.drain()
	}
	// Rows can hold any text, so only the response's own tag proves an exception after a clean end.
	tag := response.Header.Get("X-ClickHouse-Exception-Tag")
	if tag != "" && bytes.Contains(body.tail, []byte("__exception__\r\n"+tag)) {
		return cmp.Or(findException(body.tail), io.ErrUnexpectedEOF)
	}
	if tag == "" && (body.ended && err != nil || blocks == nil) {
		return cmp.Or(findException(body.tail), err)
	}
	return err
}

func readBlocks(body io.Reader, blocks proto.Result) error {
	for r := proto.NewReader(body); ; {
		columns, err := r.Int()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		rows, err := r.Int()
		if err != nil {
			return err
		}
		if err := blocks.DecodeResult(r, 0, proto.Block{Columns: columns, Rows: rows}); err != nil {
			return err
		}
	}
}

// tailReader remembers the last bytes that were read.
type tailReader struct {
	io.Reader
	tail  []byte
	ended bool
}

func (t *tailReader) Read(buffer []byte) (int, error) {
	n, err := t.Reader.Read(buffer)
	t.tail = append(t.tail, buffer[max(0, n-maxExceptionBytes):n]...)
	if len(t.tail) > 2*maxExceptionBytes {
		t.tail = append(t.tail[:0], t.tail[len(t.tail)-maxExceptionBytes:]...)
	}
	t.ended = err != nil
	return n, err
}

// drain reads as much more as an exception can take.
func (t *tailReader) drain() { _, _ = io.CopyN(io.Discard, t, maxExceptionBytes) }

var exceptionPattern = regexp.MustCompile(`(?s)Code: (\d+)\. DB::\w*Exception: (.*?)(?: \(version [^\n]*|\s*$)`)

func findException(text []byte) error {
	match := exceptionPattern.FindSubmatch(text)
	if match == nil {
		return nil
	}
	code, _ := strconv.Atoi(string(match[1]))
	return &ch.Exception{Code: proto.Error(code), Message: string(match[2])}
}

var errAnswered = errors.New("the server answered before the last row was sent")

func (c *httpConn) insert(ctx context.Context, req request, w wire, next nextBatch) error {
	reader, pipe := io.Pipe()
	encoding := ""
	if c.compression != ch.CompressionDisabled {
		encoding = "gzip"
	}
	sending, answered := context.WithCancel(ctx)
	answer := make(chan error, 1)
	go func() {
		defer answered()
		answer <- c.post(ctx, req, io.NopCloser(reader), encoding, nil)
		reader.CloseWithError(errAnswered)
	}()
	err := writeBody(sending, pipe, encoding != "", req.sql+w.clause()+"\n", w, next)
	// With an error the body is cut and not ended, so the server does not take it for whole.
	pipe.CloseWithError(err)
	if reply := <-answer; err == nil || errors.Is(err, errAnswered) {
		return cmp.Or(reply, err)
	}
	return err
}

func writeBody(ctx context.Context, pipe io.Writer, compress bool, statement string, w wire, next nextBatch) error {
	buffered := bufio.NewWriterSize(pipe, socketBuffer)
	body, zipped := io.Writer(buffered), (*gzip.Writer)(nil)
	if compress {
		zipped, _ = gzip.NewWriterLevel(buffered, gzip.BestSpeed)
		body = zipped
	}
	// Flushing each batch keeps the server from timing out on a trickle of small ones.
	flush := func(unload func(*gzip.Writer) error) error {
		if compress {
			return cmp.Or(unload(zipped), buffered.Flush())
		}
		return buffered.Flush()
	}
	if _, err := io.WriteString(body, statement); err != nil {
		return err
	}
	for batch := next(ctx); batch != nil; batch = next(ctx) {
		if err := cmp.Or(w.write(body, batch), flush((*gzip.Writer).Flush)); err != nil {
			return err
		}
	}
	if ctx.Err() != nil {
		return errAnswered
	}
	return flush((*gzip.Writer).Close)
}
