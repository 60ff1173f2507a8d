package engine

import (
	"sync/atomic"

	"github.com/intact-el/intact/internal/report"
)

// Observer follows a run. Its methods are called from many goroutines.
type Observer interface {
	// Planned is called once, before any table starts.
	Planned(tables int)
	Started(*Progress)
	// Noted passes on something that the user may want to know, such as why one reader is used.
	Noted(table, note string)
	// Finished is called for every table, with a nil Progress if it never started.
	Finished(*Progress, report.Table)
}

// Phase is a step of a table's run.
type Phase int32

const (
	Extracting Phase = iota
	Staging
	Quality
	Finalizing
)

func (p Phase) String() string {
	return [...]string{"extracting", "staging", "checking", "publishing"}[p]
}

// Progress is a running table's counters, which may be read at any time.
type Progress struct {
	Table string
	// Estimate is the rows expected, or -1.
	Estimate int64

	rows  atomic.Int64
	phase atomic.Int32
}

// Rows returns how many rows have been read.
func (p *Progress) Rows() int64 { return p.rows.Load() }

// Phase returns the step that the table is at.
func (p *Progress) Phase() Phase { return Phase(p.phase.Load()) }

// Mirror sets the counters to those of a table that runs in another process.
func (p *Progress) Mirror(rows int64, phase Phase) {
	p.rows.Store(rows)
	p.enter(phase)
}

func (p *Progress) enter(phase Phase) { p.phase.Store(int32(phase)) }

// Unobserved is an Observer that does nothing.
type Unobserved struct{}

func (Unobserved) Planned(int)                      {}
func (Unobserved) Started(*Progress)                {}
func (Unobserved) Noted(string, string)             {}
func (Unobserved) Finished(*Progress, report.Table) {}
