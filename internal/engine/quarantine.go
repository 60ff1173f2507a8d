package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/infer"
	"github.com/intact-el/intact/internal/pipeline"
	"github.com/intact-el/intact/internal/state"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

const (
	// DefaultMaxQuarantined is how many rows of a table may stand aside, unless the contract says otherwise.
	DefaultMaxQuarantined = 10_000
	// quarantineShare is the part of the memory budget that quarantined rows may take.
	quarantineShare = 8
)

// setAside keeps a row whole, to be stored with the publish.
func (s *slice) setAside(batch misfitBatch, row int, why pipeline.Misfit) error {
	aside := state.Quarantined{
		RunID: s.id, At: s.stamp.At, Column: s.Plan.Decisions[why.Column].Source.Name,
		Row: batch.converter.Identify(batch.in, row), Reason: batch.converter.Reason(why), Transforms: s.Course.Result.Transforms,
	}
	if s.Replaying {
		aside.RunID, aside.At = s.quarantined[0].RunID, s.quarantined[0].At
	}
	for i, column := range s.Plan.Read {
		aside.Values = append(aside.Values, storedValue(column, batch.in.Columns[i], row))
	}
	s.keep(aside)
	if err := s.checkQuarantine(len(s.aside), s.asideBytes); err != nil {
		return fmt.Errorf("%w\nThe last was in %w", err, batch.converter.Explain(batch.in, why).Err())
	}
	return nil
}

// reject keeps a record that its source could not cut into fields.
func (s *slice) reject(record infer.Malformed) error {
	s.count(1, 0)
	s.counting.Lock()
	defer s.counting.Unlock()
	s.keep(state.Quarantined{
		RunID: s.id, At: s.stamp.At, Row: fmt.Sprintf("%s, line %d", record.File, record.Line), Reason: record.Reason,
		Record: &state.Record{File: record.File, Line: record.Line, Text: record.Text},
	})
	if err := s.checkQuarantine(len(s.aside), s.asideBytes); err != nil {
		return fmt.Errorf("%w\nThe last was in %s", err, record.Reason)
	}
	return nil
}

// keyUnknown keeps the row of a malformed record from being taken for a deleted one.
func keyUnknown(record infer.Malformed) error {
	return fault.Fail("%s", record.Reason).Fix("Mend the record. Its key cannot be read, so quarantine would have its row taken for a deleted one.")
}

func (s *slice) keep(row state.Quarantined) {
	s.aside, s.asideBytes = append(s.aside, row), s.asideBytes+row.Size()
	s.counts.RowsQuarantined++
}

func (l *load) checkQuarantine(rows, bytes int) error {
	_, memory := l.Budget()
	switch most := cmp.Or(l.Job.Contract.MaxQuarantined, DefaultMaxQuarantined); {
	case rows > most:
		return fault.Fail("more than %d rows would be in quarantine", most).
			Fix("Fix the cause and replay them, clear the quarantine, or raise schema_contract.max_quarantined.")
	case bytes > memory/quarantineShare:
		return fault.Fail("the rows in quarantine would take more than %d MiB, an eighth of the memory budget", memory/quarantineShare>>20).
			Fix("Fix the cause and replay them, clear the quarantine, or raise memory.")
	}
	return nil
}

func storedValue(column connector.Column, values *vector.Vector, row int) state.Value {
	value := state.Value{Column: column.Name, Native: column.Type.Kind == types.Opaque}
	if _, value.Failed = values.Failure(row); value.Failed || values.IsNull(row) {
		return value
	}
	data := vector.NewFormatter(column.Type)(nil, values, row)
	if len(data) == 0 || utf8.Valid(data) && column.Type.Kind != types.Bytes && !value.Native {
		value.Text = new(string(data))
	} else {
		value.Bytes = data
	}
	return value
}

// quarantineAfter returns the rows that stand aside once a slice is published, and false if that changes nothing.
func (s *slice) quarantineAfter(ctx context.Context) ([]state.Quarantined, bool, error) {
	c := s.Course
	if c.ReadsAll() || s.Replaying {
		return s.aside, len(s.aside) > 0 || c.Last != nil && c.Last.Quarantine != "", nil
	}
	selection := c.Replaces(s.part)
	if len(s.aside) == 0 && (selection == "" || c.Result.Quarantine == "") {
		return nil, false, nil
	}
	rows, err := state.LoadQuarantine(ctx, s.Sink, s.Target, &c.Result)
	unmatched, differs := map[string]int{}, false
	for _, row := range s.aside {
		unmatched[row.Digest()]++
	}
	for i, row := range rows {
		digest := row.Digest()
		again := unmatched[digest] > 0 && c.Rereads()
		if again {
			unmatched[digest]--
		}
		// The row is kept all the same, since a where such as day = current_date selects other rows each time.
		if selection != "" && (again || row.Selection == selection) {
			rows[i].Selection, rows[i].Superseded = selection, !again
			differs = differs || row.Selection != selection || row.Superseded == again
		}
	}
	for _, row := range s.aside {
		if digest := row.Digest(); unmatched[digest] > 0 {
			unmatched[digest]--
			row.Selection = selection
			rows, differs = append(rows, row), true
		}
	}
	bytes := 0
	for _, row := range rows {
		bytes += row.Size()
	}
	return rows, differs, cmp.Or(err, s.checkQuarantine(len(rows), bytes))
}

// planReplay turns a table's course into a replay of its quarantine.
func (s *Session) planReplay(ctx context.Context, t *Table) (err error) {
	last := t.Course.Last
	if t.quarantined, err = state.LoadQuarantine(ctx, s.Sink, t.Target, last); len(t.quarantined) == 0 {
		t.Course.Slices = nil
		return err
	}
	return t.Course.Replay(slices.ContainsFunc(t.quarantined, func(row state.Quarantined) bool { return row.RunID != last.RunID }))
}

// replay is a table's quarantine as a snapshot. A row that cannot be read as the source's types now are
// stays aside, and so do a superseded one, one of other transforms, and one that lacks a value.
type replay struct {
	slice   *slice
	columns connector.Columns
}

func (*replay) Parts() int             { return 1 }
func (*replay) Readers() (int, string) { return 1, "" }
func (*replay) Close() error           { return nil }

func (r *replay) Read(_ context.Context, _ int, out *vector.Stream) error {
	parsers := make([]vector.Parser, len(r.columns))
	for i, column := range r.columns {
		parsers[i] = vector.NewParser(column.Type)
	}
	one := vector.NewBatch(r.columns.Types())
	for _, row := range r.slice.quarantined {
		if one.Reset(); row.Superseded || row.Transforms != r.slice.Course.Result.Transforms || !r.parse(one, row, parsers) {
			r.slice.keep(row)
			r.slice.count(1, 0)
			continue
		}
		for i, column := range out.Columns {
			column.AppendRow(one.Columns[i], 0)
		}
		if err := out.EndRow(row.Size()); err != nil {
			return err
		}
	}
	return nil
}

func (r *replay) parse(into *vector.Batch, row state.Quarantined, parsers []vector.Parser) bool {
	for i, column := range r.columns {
		at := slices.IndexFunc(row.Values, func(v state.Value) bool { return v.Column == column.Name })
		if at < 0 || row.Values[at].Failed {
			return false // the source may have a value in the new column, so NULL would be a guess
		}
		data, set := row.Values[at].Data()
		switch values := into.Columns[i]; {
		case !set:
			values.AppendNull()
		case row.Values[at].Native != (column.Type.Kind == types.Opaque):
			return false
		case row.Values[at].Native:
			values.AppendBytes(data)
		case parsers[i](values, data) == vector.Fits:
		case column.Type.Special.Has(types.Stray):
			values.AppendMark(string(data))
		default:
			return false
		}
	}
	return true
}
