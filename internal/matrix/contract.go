package matrix

import (
	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/types"
)

// ContractSource stands in for a source system, to ask where the type names of a schema_contract land.
const ContractSource = "contract"

var contractDriver = connector.Driver{System: ContractSource, SourceDialect: contractDialect{}}

type contractDialect struct{}

func (contractDialect) Parse(name string) (types.Type, error) { return types.ParseLogical(name) }

func (contractDialect) Inventory() []connector.Specimen {
	return connector.Specimens(
		"boolean", "tinyint", "smallint", "int", "bigint", "int128", "int256",
		"uint8", "uint16", "uint32", "uint64", "uint128", "uint256",
		"float", "double", "decimal(18,4)", "decimal(50,10)", "decimal",
		"string", "varchar(255)", "char(2)", "binary", "varbinary(255)", "binary(16)",
		"date", "time", "timestamp", "timestamp(9)", "timestamptz", "timestamp_offset", "uuid", "json", "xml",
	)
}
