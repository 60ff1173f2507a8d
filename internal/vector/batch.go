package vector

import "github.com/intact-el/intact/internal/types"

// Batch is some rows of a table, column by column.
type Batch struct {
	Rows    int
	Columns []*Vector
}

// NewBatch returns an empty batch with a column for each type.
func NewBatch(columns []types.Type) *Batch {
	b := &Batch{Columns: make([]*Vector, len(columns))}
	for i, t := range columns {
		b.Columns[i] = New(t)
	}
	return b
}

// Reset empties b and keeps its memory.
func (b *Batch) Reset() {
	b.Rows = 0
	for _, column := range b.Columns {
		column.Reset()
	}
}

// AppendRow adds a row of another batch of the same layout.
func (b *Batch) AppendRow(from *Batch, row int) {
	for i, column := range b.Columns {
		column.AppendRow(from.Columns[i], row)
	}
	b.Rows++
}

// Size returns the bytes that the values take.
func (b *Batch) Size() (size int) {
	for _, column := range b.Columns {
		size += len(column.Data) + 4*len(column.Offsets)
	}
	return size
}

// Limits bound a batch. One row may exceed Bytes on its own.
type Limits struct {
	Rows, Bytes int
}

// Stream gathers a reader's rows and hands them on, a full batch at a time.
// The reader appends one value to each column, then calls EndRow. It does not flush.
type Stream struct {
	*Batch
	Limits Limits

	consume  func(*Batch) error
	rowBytes int // what a row takes whatever it holds, NULLs included
	bytes    int
}

// NewStream returns a stream that calls consume with each batch, which is reused after the call.
func NewStream(columns []types.Type, limits Limits, consume func(*Batch) error) *Stream {
	s := &Stream{Batch: NewBatch(columns), Limits: limits, consume: consume}
	for _, column := range s.Columns {
		s.rowBytes += max(column.Width, 4)
	}
	return s
}

// EndRow closes a row that took about size bytes on the wire.
func (s *Stream) EndRow(size int) error { return s.EndRows(1, size) }

// EndRows closes several rows that were appended column by column.
func (s *Stream) EndRows(rows, size int) error {
	s.Rows += rows
	s.bytes += size + rows*s.rowBytes
	if s.Rows < s.Limits.Rows && s.bytes < s.Limits.Bytes {
		return nil
	}
	return s.Flush()
}

// Flush hands on the rows gathered so far.
func (s *Stream) Flush() error {
	if s.Rows == 0 {
		return nil
	}
	err := s.consume(s.Batch)
	s.shedSlack()
	s.Discard()
	return err
}

// Pass hands on a whole batch of the same layout, after the rows gathered so far, without copying it.
func (s *Stream) Pass(batch *Batch) error {
	if err := s.Flush(); err != nil || batch.Rows == 0 {
		return err
	}
	return s.consume(batch)
}

// Discard drops the rows gathered so far.
func (s *Stream) Discard() {
	s.Reset()
	s.bytes = 0
}

// shedSlack frees buffers that once held large values, so that the memory
// kept does not grow with the number of columns that ever did.
func (s *Stream) shedSlack() {
	slack := 0
	for _, column := range s.Columns {
		slack += cap(column.Data) - len(column.Data)
	}
	if slack <= 2*max(s.Limits.Bytes, s.bytes) {
		return
	}
	for _, column := range s.Columns {
		if cap(column.Data) > 2*len(column.Data) {
			column.Data = nil
		}
	}
}
