package mssql

import (
	"context"
	"database/sql/driver"
	"fmt"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/sqlconn"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// variantForm keeps the digits that a plain CAST would drop.
const variantForm = `N'{"type":"' + CAST(SQL_VARIANT_PROPERTY(%[1]s, 'BaseType') AS nvarchar(max)) + N'","value":"' + STRING_ESCAPE(CASE
  WHEN CAST(SQL_VARIANT_PROPERTY(%[1]s, 'BaseType') AS sysname) IN ('float', 'real') THEN CONVERT(nvarchar(max), CAST(%[1]s AS float)` + allFloatDigits + `)
  WHEN CAST(SQL_VARIANT_PROPERTY(%[1]s, 'BaseType') AS sysname) IN ('money', 'smallmoney') THEN CAST(CAST(%[1]s AS decimal(19,4)) AS nvarchar(max))
  WHEN CAST(SQL_VARIANT_PROPERTY(%[1]s, 'BaseType') AS sysname) IN ('binary', 'varbinary') THEN CONVERT(nvarchar(max), CAST(%[1]s AS varbinary(8000))` + hexadecimal + `)
  WHEN CAST(SQL_VARIANT_PROPERTY(%[1]s, 'BaseType') AS sysname) IN ('datetime', 'smalldatetime') THEN CAST(CAST(%[1]s AS datetime2(3)) AS nvarchar(max))
  WHEN CAST(SQL_VARIANT_PROPERTY(%[1]s, 'BaseType') AS sysname) IN ('date', 'time', 'datetime2', 'datetimeoffset') THEN CONVERT(nvarchar(max), %[1]s` + isoDateTime + `)
  ELSE CAST(%[1]s AS nvarchar(max)) END, 'json') + N'"}'`

// selected returns the expression by which a column is read. The server turns
// code pages into Unicode, since the driver's tables lack some, and UTF-8.
func selected(column connector.Column) string {
	name, t := quoteName(column.Name), column.Type
	cast := func(to string) string { return "CAST(" + name + " AS " + to + ")" }
	switch base := baseName(t); {
	case t.Kind == types.Opaque || base == "udt" || base == "image":
		return cast("varbinary(max)")
	case base == "hierarchyid":
		return name + ".ToString()"
	case base == "geometry" || base == "geography":
		return fmt.Sprintf("N'SRID=' + CAST(%s.STSrid AS nvarchar(max)) + N';' + %[1]s.AsTextZM()", name)
	case base == "sql_variant":
		return fmt.Sprintf(variantForm, name)
	case isNarrow(t) && t.Length > 0 && t.Length <= maxUnits && t.Fixed && t.Unit == types.Characters:
		return cast(fmt.Sprintf("nchar(%d)", t.Length))
	case isNarrow(t) && t.Length > 0 && t.Length <= maxUnits:
		return cast(fmt.Sprintf("nvarchar(%d)", t.Length))
	case isNarrow(t) || base == "ntext" || t.Kind == types.JSON:
		return cast("nvarchar(max)")
	}
	return name
}

// newRows returns the reader of some columns. Replaced, unless it is nil, counts each one's U+FFFD.
func newRows(columns connector.Columns, out *vector.Stream, replaced []int64) sqlconn.Rows {
	rows := sqlconn.Rows{Columns: columns, Out: out}
	for i, column := range columns {
		decode := sqlconn.NewDecoder(column.Type)
		if kind := column.Type.Kind; replaced != nil && (kind == types.Text || kind == types.JSON) {
			plain := decode
			decode = func(v *vector.Vector, value driver.Value) bool {
				text, _ := value.(string)
				replaced[i] += int64(strings.Count(text, "\uFFFD"))
				return plain(v, value)
			}
		}
		rows.Decoders = append(rows.Decoders, decode)
	}
	return rows
}

func stream(ctx context.Context, c *sqlconn.Conn, query string, columns connector.Columns, out *vector.Stream, replaced []int64) error {
	return c.Query(ctx, query, newRows(columns, out, replaced).Append)
}
