package strategy

import (
	"fmt"

	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/manifest"
)

// planRefresh replaces every row. It lets an unnamed strategy replace only what a refresh from the same source put there.
func (c *Course) planRefresh() error {
	t, last := c.Table, c.Last
	var origin string
	switch {
	case t.Job.Strategy != "" || t.Existing == nil || t.Existing.Empty:
		return nil
	case last == nil:
		origin = "that intact did not put there"
	case last.Strategy != manifest.FullRefresh:
		origin = fmt.Sprintf("that were loaded by %s", last.Strategy)
	case !last.Source.Same(c.Source):
		origin = "from another source, " + last.Source.Shown
	default:
		return nil
	}
	if path := t.Existing.Path; path != "" {
		return fault.Refuse("%s holds rows %s", path, origin).Fix("To replace them, name the strategy: --strategy full_refresh. Or write somewhere else.")
	}
	return fault.Refuse("the target %q holds rows %s", t.Load.Target, origin).
		Fix("Name a strategy: --strategy full_refresh replaces them, and --strategy incremental_append adds to them. Or load another table with --into.")
}
