package csv

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// Output returns the writer of CSV.
func Output() format.Output { return output(",", "csv") }

// TabOutput returns the writer of TSV.
func TabOutput() format.Output { return output("tab", "tsv", "tab") }

func output(usual string, names ...string) format.Output {
	delimiter := func(stated connector.FileOptions) (byte, error) {
		o, err := newOptions(connector.FileOptions{Delimiter: cmp.Or(stated.Delimiter, usual)})
		if err != nil {
			return 0, err
		}
		if !strings.ContainsRune(safeDelimiters, rune(o.delimiters[0])) && o.delimiters[0] >= ' ' {
			return 0, fault.Refuse("delimiter cannot be %q, which numbers, dates or words may hold", stated.Delimiter).Fix("Choose a comma, a semicolon, a tab or a pipe.")
		}
		return o.delimiters[0], nil
	}
	return format.Output{
		Names:   names,
		Dialect: format.TextDialect{System: "csv", Wire: "delimited text"},
		Check: func(layout format.Layout) error {
			_, err := delimiter(layout.Options)
			return err
		},
		Start: func(w io.Writer, layout format.Layout) (format.Writer, error) {
			delimiter, err := delimiter(layout.Options)
			return start(w, layout.Columns, delimiter), err
		},
		ReadBack: func(stated connector.FileOptions) connector.FileOptions {
			return connector.FileOptions{Delimiter: cmp.Or(stated.Delimiter, usual), HeaderRow: new(1), KeepBlankRows: true}
		},
		Unspell: format.UnspellHex,
	}
}

// safeDelimiters are printable, and stand in no value but text.
const safeDelimiters = ",;|^~#!$%&*=@"

func start(w io.Writer, columns connector.Columns, delimiter byte) format.Writer {
	head := &heading{to: w, names: columns.Names(), delimiter: delimiter}
	head.blanksPossible = len(columns) > 1 && !slices.ContainsFunc(columns, func(c connector.Column) bool { return !c.Type.Nullable })
	return &format.Rows{To: head, End: func() error { return head.release(head.blanksSeen.Load()) }, NewSpeller: func() format.RowSpeller {
		fields := make([]vector.Formatter, len(columns))
		for i, column := range columns {
			fields[i] = fieldFormatter(column.Type, delimiter)
		}
		return func(dst []byte, batch *vector.Batch, row int) ([]byte, error) {
			start := len(dst)
			for i, v := range batch.Columns {
				if !v.IsNull(row) {
					dst = fields[i](dst, v, row)
				}
				dst = append(dst, delimiter)
			}
			if dst[len(dst)-1] = '\n'; len(dst)-start == len(fields) {
				head.blanksSeen.Store(true)
			}
			return dst, nil
		}
	}}
}

func fieldFormatter(t types.Type, delimiter byte) vector.Formatter {
	switch t.Kind {
	case types.Text, types.JSON:
		q := newQuoter(delimiter)
		return func(dst []byte, v *vector.Vector, row int) []byte { return q.appendField(dst, v.Bytes(row)) }
	case types.Bytes:
		return func(dst []byte, v *vector.Vector, row int) []byte {
			return hex.AppendEncode(append(dst, format.HexPrefix...), v.Bytes(row))
		}
	}
	return vector.NewFormatter(t)
}

// quoter marks the bytes that a bare field cannot hold.
type quoter [256]bool

func newQuoter(delimiters ...byte) *quoter {
	q := &quoter{'"': true, '\r': true, '\n': true}
	for _, delimiter := range delimiters {
		q[delimiter] = true
	}
	return q
}

// needsQuotes also holds for what readers take for NULL, for the end of the data or for a byte-order mark, or would trim.
func (q *quoter) needsQuotes(text []byte) bool {
	if len(text) == 0 || text[0] <= ' ' || text[0] == '\\' || text[0] == 0xEF || text[len(text)-1] <= ' ' || string(text) == "NULL" {
		return true
	}
	for _, c := range text {
		if q[c] {
			return true
		}
	}
	return text[0] >= 0xC2 && len(bytes.TrimSpace(text)) == 0
}

func (q *quoter) appendField(dst, text []byte) []byte {
	if q.needsQuotes(text) {
		return appendQuoted(dst, text)
	}
	return append(dst, text...)
}

func appendQuoted(dst, text []byte) []byte {
	dst = append(dst, '"')
	for _, c := range text {
		if dst = append(dst, c); c == '"' {
			dst = append(dst, '"')
		}
	}
	return append(dst, '"')
}

// headerLine spells the names. With keepBlanks, the first that needs no quotes has them all the same: by
// that a reader tells a file whose empty rows are rows of NULLs from a spreadsheet's, where they are gaps.
func headerLine(names []string, delimiter byte, keepBlanks bool) (line []byte) {
	q := newQuoter(delimiter, ',', ';', '\t', '|')
	for _, name := range names {
		if keepBlanks && !q.needsQuotes([]byte(name)) {
			line, keepBlanks = appendQuoted(line, []byte(name)), false
		} else {
			line = q.appendField(line, []byte(name))
		}
		line = append(line, delimiter)
	}
	return append(line[:len(line)-1], '\n')
}

// asksToKeepBlanks reports whether a file starts with a header that headerLine wrote with keepBlanks.
func (l layout) asksToKeepBlanks(head []byte) bool {
	return len(l.names) > 1 && bytes.HasPrefix(head, headerLine(l.names, l.delimiter, true)) && !bytes.HasPrefix(head, headerLine(l.names, l.delimiter, false))
}

// heading holds the first rows back, so that the header of a small file is plain unless a row is all NULL.
type heading struct {
	to             io.Writer
	names          []string
	delimiter      byte
	blanksPossible bool
	blanksSeen     atomic.Bool
	held           []byte
	released       bool
}

func (h *heading) Write(rows []byte) (int, error) {
	const mostHeld = 1 << 20
	if !h.released && len(h.held)+len(rows) <= mostHeld {
		h.held = append(h.held, rows...)
		return len(rows), nil
	}
	if err := h.release(true); err != nil {
		return 0, err
	}
	return h.to.Write(rows)
}

func (h *heading) release(mayHaveBlanks bool) error {
	if h.released {
		return nil
	}
	_, err := h.to.Write(append(headerLine(h.names, h.delimiter, mayHaveBlanks && h.blanksPossible), h.held...))
	h.released, h.held = true, nil
	return err
}
