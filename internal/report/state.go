package report

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/intact-el/intact/internal/state"
)

// States is the result of state show, set and reset.
type States struct {
	Tables []State `json:"tables"`
}

// State is what is remembered of one target.
type State struct {
	Table    string    `json:"table"`
	Target   string    `json:"target"`
	Strategy string    `json:"strategy"`
	RunID    string    `json:"run_id"`
	At       time.Time `json:"published_at,omitzero"`
	Cursor   string    `json:"incremental_column"`
	// Watermark is the highest cursor seen, and ReadFrom where the next run starts: empty for the beginning.
	Watermark  string        `json:"watermark"`
	ReadFrom   string        `json:"read_from"`
	Resume     *state.Resume `json:"resume,omitempty"`
	Backfilled []state.Range `json:"backfilled,omitempty"`
	// Position says how far a source that keeps its own place has been read.
	Position string `json:"position,omitempty"`
	// Unfinished is set where the next run must complete a publish.
	Unfinished bool `json:"unfinished_publish"`
}

// StateOf describes a target's last load, which may be nil.
func StateOf(table, target string, last *state.Publish, stored state.Target) State {
	s := State{Table: table, Target: target, Unfinished: stored.Pending != nil && stored.Pending.Redo != nil}
	if last == nil {
		return s
	}
	s.Strategy, s.RunID, s.At, s.Position = string(last.Strategy), last.RunID, last.At, last.Position.Summary
	if w := last.Watermark; w != nil {
		s.Cursor, s.Watermark, s.ReadFrom, s.Resume = w.Column, w.Value, w.From, w.Resume
	}
	if last.Backfilled != nil {
		s.Backfilled = last.Backfilled.Ranges
	}
	return s
}

func (r States) Render(p *Page) {
	rows := make([][]string, len(r.Tables))
	for i, s := range r.Tables {
		if rows[i] = []string{s.Table, s.Strategy, clock(s.At), s.Cursor, s.Watermark, ""}; s.Cursor != "" {
			rows[i][5] = cmp.Or(s.ReadFrom, "the beginning")
		}
	}
	p.Table([]string{"Table", "Strategy", "Published (UTC)", "Cursor", "Watermark", "Next read from"}, rows)
	for _, s := range r.Tables {
		if s.Unfinished {
			p.Line("%s: a publish was interrupted, and the next run completes it.", s.Table)
		}
		if s.Position != "" {
			p.Line("%s: %s.", s.Table, s.Position)
		}
		if s.Resume != nil {
			p.Line("%s: the full load resumes at %s = %s.", s.Table, s.Resume.Column, s.Resume.From)
		}
		for _, done := range s.Backfilled {
			p.Line("%s: backfilled from %s to %s.", s.Table, done.From, done.To)
		}
	}
}

func clock(at time.Time) string {
	if at.IsZero() {
		return "never"
	}
	return at.UTC().Format(time.DateTime)
}

// History is the result of history, newest first.
type History struct {
	Runs []state.Run `json:"runs"`
}

func (r History) Render(p *Page) {
	rows := make([][]string, len(r.Runs))
	for i, run := range r.Runs {
		cause, _, _ := strings.Cut(run.Error, "\n")
		rows[i] = []string{
			clock(run.Started), run.Table, string(run.Strategy), run.Status, humanize.Comma(run.RowsLoaded),
			humanize.Comma(run.RowsQuarantined), fmt.Sprintf("%.2f", run.Seconds), run.Watermark, cause,
		}
	}
	p.Table([]string{"Started (UTC)", "Table", "Strategy", "Status", "Loaded", "Quarantined", "Seconds", "Watermark", "Error"}, rows)
}

// Quarantine is the result of quarantine list.
type Quarantine struct {
	Rows []QuarantinedRow `json:"rows"`
}

// QuarantinedRow is a row that was set aside.
type QuarantinedRow struct {
	Table  string    `json:"table"`
	RunID  string    `json:"run_id"`
	At     time.Time `json:"at"`
	Row    string    `json:"row"`
	Column string    `json:"column"`
	Reason string    `json:"reason"`
	// Values holds each column's canonical text, or null. Those in Hexadecimal are bytes, spelt that way.
	Values      map[string]*string `json:"values"`
	Hexadecimal []string           `json:"hexadecimal,omitempty"`
	// Record is set for a malformed record, which has no column and no values.
	*state.Record
}

// QuarantinedOf describes a stored row.
func QuarantinedOf(table string, q state.Quarantined) QuarantinedRow {
	row := QuarantinedRow{Table: table, RunID: q.RunID, At: q.At, Row: q.Row, Column: q.Column, Reason: q.Reason, Values: map[string]*string{}, Record: q.Record}
	if q.Superseded {
		row.Reason += "; a later run has replaced its scope without it, so it is not replayed"
	}
	for _, value := range q.Values {
		if row.Values[value.Column] = value.Text; value.Bytes != nil {
			row.Values[value.Column], row.Hexadecimal = new(hex.EncodeToString(value.Bytes)), append(row.Hexadecimal, value.Column)
		}
	}
	return row
}

func (r Quarantine) Render(p *Page) {
	const longest = 40
	rows := make([][]string, len(r.Rows))
	for i, row := range r.Rows {
		value := "NULL"
		if text := row.Values[row.Column]; text != nil {
			value = fmt.Sprintf("%.*q", longest, *text)
		} else if row.Record != nil {
			value = fmt.Sprintf("%.*q", longest, row.Text)
		}
		rows[i] = []string{row.Table, clock(row.At), row.Row, row.Column, value, row.Reason}
	}
	if len(rows) > 0 {
		p.Table([]string{"Table", "Since (UTC)", "Row", "Column", "Value", "Reason"}, rows)
	}
	p.Line("%s in quarantine.", Count(int64(len(rows)), "row"))
}
