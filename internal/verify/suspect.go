package verify

import (
	"encoding/binary"
	"sync"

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
	// byColumn holds the digests of picked, one column after another.
	byColumn []uint64
	body     []byte
}

func (l *suspectLane) Consume(batch *vector.Batch) error {
	l.picked.Reset()
	for row, key := range l.digestKeys(batch) {
		if l.suspects.interests[bucketOf(key)] != skipped {
			l.picked.AppendRow(batch, row)
		}
	}
	n := l.picked.Rows
	keys, rows := l.digestRows(l.picked)
	l.byColumn = resized(l.byColumn, n*len(l.columns))
	for i := range l.columns {
		l.columns[i].digest(l.byColumn[i*n:][:n], l.picked)
	}
	l.suspects.mutex.Lock()
	defer l.suspects.mutex.Unlock()
	for row, key := range keys {
		if err := l.suspects.sorter.add(rank{key, rows[row]}, l.encode(row, l.suspects.interests[bucketOf(key)])); err != nil {
			return err
		}
	}
	for _, values := range l.picked.Columns {
		if cap(values.Data) > largestKept {
			values.Data = nil
		}
	}
	return nil
}

// largestKept frees a buffer that held large values, so that memory does not grow with the columns that ever did.
const largestKept = 1 << 20

func (l *suspectLane) encode(row int, interest interest) suspect {
	body := append(l.body[:0], byte(l.side), byte(l.standing))
	for i := range l.columns {
		body = binary.LittleEndian.AppendUint64(body, l.byColumn[i*l.picked.Rows+row])
	}
	for i := 0; interest == shown && i < len(l.columns); i++ {
		text := l.columns[i].show(l.picked, row)
		body = append(binary.LittleEndian.AppendUint32(body, uint32(len(text))), text...)
	}
	l.body = body
	return body
}

func (*suspectLane) Finish() error { return nil }
func (*suspectLane) Close()        {}
