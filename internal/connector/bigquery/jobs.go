package bigquery

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"time"

	bq "google.golang.org/api/bigquery/v2"
	"google.golang.org/api/googleapi"

	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/web"
)

const (
	firstPoll, longestPoll = 50 * time.Millisecond, 2 * time.Second
	cancelTimeout          = 5 * time.Second
	// uploadPiece is held in memory, and is sent again by itself if it fails.
	uploadPiece = 4 << 20
)

// run starts a job and waits for it. The job's id is chosen first, so however often its request
// is sent, it runs once. File, if not nil, is what a load job reads.
func (c *client) run(ctx context.Context, configuration *bq.JobConfiguration, file *io.SectionReader) (*bq.Job, error) {
	configuration.Labels = map[string]string{"program": "intact"}
	id := &bq.JobReference{ProjectId: c.project, JobId: "intact_" + rand.Text(), Location: c.location}
	var job *bq.Job
	err := retry(ctx, func() (err error) {
		insert := c.api.Jobs.Insert(c.project, &bq.Job{JobReference: id, Configuration: configuration}).Context(ctx)
		if file != nil {
			insert.Media(io.NewSectionReader(file, 0, file.Size()), googleapi.ContentType("application/octet-stream"), googleapi.ChunkSize(uploadPiece))
		}
		job, err = insert.Do()
		return unless(http.StatusConflict, err)
	})
	for pause := firstPoll; err == nil && (job == nil || job.Status == nil || job.Status.State != "DONE"); pause = min(pause*3/2, longestPoll) {
		if job != nil && job.JobReference != nil {
			id.Location = job.JobReference.Location
		}
		if err = web.Sleep(ctx, pause); err == nil {
			job, err = call(ctx, c.api.Jobs.Get(c.project, id.JobId).Location(id.Location).Context(ctx).Do)
		}
	}
	if err != nil {
		lasting, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelTimeout)
		defer cancel()
		_, _ = c.api.Jobs.Cancel(c.project, id.JobId).Location(id.Location).Context(lasting).Do() // it may never have started
		return nil, err
	}
	return job, nil
}

// complete runs a job that takes effect whole or not at all, and so another in its place if it fails for a passing reason.
func (c *client) complete(ctx context.Context, configuration *bq.JobConfiguration, file *io.SectionReader) (job *bq.Job, err error) {
	for try := 1; ; try++ {
		if err = web.Pause(ctx, try); err == nil {
			job, err = c.run(ctx, configuration, file)
		}
		if err != nil {
			return nil, err
		}
		if err = failureOf(job); try == tries || !fault.IsTransient(err) {
			return job, err
		}
	}
}

func (c *client) sql(text string, parameters ...*bq.QueryParameter) *bq.JobConfiguration {
	return &bq.JobConfiguration{Query: &bq.JobConfigurationQuery{
		Query: text, UseLegacySql: new(false), QueryParameters: parameters,
		DefaultDataset: &bq.DatasetReference{ProjectId: c.project, DatasetId: c.dataset},
	}}
}

// script runs statements once: one that fails may come after a commit.
func (c *client) script(ctx context.Context, text string, parameters ...*bq.QueryParameter) error {
	job, err := c.run(ctx, c.sql(text, parameters...), nil)
	if err != nil {
		return err
	}
	return failureOf(job)
}

// query gives each row of a result to a function, and returns its error unchanged. NULL is nil.
func (c *client) query(ctx context.Context, text string, each func(row []*bq.TableCell) error) error {
	const mostOnPage = 20_000
	job, err := c.complete(ctx, c.sql(text), nil)
	if err != nil {
		return err
	}
	var rows uint64
	for id, token := job.JobReference, ""; ; {
		page, err := call(ctx, c.api.Jobs.GetQueryResults(c.project, id.JobId).Location(id.Location).MaxResults(mostOnPage).PageToken(token).Context(ctx).Do)
		if err != nil {
			return err
		}
		for _, row := range page.Rows {
			if err := each(row.F); err != nil {
				return err
			}
		}
		if rows, token = rows+uint64(len(page.Rows)), page.PageToken; token != "" || !page.JobComplete {
			continue
		}
		if rows != page.TotalRows {
			return fault.Fail("BigQuery sent %d of a result's %d rows", rows, page.TotalRows).Fix("Run again.").Transient()
		}
		return nil
	}
}

func (c *client) texts(ctx context.Context, query string) (rows [][]string, err error) {
	err = c.query(ctx, query, func(row []*bq.TableCell) error {
		texts := make([]string, len(row))
		for i, cell := range row {
			if texts[i] = fmt.Sprint(cell.V); cell.V == nil {
				texts[i] = "NULL"
			}
		}
		rows = append(rows, texts)
		return nil
	})
	return rows, err
}
