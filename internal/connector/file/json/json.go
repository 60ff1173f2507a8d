// Package json reads files of JSON and of JSON Lines.
package json

import (
	"bytes"
	"context"
	"errors"
	"io"

	"encoding/json/jsontext"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/connector/file/inferred"
	"github.com/intact-el/intact/internal/connector/file/store"
	"github.com/intact-el/intact/internal/infer"
	"github.com/intact-el/intact/internal/types"
)

// Format returns the format of JSON documents.
func Format() format.Format {
	return format.Format{Names: []string{"json", "geojson"}, OneTable: true, Open: opener(false)}
}

// LinesFormat returns the format of JSON Lines.
func LinesFormat() format.Format {
	return format.Format{Names: []string{"jsonl", "ndjson", "jsonlines"}, OneTable: true, Open: opener(true)}
}

// options are what the files of one table share.
type options struct {
	// lines is set for JSON Lines, and stated where the user named the format.
	lines, stated bool
	recordsPath   []string
	encoding      format.Encoding
}

func opener(lines bool) func(context.Context, []store.File, connector.FileOptions) ([]format.Table, error) {
	return func(ctx context.Context, files []store.File, stated connector.FileOptions) (_ []format.Table, err error) {
		o := &options{lines: lines, stated: stated.Format != ""}
		if o.recordsPath, err = format.RecordsPath(stated.RecordsPath); err != nil {
			return nil, err
		}
		if o.encoding, err = format.NewEncoding(stated.Encoding); err != nil {
			return nil, err
		}
		table, err := inferred.New(ctx, "", files, stated, o.open)
		if err != nil {
			return nil, err
		}
		table.OfferWhole(connector.WholeJSON, types.NewJSON())
		return []format.Table{table}, nil
	}
}

func (o *options) open(ctx context.Context, file store.File) (inferred.Reader, error) {
	opened, err := o.encoding.Open(ctx, file)
	if err != nil {
		return nil, err
	}
	text := format.SkipMark(opened)
	head, _ := text.Peek(format.ChunkBytes) // the first read repeats any error
	if len(o.recordsPath) > 0 || !o.hasLines(head) {
		return newDocument(file.Path, o, text, opened), nil
	}
	first := firstLine(head)
	return &lines{path: file.Path, values: !bytes.HasPrefix(first, []byte("{")) && isValid(first),
		Encoding: o.encoding, Newline: '\n', Line: 1,
		Text: struct {
			io.Reader
			io.Closer
		}{text, opened}}, nil
}

// hasLines reports whether a file has a record on each line. Either extension is often given to the other format.
func (o *options) hasLines(head []byte) bool {
	first := firstLine(head)
	rest := bytes.TrimLeft(bytes.TrimSpace(head)[len(first):], space+"\ufeff")
	switch {
	case !o.lines:
		return bytes.HasPrefix(first, []byte("{")) && bytes.HasPrefix(rest, []byte("{")) && isValid(first)
	case o.stated:
		return true
	case string(first) == "{", string(first) == "[", len(rest) == 0 && bytes.HasPrefix(first, []byte("[{")):
		return false
	case isValid(first):
		return true
	}
	// The first line is malformed, or longer than the head, or else lines do not end the records.
	values, sound := countValues(head)
	return !sound || values == 0 && len(rest) == 0
}

// countValues returns how many values end in the head of a file, and whether the grammar holds throughout.
func countValues(head []byte) (values int, sound bool) {
	for decoder := jsontext.NewDecoder(bytes.NewBuffer(head), asWritten); ; values++ {
		if err := decoder.SkipValue(); err != nil {
			return values, errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) && len(head) == format.ChunkBytes
		}
	}
}

func firstLine(text []byte) []byte {
	line, _, _ := bytes.Cut(bytes.TrimSpace(text), []byte("\n"))
	return bytes.TrimSpace(line)
}

func isValid(text jsontext.Value) bool { return text.IsValid(asWritten) }

// notation gives both readers their Notation.
type notation struct{}

func (notation) Notation(stated infer.Notation) infer.Notation { return stated.Nesting() }
