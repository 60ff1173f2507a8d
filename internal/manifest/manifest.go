// Package manifest holds what a user asks for: two endpoints, and the tables to move between them.
package manifest

import (
	"reflect"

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
}

// EndpointOptions tune how an endpoint is read or written.
type EndpointOptions struct {
	TypeFidelity          Fidelity `yaml:"type_fidelity"`
	ExportFormat          string   `yaml:"export_format"`
	connector.FileOptions `yaml:",inline"`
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

	Where          string            `yaml:"where"`
	Columns        List              `yaml:"columns"`
	ExcludeColumns List              `yaml:"exclude_columns"`
	Rename         map[string]string `yaml:"rename"`

	Contract  Contract  `yaml:"schema_contract"`
	Design    Design    `yaml:"physical_design"`
	Evolution Evolution `yaml:"schema_evolution"`

	// Lines locates the entry's keys in the file.
	Lines Lines `yaml:"-"`
	// Scratch marks a table of intact's own, which no listing shows and whose name is reserved.
	Scratch bool `yaml:"-"`
}

// ReplacesAll reports whether a run leaves none of the target's earlier rows.
func (t Table) ReplacesAll() bool { return t.Strategy == "" || t.Strategy == FullRefresh }

// Contract states what columns mean, whatever the source says.
type Contract struct {
	Enforcement Enforcement               `yaml:"enforcement"`
	VendorTypes VendorPolicy              `yaml:"vendor_types"`
	Columns     map[string]ColumnContract `yaml:"columns"`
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
	PartitionBy string                  `yaml:"partition_by"`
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
