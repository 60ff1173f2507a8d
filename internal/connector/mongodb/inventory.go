package mongodb

import "github.com/intact-el/intact/internal/connector"

func (dialect) Inventory() []connector.Specimen {
	return connector.Specimens(
		"bool", "int", "long", "double", "decimal", "number", "string", "binData", "uuid", "date", "objectId", "timestamp",
		"object", "array", "javascript", "symbol", "null", "undefined",
		"regex", "javascriptWithScope", "dbPointer", "minKey", "maxKey",
	)
}
