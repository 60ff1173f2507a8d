package mssql

import (
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/sqlgen"
	"github.com/intact-el/intact/internal/types"
)

var syntax = sqlgen.Syntax{Name: quoteName, Text: quoteText}

func quoteName(name string) string { return "[" + strings.ReplaceAll(name, "]", "]]") + "]" }

// continuation is what the server drops from a literal.
var continuation = regexp.MustCompile(`\\(\r?\n)`)

func quoteText(text string) string {
	literal := "N" + sqlgen.Standard.Text(text)
	if !continuation.MatchString(text) {
		return literal
	}
	return "(CAST(N'' AS nvarchar(max)) + " + continuation.ReplaceAllString(literal, `\' + N'$1`) + ")"
}

// baseName returns a type's name without its size and collation.
func baseName(t types.Type) string {
	return t.Native[:strings.IndexAny(t.Native+" ", "( ")]
}

// isNarrow reports whether a type's text is stored in a code page, or in UTF-8.
func isNarrow(t types.Type) bool {
	name := baseName(t)
	return name == "char" || name == "varchar" || name == "text"
}

func (s *server) sql() sqlgen.Dialect {
	return sqlgen.Dialect{
		Syntax: syntax, Qualify: s.qualified, Literal: literal, Comparison: comparison, Fingerprint: fingerprint, AnyOrder: "(SELECT NULL)",
		Shown:   func(value string, column connector.Column) string { return asText(value, column.Type) },
		NotTrue: func(condition string) string { return "CASE WHEN " + condition + " THEN 1 ELSE 0 END = 0" },
		Page: func(query string, rows int, skip int64) string {
			if skip > 0 {
				return fmt.Sprintf("%s OFFSET %d ROWS FETCH NEXT %d ROWS ONLY", query, skip, rows)
			}
			return fmt.Sprintf("SELECT TOP (%d)%s", rows, strings.TrimPrefix(query, "SELECT"))
		},
		EqualOrNull: func(this, that string) string {
			return fmt.Sprintf("(%s = %s OR %[1]s IS NULL AND %[2]s IS NULL)", this, that)
		},
		AlsoEqual: func(this, that string, column connector.Column) string {
			if column.Type.Kind != types.Bytes || column.Type.Fixed { // 0x01 = 0x0100
				return ""
			}
			return fmt.Sprintf("coalesce(DATALENGTH(%s), 0) = coalesce(DATALENGTH(%s), 0)", this, that)
		},
	}
}

func literal(column connector.Column, text string) string {
	t := column.Type
	if number, ok := sqlgen.Number(t, text); ok {
		return number
	}
	switch {
	case t.Native == rowversion:
		digits, _ := hex.DecodeString(strings.TrimPrefix(text, "0x")) // what is not hexadecimal is left out
		return "0x" + hex.EncodeToString(digits)
	case t.Kind == types.Bytes:
		return "0x" + hex.EncodeToString([]byte(text))
	case t.Kind == types.Timestamp && t.Zone == types.WallClock: // datetime would round, and read the date by the session's language
		return fmt.Sprintf("CAST(%s AS datetime2(7))", quoteText(text))
	case t.IsTemporal() || t.Kind == types.UUID:
		return fmt.Sprintf("CAST(%s AS %s)", quoteText(text), t.Native)
	case isNarrow(t): // an SQL collation sorts varchar by other rules than nvarchar
		if _, collation, ok := strings.Cut(t.Native, collate); ok {
			return fmt.Sprintf("CAST(%s%s%s AS varchar(8000))", quoteText(text), collate, collation)
		}
		return fmt.Sprintf("CAST(%s AS varchar(8000))", quoteText(text))
	}
	return quoteText(text)
}

func comparison(c connector.Compare) string {
	switch name, t := quoteName(c.Column.Name), c.Column.Type; {
	case c.Operator == connector.Equal && (t.Kind == types.Text || t.Kind == types.JSON): // the point keeps trailing spaces from being ignored
		return fmt.Sprintf("%s + N'.' = %s", asText(name, t), quoteText(c.Value+"."))
	case t.Native == "datetime": // as it is read, in milliseconds, and not in thirds of one
		return fmt.Sprintf("CAST(%s AS datetime2(3)) %s %s", name, c.Operator, literal(c.Column, c.Value))
	}
	return ""
}

// The styles in which CONVERT keeps every digit.
const (
	allFloatDigits = ", 3"
	allMoneyDigits = ", 2"
	isoDateTime    = ", 121"
	hexadecimal    = ", 1"
)

// asText returns an expression whose text differs wherever two values do.
func asText(value string, t types.Type) string {
	var style string
	switch {
	case t.Kind == types.Float:
		style = allFloatDigits
	case strings.HasSuffix(t.Native, "money"):
		style = allMoneyDigits
	case t.Kind == types.Timestamp && t.Closed:
		style = isoDateTime
	case t.Kind == types.Bytes || t.Verbatim:
		value, style = "CAST("+value+" AS varbinary(max))", hexadecimal
	}
	return "CONVERT(nvarchar(max), " + value + style + ")" + collate + keyCollation
}

// fingerprint puts each value's length before it. CONCAT makes nothing of NULL, so that has no length.
func fingerprint(values []string, columns connector.Columns) string {
	pieces := make([]string, len(values))
	for i, value := range values {
		pieces[i] = fmt.Sprintf("CONCAT(DATALENGTH(%s), N':', %[1]s, N';')", asText(value, columns[i].Type))
	}
	return "HASHBYTES('SHA2_256', " + sqlgen.Chain("+", pieces) + ")"
}

// failIfAny returns the statement that fails if a FROM clause has a row.
func failIfAny(from, cause, remedy string) string {
	return "IF EXISTS (SELECT 1" + from + ") " + throw(cause, remedy)
}

func throw(cause, remedy string) string {
	message := strings.NewReplacer("%", "%%", "\n", " ").Replace(cause) + "\n" + remedy
	return fmt.Sprintf("THROW %d, %s, 1;", raised, quoteText(message))
}
