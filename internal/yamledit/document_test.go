package yamledit

import (
	"strings"
	"testing"
)

const sample = `# The shop.
source:
    url: ${SHOP}      # aligned

base: &base {rename: {a: b}}
tables:
-   name: orders   # busy
    rename:
        total: sum # cents

        # about x
        x: y

    where: |
      a > 1
# between
-   <<: *base
    name: items
# the end
`

func TestOnlyChangedLinesAreRewritten(t *testing.T) {
	for _, c := range []struct {
		name     string
		table    int
		value    *Node
		path     string
		old, new string
	}{
		{"a scalar keeps its comment", 0, Text("eur"), "rename total", "total: sum # cents", "total: eur # cents"},
		{"a key follows its siblings", 0, Text("null"), "rename z", "x: y\n", "x: y\n        z: \"null\"\n"},
		{"a mapping is made", 0, List("id"), "design order_by", "a > 1\n", "a > 1\n    design:\n      order_by: [id]\n"},
		{"the first key keeps its dash", 0, Text("sales"), "name", "name: orders   # busy", "name: sales # busy"},
		{"a removal leaves comments", 0, nil, "rename x", "        x: y\n", ""},
		{"what is absent is not removed", 0, nil, "design order_by", "", ""},
		{"a merged value is copied", 1, Text("d"), "rename c", "items\n", "items\n    rename: {a: b, c: d}\n"},
		{"a merged value stays removed", 1, nil, "rename a", "items\n", "items\n    rename: ~\n"},
	} {
		for _, newline := range []string{"\n", "\r\n"} {
			got, err := Edit([]byte(strings.ReplaceAll(sample, "\n", newline)), func(root *Node) error {
				return Set(Get(root, "tables").Content[c.table], c.value, strings.Fields(c.path)...)
			})
			if want := strings.ReplaceAll(strings.Replace(sample, c.old, c.new, 1), "\n", newline); err != nil || string(got) != want {
				t.Errorf("%s: %v\n%s", c.name, err, got)
			}
		}
	}
}

func TestAnAnchorIsNotChangedForAllItsUsers(t *testing.T) {
	if _, err := Edit([]byte(sample), func(root *Node) error { return Set(root, Text("c"), "base", "rename", "a") }); err == nil {
		t.Error("it was")
	}
}

func TestAnyTextStaysText(t *testing.T) {
	for _, text := range []string{"a: b", "'x' || y", "f(a, b)", "two\nlines", "# no", "*star", " padded ", "010", "}"} {
		for _, document := range []string{sample, `{base: {}}`} {
			edited, err := Edit([]byte(document), func(root *Node) error { return Set(root, Text(text), "source", text) })
			if root, _ := Parse(edited); err != nil || Get(root, "source", text) == nil || Get(root, "source", text).Value != text {
				t.Errorf("%q: %v\n%s", text, err, edited)
			}
		}
	}
}
