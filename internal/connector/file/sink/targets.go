package sink

import (
	"context"
	"maps"
	"slices"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/connector/file/store"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// Targets reads a sink's tables back, in the types that they were written in.
// One that intact has never written is read as any file is.
type Targets struct{ *Sink }

func (t Targets) Tables(context.Context) ([]connector.Listing, error) {
	return nil, fault.Refuse("targets are read by name")
}

// open returns a table as it stands and, unless intact has written it, as its format reads it.
func (t Targets) open(ctx context.Context, name connector.TableName) (*view, format.Table, error) {
	v, err := t.table(name).look(ctx)
	switch {
	case err != nil:
		return nil, nil, err
	case !v.exists():
		return nil, nil, fault.Refuse("there is no %s", t.Folder.Path(v.place()))
	case v.Contents != nil:
		return v, nil, nil
	}
	tables, err := t.Reader.Open(ctx, []store.File{v.files[v.file]}, t.Options)
	if err != nil {
		return nil, nil, err
	}
	return v, tables[max(slices.IndexFunc(tables, func(sheet format.Table) bool { return sheet.Name() == name.Name }), 0)], nil
}

func (t Targets) Describe(ctx context.Context, selection connector.Selection) (described connector.SourceTable, _ error) {
	v, foreign, err := t.open(ctx, selection.Table)
	if err != nil {
		return described, err
	}
	described.Name = selection.Table
	for _, file := range v.files {
		described.Bytes += file.Size
	}
	if foreign != nil {
		selection.Thorough = true
		described.Columns, described.Rows, err = foreign.Describe(ctx, selection)
		return described, err
	}
	for _, p := range v.Contents.Files {
		described.Rows += p.Rows
	}
	described.Columns, err = v.Contents.columns(t.Output.Dialect)
	for i, column := range described.Columns { // a file can be edited
		described.Columns[i].Type = column.Type.With(types.Stray).OrNull(true)
	}
	return described, err
}

func (t Targets) Snapshot(ctx context.Context, read connector.Read) (connector.Snapshot, error) {
	v, foreign, err := t.open(ctx, read.Selection.Table)
	switch {
	case err != nil:
		return nil, err
	case foreign != nil:
		read.Thorough = true
		return foreign.Snapshot(ctx, read)
	case !v.inParts && !v.isEmpty():
		return v.openFile(ctx, v.file, read.Columns, read.Readers)
	case v.isEmpty():
		clear(v.files)
	}
	return &folderSnapshot{v, slices.Sorted(maps.Keys(v.files)), read}, nil
}

// folderSnapshot has a part for each file.
type folderSnapshot struct {
	view  *view
	names []string
	read  connector.Read
}

func (s *folderSnapshot) Parts() int             { return len(s.names) }
func (s *folderSnapshot) Readers() (int, string) { return s.read.Readers, "" }
func (*folderSnapshot) Close() error             { return nil }

func (s *folderSnapshot) Read(ctx context.Context, part int, out *vector.Stream) error {
	return s.view.readWhole(ctx, s.names[part], s.read.Columns, out)
}
