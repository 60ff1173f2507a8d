// Package xml reads files of XML.
package xml

import (
	"bytes"
	"context"
	"errors"
	"io"
	"regexp"
	"strings"
	"sync"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/connector/file/inferred"
	"github.com/intact-el/intact/internal/connector/file/markup"
	"github.com/intact-el/intact/internal/connector/file/store"
	"github.com/intact-el/intact/internal/types"
)

const keepWhole = "keep each record whole with --type _xml=xml"

// Format returns the format of XML.
func Format() format.Format {
	return format.Format{Names: []string{"xml"}, OneTable: true, Open: open}
}

// options are what the files of one table share.
type options struct {
	encoding    string
	recordsPath []string

	// The first file that is not empty gives the layout.
	mu     sync.Mutex
	layout *layout
}

func open(ctx context.Context, files []store.File, stated connector.FileOptions) (_ []format.Table, err error) {
	o := &options{encoding: stated.Encoding}
	if o.recordsPath, err = format.RecordsPath(stated.RecordsPath); err != nil {
		return nil, err
	}
	table, err := inferred.New(ctx, "", files, stated, o.open)
	if err != nil {
		return nil, err
	}
	whole, err := types.ParseLogical("xml")
	table.OfferWhole(connector.WholeXML, whole)
	return []format.Table{table}, err
}

func (o *options) open(ctx context.Context, file store.File) (inferred.Reader, error) {
	encoding, err := o.encodingOf(ctx, file)
	if err != nil {
		return nil, err
	}
	opened, err := encoding.Open(ctx, file)
	if err != nil {
		return nil, err
	}
	text := format.SkipMark(opened)
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.layout == nil {
		head, _ := text.Peek(format.ChunkBytes) // the first read repeats any error
		o.layout = findLayout(file.Path, head, o.recordsPath)
	}
	r := &reader{layout: o.layout, path: file.Path, text: opened}
	r.Decoder = markup.NewDecoder(format.NewWindow(file.Path, text, encoding), "If the records are inside it, name them with "+format.RecordsOption+".")
	r.Serial = inferred.NewSerial(file.Path, r.walk)
	return r, nil
}

// encodingOf returns the encoding that the user stated, or else the one that the file does.
func (o *options) encodingOf(ctx context.Context, file store.File) (format.Encoding, error) {
	if o.encoding != "" {
		return format.NewEncoding(o.encoding)
	}
	raw, err := file.Bytes(ctx)
	if err != nil {
		return format.Encoding{}, err
	}
	const declarationBytes = 200
	head, _ := io.ReadAll(io.LimitReader(raw, declarationBytes)) // the first read repeats any error
	name := ""
	if bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff")) {
		name = "utf-16"
	} else if match := declaration().FindSubmatch(head); match != nil && !strings.HasPrefix(strings.ToLower(string(match[1])), "utf") {
		name = string(match[1]) // what can be read this far is not UTF-16, though .NET often says so
	}
	encoding, err := format.NewEncoding(name)
	return encoding, errors.Join(err, raw.Close())
}

var declaration = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*<\?xml[^>]*\sencoding\s*=\s*["']([^"']+)`) })
