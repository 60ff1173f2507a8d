// Package mysql reads from and writes to MySQL and MariaDB.
package mysql

import "github.com/intact-el/intact/internal/connector"

const system = "mysql"

// Driver returns the system's entry in the registry.
func Driver() connector.Driver {
	return connector.Driver{
		System: system, Schemes: []string{"mysql", "mariadb"},
		SourceDialect: dialect{}, SinkDialect: dialect{},
		OpenSource: openSource, OpenSink: openSink,
	}
}
