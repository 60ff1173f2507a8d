// Package carry reads the new records of a source in the light of those that earlier loads took.
package carry

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/infer"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// Increment is the records that are new.
type Increment struct {
	// Table is nil if there are none. First names their start in a message.
	Table format.Table
	First string
	// Before are all the columns of earlier loads, and Last names those of the latest.
	Before connector.Columns
	Last   []string
	// Sparse is set where a record leaves out what it has no value for, so that an earlier column is never gone.
	Sparse bool
}

// Describe returns the columns, and the number of rows or -1.
func (inc Increment) Describe(ctx context.Context, stated connector.Selection) (connector.Columns, int64, error) {
	before := inc.Before
	if inc.Table == nil {
		columns := slices.DeleteFunc(slices.Clone(before), func(column connector.Column) bool { return !slices.Contains(inc.Last, column.Name) })
		for i, column := range columns {
			if declared, ok := stated.Declared[column.Name]; ok && column.Inferred {
				columns[i] = connector.Column{Name: column.Name, Type: infer.NewColumn(infer.Notation{}, declared).Type()}
			}
		}
		return columns, 0, nil
	}
	carried, err := inc.carryTypes(ctx, stated)
	if err != nil {
		return nil, 0, err
	}
	columns, rows, err := inc.Table.Describe(ctx, carried)
	if err != nil || before == nil {
		return columns, rows, err
	}
	if !slices.ContainsFunc(columns, func(column connector.Column) bool { return before.Index(column.Name) >= 0 }) {
		return nil, 0, fault.Refuse("%s has no column in common with the files that have been loaded", inc.First).
			Fix("The files of a folder or glob are one table. Leave it out with a glob, or load another table with --into.")
	}
	columns = slices.Clone(columns)
	for i, column := range columns {
		if stated.Declared[column.Name].Kind == 0 && carried.Declared[column.Name].Kind != 0 {
			columns[i].Inferred = before[before.Index(column.Name)].Inferred
		}
	}
	return columns, rows, nil
}

// Snapshot reads the records.
func (inc Increment) Snapshot(ctx context.Context, read connector.Read) (_ connector.Snapshot, err error) {
	if inc.Table == nil {
		return connector.OnePart(func(context.Context, *vector.Stream) error { return nil }), nil
	}
	if read.Selection, err = inc.carryTypes(ctx, read.Selection); err != nil {
		return nil, err
	}
	return inc.Table.Snapshot(ctx, read)
}

// carryTypes declares a column's earlier type where the new files, seen alone, would be given another than among all the files.
func (inc Increment) carryTypes(ctx context.Context, selection connector.Selection) (connector.Selection, error) {
	declared, open, spellings := map[string]types.Type{}, map[string]types.Type{}, map[string]infer.Spelling{}
	for _, column := range inc.Before {
		if column.Spelling != 0 {
			spellings[column.Name] = column.Spelling
			selection.Spellings = spellings
		}
		switch kind := column.Type.Kind; {
		case !column.Inferred || selection.Declared[column.Name].Kind != 0:
		case kind == types.Text || kind == types.JSON: // or else 2.5 beside 1.25 would arrive as the text 2.50
			declared[column.Name] = column.Type
		default:
			open[column.Name] = column.Type
		}
	}
	if len(declared)+len(open) == 0 && (!inc.Sparse || inc.Before == nil) {
		return selection, nil
	}
	maps.Copy(declared, selection.Declared)
	selection.Declared = declared
	columns, _, err := inc.Table.Describe(ctx, selection)
	if inc.Sparse && err == nil {
		for _, earlier := range inc.Before {
			if columns.Index(earlier.Name) < 0 && !strings.HasPrefix(earlier.Name, connector.OwnPrefix) && declared[connector.WholeJSON].Kind == 0 {
				declared[earlier.Name] = earlier.Type
			}
		}
	}
	inDoubt := func(column connector.Column) bool {
		was, now := open[column.Name].Kind, column.Type.Kind
		return was != 0 && now == types.Text || was == types.Float && column.Type.IsExactNumber()
	}
	if err != nil || !slices.ContainsFunc(columns, inDoubt) {
		return selection, err
	}
	inference, err := inc.Table.Infer(ctx)
	if err != nil && selection.Lenient && ctx.Err() == nil { // it stops at a record that the load will set aside
		return selection, nil
	}
	selection.Declared = maps.Clone(declared)
	for i, evidence := range inference.Evidence {
		// A column may be in doubt only for what earlier files have shown.
		column, described := inference.Columns[i], columns.Index(inference.Columns[i].Name)
		if was := open[column.Name]; (inDoubt(column) || described >= 0 && inDoubt(columns[described])) && isStill(was, column.Type, evidence) {
			selection.Declared[column.Name] = was
		}
	}
	return selection, err
}

// isStill reports whether values are too few to show the type that their column had: there are none, they are
// doubles that all look exact, or they are only "no" or "F". Dates that settle no order count too, so that the error names the option.
func isStill(was, now types.Type, evidence infer.Evidence) bool {
	return evidence.Values == 0 || now.IsExactNumber() || was.Kind == types.Bool || was.IsTemporal() && evidence.Note != ""
}
