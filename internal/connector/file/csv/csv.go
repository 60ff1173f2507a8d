// Package csv reads files of delimited text: CSV, TSV and their kin.
package csv

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/connector/file/inferred"
	"github.com/intact-el/intact/internal/connector/file/store"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/infer"
)

// Format returns the format of CSV and TSV.
func Format() format.Format {
	return format.Format{Names: []string{"csv", "tsv", "tab", "psv"}, OneTable: true, Open: open}
}

func open(ctx context.Context, files []store.File, stated connector.FileOptions) ([]format.Table, error) {
	o, err := newOptions(stated)
	if err != nil {
		return nil, err
	}
	table, err := inferred.New(ctx, "", files, stated, o.open)
	if err != nil {
		return nil, err
	}
	return []format.Table{table}, nil
}

// options are what the files of one table share.
type options struct {
	// delimiters are those that a file may have.
	delimiters    []byte
	quoteMark     byte
	headerRow     *int
	keepBlankRows bool
	markStated    bool
	// assumed is set where the user has named neither the format nor the delimiter.
	assumed  bool
	encoding format.Encoding

	// first is the first file with a header, which the others are compared with.
	first      atomic.Pointer[header]
	firstNames format.FirstHeader
}

type header struct {
	path      string
	names     []string
	delimiter byte
}

var delimiterNames = map[string]string{"comma": ",", "semicolon": ";", "tab": "\t", `\t`: "\t", "pipe": "|", "space": " "}

func newOptions(stated connector.FileOptions) (_ *options, err error) {
	o := &options{
		delimiters: []byte(",\t;|"), quoteMark: '"', headerRow: stated.HeaderRow,
		keepBlankRows: stated.KeepBlankRows, markStated: stated.DecimalMark != "", assumed: stated.Format == "" && stated.Delimiter == "",
	}
	switch quote := stated.Quote; {
	case quote == "none":
		o.quoteMark = noQuote
	case len(quote) == 1 && (unicode.IsPunct(rune(quote[0])) || unicode.IsSymbol(rune(quote[0]))) && !strings.ContainsAny(quote, ",;|"):
		o.quoteMark = quote[0]
	case quote != "":
		return nil, fault.Refuse("quote cannot be %q", quote).Fix("Give one character, such as ', or none.")
	}
	delimiter := stated.Delimiter
	if named, ok := delimiterNames[strings.ToLower(delimiter)]; ok {
		delimiter = named
	}
	switch {
	case len(delimiter) == 1 && delimiter[0] < utf8.RuneSelf && delimiter[0] != o.quoteMark && !strings.ContainsAny(delimiter, "\r\n"):
		o.delimiters = []byte(delimiter)
	case delimiter != "":
		return nil, fault.Refuse("delimiter cannot be %q", delimiter).Fix("Give one ASCII character other than the quote or a line break, or tab.")
	case stated.Format == "tsv" || stated.Format == "tab":
		o.delimiters = []byte{'\t'}
	}
	if err := format.CheckHeaderRow(o.headerRow); err != nil {
		return nil, err
	}
	o.encoding, err = format.NewEncoding(stated.Encoding)
	return o, err
}

func (o *options) open(ctx context.Context, file store.File) (inferred.Reader, error) {
	text, err := o.encoding.Open(ctx, file)
	if err != nil {
		return nil, err
	}
	r := &reader{options: o, path: file.Path, Text: text, Encoding: o.encoding}
	if err = r.readHead(); err == nil {
		err = r.compareWithFirst()
	}
	if err != nil {
		return nil, errors.Join(err, text.Close())
	}
	return r, nil
}

// readHead finds the layout, and leaves r at the first row.
func (r *reader) readHead() error {
	const headBytes = 64 << 10
	var head []byte
	for want := headBytes; ; want = len(head) {
		head, r.Ended = format.ReadMore(r.Text, head, want)
		text := bytes.TrimLeft(head, "\ufeff")
		if other := otherFormat(text); other != "" && r.assumed {
			return fault.Refuse("%s looks like %s, not like delimited text", r.path, other).
				Fix("Name its format with --file-format %s, or else --file-format csv (format).", other)
		}
		found, err := r.findLayout(text, r.Ended != nil)
		switch {
		case errors.Is(err, errShortHead) && len(head) > format.MaxRecordBytes:
			return r.TooLong(r.place(1, 1))
		case errors.Is(err, errShortHead):
			continue
		case r.Ended != nil && !errors.Is(r.Ended, io.EOF) && (err != nil || found.names == nil):
			return format.ReadError(r.place(1, 1), r.Ended)
		case err != nil:
			return err
		}
		r.layout, r.Rest, r.Line, r.Newline = found, text[found.body.at:], found.body.line, found.newline
		if r.keepsBlanks = r.keepBlankRows || found.asksToKeepBlanks(text); r.names == nil {
			r.Failed = io.EOF
		}
		return nil
	}
}

// otherFormat recognises a file whose name, like that of a pipe, does not say that it is something else.
func otherFormat(head []byte) string {
	const enough = 64
	start := strings.Join(strings.Fields(string(head[:min(len(head), enough)])), "")
	for prefix, name := range map[string]string{`{"`: "json", `[{"`: "json", "<?xml": "xml", "PK\x03\x04": "xlsx", "PAR1\x15": "parquet"} {
		if strings.HasPrefix(start, prefix) {
			return name
		}
	}
	return ""
}

func (r *reader) compareWithFirst() error {
	if r.names == nil {
		return nil
	}
	if err := r.firstNames.Compare(r.path, r.names); err != nil {
		return err
	}
	r.first.CompareAndSwap(nil, &header{r.path, r.names, r.delimiter})
	first := r.first.Load()
	// What 1.234 means follows from the delimiter, and one table has one notation.
	if (r.delimiter == ',') != (first.delimiter == ',') && !r.markStated && len(r.names) > 1 && len(first.names) > 1 {
		return fault.Refuse("%s is separated by %s and %s by %s, so their numbers may be written differently too",
			r.path, describeDelimiter(r.delimiter), first.path, describeDelimiter(first.delimiter)).
			Fix("Name the decimal mark with --decimal-mark (decimal_mark), or copy each kind with a glob of its own.")
	}
	return nil
}

// Notation expects no decimal commas where commas separate fields.
func (r *reader) Notation(stated infer.Notation) infer.Notation {
	if r.delimiter == ',' && r.names != nil {
		return stated.PreferPoint()
	}
	return stated
}

func (r *reader) Layout() string {
	header := "no header"
	if r.headerLine > 0 {
		header = fmt.Sprint("the header on line ", r.headerLine)
	}
	return fmt.Sprintf("text with %s between fields and %s", describeDelimiter(r.delimiter), header)
}

func describeDelimiter(delimiter byte) string {
	for name, text := range delimiterNames {
		if text[0] == delimiter && name[0] != '\\' {
			return "a " + name
		}
	}
	return fmt.Sprintf("%q", delimiter)
}
