package inferred

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/hive"
	"github.com/intact-el/intact/internal/connector/file/store"
	"github.com/intact-el/intact/internal/infer"
	"github.com/intact-el/intact/internal/vector"
)

// snapshot has a part for each lane. A part is whichever blocks its reader takes from the feed.
type snapshot struct {
	table   *Table
	survey  *survey
	columns connector.Columns
	feed    *feed
	lanes   int
	reject  func(infer.Malformed) error
	// outdated is set where a survey has changed the columns since they were described.
	outdated bool
}

func (t *Table) Snapshot(ctx context.Context, read connector.Read) (connector.Snapshot, error) {
	terms, err := t.terms(read.Selection)
	if err != nil {
		return nil, err
	}
	s, err := t.survey(ctx, terms, read.Thorough)
	if err != nil {
		return nil, err
	}
	return &snapshot{
		table: t, survey: s, columns: read.Columns, feed: t.feed(terms), reject: read.Reject, lanes: t.lanes(read.Readers),
		outdated: !reflect.DeepEqual(s.describe().Types(), read.Table.Columns.Types()),
	}, nil
}

func (s *snapshot) Parts() int             { return s.lanes }
func (s *snapshot) Readers() (int, string) { return s.lanes, "" }
func (s *snapshot) Close() error           { return nil }

func (s *snapshot) Read(ctx context.Context, _ int, out *vector.Stream) error {
	if s.outdated {
		return connector.ErrDescribeAgain
	}
	l := lane{
		survey: s.survey, columns: s.columns, out: out,
		parsers: make([]*infer.Parser, len(s.columns)), folders: make([]*vector.Vector, len(s.columns)),
	}
	for i, c := range s.columns {
		if at := slices.IndexFunc(s.survey.folders, func(folder hive.Column) bool { return folder.Name == c.Name }); at >= 0 {
			l.folders[i] = s.survey.folders[at].Values
		} else {
			l.parsers[i] = s.survey.columns[c.Name].Parser(s.survey.complete)
		}
	}
	return s.feed.drain(ctx, func(block *infer.Block) error {
		for i := 0; i < len(block.Malformed) && s.reject != nil; i++ {
			if err := s.reject(block.Malformed[i]); err != nil {
				return err
			}
		}
		err := l.append(block)
		switch {
		case !errors.Is(err, infer.ErrMisfit):
			return err
		case s.survey.complete:
			return store.Changed(block.File)
		}
		s.table.mu.Lock()
		defer s.table.mu.Unlock()
		s.table.misled = true
		return connector.ErrDescribeAgain
	})
}

// lane parses blocks into one stream.
type lane struct {
	survey  *survey
	columns connector.Columns
	// Each column has a parser, or else a value for each of the files.
	parsers []*infer.Parser
	folders []*vector.Vector
	out     *vector.Stream
	// indexes says where each column stands among names, or -1.
	names   []string
	indexes []int
}

func (l *lane) append(block *infer.Block) error {
	if err := l.match(block.Names); err != nil {
		return err
	}
	for piece := range block.Pieces() {
		if err := l.appendPiece(piece, len(block.Data)/max(block.Rows(), 1)); err != nil {
			return err
		}
	}
	return nil
}

func (l *lane) appendPiece(block *infer.Block, rowBytes int) error {
	// A column that the block lacks takes room all the same.
	const nullBytes = 8
	most := l.out.Limits.Bytes / (nullBytes * max(len(l.columns), 1))
	for first := 0; first < block.Rows(); {
		part := block.Slice(first, min(block.Rows(), first+max(min(l.out.Limits.Rows-l.out.Rows, most), 1)))
		for i, index := range l.indexes {
			if values := l.folders[i]; values != nil {
				for range part.Rows() {
					l.out.Columns[i].AppendRow(values, block.Number)
				}
			} else if index < 0 {
				for range part.Rows() {
					l.out.Columns[i].AppendNull()
				}
			} else if err := l.parsers[i].Append(l.out.Columns[i], &part, index); err != nil {
				return err
			}
		}
		if err := l.out.EndRows(part.Rows(), rowBytes*part.Rows()); err != nil {
			return err
		}
		first += part.Rows()
	}
	return nil
}

func (l *lane) match(names []string) error {
	if l.indexes != nil && slices.Equal(names, l.names) {
		return nil
	}
	positions := make(map[string]int, len(names))
	for index, name := range names {
		if l.survey.columns[name] == nil {
			return infer.ErrMisfit
		}
		positions[name] = index + 1
	}
	l.names, l.indexes = names, make([]int, len(l.columns))
	for i, c := range l.columns {
		l.indexes[i] = positions[c.Name] - 1
	}
	return nil
}
