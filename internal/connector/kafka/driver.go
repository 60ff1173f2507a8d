// Package kafka reads from and writes to the topics of Apache Kafka.
package kafka

import "github.com/intact-el/intact/internal/connector"

const system = "kafka"

// Driver returns the system's entry in the registry.
func Driver() connector.Driver {
	return connector.Driver{
		System: system, Schemes: []string{"kafka"}, SourceDialect: dialect{}, SinkDialect: dialect{}, OpenSource: openSource, OpenSink: openSink, Log: true,
	}
}

// dialect is that of plain JSON unless it has another format.
type dialect struct{ format wireFormat }
