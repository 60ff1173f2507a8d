// Package oracle reads from Oracle Database.
package oracle

import "github.com/intact-el/intact/internal/connector"

const system = "oracle"

// Driver returns the system's entry in the registry.
func Driver() connector.Driver {
	return connector.Driver{System: system, Schemes: []string{"oracle"}, SourceDialect: dialect{}, OpenSource: openSource}
}

type dialect struct{}
