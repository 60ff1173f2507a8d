package certify

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/intact-el/intact/internal/plan"
	"github.com/intact-el/intact/internal/report"
)

// Write stores the five evidence files in a folder that exists.
func (e *Evidence) Write(dir string) error {
	var summary strings.Builder
	if err := report.Write(&summary, report.Markdown, e); err != nil {
		return err
	}
	write := func(name, text string) error { return os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666) }
	writeJSON := func(name string, document any) error {
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(document); err != nil {
			return err
		}
		return write(name, text.String())
	}
	return errors.Join(
		writeJSON("type_matrix_decisions.json", e.decisions()),
		write("physical_ddl_plan.sql", e.statements()),
		writeJSON("schema_evolution_rerun.json", e.reruns()),
		writeJSON("typed_reconciliation.json", e.reconciliation()),
		write("live_fixture_summary.md", summary.String()),
	)
}

type decisions struct {
	Heading
	Entries []decisionEntry `json:"entries"`
}

type decisionEntry struct {
	report.Column
	UnderPolicy *report.Column `json:"under_policy,omitempty"`
	Outcome     Outcome        `json:"outcome"`
}

func (e *Evidence) decisions() decisions {
	document := decisions{Heading: e.Heading}
	for _, t := range e.Types {
		if t.Decision != nil {
			document.Entries = append(document.Entries, decisionEntry{*t.Decision, t.UnderPolicy, t.Outcome})
		}
	}
	return document
}

func (e *Evidence) statements() string {
	var sql strings.Builder
	for _, table := range e.Tables {
		fmt.Fprintf(&sql, "-- The first load of %s, from %s into %s.\n%s;\n", table.Target, e.Source, e.Sink, strings.Join(table.Statements, ";\n"))
	}
	return sql.String()
}

type reruns struct {
	Heading
	Drift   []plan.Drift  `json:"drift"`
	Columns []rerunColumn `json:"columns"`
}

type rerunColumn struct {
	Name       string `json:"name"`
	SourceType string `json:"source_type"`
	Created    string `json:"target_type_created"`
	Found      string `json:"target_type_found"`
	Same       bool   `json:"same_decision"`
}

func (e *Evidence) reruns() reruns {
	document := reruns{Heading: e.Heading, Drift: []plan.Drift{}}
	for _, table := range e.Tables {
		document.Drift = append(document.Drift, table.Drift...)
	}
	for _, t := range e.Types {
		if first, again := t.landing(), t.OnRerun; again != nil {
			document.Columns = append(document.Columns, rerunColumn{first.Name, t.SourceType, first.TargetType, again.TargetType, first == *again})
		}
	}
	return document
}

type reconciliation struct {
	Heading
	Passed      bool                `json:"passed"`
	Comparisons []report.Comparison `json:"comparisons"`
	Types       []TypeResult        `json:"types"`
}

func (e *Evidence) reconciliation() reconciliation {
	document := reconciliation{Heading: e.Heading, Passed: e.Passed}
	for _, table := range e.Tables {
		document.Comparisons = append(document.Comparisons, table.Comparisons...)
	}
	for _, t := range e.Types {
		t.Decision, t.UnderPolicy, t.OnRerun = nil, nil, nil
		document.Types = append(document.Types, t)
	}
	return document
}
