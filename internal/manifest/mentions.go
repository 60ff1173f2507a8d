package manifest

import (
	"maps"
	"slices"
)

// Mention is a source column that an entry names.
type Mention struct {
	Key, Column string
	Place       Place
}

// Mentions lists every source column that the entry names, so that a misspelt one is never ignored.
func (t Table) Mentions() []Mention {
	var all []Mention
	add := func(key string, columns []string) {
		for _, column := range columns {
			all = append(all, Mention{Key: key, Column: column, Place: t.Lines[key+"."+column]})
		}
	}
	add("columns", t.Columns)
	add("exclude_columns", t.ExcludeColumns)
	add("unique_key", t.UniqueKey)
	add("rename", slices.Sorted(maps.Keys(t.Rename)))
	add("schema_contract.columns", slices.Sorted(maps.Keys(t.Contract.Columns)))
	add("physical_design.columns", slices.Sorted(maps.Keys(t.Design.Columns)))
	return all
}
