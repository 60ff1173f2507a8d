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
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/infer"
	"github.com/intact-el/intact/internal/types"
)

const (
	sampleBytes  = 2 << 20
	surveyorsCap = 4
)

// survey is what some or all of a table's records show. It does not change once it is made.
type survey struct {
	columns map[string]*column
	rows    int64
	// bytes is the text that was read.
	bytes    int64
	complete bool
}

type column struct {
	*infer.Column
	name string
	// first is where the column first appears, which orders the table's columns.
	first place
}

type place struct {
	file        string
	line, index int
}

func (p place) compare(other place) int {
	return cmp.Or(cmp.Compare(p.file, other.file), cmp.Compare(p.line, other.line), cmp.Compare(p.index, other.index))
}

func (t *Table) sample(ctx context.Context, declared map[string]types.Type) (*survey, error) {
	s := &survey{columns: map[string]*column{}}
	err := t.feed().drain(ctx, func(block *infer.Block) error {
		if s.bytes >= sampleBytes && len(s.columns) > 0 {
			return errEnough
		}
		return s.observe(block, t.notation, declared)
	})
	if s.complete = err == nil; errors.Is(err, errEnough) {
		err = nil
	}
	return s, err
}

func (t *Table) surveyAll(ctx context.Context, declared map[string]types.Type) (*survey, error) {
	feed, shares := t.feed(), make([]*survey, t.lanes(min(runtime.GOMAXPROCS(0), surveyorsCap)))
	group, ctx := errgroup.WithContext(ctx)
	for i := range shares {
		shares[i] = &survey{columns: map[string]*column{}}
		group.Go(func() error {
			return feed.drain(ctx, func(block *infer.Block) error { return shares[i].observe(block, t.notation, declared) })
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

func (s *survey) observe(block *infer.Block, notation infer.Notation, declared map[string]types.Type) error {
	for index, name := range block.Names {
		c := s.columns[name]
		if c == nil {
			if len(s.columns) == format.MaxColumns {
				return fault.Refuse("%s brings the table to more than %d columns", block.File, format.MaxColumns).Fix("Read files of one kind at a time.")
			}
			c = &column{Column: infer.NewColumn(notation, declared[name]), name: name, first: place{file: block.File, index: index}}
			if block.Rows() > 0 {
				c.first.line = block.Lines[0]
			}
			s.columns[name] = c
		}
		c.Observe(block, index)
	}
	s.rows += int64(block.Rows())
	s.bytes += int64(len(block.Data))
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
	s.rows += other.rows
	s.bytes += other.bytes
}

func (s *survey) describe() connector.Columns {
	var columns connector.Columns
	for _, c := range slices.SortedFunc(maps.Values(s.columns), func(a, b *column) int { return a.first.compare(b.first) }) {
		columns = append(columns, connector.Column{Name: c.name, Type: c.Type(), Inferred: !c.Declared()})
	}
	return columns
}
