// Package bigquery writes to Google BigQuery, and reads it back.
package bigquery

import "github.com/intact-el/intact/internal/connector"

const system = "bigquery"

// Driver returns the system's entry in the registry.
func Driver() connector.Driver {
	return connector.Driver{
		System: system, Schemes: []string{"bigquery"}, SourceDialect: dialect{}, SinkDialect: dialect{}, OpenSource: openSource, OpenSink: openSink,
	}
}

type dialect struct{}
