package inferred

import (
	"maps"
	"slices"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/infer"
	"github.com/intact-el/intact/internal/types"
)

// terms are all that a survey depends on, apart from the files.
type terms struct {
	declared  map[string]types.Type
	spellings map[string]infer.Spelling
	lenient   bool
	// whole names the only column where records are kept whole.
	whole string
}

// OfferWhole lets a contract ask for each record whole, in a column of this name and type.
// It must precede any other call.
func (t *Table) OfferWhole(name string, as types.Type) {
	as.Whole = true
	t.whole = connector.Column{Name: name, Type: as}
}

func (t *Table) terms(selection connector.Selection) (terms, error) {
	asked := terms{lenient: selection.Lenient, spellings: selection.Spellings}
	if len(selection.Declared) > 0 {
		asked.declared = selection.Declared
	}
	name, whole := t.whole.Name, t.whole.Type
	stated, ok := asked.declared[name]
	if !ok || name == "" {
		return asked, nil
	}
	for _, other := range slices.Sorted(maps.Keys(asked.declared)) {
		if other != name {
			return asked, fault.Refuse("%s keeps each record whole, so it must be the only column, but %q is declared too", name, other).
				Fix("Remove one of the two.")
		}
	}
	if spelled := stated.String(); spelled != types.NewText(0).String() && spelled != whole.String() {
		return asked, fault.Refuse("%s keeps each record whole, so it cannot be %s", name, spelled).Fix("Declare it as string or %s.", whole)
	}
	asked.whole, asked.declared = name, map[string]types.Type{name: whole}
	return asked, nil
}
