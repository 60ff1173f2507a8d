// Package mssql reads from and writes to Microsoft SQL Server.
package mssql

import "github.com/intact-el/intact/internal/connector"

const system = "mssql"

// Driver returns the system's entry in the registry.
func Driver() connector.Driver {
	return connector.Driver{
		System: system, Schemes: []string{"mssql", "sqlserver"},
		SourceDialect: dialect{}, SinkDialect: dialect{}, OpenSource: openSource, OpenSink: openSink,
	}
}

// dialect knows the database's own collation, which is empty with no connection, and its code page.
type dialect struct {
	collation string
	codePage  int
}
