// Package mongodb reads from and writes to MongoDB.
package mongodb

import "github.com/intact-el/intact/internal/connector"

const system = "mongodb"

// Driver returns the system's entry in the registry.
func Driver() connector.Driver {
	return connector.Driver{
		System: system, Schemes: []string{"mongodb", "mongodb+srv"}, SourceDialect: dialect{}, SinkDialect: dialect{}, OpenSource: openSource, OpenSink: openSink,
	}
}

type dialect struct{}
