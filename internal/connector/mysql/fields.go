package mysql

import (
	"fmt"
	"strings"

	protocol "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/types"
)

var plainFieldTypes = map[byte]string{
	protocol.MYSQL_TYPE_TINY: "tinyint", protocol.MYSQL_TYPE_SHORT: "smallint", protocol.MYSQL_TYPE_INT24: "mediumint",
	protocol.MYSQL_TYPE_LONG: "int", protocol.MYSQL_TYPE_LONGLONG: "bigint", protocol.MYSQL_TYPE_YEAR: "year",
	protocol.MYSQL_TYPE_FLOAT: "float", protocol.MYSQL_TYPE_DOUBLE: "double",
	protocol.MYSQL_TYPE_DATE: "date", protocol.MYSQL_TYPE_NEWDATE: "date",
	protocol.MYSQL_TYPE_JSON: "json", protocol.MYSQL_TYPE_GEOMETRY: "geometry", protocol.MYSQL_TYPE_NULL: "longtext",
}

var clockFieldTypes = map[byte]string{
	protocol.MYSQL_TYPE_TIME: "time", protocol.MYSQL_TYPE_DATETIME: "datetime", protocol.MYSQL_TYPE_TIMESTAMP: "timestamp",
}

func isUnsigned(f *protocol.Field) bool { return f.Flag&protocol.UNSIGNED_FLAG != 0 }

// spellField returns the type of a result's column, as far as the protocol tells it.
func (d dialect) spellField(f *protocol.Field) string {
	length := int64(f.ColumnLength)
	if name, ok := plainFieldTypes[f.Type]; ok {
		if integerBits[name] > 0 && isUnsigned(f) {
			return name + " unsigned"
		}
		return name
	}
	if name, ok := clockFieldTypes[f.Type]; ok {
		return sized(name, min(int64(f.Decimal), maxClockScale))
	}
	switch f.Type {
	case protocol.MYSQL_TYPE_BIT:
		return sized("bit", min(max(length, 1), 64))
	case protocol.MYSQL_TYPE_VECTOR:
		return sized("vector", min(max(length/4, 1), 16383))
	case protocol.MYSQL_TYPE_NEWDECIMAL, protocol.MYSQL_TYPE_DECIMAL:
		scale := min(int64(f.Decimal), int64(d.maxScale()))
		if length -= min(scale, 1); !isUnsigned(f) { // the length counts the point and the sign
			length--
		}
		return fmt.Sprintf("decimal(%d,%d)", min(max(length, scale, 1), maxPrecision), scale)
	}
	collation := d.collations.byID[f.Charset]
	name := charsetOfCollation(collation)
	encoding := d.collations.clause(collation)
	if name == binaryCharset {
		encoding = " CHARACTER SET binary"
	}
	isLarge := f.Type >= protocol.MYSQL_TYPE_TINY_BLOB && f.Type <= protocol.MYSQL_TYPE_BLOB
	if isLarge || length > maxInlineBytes {
		return "longtext" + encoding
	}
	return sized("varchar", max(length/max(charsets[name].maxBytes, 1), 1)) + encoding
}

// resultColumns describes a view or query. Origins are the same columns as the
// user's own text gives them, which tell which table's column each one is.
func (p *pool) resultColumns(c *conn, fields, origins []*protocol.Field) ([]column, error) {
	tables := map[connector.TableName][]column{}
	columns := make([]column, len(fields))
	for i, f := range fields {
		t, err := p.dialect.Parse(p.dialect.spellField(f))
		if err != nil {
			return nil, fault.Refuse("column %q: %w", f.Name, err).Fix("Cast it to another type in the query.")
		}
		if len(origins) == len(fields) && len(origins[i].Schema) > 0 && len(origins[i].OrgTable) > 0 {
			table := connector.TableName{Schema: string(origins[i].Schema), Name: string(origins[i].OrgTable)}
			if _, asked := tables[table]; !asked {
				// A derived table has a name too, and no columns in the catalog.
				if tables[table], err = p.columns(c, table); c.busy {
					return nil, err
				}
			}
			if declared, ok := findColumn(tables[table], string(origins[i].OrgName)); ok && refines(declared.Type, t) {
				t = declared.Type
			}
		}
		t.Nullable = f.Flag&protocol.NOT_NULL_FLAG == 0
		columns[i] = newColumn(string(f.Name), t, p.dialect.collations.byID[f.Charset])
	}
	return columns, nil
}

// refines reports whether a column's declared type is the one that the protocol tells in part.
func refines(declared, told types.Type) bool {
	switch {
	case told.Verbatim:
		return declared.Verbatim && declared.Kind == told.Kind
	case declared.Verbatim:
		return false
	case told.Kind == types.Text && (declared.Kind == types.UUID || declared.Kind == types.JSON || declared.Kind == types.Text && declared.Closed):
		return true
	case told.Kind == types.Text || told.Kind == types.Bytes:
		isLarge := strings.Contains(declared.Native, "text") || strings.HasSuffix(declared.Native, "blob")
		return declared.Kind == told.Kind && (declared.Length == told.Length || isLarge && told.Length == 0)
	}
	return declared.Kind == told.Kind && declared.Bits == told.Bits && declared.Unsigned == told.Unsigned &&
		declared.Precision == told.Precision && declared.Scale == told.Scale && declared.Zone == told.Zone
}
