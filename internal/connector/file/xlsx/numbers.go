package xlsx

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/intact-el/intact/internal/infer"
	"github.com/intact-el/intact/internal/vector"
)

// style says what a number is shown as. A workbook has no other way to tell a date.
type style struct {
	shows
	// width is how many digits a code such as 00000 pads a whole number to.
	width int
}

type shows uint8

const (
	showsDate shows = 1 << iota
	showsClock
	showsElapsed
)

// readStyles returns the styles that cells refer to by number.
func readStyles(book *workbook) ([]style, error) {
	if book.parts[book.styles] == nil {
		return nil, nil
	}
	var sheet struct {
		Formats []struct {
			ID   int    `xml:"numFmtId,attr"`
			Code string `xml:"formatCode,attr"`
		} `xml:"numFmts>numFmt"`
		Cells []struct {
			Format int `xml:"numFmtId,attr"`
		} `xml:"cellXfs>xf"`
	}
	err := book.decode(book.styles, &sheet)
	own := map[int]style{}
	for _, f := range sheet.Formats {
		own[f.ID] = styleOf(f.Code)
	}
	styles := make([]style, len(sheet.Cells))
	for i, cell := range sheet.Cells {
		var known bool
		if styles[i], known = own[cell.Format]; !known {
			styles[i].shows = builtInStyle(cell.Format)
		}
	}
	return styles, err
}

// builtInStyle follows ECMA-376, part 1, 18.8.30, with its East Asian and Thai formats.
func builtInStyle(id int) shows {
	switch {
	case id == 22, id == 77:
		return showsDate | showsClock
	case id == 46, id == 79:
		return showsElapsed
	case id >= 18 && id <= 21, id == 45, id == 47, id == 32, id == 33, id == 75, id == 76, id == 78, id == 80:
		return showsClock
	case id >= 14 && id <= 17, id >= 27 && id <= 36, id >= 50 && id <= 58, id >= 71 && id <= 74, id == 81:
		return showsDate
	}
	return 0
}

// styleOf reads a format code, such as dd/mm/yyyy or 0.0 "days".
func styleOf(code string) style {
	if strings.Trim(code, "0") == "" {
		return style{width: min(len(code), doubleDigits)}
	}
	return style{shows: shownBy(code)}
}

func shownBy(code string) (s shows) {
	months := false
	code = strings.ToLower(code)
	for i := 0; i < len(code) && code[i] != ';'; i++ {
		switch code[i] {
		case '\\', '_', '*':
			i++
		case '"':
			literal, _, _ := strings.Cut(code[i+1:], `"`)
			i += len(literal) + 1
		case '[':
			inside, _, _ := strings.Cut(code[i+1:], "]")
			if i += len(inside) + 1; inside != "" && strings.Trim(inside, "hms") == "" {
				return showsElapsed
			}
		case '#', '?':
			return 0
		case '0':
			if !strings.HasSuffix(strings.TrimRight(code[:i], `0.,\`), "s") { // but for the fraction of a second
				return 0
			}
		case 'y', 'd':
			s |= showsDate
		case 'h', 's':
			s |= showsClock
		case 'm':
			months = true
		}
	}
	if months && s == 0 {
		return showsDate
	}
	return s
}

const (
	dayMilliseconds = 24 * 60 * 60 * 1000
	// lastDay is 9999-12-31, and leapDay the 29th of February that Excel gives to 1900.
	lastDay, leapDay = 2958465, 60
	days1904         = 1462
	doubleDigits     = 17
)

// appendNumber writes the value of a cell that holds a number. It reports false if text is none.
func appendNumber(dst, text []byte, s style, from1904 bool) (_ []byte, _ infer.Form, ok bool) {
	number, err := strconv.ParseFloat(vector.String(text), 64)
	if err != nil || bytes.ContainsAny(text, "xX_") {
		return dst, 0, false
	}
	if s.shows != 0 && math.Abs(number) <= lastDay+1 {
		if moment, ok := appendMoment(dst, int64(math.Round(number*dayMilliseconds)), s.shows, from1904); ok {
			return moment, infer.Bare, true
		}
	}
	if s.width > 1 && number >= 0 && number < math.Pow10(s.width-1) && number == math.Trunc(number) {
		return fmt.Appendf(dst, "%0*d", s.width, int64(number)), infer.String, true
	}
	// Excel writes 1.1 as 1.1000000000000001. What has more digits than that, or only digits, is meant as it is written.
	if !bytes.ContainsAny(text, ".eE") || significantDigits(text) > doubleDigits {
		return append(dst, text...), infer.Number, true
	}
	if size := math.Abs(number); size != 0 && (size < 1e-9 || size >= 1e21) {
		return strconv.AppendFloat(dst, number, 'e', -1, 64), infer.Number, true
	}
	return strconv.AppendFloat(dst, number, 'f', -1, 64), infer.Number, true
}

func significantDigits(text []byte) int {
	if exponent := bytes.IndexAny(text, "eE"); exponent >= 0 {
		text = text[:exponent]
	}
	digits := bytes.Trim(text, "+-0.")
	return len(digits) - bytes.Count(digits, []byte("."))
}

// appendMoment writes the milliseconds since a workbook's epoch. It reports false beyond the calendar.
func appendMoment(dst []byte, ms int64, s shows, from1904 bool) ([]byte, bool) {
	if s == showsElapsed || s == showsClock && ms < 0 || s&showsClock != 0 && ms >= 0 && ms < dayMilliseconds && (s == showsClock || !from1904) {
		return appendClock(dst, ms), true
	}
	clock := (ms%dayMilliseconds + dayMilliseconds) % dayMilliseconds
	days := (ms - clock) / dayMilliseconds
	switch {
	case from1904:
		dst = appendDay(dst, days+days1904)
	case days == 0:
		dst = append(dst, "1900-01-00"...)
	case days == leapDay:
		dst = append(dst, "1900-02-29"...)
	case days > 0 && days < leapDay:
		dst = appendDay(dst, days+1)
	default:
		dst = appendDay(dst, days)
	}
	if clock != 0 || s&showsClock != 0 {
		dst = appendClock(append(dst, ' '), clock)
	}
	const firstDay = -693593 // 0001-01-01
	return dst, days >= firstDay && days <= lastDay && (!from1904 || days+days1904 <= lastDay)
}

func appendDay(dst []byte, days int64) []byte {
	return time.Date(1899, time.December, 30+int(days), 0, 0, 0, 0, time.UTC).AppendFormat(dst, time.DateOnly)
}

func appendClock(dst []byte, ms int64) []byte {
	if ms < 0 {
		dst, ms = append(dst, '-'), -ms
	}
	if dst = fmt.Appendf(dst, "%02d:%02d:%02d", ms/3_600_000, ms/60_000%60, ms/1000%60); ms%1000 != 0 {
		dst = fmt.Appendf(dst, ".%03d", ms%1000)
	}
	return dst
}
