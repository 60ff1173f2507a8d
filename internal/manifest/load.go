package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/intact-el/intact/internal/fault"
)

// MaxFileSize is far above a manifest that names ten thousand tables.
const MaxFileSize = 16 << 20

// Load reads a manifest file, with ${NAME} taken from the environment.
func Load(path string) (*Manifest, error) {
	text, err := read(path)
	if err != nil {
		return nil, err
	}
	return Parse(text, path, os.LookupEnv)
}

func read(path string) ([]byte, error) {
	if strings.Contains(path, "://") {
		return nil, fault.Refuse("this command takes a manifest file, not an address").Fix("To move tables between two addresses, use intact copy SOURCE SINK.")
	}
	text, err := readFile(path)
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fault.Refuse("cannot read the manifest %s: %w", path, pathError.Err)
	}
	if len(text) > MaxFileSize {
		return nil, fault.Refuse("%s is larger than %d MiB, so it is not a manifest", path, MaxFileSize>>20)
	}
	return text, nil
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, MaxFileSize+1))
}

// parseYAML returns the root of a file's only document.
func parseYAML(text []byte, path string) (*yaml.Node, error) {
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(&document)
	if err == nil {
		err = decoder.Decode(&second)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		reason := strings.TrimPrefix(err.Error(), "yaml: ")
		if strings.Contains(reason, "unknown anchor") { // its name may be the rest of a password
			reason = "a value starts with *, but names no anchor"
		}
		return nil, fault.Refuse("%s is not valid YAML: %s", path, reason).
			Fix(`Indent with spaces, and put quotes around a value that starts with * or {, or that holds ": ".`)
	}
	if len(document.Content) == 0 {
		return nil, fault.Refuse("%s is empty", path).Fix("A manifest needs source.url and sink.url; intact init SOURCE SINK writes one.")
	}
	if len(second.Content) > 0 && second.Content[0].ShortTag() != "!!null" {
		return nil, fault.Refuse("%sa second document starts here", locate(path, second.Line)).Fix("Give each manifest a file of its own.")
	}
	return document.Content[0], nil
}

// Parse reads a manifest's text. Path appears in errors, and anchors relative file addresses.
func Parse(text []byte, path string, lookupEnv func(string) (string, bool)) (*Manifest, error) {
	root, err := parseYAML(text, path)
	if err != nil {
		return nil, err
	}
	checker := &checker{
		path: path, lookupEnv: lookupEnv,
		lines: map[*yaml.Node]Lines{}, expanded: map[*yaml.Node]bool{}, fields: map[reflect.Type]map[string]reflect.Type{},
	}
	places := Lines{}
	if err := checker.check(root, reflect.TypeFor[Manifest](), "", places); err != nil {
		return nil, err
	}
	m, err := decode(root, checker.lines)
	if err != nil {
		return nil, fault.Refuse("%s: %s", path, strings.TrimSpace(strings.TrimPrefix(err.Error(), "yaml: unmarshal errors:")))
	}
	m.Path = path
	// A list whose entries have all been commented out must not come to mean every table.
	if place, stated := places["tables"]; stated && len(m.Tables) == 0 {
		return nil, fault.Refuse("%stables is empty", m.Locate(place)).Fix(`Name some, or write tables: ["*"] for all.`)
	}
	return m, m.Check()
}

// decode lays each table's keys over the defaults.
func decode(root *yaml.Node, lines map[*yaml.Node]Lines) (*Manifest, error) {
	var (
		m     Manifest
		nodes struct {
			Defaults yaml.Node   `yaml:"defaults"`
			Tables   []yaml.Node `yaml:"tables"`
		}
	)
	if err := errors.Join(root.Decode(&m), root.Decode(&nodes)); err != nil {
		return nil, err
	}
	linesOf := func(node *yaml.Node) Lines {
		if node.Alias != nil {
			node = node.Alias
		}
		if len(node.Content) == 0 {
			return nil
		}
		return lines[node.Content[0]]
	}
	m.Defaults.Lines = Lines{}
	for key, place := range linesOf(&nodes.Defaults) {
		place.Shared = true
		m.Defaults.Lines[key] = place
	}
	m.Tables = make([]Table, len(nodes.Tables))
	for i, node := range nodes.Tables {
		table := &m.Tables[i]
		if err := errors.Join(nodes.Defaults.Decode(table), node.Decode(table)); err != nil {
			return nil, err
		}
		table.Lines = maps.Clone(m.Defaults.Lines)
		maps.Copy(table.Lines, linesOf(&node))
	}
	return &m, nil
}

// Check refuses a manifest whose keys, each valid alone, do not make a whole.
func (m *Manifest) Check() error {
	for role, endpoint := range m.Endpoints() {
		if (endpoint.URL == "") == (endpoint.ConnectionID == "") {
			return fault.Refuse("%s%s needs exactly one of url and connection_id", m.Locate(Place{}), role)
		}
		if endpoint.SSH != nil {
			if err := endpoint.SSH.Check(); err != nil {
				return fault.Refuse("%s%s.ssh: %w", m.Locate(Place{}), role, err)
			}
		}
	}
	if m.Sink.MaxRowsPerSecond > 0 {
		return fault.Refuse("%smax_rows_per_second limits reading", m.Locate(Place{})).Fix("Put it under source.")
	}
	if m.Defaults.Name != "" || m.Defaults.Query != "" {
		return fault.Refuse("%sdefaults cannot have a name or a query", m.Locate(m.Defaults.Lines[""])).Fix("Put it in an entry under tables.")
	}
	if m.Workers > MaxWorkers {
		return fault.Refuse("workers is %d; the most is %d", m.Workers, MaxWorkers)
	}
	for _, table := range m.Tables {
		at := m.Locate(table.Lines[""])
		switch {
		case table.Name == "" && table.Query == "":
			return fault.Refuse("%sa table needs a name or a query", at)
		case table.Name == "" && (table.Into == "" || strings.Contains(table.Into, "{table}")):
			return fault.Refuse("%sa query has no name for its target to take", at).Fix("Name the target with --into NAME, or into: NAME.")
		}
	}
	return nil
}

// MaxWorkers bounds the workers key.
const MaxWorkers = 256

// Place is where a key stands in a manifest file. Its Line is 0 for a flag.
type Place struct {
	Line int
	// Shared is set under defaults, where a key serves many tables.
	Shared bool
}

// Lines maps the keys of a table's entry, such as "rename.total" or "columns.id", to their places.
// The empty key is the entry itself.
type Lines map[string]Place

// Locate returns "file:line: ", to start a message, or "" if there is no file.
func (m *Manifest) Locate(place Place) string { return locate(m.Path, place.Line) }

func locate(path string, line int) string {
	switch {
	case path == "":
		return ""
	case line == 0:
		return path + ": "
	}
	return fmt.Sprintf("%s, line %d: ", path, line)
}
