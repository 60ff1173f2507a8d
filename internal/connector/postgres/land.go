package postgres

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/types"
)

func (dialect) Capabilities() connector.Capabilities {
	return connector.Capabilities{
		Wire: "binary COPY", Schemas: true, MaxColumns: 1600, Design: []string{"indexes", "partition_by", "cluster_by", "settings"},
		TableNames:  connector.NameRules{MaxLength: maxNameBytes, Unit: types.Octets, Check: checkName},
		ColumnNames: connector.NameRules{MaxLength: maxNameBytes, Unit: types.Octets, Check: checkColumnName},
	}
}

func checkName(name string) error {
	if name == "" || strings.ContainsRune(name, 0) {
		return errors.New("a name in PostgreSQL cannot be empty or hold the NUL character")
	}
	return nil
}

func checkColumnName(name string) error {
	if slices.Contains([]string{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}, name) {
		return errors.New("every table in PostgreSQL has a system column of that name")
	}
	return checkName(name)
}

func (d dialect) Land(t types.Type, key bool) (types.Type, error) {
	return connector.LandBySpelling(d, system, t, func(t types.Type) string {
		// No index takes xml, and jsonb would make one key of two spellings.
		if key && (t.XML || t.Kind == types.JSON) {
			return "text"
		}
		return d.spell(t)
	})
}

func (d dialect) spell(t types.Type) string {
	switch t.Kind {
	case types.Bool:
		return "boolean"
	case types.Int:
		return spellInteger(t)
	case types.Decimal:
		if t.Unbounded() || t.Precision > maxPrecision {
			return "numeric"
		}
		return fmt.Sprintf("numeric(%d,%d)", t.Precision, t.Scale)
	case types.Float:
		if t.Bits == 32 {
			return "real"
		}
		return "double precision"
	case types.Text:
		return d.spellText(t)
	case types.Bytes:
		return "bytea"
	case types.Date:
		return "date"
	case types.Time:
		return "time"
	case types.Timestamp:
		if t.Zone == types.WallClock {
			return "timestamp"
		}
		return "timestamptz"
	case types.UUID:
		return "uuid"
	case types.JSON:
		if t.Whole {
			return "json"
		}
		return "jsonb"
	}
	return ""
}

func spellInteger(t types.Type) string {
	switch bits := t.SignedBits(); {
	case bits <= 16:
		return "smallint"
	case bits <= 32:
		return "integer"
	case bits <= 64:
		return "bigint"
	}
	return fmt.Sprintf("numeric(%d,0)", t.Digits())
}

func (d dialect) spellText(t types.Type) string {
	switch {
	case t.XML:
		return "xml"
	case t.Length == 0 || t.Length > maxLength || t.Unit == types.Octets || d.countsBytes,
		t.Labels != nil: // an enum may gain longer labels
		return "text"
	case t.Fixed && t.Unit == types.Characters:
		return fmt.Sprintf("char(%d)", t.Length)
	}
	return fmt.Sprintf("varchar(%d)", t.Length)
}
