package vector

import (
	"io"
	"slices"
	"testing"

	"github.com/intact-el/intact/internal/types"
)

func TestRowsKeepTheirNullsMarksAndOffsets(t *testing.T) {
	of := logical("timestamp_offset(0)").With(types.Infinity)
	values := []string{"infinity", null, "2024-01-01 00:00:00-09:30", "2024-01-01 00:00:00+00:00"}
	in, out := vectorOf(t, of, values...), vectorOf(t, of, null, null, null, "-infinity")
	out.Reset()
	for row, want := range values {
		if out.AppendRow(in, row); textAt(of, out, row) != want {
			t.Errorf("got %s, want %s", textAt(of, out, row), want)
		}
	}
	out.View().SetNull(0)
	if got := out.AppendNullMap([]byte{7}); !slices.Equal(got, []byte{7, 0, 1, 0, 0}) {
		t.Errorf("the null map is %v", got)
	}
}

func TestStreamFlushesAtEitherLimit(t *testing.T) {
	var batches []int
	s := NewStream([]types.Type{types.NewBytes(0)}, Limits{Rows: 3, Bytes: 100}, func(b *Batch) error {
		batches = append(batches, b.Rows, b.Columns[0].Len())
		return io.ErrShortWrite
	})
	failures := 0
	for _, size := range []int{1, 1, 1, 1, 500, 1} {
		s.Columns[0].AppendBytes(make([]byte, size))
		if s.EndRow(size) != nil {
			failures++
		}
	}
	if s.Flush() == nil || s.Flush() != nil || failures != 2 || !slices.Equal(batches, []int{3, 3, 2, 2, 1, 1}) {
		t.Errorf("got the batches %v and %d failures", batches, failures)
	}
}

func TestStreamForgetsLargeValues(t *testing.T) {
	const columns, large = 50, 1 << 18
	s := NewStream(slices.Repeat([]types.Type{types.NewBytes(0)}, columns), Limits{Rows: 100, Bytes: large}, func(*Batch) error { return nil })
	for row := range columns {
		s.Columns[row].Data = append(s.Columns[row].Data, make([]byte, large)...)
		kept := 0
		for _, column := range s.Columns {
			column.EndValue()
			kept += cap(column.Data)
		}
		if err := s.EndRow(large); err != nil || kept > 5*large {
			t.Fatalf("after %d rows %d bytes are kept: %v", row, kept, err)
		}
	}
}
