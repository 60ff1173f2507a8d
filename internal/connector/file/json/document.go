package json

import (
	"errors"
	"io"
	"slices"
	"strings"

	"encoding/json/jsontext"

	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/connector/file/inferred"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/infer"
	"github.com/intact-el/intact/internal/suggest"
)

// keysShown is how many keys an error offers in place of one that is missing.
const keysShown = 20

// errStopped unwinds a walk that is no longer wanted.
var errStopped = errors.New("the read was stopped")

// document reads a file of one JSON value, or of several, as a stream.
type document struct {
	*inferred.Serial
	notation
	path        string
	recordsPath []string
	text        io.Closer
	window      *format.Window
	decoder     *jsontext.Decoder

	cutter cutter
	more   func() *infer.Block
	// started is set from the first record on.
	started bool
}

func newDocument(path string, o *options, text io.Reader, closer io.Closer) *document {
	d := &document{path: path, recordsPath: o.recordsPath, text: closer, window: format.NewWindow(path, text, o.encoding)}
	d.decoder, d.Serial = jsontext.NewDecoder(d.window, asWritten), inferred.NewSerial(path, d.walk)
	return d
}

func (d *document) Close() error {
	d.Stop()
	return d.text.Close()
}

func (d *document) Layout() string {
	if len(d.recordsPath) == 0 {
		return "JSON"
	}
	return "JSON with the records at " + strings.Join(d.recordsPath, ".")
}

func (d *document) walk(block *infer.Block, more func() *infer.Block) error {
	d.cutter.block, d.more = block, more
	for d.decoder.PeekKind() != 0 {
		if err := d.descend(d.recordsPath); err != nil {
			return err
		}
	}
	if _, err := d.decoder.ReadToken(); err != io.EOF { //nolint:errorlint // only the bare value is a clean end
		return d.explain(err)
	}
	return nil
}

// descend reads the next value, which has the records at a path. A list stands for each of its members.
func (d *document) descend(path []string) error {
	switch kind := d.decoder.PeekKind(); {
	case kind == '[' && len(path) == 0:
		return d.members(d.record)
	case kind == '[':
		return d.members(func() error { return d.descend(path) })
	case kind == 'n' && len(d.recordsPath) > 0:
		return d.skip()
	case len(path) == 0:
		return d.record()
	case kind == '{':
		return d.search(path)
	}
	if err := d.skip(); err != nil {
		return err
	}
	return d.missing(path[0], nil)
}

func (d *document) search(path []string) error {
	var others []string
	found := false
	err := d.members(func() error {
		token, err := d.token()
		if err != nil {
			return err
		}
		if key := token.String(); key == path[0] {
			found = true
			return d.descend(path[1:])
		} else if len(others) < keysShown {
			others = append(others, key)
		}
		return d.skip()
	})
	if err == nil && !found {
		return d.missing(path[0], others)
	}
	return err
}

func (d *document) missing(key string, others []string) error {
	err := fault.Refuse("%s: the value that ends here has no key %q%s", d.window.Place(d.decoder.InputOffset()), key, suggest.Hint(key, others))
	if len(others) == 0 {
		return err.Fix("Check %s.", format.RecordsOption)
	}
	slices.Sort(others)
	return err.Fix("Check %s. The keys there include: %s.", format.RecordsOption, strings.Join(others, ", "))
}

// members reads a list or an object, with a call for each member.
func (d *document) members(each func() error) error {
	_, err := d.token()
	for err == nil {
		if kind := d.decoder.PeekKind(); kind == ']' || kind == '}' || kind == 0 {
			_, err = d.token()
			break
		}
		err = each()
	}
	return err
}

// skip passes a value of any size.
func (d *document) skip() error {
	for depth := d.decoder.StackDepth(); ; {
		if _, err := d.token(); err != nil || d.decoder.StackDepth() == depth {
			return err
		}
	}
}

func (d *document) token() (jsontext.Token, error) {
	token, err := d.decoder.ReadToken()
	if err != nil {
		return token, d.explain(err)
	}
	return token, d.window.Release(d.decoder.InputOffset())
}

func (d *document) record() error {
	record, err := d.decoder.ReadValue()
	if err != nil {
		return d.explain(err)
	}
	c, end := &d.cutter, d.decoder.InputOffset()
	c.block.Size += int(end - d.window.Offset())
	position := d.window.At(end - int64(len(record)))
	if err := d.window.Release(end); err != nil {
		return err
	}
	if !d.started {
		d.started, c.values = true, record[0] != '{'
	}
	cell := c.block.Add(record, infer.Nested)
	if f := c.cut(int(cell.Start), int(cell.End), position.Line); f != nil {
		if err := c.reject(record, position, f); err != nil {
			return err
		}
	}
	if c.block.Size >= format.ChunkBytes {
		if c.block = d.more(); c.block == nil {
			return errStopped
		}
	}
	return nil
}

func (d *document) explain(err error) error {
	f := syntaxFlaw(err)
	if cause := d.window.Blame(int64(f.at), "If the records are inside it, name them with "+format.RecordsOption+"."); cause != nil {
		return cause
	}
	return f.in(d.window.Place(int64(f.at)))
}
