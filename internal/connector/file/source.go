package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/connector/file/store"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/suggest"
)

// source is the files that an address named when it was opened.
type source struct {
	store   store.Store
	files   []store.File
	format  format.Format
	options connector.FileOptions
	intake  connector.Intake
	digests *digests
	// none says that there are no files, which is no fault in a folder that earlier loads have emptied.
	none error

	mu sync.Mutex
	// tables span all the files. They are opened late, since an incremental load leaves the old files alone.
	tables     []format.Table
	increments map[span]*increment
}

func openSource(ctx context.Context, config connector.Config) (connector.Source, error) {
	from, err := openStore(ctx, config)
	if err != nil {
		return nil, err
	}
	s := &source{
		store: from, options: config.Files, intake: config.Intake,
		digests: &digests{byPath: map[string]uint64{}}, increments: map[span]*increment{},
	}
	if err := s.open(ctx); err != nil {
		return nil, errors.Join(err, from.Close())
	}
	return s, nil
}

func (s *source) open(ctx context.Context) (err error) {
	if s.files, err = s.store.List(ctx); errors.Is(err, store.ErrNoMatch) {
		s.none, s.format = err, formats()[0]
		return nil
	} else if err != nil {
		return err
	}
	s.options.Format = strings.ToLower(s.options.Format)
	if _, extension, compression := store.SplitName("pipe." + s.options.Format); s.isPipe() && compression != "" && !s.files[0].Compressed() {
		s.options.Format = strings.TrimPrefix(extension, ".")
		s.files[0].Path += compression
	}
	s.format, err = chooseFormat(s.options.Format, s.files)
	return err
}

func (s *source) Close() error { return s.store.Close() }
func (s *source) isPipe() bool { return s.store.Location() == connector.PipeLocation }

// allTables needs mu.
func (s *source) allTables(ctx context.Context) (_ []format.Table, err error) {
	if s.none != nil {
		return nil, s.none
	}
	if s.tables == nil {
		s.tables, err = s.format.Open(ctx, s.digests.watch(s.files), s.options)
	}
	return s.tables, err
}

// stem names a table that has no name of its own.
func (s *source) stem() string {
	stem, _, _ := store.SplitName(s.store.Name())
	return cmp.Or(stem, s.store.Name())
}

func (s *source) names(tables []format.Table) []string {
	// The sheet of a folder's workbooks may have another name in each.
	if len(tables) == 1 && filepath.Base(s.files[0].Path) != s.store.Name() {
		return []string{s.stem()}
	}
	names := make([]string, len(tables))
	for i, table := range tables {
		names[i] = cmp.Or(table.Name(), s.stem())
	}
	return names
}

func (s *source) Tables(ctx context.Context) (listings []connector.Listing, _ error) {
	if s.format.OneTable {
		return []connector.Listing{{Name: connector.TableName{Name: s.stem()}}}, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	tables, err := s.allTables(ctx)
	for _, name := range s.names(tables) {
		listings = append(listings, connector.Listing{Name: connector.TableName{Name: name}})
	}
	return listings, err
}

func (s *source) pick(tables []format.Table, name string) (format.Table, error) {
	names := s.names(tables)
	index := slices.Index(names, name)
	if len(tables) == 1 && name != "" && tables[0].Name() == name {
		index = 0
	}
	if index < 0 {
		return nil, fault.Refuse("%s has no table %q%s", s.store.Name(), name, suggest.Hint(name, names)).
			Fix("It has: %s. To name the target, use --into.", strings.Join(names, ", "))
	}
	return tables[index], nil
}

func sizeOf(files []store.File) (bytes int64) {
	for _, file := range files {
		bytes += file.Size
	}
	return bytes
}

func (s *source) Describe(ctx context.Context, selection connector.Selection) (connector.SourceTable, error) {
	inc, err := s.increment(ctx, selection)
	if err != nil {
		return connector.SourceTable{}, err
	}
	columns, rows, err := inc.carried().Describe(ctx, selection)
	if err != nil {
		return connector.SourceTable{}, err
	}
	location := s.store.Location()
	if inc.name != "" && !s.isPipe() {
		location += "#" + inc.name
	}
	return connector.SourceTable{
		Name: selection.Table, Columns: columns, Location: location,
		Rows: rows, Bytes: sizeOf(inc.files), Notes: inc.notes(), MayBeTruncated: true,
	}, nil
}

func (s *source) Snapshot(ctx context.Context, read connector.Read) (connector.Snapshot, error) {
	inc, err := s.increment(ctx, read.Selection)
	if err != nil {
		return nil, err
	}
	if s.isPipe() { // it is never the same twice, so there is nothing to remember
		return inc.table.Snapshot(ctx, read)
	}
	return inc.snapshot(ctx, read)
}

func (s *source) Infer(ctx context.Context, name connector.TableName) (connector.Inference, error) {
	inc, err := s.increment(ctx, connector.Selection{Table: name})
	if err != nil {
		return connector.Inference{}, err
	}
	return inc.table.Infer(ctx)
}

func (s *source) Diagnose(ctx context.Context, tables []connector.TableName) []connector.Finding {
	findings := []connector.Finding{{Check: "files", Status: connector.OK, Detail: fmt.Sprintf("%d, with %s in all", len(s.files), humanize.IBytes(uint64(sizeOf(s.files))))}}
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
