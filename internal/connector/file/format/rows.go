package format

import (
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/intact-el/intact/internal/vector"
)

// writeBytes is how much text a lane gathers for one write.
const writeBytes = 256 << 10

// RowSpeller appends the text of one row. It is used by one lane.
type RowSpeller func(dst []byte, batch *vector.Batch, row int) ([]byte, error)

// Rows is the Writer of a format that is one text after another.
type Rows struct {
	To io.Writer
	// Between stands before every row but the first.
	Between    string
	NewSpeller func() RowSpeller
	// End, if set, follows the last row.
	End func() error

	mu    sync.Mutex
	begun bool
}

func (r *Rows) Encoder() Encoder { return &rowEncoder{file: r, spell: r.NewSpeller()} }

func (r *Rows) Finish() error {
	if r.End == nil {
		return nil
	}
	return r.End()
}

type rowEncoder struct {
	file  *Rows
	spell RowSpeller
	text  []byte
}

func (e *rowEncoder) Write(batch *vector.Batch) (err error) {
	for row := 0; row < batch.Rows && err == nil; row++ {
		if e.text, err = e.spell(append(e.text, e.file.Between...), batch, row); err == nil && len(e.text) >= writeBytes {
			err = e.Flush()
		}
	}
	return err
}

func (e *rowEncoder) Flush() error {
	file, text := e.file, e.text
	if len(text) == 0 {
		return nil
	}
	if e.text = text[:0]; cap(text) > 4*writeBytes { // left by a large value
		e.text = nil
	}
	file.mu.Lock()
	defer file.mu.Unlock()
	if !file.begun {
		file.begun, text = true, text[len(file.Between):]
	}
	_, err := file.To.Write(text)
	return err
}

// Identify names a row in a message, by its key or else by its first column.
func (l Layout) Identify(batch *vector.Batch, row int) string {
	var parts []string
	names := l.Key
	if len(names) == 0 {
		names = l.Columns[:1].Names()
	}
	for _, name := range names {
		value := []byte("NULL")
		if i := l.Columns.Index(name); i < 0 {
			continue
		} else if !batch.Columns[i].IsNull(row) {
			value = vector.NewFormatter(l.Columns[i].Type)(nil, batch.Columns[i], row)
		}
		parts = append(parts, fmt.Sprintf("%s = %.60s", name, value))
	}
	return strings.Join(parts, ", ")
}
