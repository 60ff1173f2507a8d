// Package kafka knows the field types of Kafka records: Avro, JSON Schema and Protobuf.
package kafka

import "github.com/intact-el/intact/internal/connector"

const system = "kafka"

// Driver returns the system's entry in the registry.
func Driver() connector.Driver {
	return connector.Driver{System: system, Schemes: []string{"kafka"}, SourceDialect: dialect{}, SinkDialect: dialect{}}
}

type dialect struct{}
