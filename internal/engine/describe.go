package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/plan"
	"github.com/intact-el/intact/internal/report"
)

// Describe returns what a run of planned tables would do. With scan, it also reads their data.
func (s *Session) Describe(ctx context.Context, tables []*Table, scan bool) report.Plan {
	result := report.Plan{
		Source: s.From.Config.Address.String(), Sink: s.To.Config.Address.String(),
		Wire: cmp.Or(s.To.Config.ExportFormat, s.Sink.Dialect().Capabilities().Wire),
	}
	activity := sync.OnceValues(func() (connector.Activity, error) { return s.Source.(connector.CursorSource).Activity(ctx) })
	for _, t := range tables {
		if t.Err == nil && t.Course.Watermarked {
			var seen connector.Activity
			seen, t.Err = activity()
			t.Course.Notes = append(t.Course.Notes, t.Course.LateCommits(seen))
		}
		var found *report.Scan
		if scan && t.Err == nil {
			found, t.Err = s.scan(ctx, t)
		}
		described := t.report()
		described.Scan = found
		result.Tables = append(result.Tables, described)
	}
	return result
}

func (t *Table) report() report.TablePlan {
	described := report.TablePlan{
		Table: t.Job.Label(), Target: t.Target.String(), Strategy: string(t.Job.NamedStrategy()),
		EstimatedRows: -1, Drift: []plan.Drift{}, Statements: t.Script.Statements, Atomicity: t.Script.Atomicity,
	}
	if t.Err != nil {
		described.Error = t.named(t.Err).Error()
	}
	if t.Plan == nil {
		return described
	}
	described.TargetExists, described.Key, described.EstimatedRows = t.Plan.Existing != nil, t.Plan.Load.Key, t.source.Rows
	described.Drift = append(described.Drift, t.Plan.Drift...)
	for _, d := range slices.Concat(t.Plan.Decisions, t.Plan.Added) {
		described.Columns = append(described.Columns, report.ColumnOf(d))
	}
	if t.Err == nil {
		described.Notes = t.Course.Notes
	}
	described.Notes = append(described.Notes, t.Plan.Source.Notes...)
	if t.Plan.Program.Filters() {
		described.Notes = append(described.Notes, "The filter leaves rows out after they are read.")
	}
	if t.source.Serial != "" {
		described.Notes = append(described.Notes, fmt.Sprintf("One reader is used: %s.", t.source.Serial))
	}
	if described.TargetExists && len(t.Job.Design.Keys()) > 0 {
		described.Notes = append(described.Notes, "The target keeps its own layout: physical_design shapes only a new table.")
	}
	return described
}
