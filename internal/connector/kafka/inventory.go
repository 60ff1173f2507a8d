package kafka

import "github.com/intact-el/intact/internal/connector"

func (dialect) Inventory() []connector.Specimen {
	return connector.Specimens(
		// Avro
		"boolean", "int", "long", `["null","long"]`, `["int","string"]`, "float", "double", "decimal(18,4)", "big-decimal",
		"string", "bytes", "fixed(16)", "uuid", "date", "time-millis", "time-micros",
		"timestamp-millis", "timestamp-micros", "timestamp-nanos", "local-timestamp-millis", "local-timestamp-micros", "local-timestamp-nanos",
		"duration", "enum", "record", "array<long>", "map<string>", "null",
		// JSON Schema
		"integer", "number", "string(date)", "string(date-time)", "string(local-date-time)", "string(local-time)", "object",
		// Protobuf
		"int32", "int64", "uint32", "uint64", "optional sint64", "repeated int32", "message", "google.protobuf.Int64Value",
		"google.protobuf.Timestamp", "google.protobuf.Duration", "google.protobuf.Struct", "google.type.Date", "google.type.TimeOfDay",
		// Kafka Connect
		"int8", "int16",
	)
}
