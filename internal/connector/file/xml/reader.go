package xml

import (
	"encoding/xml"
	"errors"
	"html"
	"io"
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/connector/file/inferred"
	"github.com/intact-el/intact/internal/connector/file/markup"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/infer"
)

// reader walks one file. Its layout is nil if no file so far has shown one.
type reader struct {
	*inferred.Serial
	*markup.Decoder
	layout *layout
	path   string
	text   io.Closer
	// inAttribute has the columns so far, and whether each is filled from an attribute.
	inAttribute map[string]bool
	// found is set from the first record on, and repeats once an element that is none has followed one of its name.
	found, repeats bool
	ended          xml.Name
}

func (r *reader) Close() error {
	r.Stop()
	return r.text.Close()
}

func (*reader) Notation(stated infer.Notation) infer.Notation { return stated.Nesting() }

func (r *reader) Layout() string {
	if r.layout == nil {
		return "XML"
	}
	return "XML with the records at " + strings.Join(r.layout.records, "/")
}

func (r *reader) walk(block *infer.Block, more func() *infer.Block) error {
	if r.layout != nil && r.layout.doubt != nil && block.Whole == "" {
		return r.layout.doubt
	}
	r.inAttribute = map[string]bool{}
	for block != nil {
		token, err := r.Token()
		if errors.Is(err, io.EOF) {
			return r.checkFound()
		}
		switch t := token.(type) {
		case xml.StartElement:
			err, r.ended = r.enter(block, t), xml.Name{}
		case xml.EndElement:
			r.ended = t.Name
		case xml.CharData:
			if !markup.IsSpace(t) && (r.layout == nil || !r.layout.stated) {
				err = r.leftOut("the text")
			}
		}
		if err != nil {
			return err
		}
		block.Size += int(r.End() - r.Offset())
		if err := r.Release(r.End()); err != nil {
			return err
		}
		if block.Size >= format.ChunkBytes {
			block = more()
		}
	}
	return nil
}

// enter reads an element to its end if it is a record.
func (r *reader) enter(block *infer.Block, start xml.StartElement) error {
	l, depth := r.layout, len(r.Open)
	switch {
	case l != nil && l.leadsToRecord(depth, func(i int) string { return markup.Name(r.Open[i].Name) }):
		r.found = true
		return r.record(block, start)
	case l != nil && l.stated, depth == 1 && (l == nil || markup.Name(start.Name) == l.records[0]):
		r.repeats = r.repeats || start.Name == r.ended
		return nil
	}
	return r.leftOut("<" + markup.Name(start.Name) + ">")
}

func (r *reader) leftOut(what string) error {
	return fault.Refuse("%s: %s is not like the records around it, and would be left out", r.Place(r.Start), what).
		Fix("Name the elements that are records with %s.", format.RecordsOption)
}

// checkFound refuses a stated path that leads nowhere, in a file that has a list elsewhere.
func (r *reader) checkFound() error {
	if l := r.layout; r.found || l == nil || !l.stated || !r.repeats {
		return nil
	}
	return fault.Refuse("%s has no element %s", r.path, strings.Join(r.layout.records, "/")).Fix("Check %s%s.", format.RecordsOption, r.layout.hint)
}

func (r *reader) record(block *infer.Block, start xml.StartElement) error {
	from, line := r.Start, r.At(r.Start).Line
	if block.Whole != "" {
		return r.whole(block, start, line)
	}
	e, err := readElement(r.Decoder, start)
	if err != nil {
		return err
	}
	for _, attribute := range e.attributes {
		name := attribute.name
		if r.layout.clashes[name] {
			name = "@" + name
		}
		if err := r.set(block, from, name, true, block.Add(attribute.text, infer.Quoted)); err != nil {
			return err
		}
	}
	e.children = append(e.children, e.inline...)
	for _, group := range e.groups() {
		if err := r.set(block, from, group[0].name, false, addElements(block, group)); err != nil {
			return err
		}
	}
	if !markup.IsSpace(e.text) {
		if err := r.set(block, from, e.name, true, block.Add(e.text, infer.Quoted)); err != nil {
			return err
		}
	}
	block.EndRecord(line)
	return nil
}

func (r *reader) set(block *infer.Block, from int64, name string, attribute bool, cell infer.Cell) error {
	was, known := r.inAttribute[name]
	if !known {
		if r.inAttribute[name] = attribute; len(r.inAttribute) > format.MaxColumns {
			return format.TooWide(r.path)
		}
	}
	if _, repeated := block.Set(block.Index([]byte(name)), cell); repeated || known && was != attribute {
		return fault.Fail("%s: %q names two things in the records, such as an attribute and an element", r.Place(from), name).Fix("Rename one, or %s.", keepWhole)
	}
	return nil
}

// addElements returns the cell of a record's children that have one name.
func addElements(block *infer.Block, group []*element) infer.Cell {
	switch first := group[0]; {
	case len(group) > 1 || !first.isValue():
		start := len(block.Data)
		block.Data = appendGroup(block.Data, group)
		return block.Since(start, infer.Nested)
	case first.null:
		return infer.Cell{}
	default:
		return block.Add(first.text, infer.Quoted)
	}
}

// whole adds a record as it is written, with the namespaces that it takes from the elements around it.
func (r *reader) whole(block *infer.Block, start xml.StartElement, line int) error {
	from, depth := r.Start, len(r.Open)
	var inherited []xml.Attr
	for _, outer := range slices.Backward(r.Open[:depth-1]) {
		for _, attribute := range outer.Attr {
			same := func(other xml.Attr) bool { return other.Name == attribute.Name }
			if declaresNamespace(attribute) && !slices.ContainsFunc(inherited, same) && !slices.ContainsFunc(start.Attr, same) {
				inherited = append(inherited, attribute)
			}
		}
	}
	for len(r.Open) >= depth {
		if _, err := r.Token(); err != nil {
			return err
		}
	}
	text, first := r.Until(r.End())[from-r.Offset():], len(block.Data)
	tag := len("<") + len(markup.Name(start.Name))
	block.Data = append(block.Data, text[:tag]...)
	for _, attribute := range inherited {
		block.Data = append(block.Data, " "+markup.Name(attribute.Name)+`="`+html.EscapeString(attribute.Value)+`"`...)
	}
	block.Data = append(block.Data, text[tag:]...)
	block.Set(0, block.Since(first, infer.String))
	block.EndRecord(line)
	return nil
}
