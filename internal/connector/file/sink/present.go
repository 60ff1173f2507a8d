package sink

import (
	"bytes"
	"context"
	"encoding/binary"
	"math"
	"slices"

	"encoding/json/jsontext"

	"github.com/zeebo/xxh3"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// span bounds the values of a cursor in some rows, by the integers of their layout.
type span struct {
	// Of is the column and its type. Only spans of the same can be compared.
	Of   string `json:"of"`
	From int64  `json:"from,string"`
	To   int64  `json:"to,string"`
	// Unstamped is set if a row has NULL, or a value that the layout lacks.
	Unstamped bool `json:"unstamped,omitempty"`
}

// newSpan returns a span of no rows, or nil for a column whose values are no integers.
func newSpan(cursor connector.Column) *span {
	if width := vector.Width(cursor.Type); width == 0 || width > 8 {
		return nil
	}
	return &span{Of: cursor.Name + " " + cursor.Type.Native, From: math.MaxInt64, To: math.MinInt64}
}

func (s *span) cover(v *vector.Vector) {
	s.Unstamped = s.Unstamped || v.HasNulls() || len(v.Marks) > 0
	for row := range v.Len() {
		if _, marked := v.MarkAt(row); !marked && !v.IsNull(row) {
			s.From, s.To = min(s.From, v.Int(row)), max(s.To, v.Int(row))
		}
	}
}

// mayMeet reports whether two spans, either of which may be nil, can have a value in common.
func (s *span) mayMeet(other *span) bool {
	return s == nil || other == nil || s.Of != other.Of || s.Unstamped && other.Unstamped || s.From <= other.To && other.From <= s.To
}

// rowSet is a set of rows' numbers.
type rowSet []uint64

func (s rowSet) has(number uint64) bool { return s != nil && s[number/64]>>(number%64)&1 != 0 }

// findPresent returns the staged rows that the table has: of n that are the same, as many as it has of them.
// Digests are compared a 256th at a time, so that memory stays small when every row is read again.
func (p *publish) findPresent(ctx context.Context, staged *staging, load connector.Load, same connector.Columns) (rowSet, error) {
	fresh, old := newDigests(same), newDigests(same)
	defer fresh.close()
	defer old.close()
	var reach *span
	cursor := load.Columns.Index(load.Cursor)
	if cursor >= 0 && same.Index(load.Cursor) >= 0 {
		reach = newSpan(load.Columns[cursor])
	}
	compared := vector.Batch{Columns: make([]*vector.Vector, len(same))}
	err := staged.waiting.batches(ctx, "", load.Columns, nil, func(batch *vector.Batch) error {
		for i, column := range same {
			compared.Columns[i] = batch.Columns[load.Columns.Index(column.Name)]
		}
		if compared.Rows = batch.Rows; reach != nil {
			reach.cover(batch.Columns[cursor])
		}
		return fresh.take(&compared)
	})
	stream := vector.NewStream(same.Types(), batchLimits, old.take)
	for _, file := range p.Contents.Files {
		if _, exists := p.files[file.Name]; err == nil && exists && file.Span.mayMeet(reach) {
			err = p.readWhole(ctx, file.Name, same, stream)
		}
	}
	if err == nil {
		err = stream.Flush()
	}
	present, counts := make(rowSet, staged.rows/64+1), map[[16]byte]int{}
	for key := range fresh.keys {
		if clear(counts); err == nil {
			err = old.each(ctx, key, func(digest [16]byte, _ uint64) { counts[digest]++ })
		}
		if err == nil {
			err = fresh.each(ctx, key, func(digest [16]byte, number uint64) {
				if counts[digest] > 0 {
					counts[digest]--
					present[number/64] |= 1 << (number % 64)
				}
			})
		}
	}
	return present, err
}

// digests spools the digest and number of each row, under the digest's first byte.
type digests struct {
	*spool
	formats []vector.Formatter
	rows    uint64
	text    []byte
}

const digestBytes = 16 + 8

func newDigests(columns connector.Columns) *digests {
	d := &digests{spool: newSpool()}
	for _, column := range columns {
		d.formats = append(d.formats, normalized(column.Type))
	}
	return d
}

// normalized returns a formatter that leaves out what a format need not keep: the spaces and escapes of JSON, and zeros at the end of a fraction.
func normalized(t types.Type) vector.Formatter {
	canonical := vector.NewFormatter(t)
	switch {
	case t.Kind == types.JSON:
		return func(dst []byte, v *vector.Vector, row int) []byte {
			dst, _ = jsontext.AppendFormat(dst, v.Bytes(row), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) // or else it is left as it is
			return dst
		}
	case t.Unbounded():
		return func(dst []byte, v *vector.Vector, row int) []byte {
			start := len(dst)
			if dst = canonical(dst, v, row); slices.Contains(dst[start:], '.') {
				return bytes.TrimSuffix(bytes.TrimRight(dst, "0"), []byte("."))
			}
			return dst
		}
	}
	return canonical
}

func (d *digests) take(batch *vector.Batch) error {
	for row := range batch.Rows {
		d.text = d.text[:0]
		for i, v := range batch.Columns {
			length := -1
			if start := len(d.text); !v.IsNull(row) {
				d.text = d.formats[i](d.text, v, row)
				length = len(d.text) - start
			}
			d.text = binary.LittleEndian.AppendUint32(d.text, uint32(length))
		}
		digest := xxh3.Hash128(d.text).Bytes()
		d.text = binary.LittleEndian.AppendUint64(append(d.text[:0], digest[:]...), d.rows)
		if err := d.add(d.text[:1], d.text); err != nil {
			return err
		}
		d.rows++
	}
	return nil
}

func (d *digests) each(ctx context.Context, key string, visit func(digest [16]byte, number uint64)) error {
	return d.chunks(ctx, key, func(records []byte) error {
		for record := range slices.Chunk(records, digestBytes) {
			visit([16]byte(record), binary.LittleEndian.Uint64(record[16:]))
		}
		return nil
	})
}
