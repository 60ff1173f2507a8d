package digest

import (
	"slices"

	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// Resized returns room for n digests.
func Resized(digests []uint64, n int) []uint64 { return slices.Grow(digests[:0], n)[:n] }

// Seeded returns the digests of n rows that have no cells yet.
func Seeded(rows []uint64, n int) []uint64 {
	rows = Resized(rows, n)
	for i := range rows {
		rows[i] = rowSeed
	}
	return rows
}

// FoldAll adds a cell to each row.
func FoldAll(rows, cells []uint64) {
	for i, cell := range cells {
		rows[i] = Fold(rows[i], cell)
	}
}

// Sum is a digest of rows that does not depend on their order. It is not safe for concurrent use.
type Sum struct {
	// Rows changes too where values have only moved between rows.
	Rows    uint64
	Columns []uint64

	hashers     []Hasher
	rows, cells []uint64
}

// NewSum returns the sum of no rows. Each column has a meaning and a type.
func NewSum(meanings []Meaning, layout []types.Type) *Sum {
	s := &Sum{Columns: make([]uint64, len(layout))}
	for i, t := range layout {
		s.hashers = append(s.hashers, meanings[i](t))
	}
	return s
}

// Add adds a batch's rows.
func (s *Sum) Add(batch *vector.Batch) {
	s.rows, s.cells = Seeded(s.rows, batch.Rows), Resized(s.cells, batch.Rows)
	for i, hasher := range s.hashers {
		hasher.Column(s.cells, batch.Columns[i])
		FoldAll(s.rows, s.cells)
		for _, cell := range s.cells {
			s.Columns[i] += cell
		}
	}
	for _, row := range s.rows {
		s.Rows += row
	}
}

// Merge adds the rows of another sum.
func (s *Sum) Merge(other *Sum) {
	s.Rows += other.Rows
	for i, column := range other.Columns {
		s.Columns[i] += column
	}
}
