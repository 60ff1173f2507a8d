// Package offline tests the parts of a connector that need no server.
package offline

import (
	"encoding/hex"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/plan"
	"github.com/intact-el/intact/internal/strategy"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// Golden compares text with a file.
func Golden(t *testing.T, path, text string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, _ := os.ReadFile(path) // a missing one differs
	if diff := cmp.Diff(string(want), text); diff != "" {
		t.Errorf("%s differs; if that is meant, run the test with -update (-want +got)\n%s", path, diff)
	}
}

var jobs = []manifest.Table{
	{Strategy: manifest.FullRefresh},
	{Strategy: manifest.Append, IncrementalColumn: "day"},
	{Strategy: manifest.Merge, IncrementalColumn: "day", DeletedWhen: "note = 'gone'"},
	{Strategy: manifest.Replace, Where: "id > 7"},
	{Strategy: manifest.PartitionReplace, Partition: manifest.Range{Column: "day", From: "2024-01-01", To: "2024-01-31"}},
	{Strategy: manifest.SnapshotDiff, DeletePolicy: manifest.SoftDelete},
	{Strategy: manifest.Reconciliation, IncrementalColumn: "day"},
	{Strategy: manifest.SCD2},
	{Strategy: manifest.Backfill, Backfill: manifest.Chunks{Column: "day", From: "2024-01-01", To: "2024-02-29", Step: "1mo"}},
}

// Strategies returns the statements of a first load, and of every strategy into a target that has rows.
func Strategies(t *testing.T, system string, sink connector.Sink) string {
	var text strings.Builder
	render := func(title string, ops ...connector.Op) {
		script, err := sink.Render(ops...)
		if err != nil {
			t.Fatalf("%s: %v", title, err)
		}
		fmt.Fprintf(&text, "-- %s (transactional: %v)\n%s;\n\n", title, script.Transactional, stampless(strings.Join(script.Statements, ";\n")))
	}
	for i, job := range jobs {
		job.Name = "orders"
		request := plan.Request{Pair: plan.Pair{Source: "postgres", Sink: system, Dialect: sink.Dialect()}, Job: manifest.Job{Table: job}, KeepsRows: i > 0}
		request.Job.Listing.Name, request.Own, request.Source.Key = connector.TableName{Name: job.Name}, strategy.OwnColumns(request.Job), []string{"id"}
		request.Source.Columns = connector.Columns{
			{Name: "id", Type: types.NewInt(64)}, {Name: "day", Type: types.NewDate()}, {Name: "note", Type: types.NewText(0).OrNull(true)},
		}
		first := plan.New(request)
		if i == 0 {
			render("first load", connector.CreateStaging{Load: first.Load}, connector.Refresh{Loads: []connector.Load{first.Load}})
		}
		request.Existing = &connector.Target{Name: first.Load.Target, Columns: first.Load.Columns, Key: first.Load.Key}
		course, err := strategy.Plan(strategy.Request{Table: plan.New(request), Ranged: true, RowSink: true})
		if err != nil {
			t.Fatalf("%s: %v", job.Strategy, err)
		}
		_, ops := course.Preview()
		render(string(job.Strategy), ops...)
	}
	return text.String()
}

var stamp = regexp.MustCompile(`\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{6}`)

func stampless(text string) string { return stamp.ReplaceAllString(text, "NOW") }

// Values returns a specimen's samples in a vector of its type.
func Values(t testing.TB, kind types.Type, samples []connector.Sample) *vector.Vector {
	t.Helper()
	v, parse := vector.New(kind), vector.NewParser(kind)
	for _, sample := range samples {
		text := []byte(sample.Text)
		if kind.Kind == types.Bytes {
			text, _ = hex.DecodeString(sample.Text) // a wrong one shows in the comparison
		}
		if why := parse(v, text); why != vector.Fits {
			t.Fatalf("%s cannot hold its own sample %s: %s", kind.Native, sample.Text, why.Describe(kind))
		}
	}
	return v
}

// Texts returns a vector's values as samples spell them, and NULL as such.
func Texts(kind types.Type, v *vector.Vector) (texts []string) {
	for row := range v.Len() {
		text := vector.NewFormatter(kind)(nil, v, row)
		if v.IsNull(row) {
			text = []byte("NULL")
		} else if kind.Kind == types.Bytes {
			text = hex.AppendEncode(nil, text)
		}
		texts = append(texts, string(text))
	}
	return texts
}

// ExpectTexts compares a vector's values with samples.
func ExpectTexts(t testing.TB, kind types.Type, v *vector.Vector, samples []connector.Sample) {
	t.Helper()
	got := Texts(kind, v)
	if !slices.EqualFunc(got, samples, func(text string, sample connector.Sample) bool { return text == sample.Text }) {
		t.Errorf("%s: got %.200q, want %.200q", kind.Native, got, samples)
	}
}

// Orders returns columns like those of the benchmark's table as they land in a sink, and a batch of so many rows.
func Orders(t testing.TB, dialect connector.SinkDialect, rows int) (columns connector.Columns, batch *vector.Batch) {
	batch = &vector.Batch{Rows: rows}
	for _, column := range [][3]string{
		{"id", "bigint", "1234567"}, {"quantity", "int", "1000"}, {"total", "decimal(18,4)", "12345.6700"}, {"discount", "double", "0.25"},
		{"is_gift", "boolean", "true"}, {"order_date", "date", "2024-03-10"}, {"created_at", "timestamp(6)", "2024-03-10 02:30:00.000001"},
		{"email", "varchar(100)", "user123456@example.com"}, {"note", "string", "Größe 9f86d081884c7d659a2feaa0c55ad015, leave at the door"},
	} {
		logical, err := types.ParseLogical(column[1])
		if err == nil {
			logical, err = dialect.Land(logical.OrNull(false), false)
		}
		if err != nil {
			t.Fatal(err)
		}
		columns = append(columns, connector.Column{Name: column[0], Type: logical})
		batch.Columns = append(batch.Columns, Values(t, logical, slices.Repeat([]connector.Sample{{Text: column[2]}}, rows)))
	}
	return columns, batch
}

// Discard returns a stream that drops its batches.
func Discard(columns connector.Columns) *vector.Stream {
	return vector.NewStream(columns.Types(), vector.Limits{Rows: 1000, Bytes: 1 << 20}, func(*vector.Batch) error { return nil })
}

// Config returns the configuration of a direct connection.
func Config(t testing.TB, url string) connector.Config {
	t.Helper()
	address, err := connector.ParseAddress(url)
	if err != nil {
		t.Fatal(err)
	}
	return connector.Config{Address: address, Dial: connector.DialDirect}
}

// ExpectError fails unless an error has some text.
func ExpectError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

// Must stops a test at an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
