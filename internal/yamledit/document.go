// Package yamledit changes a YAML document and rewrites only the lines that hold a change.
package yamledit

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Node is a value in a document. The nil Node is one that is absent.
type Node = yaml.Node

// Edit returns a document's text after a function has changed its root.
func Edit(text []byte, change func(root *Node) error) ([]byte, error) {
	before, err := Parse(text)
	if err != nil {
		return nil, err
	}
	var document Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return nil, err
	}
	after := document.Content[0]
	if err := change(after); err != nil {
		return nil, err
	}
	patched := patch(text, before, after)
	if reread, err := Parse(patched); err == nil && same(reread, after) {
		return patched, nil
	}
	return encode(&document) // an unusual layout; this keeps comments and order, but not spacing
}

// Parse returns a document's root.
func Parse(text []byte) (*Node, error) {
	var document Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return nil, err
	}
	if len(document.Content) == 0 {
		return nil, errors.New("the document is empty")
	}
	return document.Content[0], nil
}

func encode(n *Node) ([]byte, error) {
	untagMerges(n)
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(n), encoder.Close())
	return text.Bytes(), err
}

// untagMerges keeps the encoder from writing "!!merge <<".
func untagMerges(n *Node) {
	if n.Tag == "!!merge" {
		n.Tag = ""
	}
	for _, child := range n.Content {
		untagMerges(child)
	}
}

func same(a, b *Node) bool {
	return a.Kind == b.Kind && a.Value == b.Value && slices.EqualFunc(a.Content, b.Content, same)
}

// Text returns a scalar.
func Text(value string) *Node { return &Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value} }

// List returns scalars in brackets.
func List(values ...string) *Node {
	list := &Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, value := range values {
		list.Content = append(list.Content, Text(value))
	}
	return list
}

// Copy returns a node that shares nothing with n, and has neither comments nor anchors.
func Copy(n *Node) *Node {
	if n.Alias != nil {
		return Copy(n.Alias)
	}
	copied := &Node{Kind: n.Kind, Style: n.Style, Tag: n.Tag, Value: n.Value}
	for _, child := range n.Content {
		copied.Content = append(copied.Content, Copy(child))
	}
	return copied
}

// index returns the place of a key that a mapping states itself, or -1.
func index(mapping *Node, key string) int {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}

func resolved(n *Node) *Node {
	if n != nil && n.Alias != nil {
		return n.Alias
	}
	return n
}

// Get returns the value under a path of keys, through aliases and merges.
func Get(n *Node, path ...string) *Node {
	if n = resolved(n); n == nil || len(path) == 0 {
		return n
	}
	if i := index(n, path[0]); i >= 0 {
		return Get(n.Content[i+1], path[1:]...)
	}
	if i := index(n, "<<"); i >= 0 {
		merged := []*Node{n.Content[i+1]}
		if merged[0].Kind == yaml.SequenceNode {
			merged = merged[0].Content
		}
		for _, mapping := range merged {
			if found := Get(mapping, path[0]); found != nil {
				return Get(found, path[1:]...)
			}
		}
	}
	return nil
}

// Own prepares a node to be changed without changing another: an alias becomes a copy.
func Own(n *Node) error {
	if n.Anchor != "" {
		return fmt.Errorf("line %d is shared through the anchor &%s, so change it in the file", n.Line, n.Anchor)
	}
	if n.Alias != nil {
		replace(n, Copy(n.Alias))
	}
	return nil
}

// replace gives a node another value, and keeps its place and comments.
func replace(n, with *Node) {
	n.Kind, n.Style, n.Tag, n.Value, n.Content, n.Alias = with.Kind, with.Style, with.Tag, with.Value, with.Content, nil
}

// Set puts a value under a path of keys. Nil removes it, and any mapping that this leaves empty.
func Set(n, value *Node, path ...string) error {
	if err := Own(n); err != nil {
		return err
	}
	if len(path) == 0 {
		replace(n, value)
		return nil
	}
	if value == nil && Get(n, path...) == nil {
		return nil
	}
	if n.Kind != yaml.MappingNode {
		replace(n, &Node{Kind: yaml.MappingNode})
	}
	i := index(n, path[0])
	if i < 0 {
		start := &Node{Kind: yaml.MappingNode}
		if merged := Get(n, path[0]); merged != nil {
			start = Copy(merged)
		}
		i, n.Content = len(n.Content), append(n.Content, Text(path[0]), start)
	}
	if child := n.Content[i+1]; value != nil || len(path) > 1 {
		if err := Set(child, value, path[1:]...); err != nil || value != nil || len(child.Content) > 0 {
			return err
		}
	}
	removed := n.Content[i : i+2 : i+2]
	if n.Content = slices.Concat(n.Content[:i], n.Content[i+2:]); Get(n, path[0]) != nil { // a merge would bring it back
		replace(removed[1], &Node{Kind: yaml.ScalarNode, Tag: "!!null", Value: "~"})
		n.Content = slices.Insert(n.Content, i, removed...)
	}
	return nil
}
