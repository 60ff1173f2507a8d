package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/connector/file/store"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/suggest"
)

// source is the files that an address named when it was opened.
type source struct {
	store  store.Store
	files  []store.File
	tables []format.Table
}

func openSource(ctx context.Context, config connector.Config) (connector.Source, error) {
	from, err := openStore(ctx, config)
	if err != nil {
		return nil, err
	}
	s := &source{store: from}
	if err := s.open(ctx, config.Files); err != nil {
		return nil, errors.Join(err, from.Close())
	}
	return s, nil
}

func (s *source) open(ctx context.Context, options connector.FileOptions) (err error) {
	if s.files, err = s.store.List(ctx); err != nil {
		return err
	}
	options.Format = strings.ToLower(options.Format)
	chosen, err := chooseFormat(options.Format, s.files)
	if err != nil {
		return err
	}
	s.tables, err = chosen.Open(ctx, s.files, options)
	return err
}

func (s *source) Close() error { return s.store.Close() }

func (s *source) names() []string {
	stem, _, _ := store.SplitName(s.store.Name())
	names := make([]string, len(s.tables))
	for i, table := range s.tables {
		names[i] = cmp.Or(table.Name(), stem, s.store.Name())
	}
	return names
}

func (s *source) Tables(context.Context) ([]connector.Listing, error) {
	var listings []connector.Listing
	for _, name := range s.names() {
		listings = append(listings, connector.Listing{Name: connector.TableName{Name: name}})
	}
	return listings, nil
}

func (s *source) table(selection connector.Selection) (format.Table, error) {
	if selection.Query != "" || selection.Where != "" {
		return nil, fault.Refuse("a file cannot answer a query or a where condition").Fix("Copy all of it, and filter in the target.")
	}
	name, names := selection.Table.String(), s.names()
	index := slices.Index(names, name)
	if index < 0 {
		return nil, fault.Refuse("%s has no table %q%s", s.store.Name(), name, suggest.Hint(name, names)).
			Fix("It has: %s. To name the target, use --into.", strings.Join(names, ", "))
	}
	return s.tables[index], nil
}

func (s *source) size() (bytes int64) {
	for _, file := range s.files {
		bytes += file.Size
	}
	return bytes
}

func (s *source) Describe(ctx context.Context, selection connector.Selection) (connector.SourceTable, error) {
	table, err := s.table(selection)
	if err != nil {
		return connector.SourceTable{}, err
	}
	columns, rows, err := table.Describe(ctx, selection.Declared)
	if err != nil {
		return connector.SourceTable{}, err
	}
	location := s.store.Location()
	if table.Name() != "" && location != connector.PipeLocation {
		location += "#" + table.Name()
	}
	return connector.SourceTable{
		Table: connector.Table{Name: selection.Table, Columns: columns, Location: location},
		Rows:  rows, Bytes: s.size(), MayBeTruncated: true,
	}, nil
}

func (s *source) Snapshot(ctx context.Context, read connector.Read) (connector.Snapshot, error) {
	table, err := s.table(read.Selection)
	if err != nil {
		return nil, err
	}
	return table.Snapshot(ctx, read)
}

func (s *source) Infer(ctx context.Context, name connector.TableName) (connector.Inference, error) {
	table, err := s.table(connector.Selection{Table: name})
	if err != nil {
		return connector.Inference{}, err
	}
	return table.Infer(ctx)
}

func (s *source) Diagnose(ctx context.Context, tables []connector.TableName) []connector.Finding {
	findings := []connector.Finding{{Check: "files", Status: connector.OK, Detail: fmt.Sprintf("%d, with %s in all", len(s.files), humanize.IBytes(uint64(s.size())))}}
	for _, name := range tables {
		table, err := s.Describe(ctx, connector.Selection{Table: name})
		finding := connector.Finding{Check: "read " + name.String(), Status: connector.OK, Detail: fmt.Sprintf("%d columns", len(table.Columns))}
		if err != nil {
			finding.Status, finding.Detail = connector.Problem, err.Error()
			if explained, ok := errors.AsType[*fault.Error](err); ok {
				finding.Detail, finding.Remedy = explained.Cause.Error(), explained.Remedy
			}
		}
		findings = append(findings, finding)
	}
	return findings
}
