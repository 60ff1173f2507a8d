package certify

import (
	"context"
	"fmt"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/engine"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/types"
)

// workshop is a source in which scratch tables can be made.
type workshop struct {
	connection
	dialect connector.Dialect
	// key is the type of a scratch table's key.
	key            types.Type
	nullableInType bool
	drop           func(context.Context, connector.TableName) error
}

type connection interface {
	connector.Executor
	Diagnose(context.Context, []connector.TableName) []connector.Finding
	Close() error
}

func noSQL(system string) error {
	return fault.Refuse("certify makes its scratch tables with SQL, which intact cannot send to %s", system).
		Fix("Give two databases. To check a copy from or to anything else, use verify.")
}

// connectSource opens the source as a sink, where it is one too.
func (c *certifier) connectSource(ctx context.Context) (w workshop, system string, err error) {
	endpoint, err := engine.Resolve(c.drivers, &c.route, c.route.Source)
	if err != nil {
		return w, "", fmt.Errorf("source: %w", err)
	}
	driver := endpoint.Driver
	var opened interface{ Close() error }
	if driver.OpenSink != nil && driver.OpenSource != nil {
		opened, err = endpoint.OpenSink(ctx)
	} else {
		opened, err = endpoint.OpenSource(ctx)
	}
	if err != nil {
		return w, "", fmt.Errorf("source %s: %w", endpoint.Config.Address, err)
	}
	switch end := opened.(type) {
	case connector.SQLSink:
		w = workshop{connection: end, dialect: end.Dialect(), nullableInType: end.Dialect().Capabilities().NullableInType}
		w.drop = func(ctx context.Context, name connector.TableName) error {
			return end.Apply(ctx, connector.Drop{Table: name})
		}
		w.key, err = end.Dialect().Land(types.NewInt(32), true)
	case connector.Scratch:
		w = workshop{connection: end, dialect: driver.SourceDialect, drop: end.DropScratch}
		w.key, err = w.dialect.Parse("numeric(9)")
	default:
		_ = opened.Close() // it has done nothing
		err = noSQL(driver.System)
	}
	return w, driver.System, err
}

func (c *certifier) connectSink(ctx context.Context) (connector.Sink, string, error) {
	endpoint, err := engine.Resolve(c.drivers, &c.route, c.route.Sink)
	if err != nil {
		return nil, "", fmt.Errorf("sink: %w", err)
	}
	if endpoint.Driver.Files {
		return nil, "", noSQL(endpoint.Driver.System)
	}
	sink, err := endpoint.OpenSink(ctx)
	if err != nil {
		return nil, "", fmt.Errorf("sink %s: %w", endpoint.Config.Address, err)
	}
	return sink, endpoint.Driver.System, nil
}
