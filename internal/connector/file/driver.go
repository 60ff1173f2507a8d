// Package file reads and writes tables as files. A store has their bytes, and a format their rows.
package file

import (
	"context"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/arrow"
	"github.com/intact-el/intact/internal/connector/file/csv"
	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/connector/file/json"
	"github.com/intact-el/intact/internal/connector/file/parquet"
	"github.com/intact-el/intact/internal/connector/file/store"
	"github.com/intact-el/intact/internal/connector/file/store/bucket"
	"github.com/intact-el/intact/internal/connector/file/xlsx"
	"github.com/intact-el/intact/internal/connector/file/xml"
)

const system = "file"

// formats lists every format. A new one is a folder and a line here. The first is that of a pipe.
func formats() []format.Format {
	return []format.Format{
		csv.Format(),
		json.Format(),
		json.LinesFormat(),
		xml.Format(),
		xlsx.Format(),
		parquet.Format(),
		arrow.Format(),
	}
}

// outputs lists every format that is written. The first is that of a pipe, and of a folder.
func outputs() []format.Output {
	return []format.Output{
		csv.Output(),
		csv.TabOutput(),
		json.LinesOutput(),
		json.Output(),
		json.SesamOutput(),
		xlsx.Output(),
		parquet.Output(),
		arrow.Output(),
		arrow.StreamOutput(),
	}
}

// openDestination returns the place that a sink's address names.
func openDestination(ctx context.Context, config connector.Config) (store.Destination, error) {
	if config.Address.URL != nil {
		return bucket.Destination(ctx, config)
	}
	return store.LocalDestination(config.Address.Path), nil
}

// openStore returns the store that answers to an address.
func openStore(ctx context.Context, config connector.Config) (store.Store, error) {
	if config.Address.URL != nil {
		return bucket.Open(ctx, config)
	}
	return store.Local(config.Address.Path)
}

// Driver returns the connector of files.
func Driver() connector.Driver {
	return connector.Driver{
		System: system, Schemes: append(bucket.Schemes(), ""), SourceDialect: format.Logical(system),
		OpenSource: openSource, OpenSink: openSink, OpenTargets: openTargets, Files: true,
	}
}
