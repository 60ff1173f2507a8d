package format

import (
	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/types"
)

// Logical is the dialect of a system, which it names, whose columns are declared in the logical types.
type Logical string

func (l Logical) Parse(native string) (types.Type, error) {
	t, err := types.ParseLogical(native)
	if err != nil {
		return t, err
	}
	return t.Named(string(l), t.String()), nil
}

func (Logical) Inventory() []connector.Specimen {
	return connector.Specimens("boolean", "tinyint", "smallint", "int", "bigint", "float", "double", "decimal(18,4)", "decimal(38,20)",
		"string", "varchar(255)", "char(2)", "date", "time(6)", "timestamp(6)", "timestamptz(6)", "timestamp_offset(6)", "uuid", "json", "xml")
}
