package columnar

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/hive"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/vector"
)

// piece is one group of one file.
type piece struct{ file, group int }

// snapshot has a part for each lane. A part is whichever pieces its reader takes, in order.
type snapshot struct {
	table   *table
	columns connector.Columns
	folders []hive.Column
	pieces  []piece
	taken   atomic.Int64
	lanes   int
}

func (t *table) Snapshot(_ context.Context, read connector.Read) (connector.Snapshot, error) {
	shape, err := t.shape(read.Declared)
	if err != nil {
		return nil, err
	}
	s := &snapshot{table: t, columns: read.Columns, folders: shape.folders}
	for file, o := range t.outlines {
		for _, field := range o.fields {
			if field.Unreadable != nil && read.Columns.Index(field.Name) >= 0 {
				return nil, fault.Refuse("%s, column %q: %w", t.files[file].Path, field.Name, field.Unreadable).
					Fix("Leave it out with --exclude-columns (exclude_columns), or export it as text.")
			}
		}
		for group := range o.groups {
			s.pieces = append(s.pieces, piece{file, group})
		}
	}
	s.lanes = max(1, min(read.Readers, len(s.pieces)))
	return s, nil
}

func (s *snapshot) Parts() int             { return s.lanes }
func (s *snapshot) Readers() (int, string) { return s.lanes, "" }
func (s *snapshot) Close() error           { return nil }

func (s *snapshot) Read(ctx context.Context, _ int, out *vector.Stream) error {
	l := lane{table: s.table}
	defer l.close()
	z := newZipper(s.columns, out)
	var fields []int
	for {
		next := int(s.taken.Add(1)) - 1
		if next >= len(s.pieces) {
			return l.leave(ctx)
		}
		p := s.pieces[next]
		if entered, err := l.enter(ctx, p.file); err != nil {
			return err
		} else if entered {
			z.file, fields = l.open, s.match(z, p.file)
		}
		err := l.read(p.group, fields, func(rows int64, columns []Values) error { return z.zip(ctx, rows, columns) })
		if err != nil {
			return err
		}
	}
}

// match tells a zipper where a file has each column, and returns the fields to read.
func (s *snapshot) match(z *zipper, file int) (fields []int) {
	own := s.table.outlines[file].fields
	positions := make(map[string]int, len(own))
	for i, field := range own {
		positions[field.Name] = i
	}
	for i, column := range s.columns {
		folder := slices.IndexFunc(s.folders, func(c hive.Column) bool { return c.Name == column.Name })
		if field, ok := positions[column.Name]; ok && own[field].Type.Kind != 0 {
			z.strands[i].readField(len(fields), own[field])
			fields = append(fields, field)
		} else if folder >= 0 {
			z.strands[i].repeat(func(v *vector.Vector) { v.AppendRow(s.folders[folder].Values, file) })
		} else {
			z.strands[i].repeat((*vector.Vector).AppendNull)
		}
	}
	return fields
}

// lane keeps a file open from one of its groups to the next, since its index can be large.
type lane struct {
	table *table
	file  int
	open  *opened
}

// enter opens a file, unless it is open, and reports whether it did.
func (l *lane) enter(ctx context.Context, file int) (_ bool, err error) {
	if l.open != nil && l.file == file {
		return false, nil
	}
	if err := l.leave(ctx); err != nil {
		return false, err
	}
	l.file = file
	l.open, err = l.table.reader.open(ctx, l.table.files[file])
	return true, err
}

// read returns an error of take unchanged.
func (l *lane) read(group int, fields []int, take func(int64, []Values) error) error {
	var (
		taken  error
		taking bool
	)
	err := contain(func() error {
		return l.open.Read(group, fields, func(rows int64, columns []Values) error {
			taking = true
			taken, taking = take(rows, columns), false
			return taken
		})
	})
	if taking { // a panic further on is no fault of the file's
		panic(err)
	}
	if taken != nil || err == nil {
		return taken
	}
	return l.open.explain(l.open.file.Path, err)
}

func (l *lane) leave(ctx context.Context) error {
	open := l.open
	if l.open = nil; open == nil {
		return nil
	}
	return open.finish(ctx)
}

func (l *lane) close() {
	if l.open != nil {
		_ = l.open.close() // it was only read
	}
}
