package connector

import "github.com/intact-el/intact/internal/types"

// Specimens returns an inventory of types that have no sample values.
func Specimens(natives ...string) []Specimen {
	all := make([]Specimen, len(natives))
	for i, native := range natives {
		all[i].Native = native
	}
	return all
}

// LandBySpelling is the usual body of SinkDialect.Land. Spell names the system's type
// for t, or returns "" for one that has no native home and so lands as its text.
func LandBySpelling(d Dialect, system string, t types.Type, spell func(types.Type) string) (types.Type, error) {
	if t.System == system {
		return t, nil
	}
	native := spell(t)
	if native == "" {
		native = spell(t.AsText())
	}
	landed, err := d.Parse(native)
	return landed.OrNull(t.Nullable), err
}

// Sampled returns a specimen from pairs of a literal and its text.
func Sampled(native string, pairs ...string) Specimen {
	specimen := Specimen{Native: native}
	for i := 0; i < len(pairs); i += 2 {
		specimen.Values = append(specimen.Values, Sample{Literal: pairs[i], Text: pairs[i+1]})
	}
	return specimen
}

// Printed returns a specimen whose values are written as they are read, in the literals that quote makes of them.
func Printed(quote func(string) string, native string, values ...string) Specimen {
	specimen := Specimen{Native: native}
	for _, value := range values {
		specimen.Values = append(specimen.Values, Sample{Literal: quote(value), Text: value})
	}
	return specimen
}
