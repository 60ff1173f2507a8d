// Package doctor checks that the ends of a run can be reached, and allow what the run needs. It changes nothing.
package doctor

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/engine"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/report"
)

// Manifest checks both ends of a manifest, for its tables or those that only names.
func Manifest(ctx context.Context, drivers connector.Registry, m *manifest.Manifest, only []string) Report {
	source, sink := &Section{Role: Source}, &Section{Role: Sink}
	found := make(chan []manifest.Job, 1)
	var both sync.WaitGroup
	both.Go(func() {
		defer close(found)
		source.visit(ctx, drivers, m, m.Source, func(end engine.Endpoint) { source.checkSource(ctx, end, m, only, found) })
	})
	both.Go(func() {
		sink.visit(ctx, drivers, m, m.Sink, func(end engine.Endpoint) {
			sink.checkSink(ctx, end, func() []manifest.Job {
				if jobs, listed := <-found; listed {
					return jobs
				}
				return namedJobs(m, only)
			})
		})
	})
	both.Wait()
	return newReport(*source, *sink)
}

// namedJobs returns the jobs that can be told without the source: those of entries that are no glob.
func namedJobs(m *manifest.Manifest, only []string) []manifest.Job {
	named := *m
	named.Tables = slices.DeleteFunc(slices.Clone(m.Tables), manifest.Table.IsGlob)
	var listings []connector.Listing
	for _, table := range named.Tables {
		name := connector.TableName{Name: table.Name}
		if schema, rest, qualified := strings.Cut(table.Name, "."); qualified {
			name = connector.TableName{Schema: schema, Name: rest}
		}
		listings = append(listings, connector.Listing{Name: name, Schema: name.Schema})
	}
	jobs, _ := named.Jobs(listings, only) // without any, the sink is still checked as a whole
	return jobs
}

// Addresses checks each address as a source and as a sink. What keeps one from
// a role is only a warning if it is fit for the other, as a read-only account is.
func Addresses(ctx context.Context, drivers connector.Registry, addresses []string) Report {
	sections := make([][]Section, len(addresses))
	var all sync.WaitGroup
	for i, address := range addresses {
		all.Go(func() { sections[i] = checkAddress(ctx, drivers, address) })
	}
	all.Wait()
	return newReport(slices.Concat(sections...)...)
}

func checkAddress(ctx context.Context, drivers connector.Registry, address string) []Section {
	m := &manifest.Manifest{}
	source, sink := Section{Role: Source}, Section{Role: Sink}
	source.visit(ctx, drivers, m, manifest.Endpoint{URL: address}, func(end engine.Endpoint) {
		var both sync.WaitGroup
		if sink.Address = source.Address; end.Driver.OpenSink != nil {
			both.Go(func() { sink.checkSink(ctx, end, func() []manifest.Job { return nil }) })
		}
		source.checkReadable(ctx, end)
		both.Wait()
	})
	switch {
	case source.malformed || source.failsLike(sink):
		source.Role = Either
		return []Section{source}
	case len(sink.Findings) == 0:
		return []Section{source}
	case source.fit():
		sink.excuse()
	case sink.fit():
		source.excuse()
	}
	return []Section{source, sink}
}

// visit resolves an endpoint and opens its tunnel, and then lets check go on from there.
func (s *Section) visit(ctx context.Context, drivers connector.Registry, m *manifest.Manifest, endpoint manifest.Endpoint, check func(engine.Endpoint)) {
	end, err := engine.Resolve(drivers, m, endpoint)
	if s.Address = end.Config.Address.String(); err != nil {
		s.malformed = true
		s.note(ctx, "address", "", err)
		return
	}
	if end.Tunnel != nil {
		release, err := end.Tunnel.Open(ctx)
		if !s.note(ctx, "ssh", "logged in as "+end.Tunnel.String()+", whose host key is known", err) {
			return
		}
		defer release()
	}
	check(end)
}

// checkSource sends the jobs to found as soon as it knows them.
func (s *Section) checkSource(ctx context.Context, end engine.Endpoint, m *manifest.Manifest, only []string, found chan<- []manifest.Job) {
	source, err := end.OpenSource(ctx)
	if !s.note(ctx, "reach", "connected", err) {
		return
	}
	defer source.Close()
	var listings []connector.Listing
	if m.NeedsListing() {
		listings, err = source.Tables(ctx)
	}
	var jobs []manifest.Job
	if err != nil {
		s.note(ctx, "tables", "", err)
	} else if jobs, err = m.Jobs(listings, only); s.note(ctx, "tables", report.Count(int64(len(jobs)), "table")+" to move", err) {
		found <- jobs
	}
	var tables []connector.TableName
	for _, job := range jobs {
		if job.Query == "" {
			tables = append(tables, job.Listing.Name)
		}
	}
	s.Findings = append(s.Findings, source.Diagnose(ctx, tables)...)
	for _, job := range jobs {
		if job.Query != "" || job.Where != "" {
			_, err := source.Describe(ctx, connector.Selection{Table: job.Listing.Name, Query: job.Query, Where: job.Where})
			s.note(ctx, "query "+job.Label(), "the source accepts its SQL", err)
		}
	}
}

// checkReadable checks every table that a copy with no --table would read. Having none is no fault.
func (s *Section) checkReadable(ctx context.Context, end engine.Endpoint) {
	source, err := end.OpenSource(ctx)
	if !s.note(ctx, "reach", "connected", err) {
		return
	}
	defer source.Close()
	listings, err := source.Tables(ctx)
	var tables []connector.TableName
	for _, listing := range listings {
		if !listing.OnlyByName {
			tables = append(tables, listing.Name)
		}
	}
	s.note(ctx, "tables", report.Count(int64(len(tables)), "table"), err)
	s.Findings = append(s.Findings, source.Diagnose(ctx, tables)...)
}

func (s *Section) checkSink(ctx context.Context, end engine.Endpoint, jobs func() []manifest.Job) {
	sink, err := end.OpenSink(ctx)
	if !s.note(ctx, "reach", "connected", err) {
		return
	}
	defer sink.Close()
	var targets []connector.TableName
	for _, job := range jobs() {
		targets = append(targets, job.TargetName(sink.Dialect().Capabilities().Schemas))
	}
	s.Findings = append(s.Findings, sink.Diagnose(ctx, targets)...)
}

// note records the outcome of a check, and reports whether it passed.
func (s *Section) note(ctx context.Context, check, detail string, err error) bool {
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	s.Findings = append(s.Findings, connector.FindingOf(check, detail, err))
	return err == nil
}
