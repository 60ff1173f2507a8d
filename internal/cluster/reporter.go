package cluster

import (
	"slices"
	"sync"

	"github.com/intact-el/intact/internal/engine"
	"github.com/intact-el/intact/internal/report"
)

// recent is how many notes and finished tables a heartbeat repeats.
const recent = 20

// reporter keeps what a batch's heartbeats tell the command line.
type reporter struct {
	worker  *worker
	request Request

	mutex    sync.Mutex
	running  []*engine.Progress
	finished []outcome
	notes    []note
}

func (*reporter) Planned(int) {}

func (r *reporter) Started(table *engine.Progress) {
	r.Noted(table.Table, "on the worker "+r.worker.self.name)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.running = append(r.running, table)
}

func (r *reporter) Noted(table, text string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.notes = appendRecent(r.notes, note{table, r.request.ReplyTo.seal("", 0, text)})
}

func (r *reporter) Finished(table *engine.Progress, result report.Table) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.running = slices.DeleteFunc(r.running, func(other *engine.Progress) bool { return other == table })
	if result.Status == report.Succeeded { // another worker may yet succeed where this one did not
		r.finished = appendRecent(r.finished, outcome{Report: result})
	}
}

func (r *reporter) status() status {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	now := status{Finished: slices.Clone(r.finished), Notes: slices.Clone(r.notes)}
	for _, table := range r.running {
		now.Running = append(now.Running, running{table.Table, table.Estimate, table.Rows(), table.Phase()})
	}
	return now
}

func appendRecent[T any](list []T, item T) []T {
	return append(list[max(len(list)+1-recent, 0):], item)
}
