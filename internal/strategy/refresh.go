package strategy

import (
	"fmt"

	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/manifest"
)

// checkConsent lets an unnamed strategy replace only what a refresh from the same source put there.
func checkConsent(r Request) error {
	t, last := r.Table, r.Last
	var origin string
	switch {
	case t.Job.Strategy != "" || t.Existing == nil || t.Existing.Empty:
		return nil
	case last == nil:
		origin = "that intact did not put there"
	case last.Strategy != manifest.FullRefresh:
		origin = fmt.Sprintf("that were loaded by %s", last.Strategy)
	case !last.Source.Same(r.Source):
		origin = "from another source, " + last.Source.Shown
	default:
		return nil
	}
	return fault.Refuse("the target %q holds rows %s", t.Load.Target, origin).
		Fix("Name a strategy: --strategy full_refresh replaces them, and --strategy incremental_append adds to them. Or load another table with --into.")
}
