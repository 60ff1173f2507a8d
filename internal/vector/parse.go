package vector

import (
	"encoding/hex"
	"strings"

	"github.com/intact-el/intact/internal/types"
)

// Parser appends the value that text spells, if the type holds it exactly.
// Otherwise it appends nothing and says why. It is not safe for concurrent use.
type Parser func(v *Vector, text []byte) Misfit

// NewParser returns the parser of a type. It reads canonical text and its close
// variants: an exponent, a leading plus, a T or Z in a timestamp, a UUID in upper case.
func NewParser(t types.Type) Parser {
	switch t.Kind {
	case types.Bool:
		return parseBool
	case types.Int, types.Decimal:
		return exactParser(t)
	case types.Float:
		return floatParser(t)
	case types.Date, types.Timestamp:
		return timestampParser(t, t.Zone)
	case types.Time:
		return timeParser(t)
	case types.UUID:
		return parseUUID
	}
	check := newCheck(t, types.Guard{
		Length: t.Length > 0, Repertoire: t.Repertoire != types.Unicode, Labels: t.Labels != nil,
		Syntax: t.XML || t.IP != 0 || t.Kind == types.JSON, Special: ^t.Special,
	})
	return func(v *Vector, text []byte) Misfit {
		why := check.value(text)
		if why == Fits {
			v.AppendBytes(text)
		}
		return why
	}
}

func parseBool(v *Vector, text []byte) Misfit {
	switch word := String(text); {
	case word == "1" || strings.EqualFold(word, "true"):
		v.Data = append(v.Data, 1)
	case word == "0" || strings.EqualFold(word, "false"):
		v.Data = append(v.Data, 0)
	default:
		return badSyntax
	}
	return Fits
}

func parseUUID(v *Vector, text []byte) Misfit {
	if len(text) != 36 {
		return badSyntax
	}
	var id [16]byte
	for i, group := range uuidGroups {
		start := 2*group[0] + i
		if i > 0 && text[start-1] != '-' {
			return badSyntax
		}
		if _, err := hex.Decode(id[group[0]:], text[start:2*group[1]+i]); err != nil {
			return badSyntax
		}
	}
	v.Data = append(v.Data, id[:]...)
	return Fits
}

// nonFinite recognises NaN and the infinities, and returns their canonical text as numbers.
func nonFinite(text []byte) (types.Special, string) {
	word, sign := strings.TrimPrefix(String(text), "+"), ""
	if strings.EqualFold(word, "nan") {
		return types.NaN, "NaN"
	}
	if rest, ok := strings.CutPrefix(String(text), "-"); ok {
		word, sign = rest, "-"
	}
	if strings.EqualFold(word, "infinity") || strings.EqualFold(word, "inf") {
		return types.Infinity, sign + "Infinity"
	}
	return 0, ""
}

// appendSpecial marks a special value if allowed has it. A special of 0 is not a value at all.
func appendSpecial(v *Vector, allowed, special types.Special, text string) Misfit {
	if special == 0 {
		return badSyntax
	}
	if !allowed.Has(special) {
		return Misfit(special)
	}
	v.AppendMark(text)
	return Fits
}
