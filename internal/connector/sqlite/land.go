package sqlite

import (
	"errors"
	"fmt"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/types"
)

func (sinkDialect) Capabilities() connector.Capabilities {
	return connector.Capabilities{
		Wire:        "prepared inserts",
		TableNames:  connector.NameRules{CaseBlind: true, Check: checkTableName},
		ColumnNames: connector.NameRules{CaseBlind: true, Check: checkName},
		MaxColumns:  2000,
		Design:      []string{"indexes"},
	}
}

func checkName(name string) error {
	if strings.ContainsRune(name, 0) {
		return errors.New("a name cannot hold the NUL character")
	}
	return nil
}

func checkTableName(name string) error {
	if strings.HasPrefix(foldName(name), "sqlite_") {
		return errors.New("names that start with sqlite_ are reserved")
	}
	return checkName(name)
}

// foldName returns the spelling that all of a table's names share. SQLite folds only ASCII.
func foldName(name string) string {
	folded := []byte(name)
	for i, c := range folded {
		if 'A' <= c && c <= 'Z' {
			folded[i] += 'a' - 'A'
		}
	}
	return string(folded)
}

// Land ignores key: every type can be indexed, and compares byte by byte.
func (d sinkDialect) Land(t types.Type, _ bool) (types.Type, error) {
	return connector.LandBySpelling(d, system, t, spell)
}

func spell(t types.Type) string {
	switch t.Kind {
	case types.Bool:
		return "BOOLEAN"
	case types.Int:
		if t.SignedBits() <= 64 {
			return "INTEGER"
		}
		return spell(types.NewDecimal(t.Digits(), 0))
	case types.Decimal:
		// The word TEXT keeps SQLite from turning the digits into a float.
		if t.Unbounded() || t.Precision > maxPrecision || t.Scale > t.Precision {
			return "DECIMAL_TEXT"
		}
		return fmt.Sprintf("DECIMAL_TEXT(%d,%d)", t.Precision, t.Scale)
	case types.Float:
		return "REAL"
	case types.Text:
		return "TEXT"
	case types.Bytes:
		return "BLOB"
	case types.Date:
		return "DATE"
	case types.Time:
		return fmt.Sprintf("TIME(%d)", t.Scale)
	case types.Timestamp:
		names := [...]string{types.WallClock: "DATETIME", types.Instant: "TIMESTAMPTZ", types.UTC: "TIMESTAMPTZ", types.Offset: "DATETIMEOFFSET"}
		return fmt.Sprintf("%s(%d)", names[t.Zone], t.Scale)
	case types.UUID:
		return "UUID"
	case types.JSON:
		return "JSON_TEXT"
	}
	return ""
}
