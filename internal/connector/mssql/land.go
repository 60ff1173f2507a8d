package mssql

import (
	"fmt"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/types"
)

const (
	// maxKeyBytes is the size of a clustered index's key.
	maxKeyBytes = 900
	// keyCollation tells letter case and accents apart, as the usual defaults do not.
	keyCollation = "Latin1_General_100_BIN2"
)

func (dialect) Capabilities() connector.Capabilities {
	names := connector.NameRules{MaxLength: 128, Unit: types.UTF16Units, CaseBlind: true}
	return connector.Capabilities{
		Wire: "TDS bulk copy", Schemas: true, TableNames: names, ColumnNames: names, MaxColumns: 1024, Design: []string{"indexes"},
	}
}

func (d dialect) Land(t types.Type, key bool) (types.Type, error) {
	if t.System == system {
		// A rowversion column makes its own values, and bulk copy cannot give the others theirs.
		plain, ok := map[string]string{rowversion: "binary(8)", "udt": "varbinary(max)", "sql_variant": "nvarchar(max)"}[t.Native]
		if !ok {
			return d.unadorned(t), nil
		}
		landed, err := d.Parse(plain)
		return landed.OrNull(t.Nullable), err
	}
	if !key {
		return connector.LandBySpelling(d, system, t, spell)
	}
	landed, err := connector.LandBySpelling(d, system, t, spellKey)
	if landed.Kind == types.Text && !t.Fixed {
		// Every collation pads, so "a" and "a " would be one key.
		landed.Unwritable |= types.TrailingSpace
	}
	return landed, err
}

func spellKey(t types.Type) string {
	bounded := func(length, most int64) int64 {
		if length == 0 {
			return most
		}
		return min(length, most)
	}
	switch t.Kind {
	case types.Text:
		return fmt.Sprintf("nvarchar(%d) COLLATE %s", bounded(t.Length, maxKeyBytes/2), keyCollation)
	case types.Bytes:
		if t.Fixed && t.Length <= maxKeyBytes {
			return fmt.Sprintf("binary(%d)", t.Length)
		}
		return fmt.Sprintf("varbinary(%d)", bounded(t.Length, maxKeyBytes))
	}
	return spell(t)
}

func spell(t types.Type) string {
	switch t.Kind {
	case types.Bool:
		return "bit"
	case types.Int:
		return spellInteger(t)
	case types.Decimal:
		if !t.Unbounded() && t.Precision <= maxPrecision {
			return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
		}
	case types.Float:
		if t.Bits == 32 {
			return "real"
		}
		return "float"
	case types.Text:
		switch {
		case t.Length == 0 || t.Length > maxUnits || t.Labels != nil: // an enum may gain longer labels
			return "nvarchar(max)"
		case t.Repertoire == types.ASCII:
			return fmt.Sprintf("varchar(%d)", t.Length)
		}
		return fmt.Sprintf("nvarchar(%d)", t.Length)
	case types.Bytes:
		return "varbinary(max)"
	case types.Date:
		return "date"
	case types.Time:
		return fmt.Sprintf("time(%d)", min(t.Scale, maxScale))
	case types.Timestamp:
		if t.Zone == types.WallClock {
			return fmt.Sprintf("datetime2(%d)", min(t.Scale, maxScale))
		}
		return fmt.Sprintf("datetimeoffset(%d)", min(t.Scale, maxScale))
	case types.UUID:
		return "uniqueidentifier"
	}
	return ""
}

func spellInteger(t types.Type) string {
	switch bits := t.SignedBits(); {
	case t.Unsigned && t.Bits <= 8:
		return "tinyint"
	case bits <= 16:
		return "smallint"
	case bits <= 32:
		return "int"
	case bits <= 64:
		return "bigint"
	}
	return spell(types.NewDecimal(t.Digits(), 0))
}
