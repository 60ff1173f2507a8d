// Package clickhouse reads and writes ClickHouse, over its native protocol or HTTP.
package clickhouse

import "github.com/intact-el/intact/internal/connector"

const system = "clickhouse"

// Driver returns the system's entry in the registry.
func Driver() connector.Driver {
	return connector.Driver{
		System:        system,
		Schemes:       []string{"clickhouse", "clickhouses", "clickhouse+native", "clickhouse+http", "clickhouse+https"},
		SourceDialect: dialect{},
		SinkDialect:   dialect{inUTC: true}, // a default installation; a connected sink asks its server
		OpenSource:    openSource,
		OpenSink:      openSink,
	}
}
