package bucket

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/intact-el/intact/internal/connector"
)

// longestSilence ends a request in which no byte moves either way.
const longestSilence = 2 * time.Minute

// web is the HTTP that all services share.
type web struct{ *http.Transport }

func newWeb(config connector.Config) *web {
	return &web{&http.Transport{
		Proxy: http.ProxyFromEnvironment,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := config.Dial(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return watchedConn{conn}, nil
		},
		TLSHandshakeTimeout: connector.ConnectTimeout,
		DisableCompression:  true, // offsets are those of the stored bytes
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     15 * time.Second,
	}}
}

// Do follows no redirect, which would take credentials elsewhere.
func (w *web) Do(request *http.Request) (*http.Response, error) { return w.RoundTrip(request) }

type watchedConn struct{ net.Conn }

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(longestSilence)) // a tunnel has none, and watches itself
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(longestSilence))
	return c.Conn.Write(p)
}

// pause waits before a try, counted from 1: not at all, 0.1 s, 0.4 s, 1.6 s.
func pause(ctx context.Context, try int) error {
	if try > 1 {
		select {
		case <-ctx.Done():
		case <-time.After(100 * time.Millisecond << (2 * (try - 2))):
		}
	}
	return context.Cause(ctx)
}
