package mysql

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	protocol "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// runBytes is how much is decoded before its text is checked, while it is still in the processor's cache.
const runBytes = 32 << 10

// form is how a value is laid out in a binary row.
type form uint8

const (
	// The first four have a vector's own layout.
	fixed1 form = iota
	fixed2
	fixed4
	fixed8
	// resized is an integer of another size or sign than its column's.
	resized
	// verbatim, parsed, calendar and duration start with their length.
	verbatim
	parsed
	calendar
	duration
)

var fixedForms = map[int]form{1: fixed1, 2: fixed2, 4: fixed4, 8: fixed8}

var numberWidths = map[byte]int{
	protocol.MYSQL_TYPE_TINY: 1, protocol.MYSQL_TYPE_SHORT: 2, protocol.MYSQL_TYPE_YEAR: 2, protocol.MYSQL_TYPE_INT24: 4,
	protocol.MYSQL_TYPE_LONG: 4, protocol.MYSQL_TYPE_LONGLONG: 8, protocol.MYSQL_TYPE_FLOAT: 4, protocol.MYSQL_TYPE_DOUBLE: 8,
}

// codec decodes one column into its vector.
type codec struct {
	form form
	out  *vector.Vector
	// parse appends a parsed value, and reports whether it was one of the column's type.
	parse func(out *vector.Vector, value []byte) bool

	// wireWidth and wireUnsigned describe a resized integer, and least and greatest bound it.
	wireWidth    int
	wireUnsigned bool
	least        int64
	greatest     uint64

	// microsPerTick and ticksPerSecond are 0 for a date.
	microsPerTick, ticksPerSecond int64

	connector.Column
}

// decoder turns binary rows into a stream's vectors.
type decoder struct {
	codecs []codec
	// texts are the codecs whose values must be UTF-8.
	texts      []*codec
	bitmapSize int
	out        *vector.Stream
	// rows and bytes count the run that out has not been told of.
	rows, bytes int
}

func newDecoder(fields []*protocol.Field, columns connector.Columns, out *vector.Stream) (*decoder, error) {
	if len(fields) != max(len(columns), 1) {
		return nil, errMalformed
	}
	d := &decoder{codecs: make([]codec, len(columns)), bitmapSize: (len(fields) + 9) / 8, out: out}
	for i, column := range columns {
		c := &d.codecs[i]
		c.Column, c.out = column, out.Columns[i]
		if !c.choose(fields[i]) {
			return nil, fault.Fail("column %q was described as %s, but the server sends it as its type %d", column.Name, column.Type.Native, fields[i].Type).
				Fix("If its table was just altered, run again. If a query computes it, state its type with CAST.")
		}
		if c.form == verbatim && (column.Type.Kind == types.Text || column.Type.Kind == types.JSON) {
			d.texts = append(d.texts, c)
		}
	}
	return d, nil
}

// choose sets the codec for a field, and reports whether that can carry the column's type.
func (c *codec) choose(f *protocol.Field) bool {
	t := c.Type
	if width, isNumber := numberWidths[f.Type]; isNumber {
		return c.chooseNumber(f, width)
	}
	if t.Kind == types.Time || t.Kind == types.Timestamp {
		c.ticksPerSecond, c.microsPerTick = int64(vector.Pow10[t.Scale]), int64(vector.Pow10[maxClockScale-t.Scale])
	}
	switch f.Type {
	case protocol.MYSQL_TYPE_NULL:
		c.form, c.parse = parsed, func(*vector.Vector, []byte) bool { return false }
		return true
	case protocol.MYSQL_TYPE_DATE, protocol.MYSQL_TYPE_NEWDATE, protocol.MYSQL_TYPE_DATETIME, protocol.MYSQL_TYPE_TIMESTAMP:
		c.form = calendar
		return t.Kind == types.Date || t.Kind == types.Timestamp
	case protocol.MYSQL_TYPE_TIME:
		c.form = duration
		return t.Kind == types.Time
	case protocol.MYSQL_TYPE_NEWDECIMAL, protocol.MYSQL_TYPE_DECIMAL:
		c.parseAsText()
		return t.IsExactNumber()
	}
	switch {
	case t.Kind == types.UUID:
		c.parseAsText()
	case t.Verbatim && t.Kind == types.Text:
		c.form, c.parse = parsed, appendSpatialText
	case t.Verbatim && t.Kind == types.JSON:
		c.form, c.parse = parsed, appendVectorText
	default:
		c.form = verbatim
		return t.Kind == types.Text || t.Kind == types.JSON || t.Kind == types.Bytes || t.Kind == types.Opaque
	}
	return true
}

func (c *codec) parseAsText() {
	parse := vector.NewParser(c.Type)
	c.form, c.parse = parsed, func(out *vector.Vector, text []byte) bool { return parse(out, text) == vector.Fits }
}

func (c *codec) chooseNumber(f *protocol.Field, width int) bool {
	t := c.Type
	c.form = fixedForms[width]
	if f.Type == protocol.MYSQL_TYPE_FLOAT || f.Type == protocol.MYSQL_TYPE_DOUBLE {
		return t.Kind == types.Float && c.out.Width == width
	}
	if t.Kind != types.Int && t.Kind != types.Bool {
		return false
	}
	if t.Bits != 8*width || t.Unsigned != isUnsigned(f) {
		least, greatest := t.Bounds()
		c.form, c.wireWidth, c.wireUnsigned, c.least, c.greatest = resized, width, isUnsigned(f), least.Int64(), greatest.Uint64()
	}
	return true
}

// row decodes a message that starts with the header of a binary row.
func (d *decoder) row(message []byte) error {
	if len(message) <= d.bitmapSize {
		return errMalformed
	}
	nulls, rest := message[1:1+d.bitmapSize], message[1+d.bitmapSize:]
	for i := range d.codecs {
		c := &d.codecs[i]
		out := c.out
		if bit := uint(i + 2); nulls[bit/8]&(1<<(bit%8)) != 0 {
			out.AppendNull()
			continue
		}
		if c.form <= fixed8 {
			width := 1 << c.form
			if len(rest) < width {
				return errMalformed
			}
			switch c.form {
			case fixed8:
				out.Data = binary.LittleEndian.AppendUint64(out.Data, binary.LittleEndian.Uint64(rest))
			case fixed4:
				out.Data = binary.LittleEndian.AppendUint32(out.Data, binary.LittleEndian.Uint32(rest))
			case fixed2:
				out.Data = append(out.Data, rest[0], rest[1])
			default:
				out.Data = append(out.Data, rest[0])
			}
			rest = rest[width:]
			continue
		}
		var value []byte
		ok := true
		switch {
		case c.form == resized:
			if ok = len(rest) >= c.wireWidth; ok {
				value, rest = rest[:c.wireWidth], rest[c.wireWidth:]
			}
		case len(rest) > 0 && rest[0] < 0xfb && int(rest[0]) < len(rest):
			end := 1 + int(rest[0])
			value, rest = rest[1:end], rest[end:]
		default:
			value, rest, ok = cutString(rest)
		}
		if !ok {
			return errMalformed
		}
		switch c.form {
		case verbatim:
			out.Data = append(out.Data, value...)
			out.EndValue()
		case parsed:
			ok = c.parse(out, value)
		case calendar:
			ok = c.appendMoment(value)
		case duration:
			ok = c.appendDuration(value)
		default:
			ok = c.appendResized(value)
		}
		if !ok {
			return fault.Fail("column %q holds a value that is no %s: 0x%.64X", c.Name, c.Type.Native, value).
				Fix("Use a query that casts the column, or leaves it out.")
		}
	}
	if len(rest) > 0 && len(d.codecs) > 0 {
		return errMalformed
	}
	d.rows, d.bytes = d.rows+1, d.bytes+len(message)+4*len(d.codecs)
	if d.bytes < min(runBytes, d.out.Limits.Bytes) && d.out.Rows+d.rows < d.out.Limits.Rows {
		return nil
	}
	return d.endRun()
}

// endRun checks the text of the latest rows, a column at a time, and hands them to the stream.
func (d *decoder) endRun() error {
	if d.rows == 0 {
		return nil
	}
	for _, c := range d.texts {
		if first := d.out.Rows; !c.isText(c.out.Data[c.out.Offsets[first]:]) {
			return c.describeBadText(first)
		}
	}
	rows, bytes := d.rows, d.bytes-4*len(d.codecs)*d.rows
	d.rows, d.bytes = 0, 0
	return d.out.EndRows(rows, bytes)
}

func (c *codec) isText(data []byte) bool {
	if c.Type.Repertoire == types.ASCII {
		return !slices.ContainsFunc(data, func(b byte) bool { return b >= utf8.RuneSelf })
	}
	return utf8.Valid(data)
}

func (c *codec) describeBadText(row int) error {
	for c.isText(c.out.Bytes(row)) {
		row++
	}
	value := c.out.Bytes(row)
	if value[0] == unconvertible && c.Type.Repertoire != types.ASCII {
		value = value[1:]
	}
	return fault.Fail("column %q (%s) holds bytes that are no text in its character set: 0x%.64X", c.Name, c.Type.Native, value).
		Fix("Repair the value, or copy the bytes with a query that selects CAST(%s AS BINARY).", syntax.Name(c.Name))
}

func (c *codec) appendResized(value []byte) bool {
	n := littleEndian(value)
	if unused := 64 - 8*len(value); !c.wireUnsigned {
		n = uint64(int64(n) << unused >> unused)
	}
	if negative := !c.wireUnsigned && n > math.MaxInt64; negative && int64(n) < c.least || !negative && n > c.greatest {
		return false
	}
	c.out.AppendInt(int64(n))
	return true
}

// appendMoment reads a date and a time, whose trailing zeros the server leaves out.
func (c *codec) appendMoment(value []byte) bool {
	var year, month, day int
	var seconds, micros int64
	switch len(value) {
	case 11:
		micros = int64(binary.LittleEndian.Uint32(value[7:]))
		fallthrough
	case 7:
		seconds = int64(value[4])*3600 + int64(value[5])*60 + int64(value[6])
		fallthrough
	case 4:
		year, month, day = int(binary.LittleEndian.Uint16(value)), int(value[2]), int(value[3])
	case 0:
	default:
		return false
	}
	days, exists := vector.Days(year, month, day)
	if c.ticksPerSecond == 0 {
		if exists {
			c.out.AppendInt(days)
		} else {
			c.out.AppendMark(impossibleDate(year, month, day))
		}
		return seconds|micros == 0
	}
	fraction, exact := c.ticks(micros)
	if exists {
		c.out.AppendInt((days*types.SecondsPerDay+seconds)*c.ticksPerSecond + fraction)
	} else {
		c.out.AppendMark(c.impossibleMoment(impossibleDate(year, month, day), seconds, fraction))
	}
	return exact && year <= 9999 && seconds < types.SecondsPerDay
}

const zeroDate = "0000-00-00"

func impossibleDate(year, month, day int) string {
	if year|month|day == 0 {
		return zeroDate
	}
	return fmt.Sprintf("%04d-%02d-%02d", year, month, day)
}

func (c *codec) impossibleMoment(date string, seconds, fraction int64) string {
	const midnight = zeroDate + " 00:00:00.000000"
	cut := maxClockScale - c.Type.Scale
	if c.Type.Scale == 0 {
		cut += len(".")
	}
	text := midnight
	if date != zeroDate || seconds|fraction != 0 {
		text = fmt.Sprintf("%s %02d:%02d:%02d.%06d", date, seconds/3600, seconds/60%60, seconds%60, fraction*c.microsPerTick)
	}
	return text[:len(text)-cut]
}

func (c *codec) ticks(micros int64) (ticks int64, exact bool) {
	if c.microsPerTick == 1 || micros == 0 {
		return micros, micros < 1e6
	}
	return micros / c.microsPerTick, micros < 1e6 && micros%c.microsPerTick == 0
}

func (c *codec) appendDuration(value []byte) bool {
	if len(value) != 0 && len(value) != 8 && len(value) != 12 {
		return false
	}
	var whole [12]byte
	copy(whole[:], value)
	days := int64(binary.LittleEndian.Uint32(whole[1:]))
	seconds := days*types.SecondsPerDay + int64(whole[5])*3600 + int64(whole[6])*60 + int64(whole[7])
	ticks, exact := c.ticks(int64(binary.LittleEndian.Uint32(whole[8:])))
	if ticks += seconds * c.ticksPerSecond; whole[0] != 0 {
		ticks = -ticks
	}
	c.out.AppendInt(ticks)
	return exact && seconds <= maxDuration
}
