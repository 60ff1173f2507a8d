package editor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/yamledit"
)

// edit sets one thing about a table or its column. An empty Value goes back to the default.
type edit struct {
	Table   string `json:"table"`
	Column  string `json:"column"`
	Setting string `json:"setting"`
	Value   string `json:"value"`
	// On is the value of the settings include and key.
	On bool `json:"on"`
}

// path returns the keys, within a table's entry, of a setting that is a scalar.
func (e edit) path(sink string) []string {
	switch e.Setting {
	case "strategy", "incremental_column", "filter":
		return []string{e.Setting}
	case "enforcement":
		return []string{"schema_contract", e.Setting}
	case "rename", "transforms", "computed":
		return []string{e.Setting, e.Column}
	case "type", "on_unfit":
		return []string{"schema_contract", "columns", e.Column, e.Setting}
	case "target_type":
		return []string{"physical_design", "columns", e.Column, e.Setting, sink}
	}
	return nil
}

// check keeps the page from reading the environment, where the secrets are.
func (e edit) check() error {
	if strings.Contains(e.Column, "${") || strings.Contains(e.Value, "${") {
		return errors.New("a name or value with ${ can be changed only in the file")
	}
	return nil
}

func (s *Server) edit(ctx context.Context, e edit) (status, error) {
	t, err := s.open(ctx, e.Table)
	if err = cmp.Or(err, e.check()); err != nil {
		return status{}, err
	}
	return s.changing(func() error {
		return s.draft.apply(func(v *version) ([]byte, error) {
			return yamledit.Edit(v.text, func(root *yaml.Node) error {
				entry, err := ownEntry(root, v.manifest, t.request.Job)
				if err != nil {
					return err
				}
				return entry.apply(e, t)
			})
		})
	})(ctx, nothing{})
}

// entry is a table's mapping under tables, and what it means with the defaults.
type entry struct {
	node, defaults *yaml.Node
	manifest.Table
}

// findEntry returns the place under tables of the entry that governs a job, or -1 if only the defaults do.
func findEntry(m *manifest.Manifest, job manifest.Job) int {
	if i := slices.IndexFunc(m.Tables, func(t manifest.Table) bool { return job.Globbed && t.Query == "" && t.Name == job.Label() }); i >= 0 {
		return i // an edit has named it
	}
	return slices.IndexFunc(m.Tables, func(t manifest.Table) bool { return t.Name == job.Name && t.Query == job.Query && t.Into == job.Into })
}

func entryOf(root *yaml.Node, m *manifest.Manifest, job manifest.Job) entry {
	found := entry{defaults: yamledit.Get(root, "defaults"), Table: m.Defaults}
	if i := findEntry(m, job); i >= 0 {
		found.node, found.Table = yamledit.Get(root, "tables").Content[i], m.Tables[i]
	}
	return found
}

// ownEntry returns an entry that serves only the job. A table that a glob matched gets a copy of the glob's.
func ownEntry(root *yaml.Node, m *manifest.Manifest, job manifest.Job) (entry, error) {
	own := entryOf(root, m, job)
	if own.node == nil && len(m.Tables) > 0 {
		return own, fmt.Errorf("the manifest no longer has the table %q", job.Label())
	}
	if own.node == nil {
		own.node = yamledit.Text("*")
		if err := yamledit.Set(root, &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{own.node}}, "tables"); err != nil {
			return own, err
		}
	}
	if job.Globbed && own.Name != job.Label() {
		own.node = yamledit.Copy(own.node)
		tables := yamledit.Get(root, "tables")
		tables.Content = append(tables.Content, own.node)
		return own, yamledit.Set(own.node, literal(job.Label()), "name")
	}
	if err := yamledit.Own(own.node); err != nil || own.node.Kind == yaml.MappingNode {
		return own, err
	}
	return own, yamledit.Set(own.node, yamledit.Copy(own.node), "name")
}

// literal returns a name as a value in which no variable is filled in.
func literal(name string) *yaml.Node { return yamledit.Text(strings.ReplaceAll(name, "${", "$${")) }

// stated returns a setting as the file spells it, with its variables.
func (n entry) stated(path ...string) string {
	if value := cmp.Or(yamledit.Get(n.node, path...), yamledit.Get(n.defaults, path...)); value != nil {
		return value.Value
	}
	return ""
}

func (n entry) apply(e edit, t *openTable) error {
	switch path := e.path(t.request.Pair.Sink); {
	case e.Setting == "include":
		if e.On && len(n.Columns) > 0 && n.Computed[e.Column] == "" {
			if err := n.list("columns", n.Columns, e.Column, true); err != nil {
				return err
			}
		}
		return n.list("exclude_columns", n.ExcludeColumns, e.Column, !e.On)
	case e.Setting == "key" && len(n.UniqueKey) > 0:
		return n.list("unique_key", n.UniqueKey, e.Column, e.On)
	case e.Setting == "key" && !e.On && slices.Equal(t.key, []string{e.Column}):
		return errors.New("the primary key is the default; pick the new key first")
	case e.Setting == "key":
		return n.list("unique_key", t.key, e.Column, e.On)
	case path == nil:
		return fmt.Errorf("there is no setting %q", e.Setting)
	case e.Value != "":
		return yamledit.Set(n.node, yamledit.Text(e.Value), path...)
	case yamledit.Get(n.node, path...) == nil && n.stated(path...) != "":
		return fmt.Errorf("%s is stated under defaults, for every table, so remove it in the file", strings.Join(path, "."))
	case e.Setting == "computed":
		return n.removeColumn(e, t.request.Pair.Sink)
	default:
		return yamledit.Set(n.node, nil, path...)
	}
}

// removeColumn drops a computed column, and the settings that would be left naming nothing.
func (n entry) removeColumn(e edit, sink string) error {
	err := errors.Join(n.list("exclude_columns", n.ExcludeColumns, e.Column, false), n.list("unique_key", n.UniqueKey, e.Column, false))
	for _, e.Setting = range []string{"computed", "rename", "type", "on_unfit", "target_type"} {
		err = errors.Join(err, yamledit.Set(n.node, nil, e.path(sink)...))
	}
	return err
}

// list adds a column to a list that now holds some names, or removes it. The other items keep their spelling.
func (n entry) list(key string, names []string, column string, listed bool) error {
	if slices.Contains(names, column) == listed {
		return nil
	}
	list := yamledit.List()
	if own := yamledit.Get(n.node, key); own != nil && own.Kind == yaml.SequenceNode && len(own.Content) == len(names) {
		list.Style, list.Content = own.Style, slices.Clone(own.Content)
	}
	for _, name := range names[len(list.Content):] {
		list.Content = append(list.Content, literal(name))
	}
	if i := slices.Index(names, column); i >= 0 {
		list.Content = slices.Delete(list.Content, i, i+1)
	} else {
		list.Content = append(list.Content, literal(column))
	}
	if len(list.Content) == 0 && yamledit.Get(n.defaults, key) == nil {
		list = nil
	}
	return yamledit.Set(n.node, list, key)
}
