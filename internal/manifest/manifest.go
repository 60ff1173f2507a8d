// Package manifest holds what a user asks for: two endpoints, and the tables to move between them.
package manifest

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/tunnel"
)

// Manifest is a file of the user's, or the flags of copy.
type Manifest struct {
	Source Endpoint `yaml:"source"`
	Sink   Endpoint `yaml:"sink"`
	// Defaults is already merged into each of Tables.
	Defaults      Table    `yaml:"defaults"`
	ExcludeTables []string `yaml:"exclude_tables"`
	Tables        []Table  `yaml:"tables"`
	// Secrets holds the keys of keyed hashes, by name.
	Secrets map[string]string `yaml:"secrets"`

	Workers int      `yaml:"workers"`
	Memory  Size     `yaml:"memory"`
	Timeout Duration `yaml:"timeout"`

	// Path is the file that it was read from, or empty.
	Path string `yaml:"-"`
}

// Endpoint is a source or a sink.
type Endpoint struct {
	URL            string          `yaml:"url"`
	ConnectionID   string          `yaml:"connection_id"`
	SSH            *tunnel.Config  `yaml:"ssh"`
	MaxConnections int             `yaml:"max_connections"`
	Options        EndpointOptions `yaml:"options"`
	// MaxRowsPerSecond is shared by all of a source's readers; 0 is no limit.
	MaxRowsPerSecond int `yaml:"max_rows_per_second"`
}

// EndpointOptions tune how an endpoint is read or written.
type EndpointOptions struct {
	TypeFidelity          Fidelity `yaml:"type_fidelity"`
	ExportFormat          string   `yaml:"export_format"`
	connector.FileOptions `yaml:",inline"`
	connector.APIOptions  `yaml:",inline"`

	OnChangedFile connector.ChangedFile `yaml:"on_changed_file"`
	MinAge        Duration              `yaml:"min_age"`
}

// Table is one entry under tables: a name, a glob or a query, and how to move it.
type Table struct {
	Name  string `yaml:"name"`
	Query string `yaml:"query"`
	Into  string `yaml:"into"`

	Strategy          Strategy   `yaml:"strategy"`
	UniqueKey         List       `yaml:"unique_key"`
	AllowEmpty        bool       `yaml:"allow_empty"`
	MaterializedViews ViewPolicy `yaml:"materialized_views"`
	Timeout           Duration   `yaml:"timeout"`
	Retries           *int       `yaml:"retries"`

	IncrementalColumn string       `yaml:"incremental_column"`
	Lookback          Duration     `yaml:"lookback"`
	ChunkRows         int64        `yaml:"chunk_rows"`
	DeletePolicy      DeletePolicy `yaml:"delete_policy"`
	DeletedWhen       string       `yaml:"deleted_when"`
	ReconcileEvery    Duration     `yaml:"reconcile_every"`
	MergePolicy       MergePolicy  `yaml:"merge_policy"`
	Scope             string       `yaml:"scope"`
	Partition         Range        `yaml:"partition"`
	Backfill          Chunks       `yaml:"backfill"`
	Lineage           bool         `yaml:"lineage"`
	Quality           []Gate       `yaml:"quality"`

	Where          string            `yaml:"where"`
	Columns        List              `yaml:"columns"`
	ExcludeColumns List              `yaml:"exclude_columns"`
	Rename         map[string]string `yaml:"rename"`

	// Transforms and Computed hold an expression for each column. All of them, and Filter, read the source's values.
	Transforms map[string]string `yaml:"transforms"`
	Computed   map[string]string `yaml:"computed"`
	Filter     string            `yaml:"filter"`

	Contract  Contract  `yaml:"schema_contract"`
	Design    Design    `yaml:"physical_design"`
	Evolution Evolution `yaml:"schema_evolution"`

	// Lines locates the entry's keys in the file.
	Lines Lines `yaml:"-"`
	// Scratch marks a table of intact's own, which no listing shows and whose name is reserved.
	Scratch bool `yaml:"-"`
}

// NamedStrategy returns the strategy, or the default.
func (t Table) NamedStrategy() Strategy { return cmp.Or(t.Strategy, FullRefresh) }

// ComputedNames returns the computed columns in the order of their lines, and those of one line by name.
func (t Table) ComputedNames() []string {
	return slices.SortedFunc(maps.Keys(t.Computed), func(a, b string) int {
		return cmp.Or(t.Lines["computed."+a].Line-t.Lines["computed."+b].Line, cmp.Compare(a, b))
	})
}

// ChecksHash reports whether staging is to be read back and compared with what was written.
func (t Table) ChecksHash() bool {
	return slices.ContainsFunc(t.Quality, func(gate Gate) bool { return gate.TypedHash })
}

// Range is the values of a column from From to To, both included.
type Range struct {
	Column string `yaml:"column"`
	From   string `yaml:"from"`
	To     string `yaml:"to"`
}

// Chunks cuts a range into steps, each loaded by the inner strategy.
type Chunks struct {
	Range `yaml:",inline"`
	Step  string        `yaml:"step"`
	Inner InnerStrategy `yaml:"inner"`
}

// Gate is a check that staged rows must pass.
type Gate struct {
	// RowCount is always checked. The key lets a manifest say so.
	RowCount       bool           `yaml:"row_count"`
	MinRows        int64          `yaml:"min_rows"`
	NotNull        List           `yaml:"not_null"`
	Unique         List           `yaml:"unique"`
	AcceptedValues AcceptedValues `yaml:"accepted_values"`
	Freshness      Freshness      `yaml:"freshness"`
	TypedHash      bool           `yaml:"typed_hash"`
	SQL            string         `yaml:"sql"`
}

// AcceptedValues lists all that a column may hold, NULL aside.
type AcceptedValues struct {
	Column string `yaml:"column"`
	Values List   `yaml:"values"`
}

// Freshness bounds the age of a column's newest value.
type Freshness struct {
	Column string   `yaml:"column"`
	MaxAge Duration `yaml:"max_age"`
}

// Contract states what columns mean, whatever the source says.
type Contract struct {
	Enforcement    Enforcement               `yaml:"enforcement"`
	MaxQuarantined int                       `yaml:"max_quarantined"`
	VendorTypes    VendorPolicy              `yaml:"vendor_types"`
	Columns        map[string]ColumnContract `yaml:"columns"`
}

// With returns the contract with more columns' types stated. Those that it states itself stay.
func (c Contract) With(typeNames map[string]string) (Contract, error) {
	if len(typeNames) == 0 {
		return c, nil
	}
	columns := map[string]ColumnContract{}
	maps.Copy(columns, c.Columns)
	for name, typeName := range typeNames {
		if column := columns[name]; !column.Type.Stated() {
			if err := column.Type.UnmarshalText([]byte(typeName)); err != nil {
				return c, err
			}
			columns[name] = column
		}
	}
	c.Columns = columns
	return c, nil
}

// ColumnContract is the contract of one column. Its type_fidelity keys may stand nested or directly in it.
type ColumnContract struct {
	Type         LogicalType `yaml:"type"`
	Nullable     *bool       `yaml:"nullable"`
	OnUnfit      UnfitPolicy `yaml:"on_unfit"`
	TypeFidelity Fidelity    `yaml:"type_fidelity"`
	Fidelity     `yaml:",inline"`
}

// Design states how a new target is laid out, in the sink's own terms.
type Design struct {
	Columns     map[string]ColumnDesign `yaml:"columns"`
	Engine      string                  `yaml:"engine"`
	OrderBy     List                    `yaml:"order_by"`
	PartitionBy CommaList               `yaml:"partition_by"`
	TTL         string                  `yaml:"ttl"`
	Settings    map[string]string       `yaml:"settings"`
	Indexes     []connector.Index       `yaml:"indexes"`
	ClusterBy   List                    `yaml:"cluster_by"`
}

// Keys lists the keys that are stated, other than columns.
func (d Design) Keys() []string {
	var keys []string
	for field, value := range reflect.ValueOf(d).Fields() {
		if key := field.Tag.Get("yaml"); key != "columns" && value.Len() > 0 {
			keys = append(keys, key)
		}
	}
	return keys
}

// ColumnDesign overrides a column's type, by sink system.
type ColumnDesign struct {
	TargetType map[string]string `yaml:"target_type"`
}

// Evolution says how an existing target follows its source.
type Evolution struct {
	Mode            EvolutionMode       `yaml:"mode"`
	OnTypeChange    TypeChangePolicy    `yaml:"on_type_change"`
	OnDroppedColumn DroppedColumnPolicy `yaml:"on_dropped_column"`
}
