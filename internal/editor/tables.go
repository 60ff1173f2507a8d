package editor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/intact-el/intact/internal/engine"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/report"
	"github.com/intact-el/intact/internal/state"
	"github.com/intact-el/intact/internal/transform"
)

// tableRequest names a table by its target, since one source table may be loaded into two.
type tableRequest struct {
	Table string `json:"table"`
	Scan  bool   `json:"scan"`
}

// with acts on one table, or on all if target is empty.
func (s *Server) with(ctx context.Context, m *manifest.Manifest, target string, act engine.Action) error {
	return engine.With(ctx, s.drivers, m, nil, func(ctx context.Context, session *engine.Session, tables []*engine.Table) error {
		if target == "" {
			return act(ctx, session, tables)
		}
		i := slices.IndexFunc(tables, func(t *engine.Table) bool { return t.Target.String() == target })
		if i < 0 {
			return fmt.Errorf("the manifest loads no table %q", target)
		}
		tables[i].Job.Picked = len(tables) > 1
		return act(ctx, session, tables[i:i+1])
	})
}

// overview is what the page needs before any table is planned.
type overview struct {
	Source     string         `json:"source"`
	Sink       string         `json:"sink"`
	Strategies []string       `json:"strategies"`
	Functions  []string       `json:"functions"`
	Tables     []tableSummary `json:"tables"`
}

type tableSummary struct {
	Name     string `json:"name"`
	Target   string `json:"target"`
	Warnings int    `json:"warnings"`
	// Errors counts the incompatible columns, or is 1 for a table that cannot run for another reason.
	Errors int `json:"errors"`
}

func summarize(t *engine.Table) tableSummary {
	summary := tableSummary{Name: t.Job.Label(), Target: t.Target.String()}
	if t.Plan != nil {
		for _, d := range t.Plan.Decisions {
			switch severityOf(d) {
			case severityError:
				summary.Errors++
			case severityWarning:
				summary.Warnings++
			}
		}
	}
	if t.Err != nil {
		summary.Errors = max(summary.Errors, 1)
	}
	return summary
}

func (o *overview) describe(_ context.Context, session *engine.Session, tables []*engine.Table) error {
	o.Source, o.Sink, o.Functions = session.From.Config.Address.String(), session.To.Config.Address.String(), transform.Usages()
	if o.Strategies = session.Sink.Dialect().Capabilities().Strategies; o.Strategies == nil {
		o.Strategies = manifest.FullRefresh.Choices()
	}
	for _, t := range tables {
		o.Tables = append(o.Tables, summarize(t))
	}
	return nil
}

// tables lists the tables at once, and check also plans them all.
func (s *Server) tables(ctx context.Context, _ nothing) (o overview, err error) {
	err = s.with(ctx, s.draft.current().manifest, "", o.describe)
	return o, err
}

func (s *Server) check(ctx context.Context, _ nothing) (o overview, err error) {
	err = s.with(ctx, s.draft.current().manifest, "", engine.Planned(o.describe))
	return o, err
}

// save refuses a draft with a table whose columns cannot land. What depends on the target's rows blocks only a run.
func (s *Server) save(ctx context.Context, _ nothing) (status, error) {
	draft := s.draft.current()
	err := s.with(ctx, draft.manifest, "", engine.Planned(func(_ context.Context, _ *engine.Session, tables []*engine.Table) error {
		return engine.Refusal(slices.DeleteFunc(tables, func(t *engine.Table) bool { return t.Plan != nil && t.Plan.Err() == nil }))
	}))
	if err != nil {
		return status{}, fault.Refuse("not saved: %w", err)
	}
	return s.changing(func() error { return s.draft.save(draft) })(ctx, nothing{})
}

var errNoTable = errors.New("name a table")

// withOne acts on a table of the draft.
func (s *Server) withOne(ctx context.Context, v *version, target string, act func(context.Context, *engine.Session, *engine.Table) error) error {
	if target == "" {
		return errNoTable
	}
	return s.with(ctx, v.manifest, target, func(ctx context.Context, session *engine.Session, tables []*engine.Table) error {
		return act(ctx, session, tables[0])
	})
}

// The most runs and quarantined rows that the page is sent.
const mostRuns, mostQuarantined = 60, 500

// history returns a table's last runs, oldest first.
func (s *Server) history(ctx context.Context, request tableRequest) (runs []state.Run, err error) {
	err = s.withOne(ctx, s.draft.current(), request.Table, func(ctx context.Context, session *engine.Session, t *engine.Table) error {
		runs, err = state.History(ctx, session.Sink, t.Target)
		return err
	})
	return runs[max(len(runs)-mostRuns, 0):], err
}

type quarantine struct {
	Total int                     `json:"total"`
	Rows  []report.QuarantinedRow `json:"rows"`
	// Withheld counts rows from before the transforms changed, which may hold a value that is now masked.
	Withheld int `json:"withheld"`
}

func (s *Server) quarantine(ctx context.Context, request tableRequest) (q quarantine, err error) {
	opened, err := s.open(ctx, request.Table)
	if err != nil {
		return q, err
	}
	program := opened.request.Program
	masks := slices.ContainsFunc(opened.source.Columns.Names(), program.Masks)
	err = s.withOne(ctx, s.draft.current(), request.Table, func(ctx context.Context, session *engine.Session, t *engine.Table) error {
		rows, err := session.Quarantined(ctx, t)
		q.Total = len(rows)
		for _, row := range rows {
			if masks && row.Transforms != program.Digest() {
				q.Withheld++
			} else if len(q.Rows) < mostQuarantined {
				q.Rows = append(q.Rows, report.QuarantinedOf(t.Job.Label(), row))
			}
		}
		return err
	})
	return q, err
}
