package parquet

import (
	"fmt"
	"slices"

	pq "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// scratch holds one column at a time in the form that arrow-go takes: levels, and values without the NULLs.
type scratch struct {
	def    []int16
	dense  vector.Vector
	bools  []bool
	words  []int32
	turned []byte
	arrays []pq.ByteArray
}

func (s *scratch) write(column file.ColumnChunkWriter, t types.Type, v *vector.Vector) (err error) {
	var def []int16
	if t.Nullable {
		def, v = s.separate(v)
	}
	switch column := column.(type) {
	case *file.BooleanColumnChunkWriter:
		s.bools = s.bools[:0]
		for _, b := range v.Data {
			s.bools = append(s.bools, b != 0)
		}
		_, err = column.WriteBatch(s.bools, def, nil)
	case *file.Int32ColumnChunkWriter:
		_, err = column.WriteBatch(s.int32s(v, t.Unsigned), def, nil)
	case *file.Int64ColumnChunkWriter:
		_, err = column.WriteBatch(vector.Values[int64](v), def, nil)
	case *file.Float32ColumnChunkWriter:
		_, err = column.WriteBatch(vector.Values[float32](v), def, nil)
	case *file.Float64ColumnChunkWriter:
		_, err = column.WriteBatch(vector.Values[float64](v), def, nil)
	case *file.FixedLenByteArrayColumnChunkWriter:
		data := v.Data
		if t.Kind == types.Decimal {
			data = s.bigEndian(v)
		}
		_, err = column.WriteBatchArrow(data, def, nil)
	case *file.ByteArrayColumnChunkWriter:
		s.arrays = s.arrays[:0]
		for row := range v.Len() {
			s.arrays = append(s.arrays, v.Bytes(row))
		}
		_, err = column.WriteBatch(s.arrays, def, nil)
	default:
		err = fmt.Errorf("no Parquet encoder for %s", t)
	}
	return err
}

// separate returns a level for each row, and the values that are not NULL.
func (s *scratch) separate(v *vector.Vector) ([]int16, *vector.Vector) {
	rows := v.Len()
	s.def = slices.Grow(s.def[:0], rows)[:rows]
	for row := range s.def {
		s.def[row] = 1
	}
	if !v.HasNulls() {
		return s.def, v
	}
	s.dense.Width = v.Width
	s.dense.Reset()
	first := 0
	for row := range rows {
		if v.IsNull(row) {
			if first < row {
				s.dense.AppendRows(v, first, row)
			}
			s.def[row], first = 0, row+1
		}
	}
	s.dense.AppendRows(v, first, rows)
	return s.def, &s.dense
}

func (s *scratch) int32s(v *vector.Vector, unsigned bool) []int32 {
	if v.Width == 4 {
		return vector.Values[int32](v)
	}
	s.words = s.words[:0]
	for row := range v.Len() {
		if unsigned {
			s.words = append(s.words, int32(v.Uint(row)))
		} else {
			s.words = append(s.words, int32(v.Int(row)))
		}
	}
	return s.words
}

func (s *scratch) bigEndian(v *vector.Vector) []byte {
	s.turned = append(s.turned[:0], v.Data...)
	for value := range slices.Chunk(s.turned, v.Width) {
		slices.Reverse(value)
	}
	return s.turned
}
