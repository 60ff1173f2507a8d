package file

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/connector/file/ledger"
	"github.com/intact-el/intact/internal/connector/file/store"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/infer"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// increment is the files of a table that one load reads: all of them, or those that are new since a position.
type increment struct {
	intake
	name  string
	after string
	files []store.File
	// table is nil if there is nothing new.
	table format.Table
}

func (s *source) increment(ctx context.Context, selection connector.Selection) (*increment, error) {
	if selection.Query != "" || selection.Where != "" {
		return nil, fault.Refuse("a file cannot answer a query or a where condition").Fix("Copy all of it, and filter in the target.")
	}
	if !selection.Incremental || s.isPipe() {
		selection.Incremental, selection.After = false, ""
	}
	name := selection.Table.String()
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.increments[name]; selection.Incremental && known != nil && known.after == selection.After {
		return known, nil
	}
	taken, err := ledger.Parse(selection.After)
	if err != nil {
		return nil, err
	}
	inc := &increment{intake: intake{Intake: s.intake, digests: s.digests, taken: taken, part: s.options.RecordsPath}, after: selection.After, files: s.files}
	if !s.format.OneTable {
		inc.name, inc.part = name, name
	}
	if !selection.Incremental {
		tables, err := s.allTables(ctx)
		if err == nil {
			inc.table, err = s.pick(tables, name)
		}
		return inc, err
	}
	if err := s.narrow(ctx, inc, name); err != nil {
		return nil, err
	}
	s.increments[name] = inc
	return inc, nil
}

// narrow opens the files that are new, and no others.
func (s *source) narrow(ctx context.Context, inc *increment, name string) (err error) {
	switch inc.files, err = inc.choose(ctx, s.files); {
	case err != nil:
		return err
	case len(inc.files) > 0:
		tables, err := s.format.Open(ctx, s.digests.watch(inc.files), s.options)
		if err == nil {
			inc.table, err = s.pick(tables, name)
		}
		return err
	case inc.taken.Columns != nil:
		return nil
	case s.none != nil:
		return s.none
	}
	return fault.Refuse("no file is there to name the columns: each is empty, younger than min_age or already loaded").Fix("Run again once there is a new file.")
}

func (inc *increment) describe(ctx context.Context, selection connector.Selection) (connector.Columns, int64, error) {
	if inc.table == nil {
		columns := slices.Clone(inc.taken.Columns)
		for i, column := range columns {
			if declared, ok := selection.Declared[column.Name]; ok && column.Inferred {
				columns[i] = connector.Column{Name: column.Name, Type: infer.NewColumn(infer.Notation{}, declared).Type()}
			}
		}
		return columns, 0, nil
	}
	selection, err := inc.declareBlanks(ctx, selection)
	if err != nil {
		return nil, 0, err
	}
	return inc.table.Describe(ctx, selection)
}

// declareBlanks keeps the type of a column for which the new files have no value, and which would be taken for text.
func (inc *increment) declareBlanks(ctx context.Context, selection connector.Selection) (connector.Selection, error) {
	before := inc.taken.Columns
	if before == nil {
		return selection, nil
	}
	becameText := func(column connector.Column) bool {
		i := before.Index(column.Name)
		return column.Inferred && column.Type.Kind == types.Text && i >= 0 && before[i].Type.Kind != types.Text
	}
	columns, _, err := inc.table.Describe(ctx, selection)
	if err != nil || !slices.ContainsFunc(columns, becameText) {
		return selection, err
	}
	inference, err := inc.table.Infer(ctx)
	if err != nil {
		return selection, err
	}
	declared := map[string]types.Type{}
	for i, column := range inference.Columns {
		if becameText(column) && inference.Evidence[i].Values == 0 {
			declared[column.Name] = before[before.Index(column.Name)].Type
		}
	}
	maps.Copy(declared, selection.Declared)
	selection.Declared, selection.Thorough = declared, true
	return selection, nil
}

func (inc *increment) snapshot(ctx context.Context, read connector.Read) (_ connector.Snapshot, err error) {
	p := &positioned{Snapshot: nothingNew{}, increment: inc, read: read}
	if inc.table == nil {
		return p, nil
	}
	if read.Selection, err = inc.declareBlanks(ctx, read.Selection); err != nil {
		return nil, err
	}
	if p.Snapshot, err = inc.table.Snapshot(ctx, read); err != nil {
		return nil, err
	}
	return p, nil
}

// positioned is a snapshot that can say which files it held. A full refresh says so too, for an append that follows it.
type positioned struct {
	connector.Snapshot
	increment *increment
	read      connector.Read
	done      atomic.Int64
}

func (p *positioned) Repeats(part int) bool {
	repeatable, ok := p.Snapshot.(connector.Repeatable)
	return ok && repeatable.Repeats(part)
}

func (p *positioned) Read(ctx context.Context, part int, out *vector.Stream) error {
	if err := p.Snapshot.Read(ctx, part, out); err != nil || p.done.Add(1) < int64(p.Parts()) || !p.read.Incremental {
		return err
	}
	// A format with an index reads only pieces. An object is known by its version, which spares a second download.
	for _, file := range p.increment.files {
		if file.Version == "" {
			if _, err := p.increment.digests.read(ctx, file); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *positioned) Position() string {
	inc := p.increment
	if len(inc.files) > ledger.MaxFiles {
		return ""
	}
	next := ledger.Ledger{Files: maps.Clone(inc.taken.Files), Columns: p.read.Table.Columns}
	for _, file := range inc.files {
		next.Files[inc.key(file)] = inc.digests.entry(file)
	}
	return next.Position()
}

type nothingNew struct{}

func (nothingNew) Parts() int                                      { return 1 }
func (nothingNew) Readers() (int, string)                          { return 1, "" }
func (nothingNew) Read(context.Context, int, *vector.Stream) error { return nil }
func (nothingNew) Close() error                                    { return nil }
