package types

import (
	"fmt"
	"strings"
)

// Guard lists the ways in which a value can fail to fit. A check on every batch catches them.
type Guard struct {
	Null       bool
	Range      bool
	Resolution bool // more digits than the target keeps
	Length     bool
	Repertoire bool
	Labels     bool
	Syntax     bool // text that does not read as the target's type
	Special    Special
}

// Any reports whether some value can fail.
func (g Guard) Any() bool { return g != Guard{} }

// Describe names the values that g keeps out of a column of type to.
func (g Guard) Describe(to Type) []string {
	var parts []string
	add := func(when bool, describe func() string) {
		if when {
			parts = append(parts, describe())
		}
	}
	add(g.Null, func() string { return "NULL" })
	add(g.Range, to.describeRange)
	add(g.Resolution, to.describeResolution)
	add(g.Length, to.describeLength)
	add(g.Repertoire, func() string {
		if to.CodePage != 0 {
			return fmt.Sprintf("characters outside code page %d", to.CodePage)
		}
		return "characters outside " + [...]string{"Unicode", "the Basic Multilingual Plane", "Windows-1252", "ASCII"}[to.Repertoire]
	})
	add(g.Labels, func() string { return "text that is not one of its labels" })
	add(g.Syntax, func() string {
		if to.IP != 0 {
			return fmt.Sprintf("text that is not an IPv%d address in its canonical spelling", to.IP)
		}
		return "text that does not read exactly as " + to.String()
	})
	return append(parts, g.Special.names()...)
}

func (t Type) describeRange() string {
	if t.IsTemporal() {
		return fmt.Sprintf("values outside %s to %s", t.describeMoment(t.Min), t.describeMoment(t.Max))
	}
	switch {
	case t.Kind == Bool:
		return "values other than 0 and 1"
	case !t.IsExactNumber() || t.Unbounded():
		return "numbers of this size"
	case t.Kind == Decimal:
		return fmt.Sprintf("more than %d digits before the point", t.Precision-t.Scale)
	}
	least, greatest := t.Bounds()
	return fmt.Sprintf("values outside %s to %s", least, greatest)
}

func (t Type) describeResolution() string {
	switch {
	case t.Kind == Float:
		return fmt.Sprintf("numbers that a %d-bit float would round", t.Bits)
	case t.Kind == Date:
		return "a time of day"
	case t.IsTemporal() && t.Scale == 0:
		return "fractions of a second"
	case t.IsTemporal():
		return fmt.Sprintf("more than %d digits after the second", t.Scale)
	case t.Scale == 0:
		return "fractions"
	}
	return fmt.Sprintf("more than %d digits after the point", t.Scale)
}

func (t Type) describeLength() string {
	if t.Kind == UUID {
		return "a length other than 16 bytes"
	}
	unit := [...]string{"characters", "bytes", "UTF-16 units"}[t.Unit]
	if t.Length == 1 {
		unit = strings.TrimSuffix(unit, "s")
	}
	if t.Fixed {
		return fmt.Sprintf("a length other than %d %s", t.Length, unit)
	}
	return fmt.Sprintf("more than %d %s", t.Length, unit)
}
