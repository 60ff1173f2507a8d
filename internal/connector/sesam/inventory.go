package sesam

import "github.com/intact-el/intact/internal/connector"

func (dialect) Inventory() []connector.Specimen {
	return connector.Specimens(
		"Boolean", "Integer", "Decimal", "Float", "String", "Bytes", "Datetime", "UUID", "Varying", "URI", "NI", "Dict", "List",
	)
}
