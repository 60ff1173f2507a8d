// Package builtin lists the connectors that intact is built with.
package builtin

import "github.com/intact-el/intact/internal/connector"

// Drivers returns every connector. A new one is a folder and a line here.
func Drivers() connector.Registry {
	return connector.Registry{}
}
