package mysql

import (
	"fmt"
	"strings"

	protocol "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// unconvertible starts a value that has no form in Unicode, and makes it invalid UTF-8.
const unconvertible = 0xFF

func selectList(columns []column) string {
	if len(columns) == 0 {
		return "1"
	}
	list := make([]string, len(columns))
	for i, c := range columns {
		list[i] = selectExpression(c)
	}
	return strings.Join(list, ", ")
}

func selectExpression(c column) string {
	name, set := syntax.Name(c.Name), charsetOfCollation(c.collation)
	converted := "CONVERT(" + name + " USING utf8mb4)"
	switch {
	case strings.HasPrefix(c.Type.Native, "bit("):
		// Depending on the query's plan, a server sends bits either packed or as digits.
		return "CAST(" + name + " AS UNSIGNED)"
	case c.Type.Kind != types.Text && c.Type.Kind != types.JSON, set == "", set == binaryCharset, set == "ascii", isUTF8(set):
		return name
	case set == "latin1": // every byte is a character
		return converted
	}
	// The server writes ? or U+FFFD for what it cannot convert, so count the other characters before and after.
	kept := "REPLACE(" + converted + ", '?', '')"
	if charsets[set].repertoire != types.Unicode && set != "ucs2" {
		kept = "REPLACE(" + kept + ", _utf8mb4 x'EFBFBD', '')"
	}
	return fmt.Sprintf("IF(CHAR_LENGTH(%s) = CHAR_LENGTH(REPLACE(%s, '?', '')), CAST(%s AS BINARY), CONCAT(x'%X', CAST(%[2]s AS BINARY)))",
		kept, name, converted, unconvertible)
}

// stream runs a query and appends its rows to out.
func (c *conn) stream(query string, columns connector.Columns, out *vector.Stream) error {
	statement, err := c.prepare(query)
	if err != nil {
		return err
	}
	warnings, err := c.streamPrepared(statement, columns, out)
	if err == nil && warnings > 0 {
		err = c.checkNothingWasCut()
	}
	if !c.busy {
		_ = c.forget(statement) // a failure marks the session as broken
	}
	return err
}

func (c *conn) streamPrepared(statement prepared, columns connector.Columns, out *vector.Stream) (warnings int, err error) {
	fields, err := c.execute(statement)
	if err != nil {
		return 0, err
	}
	d, err := newDecoder(fields, columns, out)
	if err != nil {
		return 0, err
	}
	c.enlarge()
	for {
		message, err := c.receive()
		if err != nil {
			return 0, err
		}
		if message[0] != protocol.OK_HEADER {
			if !isEOF(message) {
				return 0, errMalformed
			}
			return c.endResult(message), d.endRun()
		}
		if err := d.row(message); err != nil {
			return 0, err
		}
	}
}

// checkNothingWasCut looks for the warnings with which a server shortens a computed value or a result, or makes a value NULL.
func (c *conn) checkNothingWasCut() error {
	const resultMayBeIncomplete = 1931 // MariaDB's LIMIT ROWS EXAMINED
	warnings, err := c.warnings()
	for _, w := range warnings {
		if hasCode(w, protocol.ER_WARN_ALLOWED_PACKET_OVERFLOWED, protocol.ER_CUT_VALUE_GROUP_CONCAT, resultMayBeIncomplete) {
			return fault.Fail("the server cut the result short: %w", w).Fix("Raise max_allowed_packet on the server, or change the query.")
		}
	}
	return err
}
