package transform

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/intact-el/intact/internal/vector"
)

// layout is a date format in strftime's notation. Go's own cannot hold literal digits or names.
type layout []layoutStep

// layoutStep is a directive's letter, or a literal byte.
type layoutStep struct {
	char      byte
	directive bool
}

// goLayouts spells the directives that the time package can format alone.
var goLayouts = map[byte]string{'Y': "2006", 'm': "01", 'd': "02", 'H': "15", 'M': "04", 'S': "05", 'b': "Jan", 'B': "January", 'z': "-07:00"}

func parseLayout(format string) (layout, error) {
	var steps layout
	for i := 0; i < len(format); i++ {
		step := layoutStep{char: format[i]}
		if step.char == '%' {
			if i++; i == len(format) || strings.IndexByte("YmdHMSfNbBz%", format[i]) < 0 {
				return nil, errors.New("a format knows %Y %m %d %H %M %S %f %N %b %B %z and %%")
			}
			step = layoutStep{format[i], format[i] != '%'}
		}
		steps = append(steps, step)
	}
	return steps, nil
}

// has reports whether any of the directives is in the layout.
func (l layout) has(directives string) bool {
	return slices.ContainsFunc(l, func(s layoutStep) bool { return s.directive && strings.IndexByte(directives, s.char) >= 0 })
}

func (l layout) append(dst []byte, t time.Time) []byte {
	for _, step := range l {
		switch {
		case !step.directive:
			dst = append(dst, step.char)
		case step.char == 'f':
			dst = vector.AppendPadded(dst, uint64(t.Nanosecond()/1000), 6)
		case step.char == 'N':
			dst = vector.AppendPadded(dst, uint64(t.Nanosecond()), 9)
		default:
			dst = t.AppendFormat(dst, goLayouts[step.char])
		}
	}
	return dst
}

var (
	errMismatch  = errors.New("the text does not match the format")
	errNoSuchDay = errors.New("no calendar has that date")
)

func (l layout) parse(text []byte) (time.Time, error) {
	var year, month, day, hour, minute, second, nano, offset int
	r := fieldReader{rest: text}
	for i, step := range l {
		if !step.directive {
			r.failed = !r.take(step.char) || r.failed
			continue
		}
		// Only a separator can show that a leading zero was left out.
		fewest := 1 + count(i > 0 && l[i-1].directive || i+1 < len(l) && l[i+1].directive)
		switch step.char {
		case 'Y':
			year = r.number(4, 4)
		case 'm':
			month = r.number(fewest, 2)
		case 'd':
			day = r.number(fewest, 2)
		case 'H':
			hour = r.number(fewest, 2)
		case 'M':
			minute = r.number(2, 2)
		case 'S':
			second = r.number(2, 2)
		case 'f':
			nano = r.fraction(6)
		case 'N':
			nano = r.fraction(9)
		case 'z':
			offset = r.offset()
		default:
			month = r.month(step.char == 'b')
		}
	}
	if r.failed || len(r.rest) > 0 || hour > 23 || minute > 59 || second > 59 {
		return time.Time{}, errMismatch
	}
	t := time.Date(year, time.Month(month), day, hour, minute, second, nano, time.UTC)
	if t.Day() != day || int(t.Month()) != month {
		return time.Time{}, errNoSuchDay
	}
	return t.Add(-time.Duration(offset) * time.Minute), nil
}

type fieldReader struct {
	rest   []byte
	failed bool
}

func (r *fieldReader) take(char byte) bool {
	if len(r.rest) == 0 || r.rest[0] != char {
		return false
	}
	r.rest = r.rest[1:]
	return true
}

func (r *fieldReader) number(fewest, most int) (n int) {
	digits := 0
	for ; digits < min(most, len(r.rest)) && r.rest[digits]-'0' <= 9; digits++ {
		n = 10*n + int(r.rest[digits]-'0')
	}
	r.rest, r.failed = r.rest[digits:], r.failed || digits < fewest
	return n
}

func (r *fieldReader) fraction(most int) (nanoseconds int) {
	before := len(r.rest)
	n := r.number(1, most)
	return n * int(vector.Pow10[9-before+len(r.rest)])
}

// offset reads Z, +0100 or +01:00, as minutes.
func (r *fieldReader) offset() int {
	sign := 1
	switch {
	case r.take('Z'):
		return 0
	case r.take('-'):
		sign = -1
	case !r.take('+'):
		r.failed = true
	}
	hours := r.number(2, 2)
	r.take(':')
	minutes := r.number(2, 2)
	r.failed = r.failed || hours > 23 || minutes > 59
	return sign * (60*hours + minutes)
}

func (r *fieldReader) month(short bool) int {
	for month := time.January; month <= time.December; month++ {
		name := month.String()
		if short {
			name = name[:3]
		}
		if len(r.rest) >= len(name) && bytes.EqualFold(r.rest[:len(name)], []byte(name)) {
			r.rest = r.rest[len(name):]
			return int(month)
		}
	}
	r.failed = true
	return 0
}
