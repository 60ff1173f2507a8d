package types

import (
	"fmt"
	"maps"
	"slices"
)

var integerNames = map[int]string{8: "tinyint", 16: "smallint", 32: "int", 64: "bigint", 128: "int128", 256: "int256"}

// String returns the contract name of the smallest logical type that holds t.
func (t Type) String() string {
	switch t.Kind {
	case Bool:
		return "boolean"
	case Int:
		if t.Unsigned {
			return fmt.Sprintf("uint%d", t.StorageBits())
		}
		return integerNames[t.StorageBits()]
	case Decimal:
		if t.Unbounded() {
			return "decimal"
		}
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	case Float:
		if t.Bits == 32 {
			return "float"
		}
		return "double"
	case Text:
		if t.XML {
			return "xml"
		}
		return t.sizedName("string", "varchar", "char")
	case Bytes:
		return t.sizedName("binary", "varbinary", "binary")
	case Date:
		return "date"
	case Time:
		return fmt.Sprintf("time(%d)", t.Scale)
	case Timestamp:
		return fmt.Sprintf("%s(%d)", [...]string{"timestamp", "timestamptz", "timestamptz", "timestamp_offset"}[t.Zone], t.Scale)
	case UUID:
		return "uuid"
	case JSON:
		return "json"
	}
	return "native"
}

func (t Type) sizedName(unbounded, bounded, fixed string) string {
	switch {
	case t.Length == 0:
		return unbounded
	case t.Fixed && (t.Kind == Bytes || t.Unit == Characters):
		return fmt.Sprintf("%s(%d)", fixed, t.Length)
	}
	return fmt.Sprintf("%s(%d)", bounded, t.Length)
}

// StorageBits rounds an Int's size up to 8, 16, 32, 64, 128 or 256.
func (t Type) StorageBits() int {
	bits := 8
	for bits < t.Bits {
		bits *= 2
	}
	return bits
}

// Family returns the broad group of a type, as change-data-capture tools name them.
func (t Type) Family() string {
	switch t.Kind {
	case Bool:
		return "boolean"
	case Int:
		switch bits := t.SignedBits(); {
		case bits <= 16:
			return "short"
		case bits <= 32:
			return "integer"
		case bits <= 64:
			return "long"
		}
		return "big_decimal"
	case Decimal:
		return "big_decimal"
	case Float:
		return t.String()
	case Bytes, Opaque:
		return "byte_array"
	case Date:
		return "date"
	case Time:
		return "time"
	case Timestamp:
		if t.Zone == WallClock {
			return "date_time"
		}
		return "offset_date_time"
	}
	return "string"
}

// LogicalNames lists the names that a contract can use.
func LogicalNames() []string { return slices.Sorted(maps.Keys(logicalTypes)) }
