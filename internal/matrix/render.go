package matrix

import (
	"cmp"

	"github.com/intact-el/intact/internal/report"
)

// absent stands in a cell for a type that there is none of.
const absent = "(none)"

func (h Heading) render(p *report.Page) {
	p.Heading("%s -> %s", h.Source, h.Sink)
	p.Line("Profile: %s", h.Profile)
	p.Line("Runbook: %s", h.Runbook)
}

func (m Matrix) Render(p *report.Page) {
	m.render(p)
	var transport string
	rows := make([][]string, len(m.Entries))
	for i, e := range m.Entries {
		transport = cmp.Or(transport, e.NativeTransport)
		rows[i] = []string{
			e.SourceType, cmp.Or(e.TargetType, absent), e.CanonicalType, e.Family,
			yesOrNo(e.Lossless), yesOrNo(e.EvolutionCompatible), string(e.Category), e.Reason,
		}
	}
	p.Line("Native transport: %s", cmp.Or(transport, absent))
	p.Table([]string{"Source type", "Target type", "Canonical", "Family", "Lossless", "Compatible", "Category", "Reason"}, rows)
}

func (e Explanation) Render(p *report.Page) {
	e.render(p)
	rows := make([][]string, len(e.Columns))
	for i, c := range e.Columns {
		rows[i] = []string{
			c.Name, cmp.Or(c.SourceType, absent), cmp.Or(c.TargetType, absent), cmp.Or(c.ExpectedType, absent),
			yesOrNo(c.Matches), string(c.Category), c.Reason,
		}
	}
	p.Table([]string{"Column", "Source type", "Target type", "Expected", "Matches", "Category", "Reason"}, rows)
	p.Line("Columns that match: %d of %d.", len(e.Columns)-len(e.Mismatches()), len(e.Columns))
}

func yesOrNo(b bool) string {
	if b {
		return "yes"
	}
	return "no"
}
