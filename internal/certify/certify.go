// Package certify pushes the boundary values of every type of a source through a live pair of systems, and keeps the evidence.
package certify

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/plan"
)

// certifier is one certification. Its endpoints are those of route, whose tables are ignored.
type certifier struct {
	drivers connector.Registry
	route   manifest.Manifest
	// from and to make and drop the scratch tables.
	from     workshop
	to       connector.Sink
	evidence *Evidence
}

// Run certifies the route between a manifest's endpoints. It writes to both, but only to
// scratch tables, which it drops even when ctx ends. A type that fails is no error: see Evidence.Err.
func Run(ctx context.Context, drivers connector.Registry, route manifest.Manifest) (*Evidence, error) {
	c := &certifier{drivers: drivers, route: route, evidence: &Evidence{At: time.Now().UTC().Truncate(time.Second)}}
	heading := &c.evidence.Heading
	var err error
	if c.from, heading.Source, err = c.connectSource(ctx); err != nil {
		return nil, err
	}
	defer c.from.Close()
	if c.to, heading.Sink, err = c.connectSink(ctx); err != nil {
		return nil, err
	}
	defer c.to.Close()
	heading.Profile = plan.Pair{Source: heading.Source, Sink: heading.Sink}.Profile()
	heading.SourceVersion, heading.SinkVersion = version(c.from.Diagnose(ctx, nil)), version(c.to.Diagnose(ctx, nil))
	if err := c.certifyAll(ctx, c.from.dialect.Inventory()); err != nil {
		return nil, err
	}
	c.evidence.Passed = c.evidence.Err() == nil
	return c.evidence, nil
}

func version(findings []connector.Finding) string {
	if i := slices.IndexFunc(findings, func(f connector.Finding) bool { return f.Check == "version" }); i >= 0 {
		return findings[i].Detail
	}
	return ""
}

func (c *certifier) certifyAll(ctx context.Context, inventory []connector.Specimen) error {
	var tried []subject
	c.evidence.Types = make([]TypeResult, len(inventory))
	for i, specimen := range inventory {
		if c.evidence.Types[i].SourceType = specimen.Native; len(specimen.Values) == 0 {
			c.evidence.Types[i].conclude(NotTried, "it has no sample values")
		} else {
			tried = append(tried, subject{specimen, columnName(i, specimen), &c.evidence.Types[i]})
		}
	}
	err := c.try(ctx, tried)
	if err == nil || isFatal(ctx, err) {
		return err
	}
	// If not even a table with no specimens arrives, the fault is no type's.
	if err := c.try(ctx, nil); err != nil {
		return err
	}
	return c.isolate(ctx, tried, err)
}

// isolate halves a group that failed together, until each failure belongs to one type.
func (c *certifier) isolate(ctx context.Context, group []subject, cause error) error {
	if len(group) == 1 {
		outcome := Failed
		if errors.Is(cause, errNoFixture) {
			outcome = NotTried
		}
		group[0].result.conclude(outcome, cause.Error())
		return nil
	}
	for half := range slices.Chunk(group, (len(group)+1)/2) {
		err := c.try(ctx, half)
		if err != nil && !isFatal(ctx, err) {
			err = c.isolate(ctx, half, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func isFatal(ctx context.Context, err error) bool {
	return ctx.Err() != nil || errors.Is(err, errLeftBehind)
}
