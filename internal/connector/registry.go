package connector

import (
	"context"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/suggest"
)

// Registry is the drivers that a program was built with.
type Registry []Driver

// ForAddress returns the driver that answers to an address.
func (r Registry) ForAddress(address Address) (Driver, error) {
	var known []string
	for _, driver := range r {
		if slices.Contains(driver.Schemes, address.Scheme) {
			return driver, nil
		}
		for _, scheme := range driver.Schemes {
			if scheme != "" {
				known = append(known, scheme)
			}
		}
	}
	return Driver{}, fault.Refuse("no connector answers to %s://%s", address.Scheme, suggest.Hint(address.Scheme, known)).
		Fix("Addresses are file paths, or start with one of: %s.", strings.Join(known, ", "))
}

// ForSystem returns the driver of a system, by its name or one of its schemes, in any letter case.
func (r Registry) ForSystem(name string) (Driver, error) {
	var known []string
	for _, driver := range r {
		if lower := strings.ToLower(name); lower == driver.System || lower != "" && slices.Contains(driver.Schemes, lower) {
			return driver, nil
		}
		known = append(known, driver.System)
	}
	return Driver{}, fault.Refuse("unknown system %q%s", name, suggest.Hint(name, known)).
		Fix("The systems are: %s.", strings.Join(known, ", "))
}

// ConnectTimeout bounds reaching a server and logging in, unless the address says otherwise.
const ConnectTimeout = 15 * time.Second

// DialDirect is the DialFunc of a connection with no tunnel.
func DialDirect(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: ConnectTimeout}
	return dialer.DialContext(ctx, network, address)
}
