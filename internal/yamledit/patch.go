package yamledit

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// patcher rewrites lines in place, so that the numbers of the others hold.
type patcher struct {
	lines   []string
	newline string
}

// patch returns the text of before, changed to say what after does. Nodes that both have share their places.
func patch(text []byte, before, after *Node) []byte {
	p := &patcher{newline: "\n"}
	if strings.Contains(string(text), "\r\n") {
		p.newline = "\r\n"
	}
	p.lines = slices.Collect(strings.Lines(strings.TrimSuffix(string(text), p.newline) + p.newline))
	p.block(before, after, len(p.lines))
	return []byte(strings.Join(p.lines, ""))
}

func isBlock(n *Node) bool { return len(n.Content) > 0 && n.Style&yaml.FlowStyle == 0 }

// entry is a key and its value, or an item.
type entry []*Node

func entries(n *Node) (all []entry) {
	size := 1
	if n.Kind == yaml.MappingNode {
		size = 2
	}
	for nodes := range slices.Chunk(n.Content, size) {
		all = append(all, nodes)
	}
	return all
}

func (e entry) value() *Node { return e[len(e)-1] }

// block patches a mapping or sequence that ends before a line, entry by entry. It reports false if it must be written whole.
func (p *patcher) block(before, after *Node, limit int) bool {
	if !isBlock(before) || !isBlock(after) || before.Kind != after.Kind {
		return false
	}
	old, now := entries(before), entries(after)
	first := old[0][0]
	if first.Line > len(p.lines) || old[len(old)-1][0].Line > limit {
		return false // lines end in something rare
	}
	margin := first.Column - 1
	if before.Kind == yaml.SequenceNode {
		margin = max(strings.Index(p.lines[first.Line-1], "-"), 0)
	}
	// The first entry may share its line with the dash of an item.
	lead := p.lines[first.Line-1][:min(margin, len(p.lines[first.Line-1]))]
	if strings.TrimSpace(lead) != "" && now[0][0].Line != first.Line {
		return false
	}
	indent := strings.Repeat(" ", margin)
	for i, was := range old {
		start, end := was[0].Line-1, limit
		if i+1 < len(old) {
			end = old[i+1][0].Line - 1
		}
		end = p.withoutComments(start, end)
		if len(now) == 0 || now[0][0].Line != was[0].Line {
			clear(p.lines[start:end])
			continue
		}
		if !same(was.value(), now[0].value()) && !p.block(was.value(), now[0].value(), end) {
			clear(p.lines[start:end])
			p.lines[start] = p.spell(after.Kind, now[0], lead, indent)
		}
		now, lead = now[1:], indent
		for ; len(now) > 0 && now[0][0].Line == 0; now = now[1:] {
			p.lines[end-1] += p.spell(after.Kind, now[0], indent, indent)
		}
	}
	for _, added := range now {
		p.lines[p.withoutComments(old[len(old)-1][0].Line-1, limit)-1] += p.spell(after.Kind, added, indent, indent)
	}
	return true
}

// withoutComments moves the end of an entry back over blank lines and comments, which belong to what follows.
func (p *patcher) withoutComments(start, end int) int {
	for ; end > start+1; end-- {
		if line := strings.TrimSpace(p.lines[end-1]); line != "" && line[0] != '#' {
			break
		}
	}
	return max(end, start+1)
}

// spell returns an entry's lines, without the comments above and below, which are still in the text.
func (p *patcher) spell(kind yaml.Kind, e entry, lead, indent string) string {
	bare := make([]*Node, len(e))
	for i, n := range e {
		bare[i] = new(*n)
		bare[i].HeadComment, bare[i].FootComment = "", ""
	}
	// The encoder drops the comment beside a scalar that has become a mapping.
	if n := bare[0]; kind == yaml.SequenceNode && isBlock(n) && n.LineComment != "" {
		n.Content[min(1, len(n.Content)-1)].LineComment, n.LineComment = n.LineComment, ""
	}
	text, _ := encode(&Node{Kind: kind, Content: bare}) // Edit reads the result back
	var spelt strings.Builder
	for line := range strings.Lines(string(text)) {
		spelt.WriteString(lead + strings.TrimSuffix(line, "\n") + p.newline)
		lead = indent
	}
	return spelt.String()
}
