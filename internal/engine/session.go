// Package engine runs a manifest: it plans every table, stages rows in parallel, checks them and publishes.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/plan"
	"github.com/intact-el/intact/internal/tunnel"
)

// Session is a manifest with its source and sink open.
type Session struct {
	Manifest *manifest.Manifest
	// From and To are the endpoints of Source and Sink.
	From, To Endpoint
	Source   connector.Source
	Sink     connector.Sink

	// Replaying makes plans and runs load the rows in quarantine, and not the source's.
	Replaying bool

	budget *budget
	// readingBack guards the connection through which staging tables are read.
	readingBack sync.Mutex
}

// Endpoint is a resolved source or sink.
type Endpoint struct {
	Driver connector.Driver
	Config connector.Config
	// Tunnel is nil for a direct connection.
	Tunnel *tunnel.Tunnel
}

// Resolve finds the driver and configuration of one of a manifest's endpoints. It does no I/O.
func Resolve(drivers connector.Registry, m *manifest.Manifest, endpoint manifest.Endpoint) (Endpoint, error) {
	address, err := m.Address(endpoint)
	if err != nil {
		return Endpoint{}, err
	}
	driver, err := drivers.ForAddress(address)
	resolved := Endpoint{Driver: driver, Config: connector.Config{
		Address: address, Dial: connector.DialDirect, MaxConnections: endpoint.MaxConnections, Files: endpoint.Options.FileOptions,
		API:    endpoint.Options.APIOptions,
		Intake: connector.Intake{OnChanged: endpoint.Options.OnChangedFile, MinAge: time.Duration(endpoint.Options.MinAge)},
	}}
	if endpoint.SSH != nil {
		resolved.Tunnel = tunnel.New(*endpoint.SSH, filepath.Dir(m.Path))
		resolved.Config.Dial = resolved.Tunnel.Dial
	}
	return resolved, err
}

// OpenSource connects to an endpoint to read from it.
func (e Endpoint) OpenSource(ctx context.Context) (connector.Source, error) {
	if e.Driver.OpenSource == nil {
		return nil, fault.Refuse("intact cannot read from %s", e.Driver.System)
	}
	release, err := e.Tunnel.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	return e.Driver.OpenSource(ctx, e.Config)
}

// OpenSink connects to an endpoint to write to it.
func (e Endpoint) OpenSink(ctx context.Context) (connector.Sink, error) {
	if e.Driver.OpenSink == nil {
		return nil, fault.Refuse("intact cannot write to %s", e.Driver.System)
	}
	release, err := e.Tunnel.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	return e.Driver.OpenSink(ctx, e.Config)
}

// Open connects to both ends of a manifest.
func Open(ctx context.Context, drivers connector.Registry, m *manifest.Manifest) (*Session, error) {
	s := &Session{Manifest: m, budget: newBudget(m)}
	if err := s.resolve(drivers); err != nil {
		return nil, err
	}
	var group errgroup.Group
	group.Go(func() error {
		source, err := s.From.OpenSource(ctx)
		if err != nil {
			return fmt.Errorf("source %s: %w", s.From.Config.Address, err)
		}
		s.Source = source
		return nil
	})
	group.Go(func() error {
		sink, err := s.To.OpenSink(ctx)
		if err != nil {
			return fmt.Errorf("sink %s: %w", s.To.Config.Address, err)
		}
		s.Sink = sink
		return nil
	})
	if err := group.Wait(); err != nil {
		return nil, errors.Join(explainEnd(ctx, err), s.Close())
	}
	return s, nil
}

func (s *Session) resolve(drivers connector.Registry) (err error) {
	m := s.Manifest
	if s.From, err = Resolve(drivers, m, m.Source); err != nil {
		return fmt.Errorf("source: %w", err)
	}
	if s.To, err = Resolve(drivers, m, m.Sink); err != nil {
		return fmt.Errorf("sink: %w", err)
	}
	if from, to := &s.From.Config.Files, &s.To.Config.Files; m.Path == "" && s.To.Driver.Files && !s.From.Driver.Files {
		// On a command line with one file, these flags can only mean that one.
		to.Format, to.Delimiter = cmp.Or(to.Format, from.Format), cmp.Or(to.Delimiter, from.Delimiter)
	}
	if m.Sink.MaxConnections == 1 {
		return fault.Refuse("the sink's max_connections is 1, but one connection holds the target while another writes").Fix("Allow at least 2.")
	}
	if s.To.Config.MaxConnections = sinkConnections(m); s.To.Config.MaxConnections == 1 {
		return fault.Refuse("the sink's max_connections is 2, but the gate typed_hash needs a third to read staging back").Fix("Allow at least 3.")
	}
	for _, table := range append(slices.Clip(m.Tables), m.Defaults) {
		for column, design := range table.Design.Columns {
			for system := range design.TargetType {
				place := table.Lines["physical_design.columns."+column+".target_type."+system]
				if driver, err := drivers.ForSystem(system); err != nil {
					return fmt.Errorf("%starget_type: %w", m.Locate(place), err)
				} else if driver.System != system {
					return fault.Refuse("%starget_type: write %q as %s", m.Locate(place), system, driver.System)
				}
			}
		}
	}
	s.To.Config.TransferEncoding = string(m.Source.Options.TypeFidelity.Temporal.Naive.TransferEncoding)
	for _, endpoint := range m.Endpoints() {
		if format := endpoint.Options.ExportFormat; format != "" {
			s.To.Config.ExportFormat = format
		}
	}
	return s.checkExportFormat()
}

func (s *Session) checkExportFormat() error {
	format, driver := s.To.Config.ExportFormat, s.To.Driver
	if format == "" || driver.SinkDialect == nil {
		return nil
	}
	can := driver.SinkDialect.Capabilities()
	if slices.Contains(can.ExportFormats, format) {
		return nil
	}
	remedy := "Remove export_format to use " + can.Wire
	if len(can.ExportFormats) > 0 {
		remedy += ", or choose from: " + strings.Join(can.ExportFormats, ", ")
	}
	return fault.Refuse("export_format %q cannot carry values exactly into %s", format, driver.System).Fix("%s.", remedy)
}

// Pair returns the two systems, with the sink's dialect as its server speaks it.
func (s *Session) Pair() plan.Pair {
	dialect := s.Sink.Dialect()
	return plan.Pair{Source: s.From.Driver.System, Sink: cmp.Or(dialect.Capabilities().System, s.To.Driver.System), Dialect: dialect}
}

// Close disconnects.
func (s *Session) Close() (err error) {
	if s.Source != nil {
		err = s.Source.Close()
	}
	if s.Sink != nil {
		err = errors.Join(err, s.Sink.Close())
	}
	return err
}

// explainEnd replaces whatever a driver made of a cancelled context with the reason for cancelling.
func explainEnd(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
