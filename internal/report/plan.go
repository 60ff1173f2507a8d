package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/pipeline"
	"github.com/intact-el/intact/internal/plan"
)

// Plan is the result of plan.
type Plan struct {
	Source string      `json:"source"`
	Sink   string      `json:"sink"`
	Wire   string      `json:"wire"`
	Tables []TablePlan `json:"tables"`
}

// TablePlan is what a run would do with one table.
type TablePlan struct {
	Table        string   `json:"table"`
	Target       string   `json:"target"`
	TargetExists bool     `json:"target_exists"`
	Strategy     string   `json:"strategy"`
	Key          []string `json:"key"`
	// EstimatedRows is -1 where the source does not say.
	EstimatedRows int64        `json:"estimated_rows"`
	Columns       []Column     `json:"columns"`
	Drift         []plan.Drift `json:"drift"`
	Notes         []string     `json:"notes"`
	Statements    []string     `json:"statements"`
	Atomicity     string       `json:"atomicity"`
	Scan          *Scan        `json:"scan,omitempty"`
	Error         string       `json:"error"`
}

// Column is one plan.Decision.
type Column struct {
	Name       string        `json:"name"`
	Target     string        `json:"target"`
	SourceType string        `json:"source_type"`
	TargetType string        `json:"target_type"`
	Nullable   bool          `json:"nullable"`
	Family     string        `json:"family"`
	Verdict    string        `json:"verdict"`
	Guard      string        `json:"guard"`
	Category   plan.Category `json:"decision_category"`
	Reason     string        `json:"reason"`
}

// ColumnOf describes a decision.
func ColumnOf(d plan.Decision) Column {
	return Column{
		Name: d.Source.Name, Target: d.Target.Name,
		SourceType: cmp.Or(d.Source.Type.Native, d.Source.Type.String()), TargetType: d.Target.Type.Native,
		Nullable: d.Target.Type.Nullable, Family: d.Source.Type.Family(), Verdict: d.Verdict.String(),
		Guard: strings.Join(d.Guards, "; "), Category: d.Category, Reason: d.Reason,
	}
}

// Scan is what reading a table's data found.
type Scan struct {
	Rows  int64   `json:"rows"`
	Unfit []Unfit `json:"unfit"`
}

// Unfit is a column that trips a guard, with one of the values that do.
type Unfit struct {
	pipeline.Explanation
	Values int64 `json:"values"`
	// Declared is set where the loss is declared, so a run would not stop.
	Declared bool `json:"declared"`
}

// Stops returns the columns in which a scan found values that would stop the run.
func (t TablePlan) Stops() []Unfit {
	if t.Scan == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(t.Scan.Unfit), func(u Unfit) bool { return u.Declared })
}

func (r Plan) Render(p *Page) {
	p.Line("From %s to %s, as %s.", r.Source, r.Sink, r.Wire)
	for _, t := range r.Tables {
		t.render(p)
	}
}

func (t TablePlan) render(p *Page) {
	facts := []string{t.Strategy, "new table"}
	if t.TargetExists {
		facts[1] = "existing table"
	}
	if t.EstimatedRows >= 0 {
		facts = append(facts, "about "+Count(t.EstimatedRows, "row"))
	}
	if len(t.Key) > 0 {
		facts = append(facts, "key "+strings.Join(t.Key, ", "))
	}
	p.Heading("%s -> %s (%s)", t.Table, t.Target, strings.Join(facts, "; "))
	if len(t.Columns) > 0 {
		t.renderColumns(p)
	}
	for _, drift := range t.Drift {
		p.Line("Drift in %s (%s): %s.", drift.Column, drift.Action, drift.Detail)
	}
	if t.TargetExists && len(t.Drift) == 0 {
		p.Line("The target's schema needs no change.")
	}
	for _, note := range t.Notes {
		p.Line("%s", note)
	}
	if t.Error != "" {
		p.Line("This table cannot run; the reason is on standard error.")
	} else {
		p.Line("Publish: %s", t.Atomicity)
		p.Code(strings.Join(t.Statements, ";\n") + ";")
	}
	if t.Scan != nil {
		t.Scan.render(p)
	}
}

func (t TablePlan) renderColumns(p *Page) {
	rows := make([][]string, len(t.Columns))
	for i, c := range t.Columns {
		name, reason := c.Name, c.Reason
		if c.Target != c.Name {
			name += " -> " + c.Target
		}
		if c.Category != plan.AutoInferred {
			reason = string(c.Category) + ": " + reason
		}
		rows[i] = []string{name, c.SourceType, c.TargetType, c.Verdict, reason}
	}
	p.Table([]string{"Column", "Source", "Target", "Verdict", "Reason"}, rows)
}

func (s Scan) render(p *Page) {
	if len(s.Unfit) == 0 {
		p.Line("Scanned %s: every value fits.", Count(s.Rows, "row"))
		return
	}
	p.Line("Scanned %s.", Count(s.Rows, "row"))
	for _, unfit := range s.Unfit {
		outcome := "would stop the run"
		if unfit.Declared {
			outcome = "would become NULL"
		}
		example := strings.TrimSpace(unfit.Value + " in row " + unfit.Row)
		p.Line("Column %q: %s %s, such as %s: %s.", unfit.Column, Count(unfit.Values, "value"), outcome, example, unfit.Reason)
		if !unfit.Declared {
			p.Code(unfit.Remedy)
		}
	}
}
