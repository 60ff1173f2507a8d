package columnar

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/connector/file/hive"
	"github.com/intact-el/intact/internal/connector/file/store"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/types"
)

// openAtOnce hides the round trips of a bucket.
const openAtOnce = 8

// Format returns the format whose files r reads.
func (r Reader) Format(names ...string) format.Format {
	return format.Format{Names: names, OneTable: true, Open: r.openTable}
}

// table is a format.Table. Its columns are matched by name, and are NULL where a file lacks them.
type table struct {
	reader   Reader
	files    []store.File
	outlines []outline
	// rows is -1 if some file does not say.
	rows int64
}

// outline is what is kept of a file's index.
type outline struct {
	fields []Field
	groups int
	rows   int64
}

func (r Reader) openTable(ctx context.Context, files []store.File, _ connector.FileOptions) ([]format.Table, error) {
	t := &table{reader: r, files: files, outlines: make([]outline, len(files))}
	if err := t.outline(ctx, 0); err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(openAtOnce)
	for i := 1; i < len(files) && ctx.Err() == nil; i++ {
		group.Go(func() error { return t.outline(ctx, i) })
	}
	interrupted := context.Cause(ctx)
	if err := group.Wait(); err != nil {
		return nil, err
	} else if interrupted != nil {
		return nil, interrupted
	}
	for _, o := range t.outlines {
		if t.rows += o.rows; o.rows < 0 {
			t.rows = -1
			break
		}
	}
	return []format.Table{t}, nil
}

func (t *table) outline(ctx context.Context, index int) error {
	file, err := t.reader.open(ctx, t.files[index])
	if err != nil {
		return err
	}
	o := &t.outlines[index]
	o.fields = distinct(file.Fields())
	o.groups, o.rows = file.Size()
	if index > 0 && reflect.DeepEqual(o.fields, t.outlines[0].fields) {
		o.fields = t.outlines[0].fields // most folders have one schema, which is then kept once
	}
	return file.close()
}

// distinct renames the fields whose names are empty or repeated.
func distinct(fields []Field) []Field {
	names, uses := make([]string, len(fields)), make(map[string]int, len(fields))
	for i, field := range fields {
		names[i] = field.Name
		uses[field.Name]++
	}
	if len(uses) == len(fields) && uses[""] == 0 {
		return fields
	}
	fields = slices.Clone(fields)
	for i, name := range format.ColumnNames(names) {
		fields[i].Name = name
	}
	return fields
}

func (t *table) Name() string { return "" }

// shape is the table's columns: those of the files, and then the keys that only folders have.
type shape struct {
	columns connector.Columns
	folders []hive.Column
}

func (t *table) shape(declared map[string]types.Type) (s shape, err error) {
	merged, err := t.merge(declared)
	if err != nil {
		return s, err
	}
	for _, m := range merged {
		s.columns = append(s.columns, m.column(declared, len(t.files)))
	}
	if s.folders, err = hive.Columns(t.files, declared); err != nil {
		return s, err
	}
	s.folders = slices.DeleteFunc(s.folders, func(c hive.Column) bool { return s.columns.Index(c.Name) >= 0 })
	for _, folder := range s.folders {
		s.columns = append(s.columns, folder.Column)
	}
	if len(s.columns) == 0 {
		return s, format.Empty(t.files[0].Path)
	}
	return s, nil
}

// merge joins the files' fields, in the order in which they first appear.
func (t *table) merge(declared map[string]types.Type) (all []*merged, _ error) {
	var first format.FirstHeader
	byName := map[string]*merged{}
	for i, o := range t.outlines {
		path, names := t.files[i].Path, make([]string, 0, len(o.fields))
		for _, field := range o.fields {
			names = append(names, field.Name)
			if byName[field.Name] == nil {
				byName[field.Name] = &merged{name: field.Name}
				all = append(all, byName[field.Name])
			}
			if err := byName[field.Name].add(path, field.Type, declared[field.Name]); err != nil {
				return nil, err
			}
		}
		if len(all) > format.MaxColumns {
			return nil, fault.Refuse("%s brings the table to more than %d columns", path, format.MaxColumns).Fix("Read files of one kind at a time.")
		}
		if len(names) > 0 {
			if err := first.Compare(path, names); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

func (t *table) Describe(_ context.Context, selection connector.Selection) (connector.Columns, int64, error) {
	s, err := t.shape(selection.Declared)
	return s.columns, t.rows, err
}

func (t *table) Infer(ctx context.Context) (connector.Inference, error) {
	s, err := t.shape(nil)
	inference := connector.Inference{Layout: fmt.Sprintf("%s, which states its types", t.reader.Name), Rows: t.rows, Columns: s.columns}
	if err == nil && t.rows < 0 {
		inference.Rows, err = t.count(ctx)
	}
	return inference, err
}

func (t *table) count(ctx context.Context) (total int64, _ error) {
	l := lane{table: t}
	defer l.close()
	for file, o := range t.outlines {
		if _, err := l.enter(ctx, file); err != nil {
			return 0, err
		}
		for group := range o.groups {
			err := l.read(group, nil, func(rows int64, _ []Values) error {
				total += rows
				return nil
			})
			if err != nil {
				return 0, err
			}
		}
	}
	return total, nil
}
