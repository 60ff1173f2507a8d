package plan

import "github.com/intact-el/intact/internal/types"

// departure is a row where a named pair of systems leaves the general rule.
type departure struct {
	Source, Sink string
	Matches      func(types.Type) bool
	// Native, if set, returns the sink's type in place of its dialect's default.
	Native func(types.Type) string
	// Vendor, if set, makes the type need a policy.
	Vendor *types.Vendor
}

var departures []departure

func (p Pair) departure(t types.Type) departure {
	for _, row := range departures {
		if row.Source == p.Source && row.Sink == p.Sink && row.Matches(t) {
			return row
		}
	}
	return departure{}
}
