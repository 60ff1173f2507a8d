package xml

import (
	"bytes"
	"encoding/xml"

	"encoding/json/jsontext"

	"github.com/intact-el/intact/internal/connector/file/markup"
)

// element is a part of a record. An attribute has only a name and a text.
type element struct {
	name                 string
	attributes, children []*element
	// text has the markup too where words stand between children, since only that keeps their order.
	text []byte
	// inline are such children, which a record has as columns all the same.
	inline []*element
	null   bool
}

func declaresNamespace(a xml.Attr) bool {
	return a.Name.Space == "xmlns" || a.Name == xml.Name{Local: "xmlns"}
}

func saysNil(a xml.Attr) bool { return a.Name.Local == "nil" && a.Name.Space != "" }

func isData(a xml.Attr) bool { return !declaresNamespace(a) && !saysNil(a) }

// readElement reads up to the end of the element that has just started.
func readElement(d *markup.Decoder, start xml.StartElement) (*element, error) {
	e, inside := &element{name: markup.Name(start.Name)}, d.End()
	for _, attribute := range start.Attr {
		if isData(attribute) {
			e.attributes = append(e.attributes, &element{name: markup.Name(attribute.Name), text: []byte(attribute.Value)})
		} else if saysNil(attribute) {
			e.null = attribute.Value == "true" || attribute.Value == "1"
		}
	}
	for {
		token, err := d.Token()
		if err != nil {
			return nil, err
		}
		switch t := token.(type) {
		case xml.CharData:
			e.text = append(e.text, t...)
		case xml.StartElement:
			child, err := readElement(d, t)
			if err != nil {
				return nil, err
			}
			e.children = append(e.children, child)
		case xml.EndElement:
			if len(e.children) > 0 && markup.IsSpace(e.text) {
				e.text = nil
			} else if len(e.children) > 0 {
				e.text, e.inline, e.children = bytes.Clone(d.Until(d.Start)[inside-d.Offset():]), e.children, nil
			}
			e.null = e.null && len(e.text) == 0
			return e, nil
		}
	}
}

func (e *element) isValue() bool { return len(e.attributes)+len(e.children) == 0 }

// groups returns the children by name, in the order in which the names first appear.
func (e *element) groups() (groups [][]*element) {
	indexes := make(map[string]int, len(e.children))
	for _, child := range e.children {
		index, known := indexes[child.name]
		if !known {
			index, indexes[child.name], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[index] = append(groups[index], child)
	}
	return groups
}

// appendGroup writes the elements of one name as JSON: several as a list.
func appendGroup(dst []byte, group []*element) []byte {
	if len(group) == 1 {
		return group[0].appendJSON(dst)
	}
	dst = append(dst, '[')
	for _, e := range group {
		dst = append(e.appendJSON(dst), ',')
	}
	return append(dst[:len(dst)-1], ']')
}

func (e *element) appendJSON(dst []byte) []byte {
	switch {
	case e.isValue() && e.null:
		return append(dst, "null"...)
	case e.isValue():
		return appendString(dst, e.text)
	}
	dst = append(dst, '{')
	for _, attribute := range e.attributes {
		dst = append(appendString(appendKey(dst, "@"+attribute.name), attribute.text), ',')
	}
	for _, group := range e.groups() {
		dst = append(appendGroup(appendKey(dst, group[0].name), group), ',')
	}
	if len(e.text) > 0 {
		dst = append(appendString(appendKey(dst, "#text"), e.text), ',')
	}
	return append(dst[:len(dst)-1], '}')
}

func appendKey(dst []byte, key string) []byte { return append(appendString(dst, []byte(key)), ':') }

func appendString(dst, text []byte) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // the encoding is checked at the end of the record
	return dst
}
