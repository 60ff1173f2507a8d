// Package builtin lists the connectors that intact is built with.
package builtin

import (
	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/bigquery"
	"github.com/intact-el/intact/internal/connector/clickhouse"
	"github.com/intact-el/intact/internal/connector/file"
	"github.com/intact-el/intact/internal/connector/kafka"
	"github.com/intact-el/intact/internal/connector/mongodb"
	"github.com/intact-el/intact/internal/connector/mssql"
	"github.com/intact-el/intact/internal/connector/mysql"
	"github.com/intact-el/intact/internal/connector/oracle"
	"github.com/intact-el/intact/internal/connector/postgres"
	"github.com/intact-el/intact/internal/connector/rest"
	"github.com/intact-el/intact/internal/connector/sesam"
	"github.com/intact-el/intact/internal/connector/spark"
	"github.com/intact-el/intact/internal/connector/sqlite"
)

// Drivers returns every connector. A new one is a folder and a line here.
func Drivers() connector.Registry {
	return connector.Registry{
		mysql.Driver(),
		postgres.Driver(),
		clickhouse.Driver(),
		sqlite.Driver(),
		file.Driver(),
		mssql.Driver(),
		oracle.Driver(),
		bigquery.Driver(),
		kafka.Driver(),
		mongodb.Driver(),
		rest.Driver(),
		spark.Driver(),
		sesam.Driver(),
	}
}
