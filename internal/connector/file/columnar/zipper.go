package columnar

import (
	"context"
	"fmt"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// zipper joins columns into rows. Each column is decoded a chunk at a time, and a chunk of
// large values ends early, so memory is bounded whatever the sizes of groups and values.
type zipper struct {
	file    *opened
	strands []strand
	out     *vector.Stream
	// chunkRows and chunkBytes bound the chunk of one column.
	chunkRows, chunkBytes int
}

// strand is one column on its way from a file.
type strand struct {
	column connector.Column
	// source is the column's place among those that are read, unless constant gives its values.
	source   int
	constant Values
	// stored is the type in the file, and cast leads from it to the column's.
	stored types.Type
	check  Check
	cast   *vector.Cast
	// chunk is decoded, or its cast. Its rows from used on are still to go.
	decoded, chunk *vector.Vector
	used           int
}

func newZipper(columns connector.Columns, out *vector.Stream) *zipper {
	const maxChunkRows = 4096
	z := &zipper{out: out, strands: make([]strand, len(columns))}
	rowBytes, varying := 1, 0
	for i, column := range columns {
		z.strands[i].column = column
		if rowBytes += max(vector.Width(column.Type), 8); vector.Width(column.Type) == 0 {
			varying++
		}
	}
	z.chunkRows, z.chunkBytes = max(1, min(maxChunkRows, out.Limits.Bytes/2/rowBytes)), out.Limits.Bytes/2/max(varying, 1)
	return z
}

func (s *strand) readField(source int, field Field) {
	stored := field.Type.OrNull(true)
	if s.decoded == nil || s.decoded.Width != vector.Width(stored) {
		s.decoded = vector.New(stored)
	}
	s.source, s.constant, s.stored, s.cast = source, nil, stored, nil
	if s.check = NewCheck(stored); field.Nested || stored.Kind == types.Text && s.column.Type.Kind == types.Bytes {
		s.check = nil
	}
	if !same(stored, s.column.Type) {
		s.cast = vector.NewCast(stored, s.column.Type)
	}
}

// repeat gives the column one value throughout a file.
func (s *strand) repeat(appendValue func(*vector.Vector)) {
	s.check, s.cast, s.decoded = nil, nil, vector.New(s.column.Type)
	s.constant = func(v *vector.Vector, rows, _ int) error {
		for range rows {
			appendValue(v)
		}
		return nil
	}
}

func (s *strand) left() int {
	if s.chunk == nil {
		return 0
	}
	return s.chunk.Len() - s.used
}

func (z *zipper) zip(ctx context.Context, rows int64, columns []Values) error {
	for done := int64(0); done < rows; {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		// Chunks end on the same rows again after one has ended early.
		aligned := int(min(int64(z.chunkRows)-done%int64(z.chunkRows), rows-done))
		step := min(aligned, z.out.Limits.Rows-z.out.Rows)
		for i := range z.strands {
			s := &z.strands[i]
			if s.left() == 0 {
				if err := z.refill(s, columns, aligned); err != nil {
					return err
				}
			}
			step = min(step, s.left())
		}
		size := 0
		for i := range z.strands {
			s, v := &z.strands[i], z.out.Columns[i]
			before := len(v.Data)
			if v.AppendRows(s.chunk, s.used, s.used+step); v.Width == 0 {
				size += len(v.Data) - before
			}
			s.used += step
		}
		if err := z.out.EndRows(step, size); err != nil {
			return err
		}
		done += int64(step)
	}
	return nil
}

func (z *zipper) refill(s *strand, columns []Values, rows int) error {
	values := s.constant
	if values == nil {
		values = columns[s.source]
	}
	if cap(s.decoded.Data) > 4*z.chunkBytes+1<<16 && s.decoded.Width == 0 { // left by a large value
		s.decoded.Data = nil
	}
	s.decoded.Reset()
	s.chunk, s.used = s.decoded, 0
	err := contain(func() error { return values(s.decoded, rows, z.chunkBytes) })
	if err == nil && !s.column.Type.Nullable && s.decoded.HasNulls() {
		err = Excluded(s.stored, "NULL")
	}
	if err == nil && s.check != nil {
		err = s.check(s.decoded)
	}
	if err == nil && s.cast != nil {
		err = s.widen()
	}
	if err != nil {
		return z.file.explain(fmt.Sprintf("%s, column %q", z.file.file.Path, s.column.Name), err)
	}
	return nil
}

func (s *strand) widen() error {
	var unfit []vector.Unfit
	if s.chunk, unfit = s.cast.Apply(s.decoded, nil); len(unfit) == 0 {
		return nil
	}
	value := vector.NewFormatter(s.stored)(nil, s.decoded, unfit[0].Row)
	return fault.Fail("%.80q does not fit %s, the type that joins the files' own; it excludes %s", value, s.column.Type, unfit[0].Why.Describe(s.column.Type)).
		Fix("Declare a type that holds every file's values, such as --type %s=string (schema_contract).", s.column.Name)
}
