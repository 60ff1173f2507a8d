// Package sesam knows the types of Sesam's entity model, for those who read a load with it. It has no address.
package sesam

import "github.com/intact-el/intact/internal/connector"

const system = "sesam"

// Driver returns the system's entry in the registry.
func Driver() connector.Driver {
	return connector.Driver{System: system, SinkDialect: dialect{}}
}

type dialect struct{}
