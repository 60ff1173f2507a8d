package infer

import (
	"regexp"
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/vector"
)

// A choice picks one of the two ways to read a number, or a date.
type choice int8

const (
	point, comma         choice = 0, 1
	dayFirst, monthFirst choice = 0, 1
	undecided            choice = -1
)

// Notation is what is known of a file's spelling before its values are seen.
type Notation struct {
	mark, order choice
	// markStated is set where the user named the mark, which makes the other a separator of thousands.
	markStated bool
	// century completes a year of two digits; 0 where such a year is no date.
	century int
	nulls   []string
	// nests is set for a syntax of records within records, in which any value has a form as JSON.
	nests bool
	// sheet is set for a spreadsheet, in which people type blanks and numbers as text by accident.
	sheet bool
}

// NewNotation reads the options decimal_mark, date_format and null_values. Each may be empty.
func NewNotation(decimalMark, dateFormat string, nullValues []string) (Notation, error) {
	n := Notation{mark: undecided, order: undecided, markStated: decimalMark != "", nulls: nullValues}
	switch decimalMark {
	case "":
	case ".", "point":
		n.mark = point
	case ",", "comma":
		n.mark = comma
	default:
		return n, fault.Refuse("decimal_mark cannot be %q", decimalMark).Fix(`Write "." or ",".`)
	}
	if dateFormat == "" {
		return n, nil
	}
	err := n.setDateFormat(dateFormat)
	return n, err
}

// PreferPoint returns n for a syntax in which a decimal comma is not to be expected.
func (n Notation) PreferPoint() Notation {
	if n.mark == undecided {
		n.mark = point
	}
	return n
}

// Nesting returns n for a syntax whose values may be records or lists.
func (n Notation) Nesting() Notation {
	n.nests = true
	return n.PreferPoint()
}

// Sheet returns n for the cells of a spreadsheet.
func (n Notation) Sheet() Notation {
	n.sheet = true
	return n
}

// omitsNulls reports whether a NULL is a field that is left out, which says nothing of how the others are written.
func (n *Notation) omitsNulls() bool { return n.nests || n.sheet }

var (
	fromStrftime = strings.NewReplacer("%Y", "YYYY", "%y", "YY", "%m", "MM", "%-m", "M", "%d", "DD", "%-d", "D", "%b", "MMM", "%B", "MMM", "%F", "YYYY-MM-DD")
	yearLast     = regexp.MustCompile(`^(?:(D+)\W*M+|M+\W*D+)\W*(YYYY|(?:19|20)?YY|Y)(?:$|[ T])`)
	yearFirst    = regexp.MustCompile(`^(?:YYYY|Y)\W*M+\W*D+(?:$|[ T])`)
)

// setDateFormat takes from a format only what values cannot show: the order, and the century.
func (n *Notation) setDateFormat(format string) error {
	pattern := strings.ToUpper(fromStrftime.Replace(format))
	if yearFirst.MatchString(pattern) {
		return nil
	}
	match := yearLast.FindStringSubmatch(pattern)
	if match == nil {
		return fault.Refuse("date_format cannot be %q", format).Fix("Write DD/MM/YYYY, MM/DD/YYYY or YYYY-MM-DD.")
	}
	if n.order = monthFirst; match[1] != "" {
		n.order = dayFirst
	}
	switch match[2] {
	case "YY":
		return fault.Refuse("date_format %q does not say which century a year of two digits is in", format).
			Fix("Put the century before the year, as in DD/MM/20YY or MM/DD/19YY.")
	case "19YY":
		n.century = 1900
	case "20YY":
		n.century = 2000
	}
	return nil
}

// nullness says whether a cell stands for NULL.
type nullness uint8

const (
	notNull nullness = iota
	null
	// nullInQuotes is text, unless its column has another type and every field of it is quoted.
	nullInQuotes
)

func (n *Notation) nullness(text []byte, form Form) nullness {
	switch {
	case form == Null:
		return null
	case len(text) > 0 && len(n.nulls) == 0:
		return notNull
	}
	listed := slices.Contains(n.nulls, vector.String(text))
	switch {
	case form == Quoted && listed == (len(text) > 0):
		return nullInQuotes
	case listed:
		return null
	}
	return notNull
}
