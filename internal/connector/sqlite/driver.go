// Package sqlite reads and writes SQLite files.
package sqlite

import "github.com/intact-el/intact/internal/connector"

const system = "sqlite"

// Driver returns the system's entry in the registry.
func Driver() connector.Driver {
	return connector.Driver{
		System: system, Schemes: []string{"sqlite", "sqlite3"},
		SourceDialect: dialect{}, SinkDialect: sinkDialect{},
		OpenSource: openSource, OpenSink: openSink,
	}
}

// dialect says what a declared type is taken to hold. SQLite enforces none of it, so the rest is stray.
type dialect struct{}

// sinkDialect says what a column can be given without its affinity changing it.
type sinkDialect struct{ dialect }
