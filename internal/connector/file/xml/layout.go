package xml

import (
	"bytes"
	"encoding/xml"
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/connector/file/markup"
	"github.com/intact-el/intact/internal/fault"
)

// layout says where the records are, and how their fields are named.
type layout struct {
	// records are the names of the elements down to a record. Where they were stated, they may start anywhere.
	records []string
	stated  bool
	// doubt is set where the root is the record only for want of a clear choice.
	doubt error
	// clashes are the names that a record has for both an attribute and an element.
	clashes map[string]bool
	// hint suggests a records_path.
	hint string
}

// shape is what the elements at one path have in the head of a file.
type shape struct {
	name       string
	children   []*shape
	byName     map[string]*shape
	attributes map[string]bool
	// parent numbers the element in which the last one stood, and count the elements at this path.
	parent, count int
	repeats       bool
}

func (s *shape) enter(start xml.StartElement) *shape {
	name := markup.Name(start.Name)
	child := s.byName[name]
	if child == nil {
		child = &shape{name: name, byName: map[string]*shape{}, attributes: map[string]bool{}}
		s.children, s.byName[name] = append(s.children, child), child
	} else if child.parent == s.count {
		child.repeats = true
	}
	child.parent, child.count = s.count, child.count+1
	for _, attribute := range start.Attr {
		if isData(attribute) {
			child.attributes[markup.Name(attribute.Name)] = true
		}
	}
	return child
}

// isPlain reports whether the elements are single values.
func (s *shape) isPlain() bool { return !s.repeats && len(s.children) == 0 }

// isList reports whether the elements only wrap others.
func (s *shape) isList() bool {
	return !s.repeats && len(s.children) == 1 && !s.children[0].isPlain()
}

// visit calls each with every shape below s, and the names that lead to it.
func (s *shape) visit(path []string, each func(*shape, []string)) {
	for _, child := range s.children {
		below := append(path, child.name) //nolint:gocritic // each does not keep it
		each(child, below)
		child.visit(below, each)
	}
}

// findLayout returns nil if the head of a file has no element. It stops at any flaw, which a read will report.
func findLayout(path string, head []byte, stated []string) *layout {
	top := &shape{byName: map[string]*shape{}}
	decoder, open := markup.NewDecoder(format.NewWindow(path, bytes.NewReader(head), format.Encoding{}), ""), []*shape{top}
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		if start, ok := token.(xml.StartElement); ok {
			depth := len(decoder.Open)
			open = append(open[:depth], open[depth-1].enter(start))
		}
	}
	if len(top.children) == 0 {
		return nil
	}
	l, root := &layout{records: stated, stated: len(stated) > 0, clashes: map[string]bool{}}, top.children[0]
	l.hint = suggestPath(top)
	switch {
	case l.stated:
	case len(root.children) == 1 && !root.children[0].isList():
		l.records = []string{root.name, root.children[0].name}
	case !slices.ContainsFunc(root.children, func(c *shape) bool { return !c.isPlain() }) && len(root.children)+len(root.attributes) > 0:
		l.records = []string{root.name}
	case len(root.children) > 0:
		l.records = []string{root.name}
		l.doubt = fault.Refuse("%s: it is not clear which elements are the records", path).
			Fix("Name them with %s%s. With --records-path /%s each file is one row.", format.RecordsOption, l.hint, root.name)
	default:
		return nil
	}
	top.visit(nil, func(s *shape, path []string) {
		if l.leadsToRecord(len(path), func(i int) string { return path[i] }) {
			for _, child := range s.children {
				l.clashes[child.name] = l.clashes[child.name] || s.attributes[child.name]
			}
		}
	})
	return l
}

// suggestPath names the outermost element that repeats.
func suggestPath(top *shape) string {
	var best []string
	top.visit(nil, func(s *shape, path []string) {
		if s.repeats && len(s.children)+len(s.attributes) > 0 && (best == nil || len(path) < len(best)) {
			best = slices.Clone(path)
		}
	})
	if best == nil {
		return ""
	}
	return ", such as --records-path /" + strings.Join(best, "/")
}

// leadsToRecord reports whether the names of some open elements end in those of the records. A step may leave a prefix out.
func (l *layout) leadsToRecord(depth int, name func(int) string) bool {
	above := depth - len(l.records)
	if above < 0 || above > 0 && !l.stated {
		return false
	}
	for i, step := range l.records {
		if written := name(above + i); written != step && written[strings.IndexByte(written, ':')+1:] != step {
			return false
		}
	}
	return true
}
