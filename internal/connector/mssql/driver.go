// Package mssql knows the types of Microsoft SQL Server.
package mssql

import "github.com/intact-el/intact/internal/connector"

const system = "mssql"

// Driver returns the system's entry in the registry.
func Driver() connector.Driver {
	return connector.Driver{System: system, Schemes: []string{"mssql", "sqlserver"}, SourceDialect: dialect{}, SinkDialect: dialect{}}
}

type dialect struct{}
