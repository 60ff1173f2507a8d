package manifest

import (
	"maps"
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/connector"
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
	add("transforms", slices.Sorted(maps.Keys(t.Transforms)))
	add("schema_contract.columns", slices.Sorted(maps.Keys(t.Contract.Columns)))
	add("physical_design.columns", slices.Sorted(maps.Keys(t.Design.Columns)))
	add("physical_design.order_by", t.sourceNames(t.Design.OrderBy))
	add("physical_design.cluster_by", t.sourceNames(t.Design.ClusterBy))
	for _, index := range t.Design.Indexes {
		add("physical_design.indexes.columns", t.sourceNames(index.Columns))
	}
	addOne := func(key, column string) {
		if column != "" {
			all = append(all, Mention{Key: key, Column: column, Place: t.Lines[key]})
		}
	}
	addOne("incremental_column", t.IncrementalColumn)
	addOne("partition.column", t.Partition.Column)
	addOne("backfill.column", t.Backfill.Column)
	for _, gate := range t.Quality {
		add("quality.not_null", gate.NotNull)
		add("quality.unique", gate.Unique)
		addOne("quality.accepted_values.column", gate.AcceptedValues.Column)
		addOne("quality.freshness.column", gate.Freshness.Column)
	}
	return all
}

// sourceNames leaves out the terms of a design that are expressions, or columns that only the target has.
func (t Table) sourceNames(terms []string) []string {
	renamed := slices.Collect(maps.Values(t.Rename))
	return slices.DeleteFunc(slices.Clone(terms), func(term string) bool {
		return !plainWord.MatchString(term) || slices.Contains(renamed, term) || strings.HasPrefix(term, connector.OwnPrefix)
	})
}
