package mysql

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/types"
)

const (
	// maxKeyBytes is the size of an InnoDB index's key, all columns together.
	maxKeyBytes = 3072
	// unboundedKeyBytes lets three columns of unbounded text and an integer be one key.
	unboundedKeyBytes = 1020
	// maxInlineBytes is the longest varchar or varbinary that is made, since a row has maxRowBytes for all.
	maxInlineBytes = 16384
	maxColumns     = 1017
	maxNameLength  = 64
)

func (d dialect) Capabilities() connector.Capabilities {
	tables := connector.NameRules{MaxLength: maxNameLength, CaseBlind: d.foldsTableNames, Check: checkName}
	columns := connector.NameRules{MaxLength: maxNameLength, CaseBlind: true, Check: checkName}
	return connector.Capabilities{
		Wire: "LOAD DATA or batched inserts", Schemas: true,
		TableNames: tables, ColumnNames: columns, MaxColumns: maxColumns, Design: []string{"indexes"},
	}
}

func checkName(name string) error {
	switch {
	case name == "":
		return errors.New("a name in MySQL cannot be empty")
	case strings.TrimRight(name, " \t\n\v\f\r") != name:
		return errors.New("a name in MySQL cannot end with white space")
	case strings.ContainsFunc(name, func(r rune) bool { return r == 0 || r > 0xFFFF }):
		return errors.New("a name in MySQL cannot hold NUL or characters beyond U+FFFF, such as emoji")
	}
	return nil
}

func (d dialect) Land(t types.Type, key bool) (types.Type, error) {
	if t.System == system && (!key || indexesAsItIs(t)) {
		if own, ok := d.landOwn(t); ok {
			return own.OrNull(t.Nullable), nil
		}
	}
	spell := d.spell
	if key {
		spell = d.spellKey
		if t.System == system && declarationOf(t).Name == "char" {
			spell = func(t types.Type) string { return sized("char", t.Length) + " COLLATE " + d.keyCollation() }
		}
	}
	t.Origin = types.Origin{}
	return connector.LandBySpelling(d, system, t, spell)
}

// landOwn returns a type of MySQL or MariaDB as this server has it, if it does.
func (d dialect) landOwn(t types.Type) (types.Type, bool) {
	native, declared := t.Native, declarationOf(t)
	if declared.collation != "" && !d.collations.has(declared.collation) {
		native = strings.TrimSuffix(native, " COLLATE "+declared.collation)
		if strings.HasSuffix(declared.collation, "_bin") {
			native += " BINARY"
		}
	}
	own, err := d.Parse(native)
	// With no labels, enum and set name a family of types and not a column's.
	return own, err == nil && native != "enum" && native != "set"
}

// indexesAsItIs reports whether one of the system's own types makes a key that keeps distinct values distinct.
func indexesAsItIs(t types.Type) bool {
	switch t.Kind {
	case types.Text:
		return t.Closed && !t.Verbatim
	case types.Bytes:
		return !strings.HasSuffix(t.Native, "blob") && t.Length <= maxKeyBytes
	}
	return t.Kind != types.JSON
}

func (d dialect) spellKey(t types.Type) string {
	switch {
	case t.Kind == types.JSON:
		return ""
	case t.Kind == types.Text:
		return sized("varchar", min(cmp.Or(textLength(t), unboundedKeyBytes/4), maxKeyBytes/4)) + " COLLATE " + d.keyCollation()
	case t.Kind == types.Bytes && (t.Length == 0 || t.Length > maxKeyBytes):
		return sized("varbinary", min(cmp.Or(t.Length, unboundedKeyBytes), maxKeyBytes))
	}
	return d.spell(t)
}

// textLength leaves room for the longer labels that an enum may gain.
func textLength(t types.Type) int64 {
	if t.Labels != nil {
		return max(t.Length, 255)
	}
	return t.Length
}

func (d dialect) spell(t types.Type) string {
	switch t.Kind {
	case types.Bool:
		return "tinyint(1)"
	case types.Int:
		return d.spellInteger(t)
	case types.Decimal:
		if !t.Unbounded() && t.Precision <= maxPrecision && t.Scale <= d.maxScale() {
			return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
		}
	case types.Float:
		if t.Bits == 32 {
			return "float"
		}
		return "double"
	case types.Text:
		if length := textLength(t); length > 0 && length <= maxInlineBytes/4 {
			return sized("varchar", length)
		}
		name, _ := smallestLarge("text", t.LengthIn(types.Octets))
		return name
	case types.Bytes:
		return spellBytes(t)
	case types.Date:
		return "date"
	case types.Time:
		return sized("time", int64(min(t.Scale, maxClockScale)))
	case types.Timestamp:
		// An instant too, as its clock time in UTC: a timestamp holds only 1970 to 2038.
		return sized("datetime", int64(min(t.Scale, maxClockScale)))
	case types.UUID:
		// On MariaDB too, whose uuid refuses some 128-bit values.
		return "char(36) COLLATE ascii_bin"
	case types.JSON:
		return "json"
	}
	return ""
}

func (d dialect) spellInteger(t types.Type) string {
	for _, name := range []string{"tinyint", "smallint", "int", "bigint"} {
		if t.Bits <= integerBits[name] {
			return name + declaration{unsigned: t.Unsigned}.sign()
		}
	}
	return d.spell(types.NewDecimal(t.Digits(), 0))
}

func spellBytes(t types.Type) string {
	switch {
	case t.Fixed && t.Length <= 255:
		return sized("binary", t.Length)
	case t.Length > 0 && t.Length <= maxInlineBytes:
		return sized("varbinary", t.Length)
	}
	name, _ := smallestLarge("blob", t.Length)
	return name
}
