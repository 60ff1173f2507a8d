package certify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/engine"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/pipeline"
	"github.com/intact-el/intact/internal/report"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/verify"
)

// trial takes a group of types through the engine, in one table.
type trial struct {
	*fixture
	state   memory
	session *engine.Session
	// planned is the job under trial, as it was last planned.
	planned *engine.Table
	// fitting lists, for each subject, the values that pass its guards, and unfit all that do not.
	fitting [][]*ValueResult
	unfit   []unfitValue
	record  TableResult
}

type unfitValue struct {
	subject int
	*ValueResult
}

// try certifies a group. After an error, its results mean nothing.
func (c *certifier) try(ctx context.Context, subjects []subject) (err error) {
	t := &trial{fixture: c.newFixture(subjects), fitting: make([][]*ValueResult, len(subjects))}
	defer func() {
		t.close()
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		err = errors.Join(err, t.drop(ctx))
	}()
	if err := t.create(ctx); err != nil {
		return fmt.Errorf("%w: %w", errNoFixture, err)
	}
	t.planned = &engine.Table{Job: manifest.Job{Table: manifest.Table{Name: t.table.Name, Into: t.target.Name, Scratch: true}}}
	for _, step := range []func(context.Context) error{
		t.open, t.checkReads, t.checkPolicies, t.findUnfit, t.load, t.checkRefusals, t.reconcile,
		t.open, t.rerun, t.reconcile, t.readTarget,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	for _, s := range subjects {
		s.result.settle()
	}
	if len(subjects) > 0 {
		c.evidence.Tables = append(c.evidence.Tables, t.record)
	}
	return nil
}

// open connects afresh, and plans the job.
func (t *trial) open(ctx context.Context) (err error) {
	t.close()
	m := t.route
	m.Tables = []manifest.Table{t.planned.Job.Table}
	if t.session, err = engine.Open(ctx, t.drivers, &m); err != nil {
		return err
	}
	t.session.Sink = statelessSink{t.session.Sink, &t.state}
	tables, err := t.session.Plan(ctx, nil)
	if err != nil {
		return err
	}
	if t.planned = tables[0]; t.planned.Plan == nil {
		return t.planned.Err
	}
	return nil
}

func (t *trial) close() {
	if t.session != nil {
		_ = t.session.Close() // whatever it wrote has been read back
		t.session = nil
	}
}

func (t *trial) replan(ctx context.Context) error {
	if err := t.session.Replan(ctx, []*engine.Table{t.planned}); err != nil || t.planned.Plan != nil {
		return err
	}
	return t.planned.Err
}

// selectRows narrows the job to the rows from one key to just before another.
func (t *trial) selectRows(first, end int) {
	where := fmt.Sprintf("%s >= %d AND %[1]s < %[3]d", t.from.Quote(keyColumn), first, end)
	t.planned.Job.Where, t.planned.Selection.Where = where, where
}

func (t *trial) run(ctx context.Context) report.Table {
	return t.session.Run(ctx, []*engine.Table{t.planned}, engine.Unobserved{}).Tables[0]
}

// checkReads sets what the source gives against what was stored. A comparison of source and target could not see a wrong read.
func (t *trial) checkReads(ctx context.Context) error {
	read, err := readRows(ctx, t.session.Source, t.table, nil)
	if err != nil {
		return err
	}
	for _, s := range t.subjects {
		for row := range s.result.Values {
			value := &s.result.Values[row]
			if row >= read.Rows {
				return fmt.Errorf("only %d of the rows that were stored were read", read.Rows)
			}
			if value.Read = read.text(s.column, row); !reflect.DeepEqual(value.Read, value.Expected) {
				s.result.conclude(Failed, fmt.Sprintf("%s was read as %s", value.Literal, read.show(s.column, row)))
			}
		}
	}
	return nil
}

// checkPolicies expects a refusal where a type needs a policy. It then states one, and leaves out what has no landing even so.
func (t *trial) checkPolicies(ctx context.Context) error {
	refused := false
	for _, s := range t.subjects {
		d, _ := t.planned.Plan.Find(s.column)
		s.result.Decision, refused = new(report.ColumnOf(d)), refused || d.Verdict == types.Unsupported
	}
	if !refused {
		return t.planned.Err
	}
	result := t.run(ctx)
	t.planned.Job.Contract.VendorTypes = manifest.VendorText
	if err := t.replan(ctx); err != nil {
		return err
	}
	if result.Class != fault.Refused || t.planned.Plan.Existing != nil {
		return fmt.Errorf("a type with no policy was not refused before anything was written: the run %s %s", result.Status, result.Error)
	}
	for _, s := range t.subjects {
		switch d, _ := t.planned.Plan.Find(s.column); {
		case d.Verdict == types.Unsupported:
			s.result.conclude(Unsupported, d.Reason)
			t.planned.Job.ExcludeColumns = append(t.planned.Job.ExcludeColumns, s.column)
		case s.result.Decision.Verdict == types.Unsupported.String():
			s.result.UnderPolicy = new(report.ColumnOf(d))
		}
	}
	if err := t.replan(ctx); err != nil {
		return err
	}
	return t.planned.Err
}

// findUnfit asks the guards which values they would stop, and stores the rows that the runs will take.
func (t *trial) findUnfit(ctx context.Context) error {
	table := t.planned.Plan
	read, err := readRows(ctx, t.session.Source, t.table, table.Read)
	if err != nil {
		return err
	}
	converter := pipeline.NewConverter(table)
	_, misfits := converter.Convert(read.Batch)
	literals := make([][]string, len(t.subjects))
	for i, s := range t.subjects {
		for row := range s.result.Values {
			value := &s.result.Values[row]
			at := slices.IndexFunc(misfits, func(m pipeline.Misfit) bool { return m.Row == row && table.Decisions[m.Column].Source.Name == s.column })
			if at < 0 {
				t.fitting[i], literals[i] = append(t.fitting[i], value), append(literals[i], value.Literal)
				continue
			}
			value.Refusal, t.unfit = converter.Reason(misfits[at]), append(t.unfit, unfitValue{i, value})
			if len(table.Decisions[misfits[at].Column].Guards) == 0 {
				s.result.conclude(Failed, fmt.Sprintf("the plan names no guard, yet for %s %s", value.Literal, value.Refusal))
			}
		}
		if literals[i] == nil {
			literals[i] = []string{s.Values[0].Literal}
			t.planned.Job.ExcludeColumns = append(t.planned.Job.ExcludeColumns, s.column)
		}
	}
	fitting := across(literals)
	var unfit [][]string
	for _, value := range t.unfit {
		row := slices.Clone(fitting[0])
		row[value.subject] = value.Literal
		unfit = append(unfit, row)
	}
	t.selectRows(firstFitting, firstUnfit)
	return errors.Join(t.insert(ctx, firstFitting, fitting), t.insert(ctx, firstUnfit, unfit))
}

func (t *trial) load(ctx context.Context) error {
	if err := cmp.Or(t.replan(ctx), t.planned.Err); err != nil {
		return err
	}
	t.record.Target, t.record.Statements = t.target.Name, t.planned.Script.Statements
	if result := t.run(ctx); result.Status != report.Succeeded {
		return errors.New(result.Error)
	}
	return nil
}

// checkRefusals offers the loaded target each unfit value. The comparison that follows shows that it has not changed.
func (t *trial) checkRefusals(ctx context.Context) error {
	excluded := t.planned.Job.ExcludeColumns
	for i, value := range t.unfit {
		s := t.subjects[value.subject]
		t.selectRows(firstUnfit+i, firstUnfit+i+1)
		t.planned.Job.ExcludeColumns = slices.DeleteFunc(slices.Clone(excluded), func(name string) bool { return name == s.column })
		if err := cmp.Or(t.replan(ctx), t.planned.Err); err != nil {
			return err
		}
		result := t.run(ctx)
		if result.Status != report.Failed || !strings.Contains(result.Error, s.column) || !strings.Contains(result.Error, value.Refusal) {
			return fmt.Errorf("%s should stop the run, since %s, but the run %s %s", value.Literal, value.Refusal, result.Status, result.Error)
		}
	}
	t.planned.Job.ExcludeColumns = excluded
	t.selectRows(firstFitting, firstUnfit)
	return t.replan(ctx)
}

// reconcile compares the target with the rows that fit.
func (t *trial) reconcile(ctx context.Context) error {
	verification, err := verify.Tables(ctx, t.session, []*engine.Table{t.planned}, verify.DefaultOptions())
	if err != nil {
		return err
	}
	comparison := verification.Tables[0]
	t.record.Comparisons = append(t.record.Comparisons, comparison)
	for _, s := range t.subjects {
		for _, example := range comparison.Examples {
			if example.Column == s.column {
				s.result.conclude(Failed, fmt.Sprintf("%s arrived as %s", example.Source, example.Target))
			}
		}
		if comparison.ChangedByColumn[s.column] > 0 {
			s.result.conclude(Failed, "a value arrived changed")
		}
	}
	if comparison.Changed = 0; comparison.Error != "" || comparison.Findings() != "" {
		return errors.New(cmp.Or(comparison.Error, comparison.Findings()))
	}
	return nil
}

// rerun loads the target that the first run made, and expects to find no drift in it.
func (t *trial) rerun(ctx context.Context) error {
	if t.planned.Err != nil {
		return fmt.Errorf("the rerun was refused: %w", t.planned.Err)
	}
	t.record.Drift = append(t.record.Drift, t.planned.Plan.Drift...)
	for _, s := range t.subjects {
		d, loaded := t.planned.Plan.Find(s.column)
		if !loaded {
			continue
		}
		s.result.OnRerun = new(report.ColumnOf(d))
		if first := s.result.landing(); first != *s.result.OnRerun {
			s.result.conclude(Failed, fmt.Sprintf("the first run made %s (%s), and the rerun found %s (%s)", first.TargetType, first.Reason, d.Target.Type.Native, d.Reason))
		}
		for _, drift := range t.planned.Plan.Drift {
			if drift.Column == s.column {
				s.result.conclude(Failed, "the rerun saw drift: "+drift.Detail)
			}
		}
	}
	if result := t.run(ctx); result.Status != report.Succeeded {
		return fmt.Errorf("the rerun failed: %s", result.Error)
	}
	return t.replan(ctx)
}

// readTarget notes what each value has become.
func (t *trial) readTarget(ctx context.Context) error {
	targets, err := t.session.To.OpenSource(ctx)
	if err != nil {
		return err
	}
	defer targets.Close()
	arrived, err := readRows(ctx, targets, t.target, nil)
	if err != nil {
		return err
	}
	for i, s := range t.subjects {
		for row, value := range t.fitting[i] {
			if arrived.columns.Index(s.column) >= 0 && row < arrived.Rows {
				value.Arrived = arrived.show(s.column, row)
			}
		}
	}
	return nil
}
