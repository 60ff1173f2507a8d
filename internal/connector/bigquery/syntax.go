package bigquery

import (
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/sqlgen"
	"github.com/intact-el/intact/internal/types"
)

var syntax = sqlgen.Syntax{Name: escaping("`"), Text: escaping("'")}

func escaping(quote string) func(string) string {
	escapes := strings.NewReplacer(`\`, `\\`, quote, `\`+quote, "\n", `\n`, "\r", `\r`, "\x00", `\x00`)
	return func(text string) string { return quote + escapes.Replace(text) + quote }
}

// baseName returns a type without its parameters, which a cast does not take.
func baseName(t types.Type) string { return t.Native[:strings.IndexAny(t.Native+"(", "(<")] }

// rowSQL finds partners by IN. BigQuery runs a correlated subquery only where it can make a join of it.
func (c *client) rowSQL() sqlgen.Dialect {
	return sqlgen.Dialect{
		Syntax: syntax, Qualify: c.qualified, Literal: literal, Aliased: true, AnyOrder: "(SELECT NULL)", Tuple: tuple,
		NeverNull:   func(value string) []string { return []string{asJSON(value)} },
		EqualOrNull: func(this, that string) string { return asJSON(this) + " = " + asJSON(that) },
		Comparison: func(c connector.Compare) string {
			if c.Column.Type.Kind != types.JSON {
				return ""
			}
			return fmt.Sprintf("%s %s %s", asJSON(syntax.Name(c.Column.Name)), c.Operator, asJSON(literal(c.Column, c.Value)))
		},
		Fingerprint: func(values []string, columns connector.Columns) string {
			for i, column := range columns {
				if column.Type.Kind == types.JSON { // whose own null would look like NULL
					values = append(values, values[i]+" IS NULL")
				}
			}
			return "SHA256(" + record(values) + ")"
		},
		Shown: func(value string, column connector.Column) string {
			if column.Type.Kind == types.Timestamp {
				return "CAST(" + value + " AS STRING)"
			}
			return value
		},
	}
}

func asJSON(value string) string { return "TO_JSON_STRING(" + value + ")" }

func record(values []string) string {
	fields := make([]string, len(values))
	for i, value := range values {
		fields[i] = fmt.Sprintf("%s AS c%d", value, i)
	}
	return asJSON("STRUCT(" + strings.Join(fields, ", ") + ")")
}

func tuple(values []string) string {
	if len(values) == 1 {
		return values[0]
	}
	return record(values)
}

func literal(column connector.Column, text string) string {
	t := column.Type
	switch number, ok := sqlgen.Number(t, text); {
	case ok && t.Kind == types.Bool:
		return fmt.Sprint(number == "1")
	case ok && t.Kind != types.Decimal:
		return number
	case t.Kind == types.Text:
		return syntax.Text(text)
	case t.Kind == types.Bytes:
		return "FROM_HEX('" + hex.EncodeToString([]byte(text)) + "')"
	case t.Kind == types.JSON:
		return "PARSE_JSON(" + syntax.Text(text) + ")"
	}
	return "CAST(" + syntax.Text(text) + " AS " + baseName(t) + ")"
}
