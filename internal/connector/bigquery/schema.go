package bigquery

import (
	"fmt"
	"strings"

	bq "google.golang.org/api/bigquery/v2"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/types"
)

func columnsOf(schema *bq.TableSchema) (columns connector.Columns, err error) {
	if schema == nil {
		return nil, nil
	}
	for _, field := range schema.Fields {
		t, err := dialect{}.Parse(spelling(field))
		if err != nil {
			return nil, fault.Refuse("column %q has the type %s: %w", field.Name, spelling(field), err)
		}
		columns = append(columns, connector.Column{
			Name: field.Name, Type: t.OrNull(field.Mode != "REQUIRED"), HasDefault: field.DefaultValueExpression != "",
			LooseEquality: field.Collation != "" && t.Kind == types.Text,
		})
	}
	return columns, nil
}

func spelling(field *bq.TableFieldSchema) string {
	name := field.Type
	switch {
	case len(field.Fields) > 0:
		fields := make([]string, len(field.Fields))
		for i, inner := range field.Fields {
			fields[i] = syntax.Name(inner.Name) + " " + spelling(inner)
		}
		name = "STRUCT<" + strings.Join(fields, ", ") + ">"
	case field.RangeElementType != nil:
		name = "RANGE<" + field.RangeElementType.Type + ">"
	case field.MaxLength > 0:
		name = fmt.Sprintf("%s(%d)", name, field.MaxLength)
	case field.Precision > 0:
		name = fmt.Sprintf("%s(%d,%d)", name, field.Precision, field.Scale)
	}
	if field.Mode == "REPEATED" {
		return "ARRAY<" + name + ">"
	}
	return name
}

func (c *client) describe(name connector.TableName, table *bq.Table) (connector.Table, error) {
	columns, err := columnsOf(table.Schema)
	return connector.Table{Name: name, Columns: columns, Location: fmt.Sprintf("%s:%s/%s.%s", system, c.endpoint, c.project, c.qualified(name))}, err
}
