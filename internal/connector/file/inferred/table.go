// Package inferred makes a table of files whose values are text, whatever their syntax.
//
// A sample proposes the types, and a read checks every value against them. At the first misfit
// the read ends with connector.ErrDescribeAgain and the next description surveys every value,
// so a table starts over at most once.
package inferred

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/connector/file/hive"
	"github.com/intact-el/intact/internal/connector/file/store"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/infer"
)

const bytesPerLane = 4 << 20

// Table is a format.Table. Its columns are matched by name, and are NULL where a block lacks them.
type Table struct {
	name  string
	files []store.File
	open  Opener
	// The first file that is not empty gives the notation and layout.
	notation infer.Notation
	layout   string
	// whole is the column that keeps each record whole, if the format has one.
	whole connector.Column
	// KeepsDeclared makes a column of each declared name, even if no record has it. It must be set before any call.
	KeepsDeclared bool

	mu sync.Mutex
	// surveys are kept by the terms that they were made under.
	surveys map[string]*survey
	// misled is set once a sample has proved wrong.
	misled bool
}

// New returns the table of some files. Name is as format.Table has it.
func New(ctx context.Context, name string, files []store.File, options connector.FileOptions, open Opener) (*Table, error) {
	stated, err := infer.NewNotation(options.DecimalMark, options.DateFormat, options.NullValues)
	if err != nil {
		return nil, err
	}
	first, err := open(ctx, files[max(0, slices.IndexFunc(files, func(f store.File) bool { return f.Size > 0 }))])
	if err != nil {
		return nil, err
	}
	return &Table{
		name: name, files: files, open: open, notation: first.Notation(stated), layout: first.Layout(), surveys: map[string]*survey{},
	}, first.Close()
}

func (t *Table) Name() string { return t.name }

func (t *Table) feed(terms terms) *feed {
	return &feed{open: t.open, lenient: terms.lenient, whole: terms.whole, waiting: t.files}
}

// size estimates the bytes of text, and reports whether it is exact.
func (t *Table) size() (size int64, exact bool) {
	const usualCompression = 5
	exact = true
	for _, file := range t.files {
		if size += file.Size; file.Compressed() {
			size, exact = size+(usualCompression-1)*file.Size, false
		}
	}
	return size, exact
}

// lanes returns how many readers the table keeps busy. A small one has one, and so keeps its order.
func (t *Table) lanes(most int) int {
	size, _ := t.size()
	return int(max(1, min(int64(most), size/bytesPerLane)))
}

// survey returns what is known under some terms: everything, if all is set.
func (t *Table) survey(ctx context.Context, terms terms, all bool) (*survey, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	key := fmt.Sprintf("%#v", terms)
	all = all || t.misled
	if known := t.surveys[key]; known != nil && (known.complete || !all) {
		return known, nil
	}
	look := t.sample
	if all {
		look = t.surveyAll
	}
	s, err := look(ctx, terms)
	if err != nil {
		return nil, err
	}
	for name, declared := range terms.declared {
		if t.KeepsDeclared && s.columns[name] == nil {
			s.columns[name] = &column{Column: infer.NewColumn(t.notation, declared), name: name, first: place{file: "\uffff" + name}}
		}
	}
	if len(s.columns) == 0 && s.malformed != "" {
		return nil, fault.Fail("every record is malformed, as in %s", s.malformed).Fix("Check the file's format and options.")
	}
	if len(s.columns) == 0 {
		return nil, format.Empty(t.files[0].Path)
	}
	if terms.whole == "" {
		if s.folders, err = hive.Columns(t.files, terms.declared); err != nil {
			return nil, err
		}
		s.folders = slices.DeleteFunc(s.folders, func(c hive.Column) bool { return s.columns[c.Name] != nil })
	}
	t.surveys[key] = s
	return s, nil
}

func (t *Table) Describe(ctx context.Context, selection connector.Selection) (connector.Columns, int64, error) {
	terms, err := t.terms(selection)
	if err != nil {
		return nil, 0, err
	}
	s, err := t.survey(ctx, terms, selection.Thorough)
	if err != nil {
		return nil, 0, err
	}
	rows := s.rows
	if size, exact := t.size(); !s.complete {
		if rows = -1; exact {
			rows = int64(float64(s.rows) * float64(size) / float64(s.bytes))
		}
	}
	return s.describe(), rows, nil
}

func (t *Table) Infer(ctx context.Context) (connector.Inference, error) {
	s, err := t.survey(ctx, terms{}, true)
	if err != nil {
		return connector.Inference{}, err
	}
	inference := connector.Inference{Layout: t.layout, Rows: s.rows, Columns: s.describe()}
	for _, c := range inference.Columns {
		evidence := infer.Evidence{Values: s.rows, Examples: []infer.Witness{}, Note: "from the names of folders"}
		if column := s.columns[c.Name]; column != nil {
			evidence = column.Evidence()
		}
		inference.Evidence = append(inference.Evidence, evidence)
	}
	return inference, nil
}
