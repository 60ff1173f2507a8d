package bigquery

import (
	"fmt"
	"regexp"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/types"
)

func (dialect) Capabilities() connector.Capabilities {
	return connector.Capabilities{
		Wire:        "Parquet load jobs",
		Schemas:     true,
		TableNames:  connector.NameRules{MaxLength: 1024, Unit: types.Octets, Check: checkTableName},
		ColumnNames: connector.NameRules{MaxLength: 300, CaseBlind: true, Check: checkColumnName},
		MaxColumns:  10_000,
		Design:      []string{"partition_by", "cluster_by"},
	}
}

func (d dialect) Land(t types.Type, key bool) (types.Type, error) {
	if key && t.Kind == types.JSON { // JSON values cannot be compared
		t = t.AsText()
	}
	if t.Closed && t.System == system { // which is read as text or JSON, and so written
		t.Origin = types.Origin{}
	}
	return connector.LandBySpelling(d, system, t, spell)
}

func spell(t types.Type) string {
	switch t.Kind {
	case types.Bool:
		return "BOOL"
	case types.Int:
		if t.SignedBits() <= 64 {
			return "INT64"
		}
		return spell(types.NewDecimal(t.Digits(), 0))
	case types.Decimal:
		for _, exact := range []exactType{numeric, bigNumeric} {
			if exact.holds(t) {
				return exact.name
			}
		}
	case types.Float:
		return "FLOAT64"
	case types.Text:
		return "STRING"
	case types.Bytes:
		return "BYTES"
	case types.Date:
		return "DATE"
	case types.Time:
		return "TIME"
	case types.Timestamp:
		if t.Zone == types.WallClock {
			return "DATETIME"
		}
		return "TIMESTAMP"
	case types.JSON:
		return "JSON"
	}
	return ""
}

var (
	notInTableNames  = regexp.MustCompile(`[^\pL\pM\pN\p{Pc}\p{Pd}\p{Zs}]`)
	notInColumnNames = regexp.MustCompile(`[^\pL\pM\pN\p{Pc}\p{Pd}\s&%=+:'<>#|]`)
	reservedPrefix   = regexp.MustCompile(`(?i)^(_TABLE_|_FILE_|_PARTITION|_ROW_TIMESTAMP|__ROOT__|_COLIDENTIFIER|_CHANGE_(SEQUENCE_NUMBER|TYPE|TIMESTAMP))`)
)

func checkTableName(name string) error { return checkCharacters(notInTableNames, name) }

func checkColumnName(name string) error {
	if prefix := reservedPrefix.FindString(name); prefix != "" {
		return fmt.Errorf("names that start with %s are reserved", prefix)
	}
	return checkCharacters(notInColumnNames, name)
}

func checkCharacters(forbidden *regexp.Regexp, name string) error {
	if found := forbidden.FindString(name); found != "" {
		return fmt.Errorf("it has %q", found)
	}
	return nil
}
