// Package telemetry tells machines how runs go: as structured logs, and as Prometheus metrics.
package telemetry

import (
	"log/slog"

	"github.com/intact-el/intact/internal/engine"
	"github.com/intact-el/intact/internal/report"
)

// Log writes a record for each event of a run.
type Log struct{ *slog.Logger }

// ForRun returns a log whose records name a run.
func (l *Log) ForRun(id string) *Log { return &Log{l.With("run_id", id)} }

func (l *Log) Planned(tables int) { l.Info("run started", "tables", tables) }

func (l *Log) Started(table *engine.Progress) {
	l.Info("table started", "table", table.Table, "estimated_rows", table.Estimate)
}

func (l *Log) Noted(table, note string) { l.Info("note", "table", table, "note", note) }

func (l *Log) Finished(_ *engine.Progress, t report.Table) {
	log := l.With("table", t.Table, "target", t.Target, "status", t.Status, "rows_exported", t.RowsExported, "rows_loaded", t.RowsLoaded,
		"rows_quarantined", t.RowsQuarantined, "values_altered", t.ValuesAltered, "seconds", t.Seconds)
	if t.Status == report.Failed {
		log.Error("table finished", "error", t.Error)
	} else {
		log.Info("table finished")
	}
}

// All passes each event on to several observers.
type All []engine.Observer

func (all All) Planned(tables int) {
	for _, observer := range all {
		observer.Planned(tables)
	}
}

func (all All) Started(table *engine.Progress) {
	for _, observer := range all {
		observer.Started(table)
	}
}

func (all All) Noted(table, note string) {
	for _, observer := range all {
		observer.Noted(table, note)
	}
}

func (all All) Finished(table *engine.Progress, result report.Table) {
	for _, observer := range all {
		observer.Finished(table, result)
	}
}
