package mysql

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// Some MySQL servers read a JSON number as its digits times a power of ten, each a
// double. That rounds twice, and so can miss by one bit, with no warning.

// misreadNumbers each come out wrong that way.
const misreadNumbers = "[0.9999999999999999, -1.1030161663305387, 985.6906946328695, 1.1e-30]"

func (c *conn) roundsJSON() (bool, error) {
	r, err := c.query("SELECT CAST('" + misreadNumbers + "' AS JSON)")
	return r.first().text(0) != misreadNumbers, err
}

// checkJSONNumbers stops at a number that such a server might change.
func checkJSONNumbers(columns connector.Columns, batch *vector.Batch) error {
	for i, column := range columns {
		if column.Type.Kind != types.JSON {
			continue
		}
		for row := range batch.Rows {
			if batch.Columns[i].IsNull(row) {
				continue
			}
			decoder := json.NewDecoder(bytes.NewReader(batch.Columns[i].Bytes(row)))
			decoder.UseNumber()
			for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
				if number, ok := token.(json.Number); ok && !roundsOnce(string(number)) {
					return fault.Fail("column %q holds the JSON number %s, whose last digit this server's JSON parser can change", column.Name, number).
						Fix("Land the column as text, with --type %s=string.", column.Name)
				}
			}
		}
	}
	return nil
}

// roundsOnce reports whether a number is an integer, or a double holds both its digits and its power of ten.
func roundsOnce(number string) bool {
	mantissa, exponent, scientific := strings.Cut(strings.ToLower(strings.TrimPrefix(number, "-")), "e")
	whole, fraction, pointed := strings.Cut(mantissa, ".")
	digits, err := strconv.ParseUint(whole+fraction, 10, 64)
	if err != nil || !scientific && !pointed {
		return err == nil
	}
	power, _ := strconv.Atoi(exponent)
	power -= len(fraction)
	return digits <= 1<<53 && -22 <= power && power <= 22
}
