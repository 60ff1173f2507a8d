package client

import (
	"context"
	"errors"
	"net"
	"syscall"
	"time"
)

const restartTimeout = 30 * time.Second

// Dial connects to a server, and waits for one that the test bed is starting again.
func Dial(ctx context.Context, network, address string) (net.Conn, error) {
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if !errors.Is(err, syscall.ECONNREFUSED) || time.Since(began) > restartTimeout {
			return conn, err
		}
	}
}
