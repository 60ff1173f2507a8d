package format

import (
	"slices"
	"strconv"
	"strings"

	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/infer"
)

// Row is one of the first rows of a file or sheet.
type Row struct {
	Line  int
	Cells []string
}

// Filled counts the cells that hold more than spaces.
func (r Row) Filled() (n int) {
	for _, cell := range r.Cells {
		if strings.TrimSpace(cell) != "" {
			n++
		}
	}
	return n
}

func (r Row) typedAt(i int) bool { return i < len(r.Cells) && infer.LooksTyped([]byte(r.Cells[i])) }

// CheckHeaderRow checks the option header_row, which may be nil.
func CheckHeaderRow(stated *int) error {
	if stated != nil && *stated < 0 {
		return fault.Refuse("header_row cannot be %d", *stated).Fix("Give the line of the column names, counted from 1, or 0 if there are none.")
	}
	return nil
}

// FindHeader returns which of a file's first rows, none of them blank, names the columns.
// Where that is in doubt it returns the likeliest, and an error that asks for header_row.
func FindHeader(path string, rows []Row) (int, error) {
	header, doubtful := skipTitle(rows)
	switch line := rows[header].Line; {
	case doubtful:
		err := fault.Refuse("%s: line %d may be a title or the header", path, rows[0].Line).
			Fix("Name the line of the column names with --header-row %d or --header-row %d (header_row).", line, rows[0].Line)
		if len(rows[0].Cells) == 1 {
			err.Remedy += " For a file of one column, also set --delimiter to a character that it lacks."
		}
		return header, err
	case looksLikeData(rows[header:]):
		return header, fault.Refuse("%s: line %d looks like a row of values, not like column names", path, line).
			Fix("Add --header-row 0 if the file has no header, or --header-row %d if these are the names (header_row).", line)
	}
	return header, nil
}

// skipTitle returns the first row that is as wide as the table, if the rows above it are a title.
func skipTitle(rows []Row) (header int, doubtful bool) {
	width := usualWidth(rows)
	header = slices.IndexFunc(rows, func(r Row) bool { return len(r.Cells) == width && r.Filled() > max(1, width/2) })
	if header <= 0 {
		return 0, false
	}
	var (
		lone  = !slices.ContainsFunc(rows[:header], func(r Row) bool { return r.Filled() > 1 })
		apart = rows[header].Line-rows[0].Line > header+strings.Count(strings.Join(rows[0].Cells, ""), "\n")
		// A first row with an empty corner heads an index column.
		corner       = len(rows[0].Cells) == width && rows[0].Cells[0] == "" && !apart
		words, typed = wordsAboveValues(rows[header:])
	)
	switch {
	case corner:
		return 0, false
	case lone && apart, (lone || apart) && typed && !looksLikeData(rows[header:]):
		return header, false
	case (lone || apart) && words, len(rows[0].Cells) == width && words && typed: // the second is a header of two rows
		return header, true
	}
	return 0, false
}

// usualWidth returns the commonest number of cells; among equals, the last, since titles come first.
func usualWidth(rows []Row) (width int) {
	counts := map[int]int{}
	for _, r := range rows {
		if counts[len(r.Cells)]++; counts[len(r.Cells)] >= counts[width] {
			width = len(r.Cells)
		}
	}
	return width
}

// wordsAboveValues reports whether the first row has only words, and whether some word stands above a typed value.
func wordsAboveValues(rows []Row) (words, typed bool) {
	words = true
	for i, cell := range rows[0].Cells {
		if rows[0].typedAt(i) {
			words = false
		} else if cell != "" && !typed {
			typed = slices.ContainsFunc(rows[1:], func(r Row) bool { return r.typedAt(i) })
		}
	}
	return words, typed
}

// looksLikeData reports whether the first row has typed values, and nothing that sets it apart from the next.
func looksLikeData(rows []Row) bool {
	words, typed := wordsAboveValues(rows[:min(len(rows), 2)])
	return !words && !typed && !countsYears(rows[0])
}

// countsYears recognises a header such as country,2023,2024.
func countsYears(r Row) bool {
	var years []int
	for i, cell := range r.Cells {
		if !r.typedAt(i) {
			continue
		}
		year, err := strconv.Atoi(strings.TrimSpace(cell))
		if err != nil || year < 1800 || year > 2200 || len(years) > 0 && year != years[len(years)-1]+1 {
			return false
		}
		years = append(years, year)
	}
	return len(years) > 1
}
