package verify

import (
	"encoding/binary"
	"sync"

	"github.com/intact-el/intact/internal/digest"
	"github.com/intact-el/intact/internal/vector"
)

// suspect is a row of a bucket that differs: its side, its standing, the digest
// of each value, and then, if its bucket is shown, each value's length and text.
type suspect []byte

const suspectHeader = 2

func (s suspect) side() side         { return side(s[0]) }
func (s suspect) standing() standing { return standing(s[1]) }

func (s suspect) cell(column int) uint64 {
	return binary.LittleEndian.Uint64(s[suspectHeader+8*column:])
}

// values returns nil for a row that is not shown.
func (s suspect) values(columns int) (values []string) {
	for rest := s[suspectHeader+8*columns:]; len(rest) > 0; {
		end := 4 + binary.LittleEndian.Uint32(rest)
		values, rest = append(values, string(rest[4:end])), rest[end:]
	}
	return values
}

// suspects gathers both sides' rows in the buckets that differ.
type suspects struct {
	interests *[buckets]interest
	mutex     sync.Mutex
	sorter    sorter
}

// suspectLane takes the second look at a side.
type suspectLane struct {
	*digester
	side     side
	suspects *suspects
	standing standing

	picked *vector.Batch
	// byColumn holds the digests of a batch, one column after another.
	byColumn []uint64
	body     []byte
}

// mostPicked is the bytes of a batch that are worth copying, to save digesting the rest.
const mostPicked = 128 << 10

func (l *suspectLane) Consume(batch *vector.Batch) error {
	if batch = l.pick(batch); batch.Rows == 0 {
		return nil
	}
	keys, rows := l.digestRows(batch)
	l.byColumn = digest.Resized(l.byColumn, batch.Rows*len(l.columns))
	for i := range l.columns {
		l.columns[i].digest(l.byColumn[i*batch.Rows:][:batch.Rows], batch)
	}
	l.suspects.mutex.Lock()
	defer l.suspects.mutex.Unlock()
	for row, key := range keys {
		interest := l.suspects.interests[bucketOf(key)]
		if interest == skipped {
			continue
		}
		if err := l.suspects.sorter.add(rank{key, rows[row]}, l.encode(batch, row, interest)); err != nil {
			return err
		}
	}
	return nil
}

// pick returns a batch with at least the rows of interest. Where those are few, it has no others.
func (l *suspectLane) pick(batch *vector.Batch) *vector.Batch {
	l.picked.Reset()
	size := 0
	for row, key := range l.digestKeys(batch) {
		if l.suspects.interests[bucketOf(key)] == skipped {
			continue
		}
		for _, values := range batch.Columns {
			size += len(values.Bytes(row))
		}
		if size > mostPicked {
			return batch
		}
		l.picked.AppendRow(batch, row)
	}
	return l.picked
}

func (l *suspectLane) encode(batch *vector.Batch, row int, interest interest) suspect {
	body := l.body[:0]
	body = append(body, byte(l.side), byte(l.standing))
	for i := range l.columns {
		body = binary.LittleEndian.AppendUint64(body, l.byColumn[i*batch.Rows+row])
	}
	for i := 0; interest == shown && i < len(l.columns); i++ {
		text := l.columns[i].show(batch, row)
		body = append(binary.LittleEndian.AppendUint32(body, uint32(len(text))), text...)
	}
	l.body = body
	return body
}

func (*suspectLane) Finish() error { return nil }
func (*suspectLane) Close()        {}
