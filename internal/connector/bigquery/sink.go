package bigquery

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"strings"
	"sync"

	bq "google.golang.org/api/bigquery/v2"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
)

// identityLabel is given to a staging view, and from there to the table that is made of it.
const identityLabel = "intact_id"

type sink struct {
	*client
	// leases has the *held of each target that is held, by its qualified name.
	leases *sync.Map
}

var _ connector.RowSink = sink{}

func openSink(ctx context.Context, config connector.Config) (connector.Sink, error) {
	c, err := open(ctx, config)
	if err != nil {
		return nil, err
	}
	return sink{c, new(sync.Map)}, nil
}

func (sink) Dialect() connector.SinkDialect { return dialect{} }

func (sink) Quote(name string) string { return syntax.Name(name) }

func (s sink) Exec(ctx context.Context, statement string) error { return s.script(ctx, statement) }

func (s sink) Inspect(ctx context.Context, name connector.TableName) (*connector.Target, error) {
	table, err := s.get(ctx, name)
	if table == nil {
		return nil, err
	}
	target := &connector.Target{Identity: cmp.Or(table.Labels[identityLabel], strconv.FormatInt(table.CreationTime, 10))}
	if target.Table, err = s.describe(name, table); err != nil {
		return nil, err
	}
	if table.Type != "TABLE" {
		if table.Labels[identityLabel] != "" { // a staging view
			return target, nil
		}
		return nil, fault.Refuse("%q is a %s, not a table", name.String(), strings.ToLower(table.Type)).Fix("Load another table with --into.")
	}
	if len(target.Columns) == 0 {
		return nil, fault.Refuse("the table %q has no columns", name.String()).Fix("Drop it, so that intact makes it.")
	}
	first, err := call(ctx, s.api.Tabledata.List(s.project, s.qualified(name).Schema, name.Name).MaxResults(1).Context(ctx).Do)
	if err == nil {
		target.Empty = len(first.Rows) == 0 && first.TotalRows == 0 && table.StreamingBuffer == nil
	}
	return target, err
}

func (s sink) Ask(ctx context.Context, question connector.Question) ([][]string, error) {
	if q, ok := question.(connector.Greatest); ok {
		return connector.OneAnswer(s.Nth(ctx, connector.Selection{Table: q.Table}, q.Column, 0, true))
	}
	query, err := s.rowSQL().Question(question)
	if err != nil {
		return nil, err
	}
	return s.texts(ctx, query)
}

func (s sink) Diagnose(ctx context.Context, tables []connector.TableName) []connector.Finding {
	// A dry run checks the privileges, and makes nothing.
	mayCreate := func(ctx context.Context, name connector.TableName) error {
		job := s.sql("CREATE TABLE " + s.table(name.Sibling(connector.OwnPrefix+"doctor")) + " (id INT64)")
		job.DryRun = true
		_, err := call(ctx, s.api.Jobs.Insert(s.project, &bq.Job{Configuration: job}).Context(ctx).Do)
		return unless(http.StatusNotFound, err) // a run makes the dataset
	}
	return append(s.diagnose(), connector.WriteFindings(ctx, s, tables, mayCreate)...)
}
