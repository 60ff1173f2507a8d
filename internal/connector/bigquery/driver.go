// Package bigquery knows the types of Google BigQuery.
package bigquery

import "github.com/intact-el/intact/internal/connector"

const system = "bigquery"

// Driver returns the system's entry in the registry.
func Driver() connector.Driver {
	return connector.Driver{System: system, Schemes: []string{"bigquery"}, SinkDialect: dialect{}}
}

type dialect struct{}
