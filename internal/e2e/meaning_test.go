package e2e

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// meaning says which differences in a client's output are only spelling.
type meaning int

const (
	asText meaning = iota
	asNumber
	asFloat32
	asFloat64
	asTemporal
	asHex
	asJSON
)

// expression returns the column v as text that has all its digits.
func (m meaning) expression(system string) string {
	switch {
	case m == asHex && system == "postgres":
		return "encode(v, 'hex')"
	case m == asHex:
		return "CASE WHEN v IS NOT NULL THEN hex(v) END"
	case system == "clickhouse":
		return "toString(v)"
	case system == "postgres" && m == asJSON:
		return "CASE WHEN pg_typeof(v)::text LIKE '%[]' THEN to_json(v)::text ELSE v::text END"
	case system == "postgres" && m == asText: // text with a NUL lands there as its bytes
		return "CASE WHEN pg_typeof(v) = 'bytea'::regtype THEN 'bytes:' || substr(v::text, 3) ELSE v::text END"
	case system == "postgres":
		return "v::text"
	case system == "mysql" && m == asFloat32:
		return "CAST(CAST(v AS DOUBLE) AS CHAR)"
	case system == "mysql":
		return "CAST(v AS CHAR) COLLATE utf8mb4_bin"
	}
	return "CASE typeof(v) WHEN 'real' THEN quote(v) ELSE CAST(v AS TEXT) END"
}

var (
	inUTC    = regexp.MustCompile(`(Z|\+00(:00)?)$`)
	fraction = regexp.MustCompile(`\.0*$|(\.\d*[1-9])0+$`)
)

// canonical returns one text for all spellings of a value.
func (m meaning) canonical(text string) string {
	if text == null {
		return text
	}
	switch m {
	case asText:
		if digits, ok := strings.CutPrefix(text, "bytes:"); ok {
			bytes, _ := hex.DecodeString(digits)
			return string(bytes)
		}
	case asNumber:
		text = strings.NewReplacer("true", "1", "false", "0").Replace(text)
		if number, ok := new(big.Rat).SetString(text); ok {
			return number.RatString()
		}
	case asFloat32, asFloat64:
		bits := map[meaning]int{asFloat32: 32, asFloat64: 64}[m]
		// SQLite spells an infinity as a number out of range.
		if number, err := strconv.ParseFloat(strings.Replace(text, "9.0e+999", "inf", 1), bits); err == nil {
			return strconv.FormatFloat(number, 'g', -1, bits)
		}
	case asTemporal:
		text = inUTC.ReplaceAllString(strings.Replace(text, "T", " ", 1), "")
		return strings.TrimSuffix(fraction.ReplaceAllString(text, "$1"), " 00:00:00")
	case asHex:
		return strings.ToLower(text)
	case asJSON:
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		var document any
		if decoder.Decode(&document) == nil {
			return fmt.Sprintf("%#v", document)
		}
	}
	return text
}
