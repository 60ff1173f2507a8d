// Package xlsx reads the sheets of Excel workbooks.
package xlsx

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/connector/file/inferred"
	"github.com/intact-el/intact/internal/connector/file/store"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/suggest"
)

// Format returns the format of workbooks.
func Format() format.Format { return format.Format{Names: []string{"xlsx", "xlsm"}, Open: open} }

// table is a sheet of each of some workbooks.
type table struct {
	name string
	// files have the size of their sheet's text, by which rows are estimated.
	files  []store.File
	sheets map[string]located
	first  format.FirstHeader
}

type located struct {
	file  store.File
	sheet sheet
}

func open(ctx context.Context, files []store.File, options connector.FileOptions) ([]format.Table, error) {
	if err := format.CheckHeaderRow(options.HeaderRow); err != nil {
		return nil, err
	}
	var sheets []located
	alone := true
	for _, file := range files {
		chosen, err := chooseSheets(ctx, file, options.Sheet)
		if err != nil {
			return nil, err
		}
		alone = alone && len(chosen) <= 1
		for _, s := range chosen {
			sheets = append(sheets, located{file, s})
		}
	}
	if len(sheets) == 0 {
		return nil, format.Empty(files[0].Path)
	}
	var opened []format.Table
	cache := &stringCache{}
	for _, t := range gather(sheets, alone) {
		table, err := inferred.New(ctx, t.name, t.files, options, func(ctx context.Context, file store.File) (inferred.Reader, error) {
			return t.openReader(ctx, file.Path, options, cache)
		})
		if err != nil {
			return nil, err
		}
		opened = append(opened, table)
	}
	return opened, nil
}

// gather makes a table of the sheets of each name, or one of them all, which has the name of the first.
func gather(sheets []located, together bool) (tables []*table) {
	byName := map[string]*table{}
	for _, s := range sheets {
		name := s.sheet.name
		if together {
			name = sheets[0].sheet.name
		}
		t := byName[name]
		if t == nil {
			t = &table{name: name, sheets: map[string]located{}}
			tables, byName[name] = append(tables, t), t
		}
		sized := s.file
		sized.Size = s.sheet.size
		t.files, t.sheets[sized.Path] = append(t.files, sized), s
	}
	return tables
}

// chooseSheets returns the sheet that was stated, or else all that have a value.
func chooseSheets(ctx context.Context, file store.File, stated string) (chosen []sheet, err error) {
	book, err := openWorkbook(ctx, file)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, book.Close()) }()
	var names []string
	for _, s := range book.sheets {
		if names = append(names, s.name); stated != "" {
			continue
		}
		if filled, err := book.hasValues(s); err != nil {
			return nil, err
		} else if filled {
			chosen = append(chosen, s)
		}
	}
	if stated == "" {
		return chosen, nil
	}
	index := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, stated) })
	if number, err := strconv.Atoi(stated); index < 0 && err == nil && number <= len(names) {
		index = number - 1
	}
	if index < 0 {
		return nil, fault.Refuse("%s has no sheet %q%s", file.Path, stated, suggest.Hint(stated, names)).Fix("It has: %s.", strings.Join(names, ", "))
	}
	return book.sheets[index : index+1], nil
}
