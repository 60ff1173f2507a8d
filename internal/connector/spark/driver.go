// Package spark knows the types of Apache Spark, for those who read a load with it. It has no address.
package spark

import "github.com/intact-el/intact/internal/connector"

const system = "spark"

// Driver returns the system's entry in the registry.
func Driver() connector.Driver {
	return connector.Driver{System: system, SinkDialect: dialect{}}
}

type dialect struct{}
