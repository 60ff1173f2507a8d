// Package postgres reads from and writes to PostgreSQL, over its binary protocol.
package postgres

import "github.com/intact-el/intact/internal/connector"

const system = "postgres"

// Driver returns the system's entry in the registry.
func Driver() connector.Driver {
	return connector.Driver{
		System: system, Schemes: []string{"postgres", "postgresql"},
		SourceDialect: usualDialect, SinkDialect: usualDialect,
		OpenSource: openSource, OpenSink: openSink,
	}
}
