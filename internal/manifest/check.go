package manifest

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/suggest"
)

// maxNodes stops aliases that multiply a small file into billions of values.
const maxNodes = 2_000_000

// checker walks a document beside the Go types that it must decode into. It gives errors
// a line and a suggestion, fills in variables, and notes where each table's keys stand.
type checker struct {
	path      string
	lookupEnv func(string) (string, bool)
	// lines holds each table's places, by the first key of its mapping.
	lines    map[*yaml.Node]Lines
	expanded map[*yaml.Node]bool
	fields   map[reflect.Type]map[string]reflect.Type
	visits   int
}

func (c *checker) refuse(node *yaml.Node, format string, args ...any) *fault.Error {
	return fault.Refuse("%s%s", locate(c.path, node.Line), fmt.Sprintf(format, args...))
}

func (c *checker) check(node *yaml.Node, t reflect.Type, key string, lines Lines) error {
	if c.visits++; c.visits > maxNodes {
		return c.refuse(node, "the manifest has more than %d values once its aliases are expanded", maxNodes)
	}
	if node.Alias != nil {
		node = node.Alias
	}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t == reflect.TypeFor[Table]() {
		if node.Kind == yaml.ScalarNode && node.ShortTag() != "!!null" { // a bare name
			name := *node
			*node = yaml.Node{Kind: yaml.MappingNode, Line: name.Line, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Value: "name"}, &name}}
		}
		key, lines = "", Lines{"": {Line: node.Line}}
		if len(node.Content) > 0 {
			c.lines[node.Content[0]] = lines
		}
	}
	_, isText := reflect.TypeAssert[encoding.TextUnmarshaler](reflect.New(t))
	switch {
	case node.ShortTag() == "!!null" && (t != reflect.TypeFor[UnfitPolicy]() || node.Value == ""):
		return nil
	case t == reflect.TypeFor[CommaList]():
		return c.checkSequence(node, reflect.TypeFor[List](), key, lines)
	case t.Kind() == reflect.Slice:
		return c.checkSequence(node, t, key, lines)
	case t.Kind() == reflect.Map || t.Kind() == reflect.Struct && !isText:
		return c.checkMapping(node, t, key, lines)
	case node.Kind != yaml.ScalarNode:
		return c.refuse(node, "%s takes a single value", key).Fix("Put quotes around a value that starts with { or [.")
	}
	if err := c.checkScalar(node, t); err != nil {
		return c.refuse(node, "%s: %v", key, err)
	}
	return nil
}

func (c *checker) checkSequence(node *yaml.Node, t reflect.Type, key string, lines Lines) error {
	items := node.Content
	if node.Kind == yaml.ScalarNode && t == reflect.TypeFor[List]() {
		items = []*yaml.Node{node}
	} else if node.Kind != yaml.SequenceNode {
		return c.refuse(node, "%s takes a list, such as [a, b] or lines that start with a dash", key)
	}
	for _, item := range items {
		if t.Elem().Kind() == reflect.String && item.Kind == yaml.ScalarNode {
			item.Tag = "!!str" // a column, or a value of null_values, may be called NULL
		}
		if err := c.check(item, t.Elem(), key, lines); err != nil {
			return err
		}
		lines[key+"."+item.Value] = Place{Line: item.Line}
	}
	return nil
}

func (c *checker) checkMapping(node *yaml.Node, t reflect.Type, key string, lines Lines) error {
	if node.Kind != yaml.MappingNode {
		return c.refuse(node, "%s takes keys and values%s", describeKey(key), exampleKeys(t))
	}
	fields, seen := c.fields[t]
	if !seen {
		fields = fieldsOf(t)
		c.fields[t] = fields
	}
	if cut := cutByComma(node, fields); cut != nil {
		return c.refuse(cut, "%s: a comma ends a value inside { }", describeKey(key)).Fix(`Put quotes around the value, as in {type: "decimal(18,4)"}.`)
	}
	for i := 0; i < len(node.Content); i += 2 {
		name, value := node.Content[i], node.Content[i+1]
		if name.ShortTag() == "!!merge" {
			if err := c.checkMerged(value, t, key, lines); err != nil {
				return err
			}
			continue
		}
		if name.Kind != yaml.ScalarNode {
			return c.refuse(name, "a key of %s is not a plain name", describeKey(key))
		}
		if err := c.expandOnce(name); err != nil {
			return c.refuse(name, "%s: %v", describeKey(key), err)
		}
		name.Tag = "!!str"
		inner := strings.TrimPrefix(key+"."+name.Value, ".")
		field, known := fields[name.Value]
		if t.Kind() == reflect.Map {
			field = t.Elem()
		} else if !known {
			return c.refuse(name, "unknown key %q%s", inner, suggest.Hint(name.Value, slices.Sorted(maps.Keys(fields))))
		}
		lines[inner] = Place{Line: name.Line}
		if err := c.check(value, field, inner, lines); err != nil {
			return err
		}
	}
	return nil
}

// cutByComma finds the tail of a value, such as a password, that YAML took for a key with no value.
func cutByComma(mapping *yaml.Node, fields map[string]reflect.Type) *yaml.Node {
	for i := 2; mapping.Style == yaml.FlowStyle && i < len(mapping.Content); i += 2 {
		name, value := mapping.Content[i], mapping.Content[i+1]
		if fields[name.Value] == nil && value.Kind == yaml.ScalarNode && value.Value == "" && value.Style == 0 {
			return name
		}
	}
	return nil
}

// checkMerged follows the "<<" key. The mapping is marked while it is open, to stop one that merges itself.
func (c *checker) checkMerged(value *yaml.Node, t reflect.Type, key string, lines Lines) error {
	merged := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		merged = value.Content
	}
	for _, node := range merged {
		if node.Alias != nil {
			node = node.Alias
		}
		if c.visits++; c.expanded[node] || c.visits > maxNodes {
			return c.refuse(value, "this merge never ends")
		}
		c.expanded[node] = true
		if err := c.checkMapping(node, t, key, lines); err != nil {
			return err
		}
		delete(c.expanded, node)
	}
	return nil
}

func (c *checker) checkScalar(node *yaml.Node, t reflect.Type) error {
	if err := c.expandOnce(node); err != nil {
		return err
	}
	node.Style, node.Tag = 0, "!!str"
	switch target := reflect.New(t).Interface().(type) {
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(node.Value))
	case Choice:
		return CheckChoice(target, node.Value)
	case *int, *int64:
		node.Tag = "!!int"
		n, err := strconv.ParseInt(node.Value, 10, 64)
		if err != nil || n < 0 {
			return fmt.Errorf("%q is not a whole number of 0 or more", node.Value)
		}
		node.Value = strconv.FormatInt(n, 10) // YAML would read 010 as octal
	case *float64:
		node.Tag = "!!float"
		if n, err := strconv.ParseFloat(node.Value, 64); err != nil || !(n >= 0) {
			return fmt.Errorf("%q is not a number of 0 or more", node.Value)
		}
	case *bool:
		node.Tag = ""
		if node.Decode(target) != nil {
			return fmt.Errorf("%q is neither true nor false", node.Value)
		}
	}
	return nil
}

// expandOnce leaves alone a node that an alias leads to again.
func (c *checker) expandOnce(node *yaml.Node) (err error) {
	if !c.expanded[node] {
		c.expanded[node] = true
		node.Value, err = c.expand(node.Value)
	}
	return err
}

var variable = regexp.MustCompile(`\$\$\{|\$\{([A-Za-z_]\w*)(:-[^}]*)?\}`)

// expand fills in ${NAME} and ${NAME:-fallback}, and reads $${ as ${. It runs on parsed values, so a variable cannot add keys.
func (c *checker) expand(text string) (string, error) {
	var missing error
	return variable.ReplaceAllStringFunc(text, func(reference string) string {
		if strings.HasPrefix(reference, "$$") {
			return reference[1:]
		}
		match := variable.FindStringSubmatch(reference)
		if fallback, ok := strings.CutPrefix(match[2], ":-"); ok {
			value, _ := c.lookupEnv(match[1])
			return cmp.Or(value, fallback)
		}
		value, set, err := lookUp(c.lookupEnv, match[1])
		if err != nil {
			missing = err
		} else if !set {
			missing = errors.New("the environment variable " + match[1] + " is not set")
		}
		return value
	}), missing
}

// fieldsOf returns a struct's keys, and nothing for a map.
func fieldsOf(t reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	if t.Kind() != reflect.Struct {
		return fields
	}
	for field := range t.Fields() {
		switch name, option, _ := strings.Cut(field.Tag.Get("yaml"), ","); {
		case option == "inline":
			maps.Copy(fields, fieldsOf(field.Type))
		case name != "-" && name != "":
			fields[name] = field.Type
		}
	}
	return fields
}

func describeKey(key string) string {
	if key == "" {
		return "this"
	}
	return key
}

func exampleKeys(t reflect.Type) string {
	if t.Kind() != reflect.Struct {
		return ""
	}
	return ": " + strings.Join(slices.Sorted(maps.Keys(fieldsOf(t))), ", ")
}
