package file

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/dustin/go-humanize"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/carry"
	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/connector/file/ledger"
	"github.com/intact-el/intact/internal/connector/file/store"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/vector"
)

// span is the part of a selection that decides which files are read.
type span struct {
	table       string
	incremental bool
	// position is where an incremental span starts, and where another ends.
	position string
}

// increment is the files of a table that one load reads: all of them, or those on one side of a position.
type increment struct {
	intake
	name  string
	files []store.File
	// table is nil if there are no files, or if they are too empty to name columns.
	table format.Table
}

func (s *source) increment(ctx context.Context, selection connector.Selection) (*increment, error) {
	if selection.Query != "" || selection.Where != "" {
		return nil, fault.Refuse("a file cannot answer a query or a where condition").Fix("Copy all of it, and filter in the target.")
	}
	sp := span{table: selection.Table.String()}
	switch {
	case s.isPipe():
	case selection.Incremental:
		sp.incremental, sp.position = true, selection.After
	default:
		sp.position = selection.Until
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.increments[sp] == nil {
		inc, err := s.openSpan(ctx, sp)
		if err != nil {
			return nil, err
		}
		s.increments[sp] = inc
	}
	return s.increments[sp], nil
}

// openSpan opens a span's files, and no others.
func (s *source) openSpan(ctx context.Context, sp span) (*increment, error) {
	taken, err := ledger.Parse(sp.position)
	if err != nil {
		return nil, err
	}
	inc := &increment{Intake: s.intake, digests: s.digests, taken: taken, part: s.options.RecordsPath, files: s.files}
	if !s.format.OneTable {
		inc.name, inc.part = sp.table, sp.table
	}
	if sp.incremental {
		inc.files, err = inc.choose(ctx, s.files)
	} else if sp.position != "" {
		inc.files = inc.known(s.files)
	}
	var tables []format.Table
	switch {
	case err != nil:
	case len(inc.files) == 0 && taken.Columns != nil:
		return inc, nil
	case len(inc.files) == len(s.files):
		tables, err = s.allTables(ctx)
	case len(inc.files) == 0:
		err = fault.Refuse("no file is there to name the columns: each is empty, younger than min_age or already loaded").Fix("Run again once there is a new file.")
	default:
		tables, err = s.format.Open(ctx, s.digests.watch(inc.files), s.options)
	}
	if err == nil {
		inc.table, err = s.pick(tables, sp.table)
	}
	if err == nil && taken.Columns != nil {
		// Any other fault is met again by the description that is asked for.
		if _, _, err := inc.table.Describe(ctx, connector.Selection{}); errors.Is(err, connector.ErrNoColumns) {
			inc.table = nil
		}
	}
	return inc, err
}

func (inc *increment) carried() carry.Increment {
	carried := carry.Increment{Table: inc.table, Before: inc.taken.Columns, Last: inc.taken.Last}
	if len(inc.files) > 0 {
		carried.First = inc.files[0].Path
	}
	return carried
}

func (inc *increment) snapshot(ctx context.Context, read connector.Read) (connector.Snapshot, error) {
	snapshot, err := inc.carried().Snapshot(ctx, read)
	if err != nil {
		return nil, err
	}
	return &positioned{Snapshot: snapshot, increment: inc, read: read}, nil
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

func (p *positioned) Position() (position, summary string) {
	inc := p.increment
	if len(inc.files) > ledger.MaxFiles {
		return "", ""
	}
	read := p.read.Table.Columns
	earlier := slices.DeleteFunc(slices.Clone(inc.taken.Columns), func(column connector.Column) bool { return read.Index(column.Name) >= 0 })
	next := ledger.Ledger{Files: maps.Clone(inc.taken.Files), Columns: slices.Concat(read, earlier), Last: read.Names()}
	for _, file := range inc.files {
		if file.Size > 0 {
			next.Files[inc.key(file)] = inc.digests.entry(file)
		}
	}
	var bytes uint64
	for _, entry := range next.Files {
		bytes += uint64(entry.Size)
	}
	return next.Position(), fmt.Sprintf("loaded from %s, with %s in all", countFiles(len(next.Files)), humanize.IBytes(bytes))
}
