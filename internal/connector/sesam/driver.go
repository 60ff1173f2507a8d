// Package sesam knows the types of Sesam's entity model. It has no address: the file sink writes its entities.
package sesam

import "github.com/intact-el/intact/internal/connector"

const system = "sesam"

// ID is the field that identifies an entity.
const ID = "_id"

// Driver returns the system's entry in the registry.
func Driver() connector.Driver {
	return connector.Driver{System: system, SinkDialect: dialect{}}
}

type dialect struct{}
