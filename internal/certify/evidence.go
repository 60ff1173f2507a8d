package certify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/plan"
	"github.com/intact-el/intact/internal/report"
)

// Evidence is the result of a certification.
type Evidence struct {
	Heading
	Passed bool          `json:"passed"`
	Types  []TypeResult  `json:"types"`
	Tables []TableResult `json:"-"`
}

// Heading says what was certified, and when.
type Heading struct {
	Source        string    `json:"source"`
	SourceVersion string    `json:"source_version"`
	Sink          string    `json:"sink"`
	SinkVersion   string    `json:"sink_version"`
	Profile       string    `json:"profile"`
	At            time.Time `json:"at"`
}

// Outcome is how a type fared.
type Outcome string

const (
	// Exact types had every value arrive.
	Exact Outcome = "exact"
	// Guarded types had every value arrive or stop the run, with the target unchanged.
	Guarded Outcome = "guarded"
	// Unsupported types were refused before anything was written.
	Unsupported Outcome = "unsupported"
	// NotTried types have no values that this source can store.
	NotTried Outcome = "not tried"
	Failed   Outcome = "failed"
)

// TypeResult is the evidence for one type of the source.
type TypeResult struct {
	SourceType string  `json:"source_type"`
	Outcome    Outcome `json:"outcome"`
	Detail     string  `json:"detail"`
	// Decision is the default. UnderPolicy is set where that refuses, and vendor_types: text does not.
	Decision    *report.Column `json:"decision,omitempty"`
	UnderPolicy *report.Column `json:"decision_under_policy,omitempty"`
	// OnRerun is the decision against the target that the first run made.
	OnRerun *report.Column `json:"decision_on_rerun,omitempty"`
	Values  []ValueResult  `json:"values,omitempty"`
}

// ValueResult is the evidence for one value.
type ValueResult struct {
	Literal string `json:"literal"`
	// Expected and Read are canonical text, or nil for NULL.
	Expected *string `json:"expected"`
	Read     *string `json:"read"`
	// Arrived is what the target holds, and Refusal why the value stopped the run instead.
	Arrived string `json:"arrived,omitempty"`
	Refusal string `json:"refusal,omitempty"`
}

// TableResult is the evidence of one scratch table.
type TableResult struct {
	Target     string
	Statements []string
	// Comparisons follow the refusals, and then the rerun.
	Comparisons []report.Comparison
	Drift       []plan.Drift
}

// landing returns the decision by which the values were loaded.
func (r *TypeResult) landing() report.Column {
	return *cmp.Or(r.UnderPolicy, r.Decision, &report.Column{})
}

// conclude keeps the first failure.
func (r *TypeResult) conclude(outcome Outcome, detail string) {
	if r.Outcome != Failed {
		r.Outcome, r.Detail = outcome, detail
	}
}

// settle concludes a type against which nothing was found.
func (r *TypeResult) settle() {
	if r.Outcome != "" {
		return
	}
	var details []string
	if r.Outcome = Exact; r.UnderPolicy != nil {
		details = append(details, "refused until vendor_types: text was stated")
	}
	for _, value := range r.Values {
		if value.Refusal != "" && !slices.Contains(details, value.Refusal) {
			r.Outcome, details = Guarded, append(details, value.Refusal)
		}
	}
	r.Detail = strings.Join(details, "; ")
}

// Err names the types that failed, if any did.
func (e *Evidence) Err() error {
	var failures strings.Builder
	for _, t := range e.Types {
		if t.Outcome == Failed {
			fmt.Fprintf(&failures, "\n  %s: %s", t.SourceType, t.Detail)
		}
	}
	if failures.Len() == 0 {
		return nil
	}
	return fault.New(fault.Differs, "these types fail from %s to %s:%s", e.Source, e.Sink, failures.String())
}

func (e *Evidence) Render(p *report.Page) {
	p.Heading("%s to %s", e.Source, e.Sink)
	p.Line("Source: %s. Sink: %s. Tried at %s.", cmp.Or(e.SourceVersion, e.Source), cmp.Or(e.SinkVersion, e.Sink), e.At.Format(time.RFC3339))
	var rows [][]string
	outcomes := map[Outcome]int{}
	for _, t := range e.Types {
		var arrived, refused int
		for _, value := range t.Values {
			if value.Arrived != "" {
				arrived++
			} else if value.Refusal != "" {
				refused++
			}
		}
		outcomes[t.Outcome]++
		rows = append(rows, []string{t.SourceType, t.landing().TargetType, string(t.Outcome), fmt.Sprint(arrived), fmt.Sprint(refused), t.Detail})
	}
	p.Table([]string{"Source type", "Target type", "Outcome", "Arrived", "Refused", "Detail"}, rows)
	var totals []string
	for _, outcome := range []Outcome{Exact, Guarded, Unsupported, NotTried, Failed} {
		totals = append(totals, fmt.Sprintf("%d %s", outcomes[outcome], outcome))
	}
	verdict := "Certified"
	if !e.Passed {
		verdict = "Not certified"
	}
	p.Line("%s: %s.", verdict, strings.Join(totals, ", "))
}
