package inferred

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/connector/file/hive"
	"github.com/intact-el/intact/internal/infer"
)

const (
	sampleBytes  = 2 << 20
	surveyorsCap = 4
)

// survey is what some or all of a table's records show. It does not change once it is made.
type survey struct {
	columns map[string]*column
	// folders are the keys, such as year=2024, that only the names of folders have.
	folders []hive.Column
	rows    int64
	// bytes is the text that was read.
	bytes    int64
	complete bool
	// malformed says why some record was passed over.
	malformed string
}

type column struct {
	*infer.Column
	name string
	// first is where the column first appears, which orders the table's columns.
	first place
}

type place struct {
	file   string
	offset int64
	index  int
}

func (p place) compare(other place) int {
	return cmp.Or(cmp.Compare(p.file, other.file), cmp.Compare(p.offset, other.offset), cmp.Compare(p.index, other.index))
}

func (t *Table) sample(ctx context.Context, terms terms) (*survey, error) {
	s := &survey{columns: map[string]*column{}}
	err := t.feed(terms).drain(ctx, func(block *infer.Block) error {
		if s.bytes >= sampleBytes && len(s.columns) > 0 {
			return errEnough
		}
		return s.observe(block, t.notation, terms)
	})
	if s.complete = err == nil; errors.Is(err, errEnough) {
		err = nil
	}
	return s, err
}

func (t *Table) surveyAll(ctx context.Context, terms terms) (*survey, error) {
	feed, shares := t.feed(terms), make([]*survey, t.lanes(min(runtime.GOMAXPROCS(0), surveyorsCap)))
	group, ctx := errgroup.WithContext(ctx)
	for i := range shares {
		shares[i] = &survey{columns: map[string]*column{}}
		group.Go(func() error {
			return feed.drain(ctx, func(block *infer.Block) error { return shares[i].observe(block, t.notation, terms) })
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, share := range shares[1:] {
		shares[0].merge(share)
	}
	shares[0].complete = true
	return shares[0], nil
}

func (s *survey) observe(block *infer.Block, notation infer.Notation, terms terms) error {
	for index, name := range block.Names {
		if s.columns[name] == nil {
			if len(s.columns) == format.MaxColumns {
				return format.TooWide(block.File)
			}
			s.columns[name] = &column{Column: infer.NewColumn(notation, terms.declared[name]), name: name, first: place{block.File, block.Offset, index}}
			s.columns[name].Recall(terms.spellings[name])
		}
	}
	for piece := range block.Pieces() {
		for index, name := range piece.Names {
			s.columns[name].Observe(piece, index)
		}
	}
	if s.malformed == "" && len(block.Malformed) > 0 {
		s.malformed = block.Malformed[0].Reason
	}
	s.rows += int64(block.Rows())
	s.bytes += int64(block.Size)
	return nil
}

func (s *survey) merge(other *survey) {
	for name, theirs := range other.columns {
		ours := s.columns[name]
		if ours == nil {
			s.columns[name] = theirs
			continue
		}
		if ours.Merge(theirs.Column); theirs.first.compare(ours.first) < 0 {
			ours.first = theirs.first
		}
	}
	s.malformed = cmp.Or(s.malformed, other.malformed)
	s.rows += other.rows
	s.bytes += other.bytes
}

func (s *survey) describe() connector.Columns {
	var columns connector.Columns
	for _, c := range slices.SortedFunc(maps.Values(s.columns), func(a, b *column) int { return a.first.compare(b.first) }) {
		columns = append(columns, connector.Column{Name: c.name, Type: c.Type(), Inferred: !c.Declared(), Spelling: c.Spelling()})
	}
	for _, folder := range s.folders {
		columns = append(columns, folder.Column)
	}
	return columns
}
