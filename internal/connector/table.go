package connector

import (
	"slices"

	"github.com/intact-el/intact/internal/infer"
	"github.com/intact-el/intact/internal/types"
)

// OwnPrefix starts the name of every table and column that intact adds.
const OwnPrefix = "__intact__"

// TableName names a table. Schema is empty for the connection's own schema or database.
type TableName struct {
	Schema string `json:"schema,omitempty"`
	Name   string `json:"name"`
}

func (n TableName) String() string {
	if n.Schema == "" {
		return n.Name
	}
	return n.Schema + "." + n.Name
}

// Sibling returns the name of another table in the same schema.
func (n TableName) Sibling(name string) TableName { return TableName{Schema: n.Schema, Name: name} }

// Column is a column of a source or a target.
type Column struct {
	Name string
	// Type includes nullability. Type.Native is its spelling in DDL.
	Type types.Type

	// Logical, in a load, names the type that the values have before they land.
	Logical string

	// Inferred is set where the type comes from samples, not from metadata.
	Inferred bool
	// Spelling is set where the values are parsed from text.
	Spelling infer.Spelling
	// Generated columns are computed by the server: they can be read, but not written.
	Generated bool
	// HasDefault is set where the server fills the column when an insert leaves it out.
	HasDefault bool
	// AutoIncrement and AutoUpdated mark columns that grow with each insert, or each change.
	AutoIncrement, AutoUpdated bool
	// Settled is set for a cursor whose highest value, as Nth gives it, is below any that can still be committed.
	Settled bool
	// Indexed is set for the first column of an index.
	Indexed bool
	// LooseEquality is set where distinct values compare equal, as under a case-blind collation.
	LooseEquality bool
	// Listed is set where text is labels with commas between them, which the sink stores as a list.
	Listed bool
}

// Columns are a table's columns, in order.
type Columns []Column

// Names returns the columns' names.
func (cs Columns) Names() []string {
	names := make([]string, len(cs))
	for i, c := range cs {
		names[i] = c.Name
	}
	return names
}

// Types returns the columns' types.
func (cs Columns) Types() []types.Type {
	all := make([]types.Type, len(cs))
	for i, c := range cs {
		all[i] = c.Type
	}
	return all
}

// Texts returns the columns that a collation may compare loosely.
func (cs Columns) Texts() Columns {
	return slices.DeleteFunc(slices.Clone(cs), func(c Column) bool { return c.Type.Kind != types.Text })
}

// Declared returns a Selection.Declared that keeps a table with no types of its own, such as a file, from being read in inferred ones.
func (cs Columns) Declared() map[string]types.Type {
	declared := make(map[string]types.Type, len(cs))
	for _, column := range cs {
		column.Type.Origin = types.Origin{}
		declared[column.Name] = column.Type.OrNull(true)
	}
	return declared
}

// Index returns the position of a column, or -1.
func (cs Columns) Index(name string) int {
	return slices.IndexFunc(cs, func(c Column) bool { return c.Name == name })
}

// Table describes a table, view, query or file.
type Table struct {
	Name    TableName
	Columns Columns
	// Key is the primary key, or empty.
	Key []string
	// Location identifies the server, database and table whatever address led there,
	// so that a copy onto itself can be refused. It is empty for a query.
	Location string
}

// Design is how a new target is laid out. Expressions are in the sink's SQL.
type Design struct {
	Engine      string
	OrderBy     []string // column names or expressions
	PartitionBy string
	TTL         string
	Settings    []Setting
	Indexes     []Index
	ClusterBy   []string
}

// Setting is a table setting, with its value as the user wrote it.
type Setting struct {
	Name, Value string
}

// Index is a secondary index.
type Index struct {
	Name    string   `yaml:"name"`
	Columns []string `yaml:"columns"`
	Unique  bool     `yaml:"unique"`
	// Type is the sink's own index method, such as brin or bloom_filter.
	Type string `yaml:"type"`
}

// Only returns the columns of some names, in the order of those.
func (cs Columns) Only(names []string) (picked Columns) {
	for _, name := range names {
		if at := cs.Index(name); at >= 0 {
			picked = append(picked, cs[at])
		}
	}
	return picked
}
