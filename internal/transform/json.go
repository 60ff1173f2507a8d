package transform

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/intact-el/intact/internal/types"
)

var (
	pathStep   = regexp.MustCompile(`^(?:\.([^.\["]+)|\."([^"]*)"|\[(0|[1-9]\d*)\])`)
	errNotJSON = errors.New("its argument is not valid JSON, or has a key twice")
)

// pointerOf turns a path such as $.items[0]."unit price" into a JSON Pointer.
func pointerOf(path string) (pointer jsontext.Pointer, err error) {
	path, ok := strings.CutPrefix(path, "$")
	for ok && path != "" {
		step := pathStep.FindStringSubmatch(path)
		if ok = step != nil; ok {
			pointer, path = pointer.AppendToken(step[1]+step[2]+step[3]), path[len(step[0]):]
		}
	}
	if !ok {
		return "", errors.New(`write its path like $.items[0]."unit price"`)
	}
	return pointer, nil
}

// bindJSON returns the part of a document at a path, as it is written. As Text, a string loses its quotes and null is NULL.
func bindJSON(result types.Type) bindFunc {
	return func(b *binder, args []*expr) (*expr, error) {
		pointer, err := pointerOf(string(args[1].constant.text))
		finder := &jsonFinder{pointer: pointer, depth: strings.Count(string(pointer), "/")}
		return b.fallibly(result.OrNull(true), args[:1], func(out *value, in []*value) error {
			found, err := finder.find(in[0].text)
			switch asText := result.Kind == types.Text; {
			case found == nil || asText && found.Kind() == 'n':
				out.null = true
			case asText && found.Kind() == '"':
				out.text, err = jsontext.AppendUnquote(out.text, found)
			default:
				out.text = append(out.text, found...)
			}
			return err
		}), err
	}
}

type jsonFinder struct {
	pointer jsontext.Pointer
	depth   int
	input   bytes.Reader
	decoder jsontext.Decoder
}

// find reads a whole document, so that it never takes a value from a broken one. It returns nil if the path leads nowhere.
func (f *jsonFinder) find(document []byte) (found jsontext.Value, err error) {
	d := &f.decoder
	f.input.Reset(document)
	d.Reset(&f.input)
	for {
		parent, items := d.StackIndex(d.StackDepth())
		if kind := d.PeekKind(); d.StackDepth() != f.depth || kind == '}' || kind == ']' || parent == '{' && items%2 == 0 {
			_, err = d.ReadToken()
		} else if candidate, readErr := d.ReadValue(); readErr != nil {
			err = readErr
		} else if end := int(d.InputOffset()); d.StackPointer() == f.pointer {
			found = document[end-len(candidate) : end]
		}
		if err != nil {
			return nil, errNotJSON // the decoder's own error quotes the document
		}
		if d.StackDepth() == 0 {
			break
		}
	}
	if _, err := d.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errNotJSON
	}
	return found, nil
}
