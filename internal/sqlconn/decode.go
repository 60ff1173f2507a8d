package sqlconn

import (
	"context"
	"database/sql/driver"
	"time"
	"unsafe"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// Decoder appends a driver's value that is not NULL, and reports whether it was one of the column's type.
type Decoder func(*vector.Vector, driver.Value) bool

// Bytes returns a value that is a string or bytes, without a copy. They must not be changed.
func Bytes(value driver.Value) ([]byte, bool) {
	if text, ok := value.(string); ok {
		return unsafe.Slice(unsafe.StringData(text), len(text)), true
	}
	bytes, ok := value.([]byte)
	return bytes, ok
}

// NewDecoder returns the decoder of the values that drivers usually give for a type, or else of its canonical text.
func NewDecoder(t types.Type) Decoder {
	if t.Kind == types.UUID || t.Kind != types.Decimal && vector.Width(t) == 0 {
		return func(v *vector.Vector, value driver.Value) bool {
			bytes, ok := Bytes(value)
			v.AppendBytes(bytes)
			return ok && (v.Width == 0 || len(bytes) == v.Width)
		}
	}
	parse, clock := vector.NewParser(t), (*vector.Clock)(nil)
	if t.IsTemporal() {
		clock = vector.NewClock(t)
	}
	return func(v *vector.Vector, value driver.Value) bool {
		switch value := value.(type) {
		case bool:
			if value {
				v.AppendInt(1)
			} else {
				v.AppendInt(0)
			}
			return t.Kind == types.Bool
		case int64:
			v.AppendInt(value)
			return t.Kind == types.Int && v.Int(v.Len()-1) == value || t.Unsigned && v.Uint(v.Len()-1) == uint64(value)
		case float64:
			v.AppendFloat(value)
			return t.Kind == types.Float
		case float32:
			v.AppendFloat(float64(value))
			return t.Kind == types.Float
		case time.Time:
			return clock != nil && appendTime(v, clock, t, value)
		}
		text, ok := Bytes(value)
		if !ok {
			return false
		}
		if parse(v, text) == vector.Fits {
			return true
		}
		v.AppendMark(string(text))
		return t.Special.Has(types.Stray)
	}
}

func appendTime(v *vector.Vector, clock *vector.Clock, t types.Type, value time.Time) bool {
	_, offset := value.Zone()
	moment := types.Moment{Sec: value.Unix(), Nano: int32(value.Nanosecond())}
	if t.Kind == types.Time {
		hour, minute, second := value.Clock()
		moment.Sec = int64(3600*hour + 60*minute + second)
	} else if t.Zone == types.WallClock {
		moment.Sec += int64(offset)
	}
	return clock.Append(v, moment, int16(offset/60)) == vector.Fits
}

// Rows appends a driver's rows to a stream.
type Rows struct {
	Columns  connector.Columns
	Decoders []Decoder
	Out      *vector.Stream
}

// Append adds a row.
func (r Rows) Append(row []driver.Value) error {
	size := 0
	for i, decode := range r.Decoders {
		v := r.Out.Columns[i]
		before := len(v.Data)
		if row[i] == nil {
			v.AppendNull()
		} else if !decode(v, row[i]) {
			return fault.Fail("the server sent %.100q in column %q, which is no value of %s", text(row[i]), r.Columns[i].Name, r.Columns[i].Type.Native).
				Fix("If the column has been altered, run again. Otherwise repair the value, or read the column through a query that casts it to text or bytes.")
		}
		if v.Width == 0 {
			size += len(v.Data) - before
		}
	}
	return r.Out.EndRow(size)
}

// Readers are sessions that see one point in time. Each reads one part at a time.
type Readers struct {
	all  []*Conn
	idle chan *Conn
}

// NewReaders takes over connections of a pool.
func NewReaders(all []*Conn) *Readers {
	r := &Readers{all, make(chan *Conn, len(all))}
	for _, c := range all {
		r.idle <- c
	}
	return r
}

// Len returns how many parts can be read at once.
func (r *Readers) Len() int { return len(r.all) }

// With lends a session to work.
func (r *Readers) With(ctx context.Context, work func(*Conn) error) error {
	select {
	case c := <-r.idle:
		defer func() { r.idle <- c }()
		return work(c)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close runs the statements that end each session's reading, and releases them.
func (r *Readers) Close(statements ...string) {
	ctx, cancel := context.WithTimeout(context.Background(), farewell)
	defer cancel()
	for _, c := range r.all {
		if !c.spoilt && c.Exec(ctx, statements...) != nil {
			c.Spoil()
		}
		c.Release()
	}
	r.all = nil
}
