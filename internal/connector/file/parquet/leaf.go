package parquet

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/memory"
	pq "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/intact-el/intact/internal/vector"
)

// run holds the values, without NULLs, of some entries of one page. Bytes stay in the page until they are appended.
type run interface {
	read(from file.ColumnChunkReader, entries int, def, rep []int16) (read int64, values int, _ error)
	appendTo(v *vector.Vector, first, end int) error
	// within returns how many of the values from first up to end it takes to fill some bytes.
	within(first, end, bytes int) int
}

// converter appends values of a physical type in a vector's layout.
type converter[T any] func(v *vector.Vector, values []T) error

type typedRun[T any] struct {
	values  []T
	convert converter[T]
}

func (r *typedRun[T]) read(from file.ColumnChunkReader, entries int, def, rep []int16) (int64, int, error) {
	if len(r.values) < entries {
		r.values = make([]T, entries)
	}
	typed, ok := from.(interface {
		ReadBatchInPage(int64, []T, []int16, []int16) (int64, int, error)
	})
	if !ok {
		return 0, 0, fmt.Errorf("a column of %s has other values", from.Type())
	}
	return typed.ReadBatchInPage(int64(entries), r.values, def, rep)
}

func (r *typedRun[T]) appendTo(v *vector.Vector, first, end int) error {
	return r.convert(v, r.values[first:end])
}

func (r *typedRun[T]) within(first, end, _ int) int { return end - first }

// bytesRun is a run whose values may be large.
type bytesRun[T ~[]byte] struct{ typedRun[T] }

func (r *bytesRun[T]) within(first, end, bytes int) int {
	for i, value := range r.values[first:end] {
		if bytes -= len(value); bytes <= 0 {
			return i + 1
		}
	}
	return end - first
}

// leaf walks the entries of one primitive column. An entry is a value, or a NULL or an empty list at some level above it.
type leaf struct {
	index  int
	column *schema.Column
	run    run
	pages  *pages
	reader file.ColumnChunkReader

	def, rep []int16
	// entry and value are the places reached in the run, which has that many entries.
	entry, entries, value int
}

var errShort = errors.New("a column has fewer values than its group has rows")

func (l *leaf) start(encodings []pq.Encoding) {
	if l.column.PhysicalType() == pq.Types.FixedLenByteArray && slices.Contains(encodings, pq.Encodings.DeltaByteArray) {
		l.reader = newPrefixedReader(l.column, l.pages)
	} else {
		l.reader = newColumnReader(l.column, l.pages)
	}
	l.entry, l.entries = 0, 0
}

func newColumnReader(column *schema.Column, from file.PageReader) file.ColumnChunkReader {
	return file.NewColumnReader(column, from, memory.DefaultAllocator, nil) //nolint:staticcheck // no other takes pages of our own
}

// more reports whether the chunk has another entry, and makes it the present one.
func (l *leaf) more() (bool, error) {
	if l.entry < l.entries {
		return true, nil
	}
	if !l.reader.HasNext() {
		return false, l.reader.Err()
	}
	entries, values, err := l.run.read(l.reader, len(l.def), l.def, l.rep)
	if err != nil {
		return false, err
	}
	l.entry, l.entries, l.value = 0, int(entries), 0
	present, full := l.entries, l.column.MaxDefinitionLevel()
	if full > 0 {
		for _, def := range l.def[:entries] {
			if def != full {
				present--
			}
		}
	}
	if entries == 0 || values != present {
		return false, errors.New("a page has fewer values than it states")
	}
	return true, nil
}

// need is more for an entry that must be there.
func (l *leaf) need() error {
	if more, err := l.more(); !more {
		return cmp.Or(err, errShort)
	}
	return nil
}

// appendFlat is the columnar.Values of a column with nothing above it.
func (l *leaf) appendFlat(v *vector.Vector, rows, bytes int) error {
	optional := l.column.MaxDefinitionLevel() > 0
	for first := true; rows > 0 && (first || v.Width > 0 || len(v.Data) < bytes); first = false {
		if err := l.need(); err != nil {
			return err
		}
		n := min(rows, l.entries-l.entry)
		if optional {
			def := l.def[l.entry : l.entry+n]
			for n = 0; n < len(def) && def[n] != 0; {
				n++
			}
		}
		if n == 0 {
			v.AppendNull()
			l.entry, rows = l.entry+1, rows-1
			continue
		}
		if v.Width == 0 {
			n = l.run.within(l.value, l.value+n, bytes-len(v.Data))
		}
		if err := l.run.appendTo(v, l.value, l.value+n); err != nil {
			return err
		}
		l.entry, l.value, rows = l.entry+n, l.value+n, rows-n
	}
	return nil
}
