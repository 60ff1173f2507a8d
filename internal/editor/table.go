package editor

import (
	"cmp"
	"context"
	"maps"
	"reflect"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/engine"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/plan"
	"github.com/intact-el/intact/internal/report"
	"github.com/intact-el/intact/internal/yamledit"
)

// openTable is a table as it was planned, with some of its source's rows. It never changes.
type openTable struct {
	version *version
	target  string
	request plan.Request
	// source is the table before any transform, and key the columns that now identify its rows.
	source connector.SourceTable
	key    []string
	sample sample
}

// tableView is one table's page.
type tableView struct {
	Summary tableSummary     `json:"summary"`
	Plan    report.TablePlan `json:"plan"`
	Fields  []field          `json:"fields"`
	// SampleNote says why there are no samples, or how many the filter keeps.
	SampleNote string `json:"sample_note"`

	Strategy    string `json:"strategy"`
	Cursor      string `json:"incremental_column"`
	Enforcement string `json:"enforcement"`
	Filter      string `json:"filter"`
}

func (s *Server) table(ctx context.Context, request tableRequest) (tableView, error) {
	view, _, err := s.plan(ctx, request)
	return view, err
}

// open returns a table that can be edited, and plans it only if the draft has changed.
func (s *Server) open(ctx context.Context, target string) (*openTable, error) {
	if t := s.opened.Load(); t != nil && t.target == target && t.version == s.draft.current() {
		return t, nil
	}
	_, t, err := s.plan(ctx, tableRequest{Table: target})
	return t, err
}

func (s *Server) plan(ctx context.Context, request tableRequest) (view tableView, opened *openTable, err error) {
	v := s.draft.current()
	err = s.withOne(ctx, v, request.Table, func(ctx context.Context, session *engine.Session, t *engine.Table) error {
		tables := []*engine.Table{t}
		misspelt := session.PlanTables(ctx, tables)
		if t.Err = cmp.Or(t.Err, misspelt); t.Plan == nil {
			return t.Err
		}
		view.Plan, view.Summary = session.Describe(ctx, tables, request.Scan).Tables[0], summarize(t)
		view.Plan.Error = fault.WithoutPasswords(view.Plan.Error)
		read := t.Read(1)
		opened = &openTable{version: v, target: request.Table, request: t.Plan.Request, source: read.Table}
		for _, d := range t.Plan.Decisions {
			if d.Rule.Key {
				opened.key = append(opened.key, d.Source.Name)
			}
		}
		if last := s.opened.Load(); last != nil && last.sample.err == nil && last.target == opened.target &&
			last.request.Job.Where == t.Job.Where && reflect.DeepEqual(last.source.Table, read.Table.Table) {
			opened.sample = last.sample
		} else {
			opened.sample = readSample(ctx, session.Source, read)
		}
		s.opened.Store(opened)
		return view.describe(opened, t.Plan)
	})
	return view, opened, err
}

func (view *tableView) describe(t *openTable, planned *plan.Table) error {
	root, err := yamledit.Parse(t.version.text)
	if err != nil {
		return err
	}
	job := planned.Job
	entry := entryOf(root, t.version.manifest, job)
	view.Strategy, view.Cursor, view.Enforcement, view.Filter = string(entry.Strategy), job.IncrementalColumn, string(job.Contract.Enforcement), entry.stated("filter")
	view.Fields, view.SampleNote = fieldsOf(planned, t.source, t.sample)
	for i := range view.Fields {
		f := &view.Fields[i]
		stated := func(setting string) string {
			return entry.stated(edit{Column: f.Name, Setting: setting}.path(planned.Pair.Sink)...)
		}
		f.Expression, f.Contract, f.Override = cmp.Or(stated("computed"), stated("transforms")), stated("type"), stated("target_type")
	}
	return nil
}

// try plans a column with another expression, and changes nothing.
func (s *Server) try(ctx context.Context, e edit) (field, error) {
	t, err := s.open(ctx, e.Table)
	if err = cmp.Or(err, e.check()); err != nil {
		return field{}, err
	}
	request := t.request
	stated := &request.Job.Transforms
	if t.source.Columns.Index(e.Column) < 0 {
		stated = &request.Job.Computed
	}
	tried := map[string]string{}
	maps.Copy(tried, *stated)
	if tried[e.Column] = e.Value; e.Value == "" {
		delete(tried, e.Column)
	}
	*stated, request.Job.Columns, request.Job.ExcludeColumns = tried, nil, nil
	request.Transform(t.version.manifest, t.source)
	fields, _ := fieldsOf(plan.New(request), t.source, t.sample)
	for _, f := range fields {
		if f.Name == e.Column {
			// Typing passes through texts that mask nothing, and must not show what the draft hides.
			if t.request.Program.Masks(f.Name) && !f.Masked {
				f.Masked, f.Samples = true, nil
			}
			return f, nil
		}
	}
	return field{}, nil
}
