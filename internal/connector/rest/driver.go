// Package rest reads the records of a web API that answers in JSON.
package rest

import (
	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/format"
)

const (
	system  = "rest"
	dialect = format.Logical(system)
)

// Driver returns the system's entry in the registry.
func Driver() connector.Driver {
	return connector.Driver{System: system, Schemes: []string{"http", "https"}, SourceDialect: dialect, OpenSource: openSource}
}
