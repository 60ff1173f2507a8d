package certify_test

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/builtin"
	"github.com/intact-el/intact/internal/certify"
	"github.com/intact-el/intact/internal/cli"
	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/testbed"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

var servers = map[string]func(testing.TB) *testbed.DB{
	"mysql": testbed.MySQL, "postgres": testbed.Postgres, "clickhouse": testbed.ClickHouse, "sqlite": testbed.SQLite,
}

func expectNothingLeft(t *testing.T, databases ...*testbed.DB) {
	t.Helper()
	for _, db := range databases {
		left := db.Tables(t)
		if db.System == "postgres" {
			left = append(left, slices.Concat(db.Query(t, "SELECT typname FROM pg_type WHERE typnamespace = 'public'::regnamespace")...)...)
		}
		if len(left) > 0 {
			t.Errorf("left in %s: %q", db.System, left)
		}
	}
}

func certifyRoute(t *testing.T, from, to *testbed.DB) {
	dir := filepath.Join(t.TempDir(), "evidence")
	var stdout, stderr bytes.Buffer
	if code := cli.Main(t.Context(), builtin.Drivers(), []string{"schema", "certify", from.URL, to.URL, "--out", dir, "--format", "json"}, &stdout, &stderr); code != 0 {
		t.Fatalf("exit code %d\n%s", code, &stderr)
	}
	var evidence certify.Evidence
	if err := json.Unmarshal(stdout.Bytes(), &evidence); err != nil || !evidence.Passed {
		t.Fatalf("passed: %v, error: %v", evidence.Passed, err)
	}
	for _, result := range evidence.Types {
		if result.Outcome == certify.NotTried && len(result.Values) > 0 {
			t.Errorf("%s: %s", result.SourceType, result.Detail)
		}
		for _, value := range result.Values {
			if (result.Outcome == certify.Exact || result.Outcome == certify.Guarded) && (value.Arrived == "") == (value.Refusal == "") {
				t.Errorf("%s: %+v should have either arrived or been refused", result.SourceType, value)
			}
		}
	}
	for name, holds := range map[string]string{
		"type_matrix_decisions.json": `"decision_category"`, "physical_ddl_plan.sql": "CREATE", "schema_evolution_rerun.json": `"drift": []`,
		"typed_reconciliation.json": `"arrived"`, "live_fixture_summary.md": "Certified: ",
	} {
		text, err := os.ReadFile(filepath.Join(dir, name))
		if !bytes.Contains(text, []byte(holds)) || from.Password != "" && bytes.Contains(text, []byte(from.Password)) {
			t.Errorf("%s lacks %s or shows the password; error: %v", name, holds, err)
		}
	}
	expectNothingLeft(t, from, to)
}

func TestEveryRouteIsCertified(t *testing.T) {
	for source, openSource := range servers {
		for sink, openSink := range servers {
			t.Run(source+"-"+sink, func(t *testing.T) {
				t.Parallel()
				certifyRoute(t, openSource(t), openSink(t))
			})
		}
	}
}

func TestMariaDBIsCertifiedInOneDatabase(t *testing.T) {
	db := testbed.MariaDB(t)
	certifyRoute(t, db, db)
}

func route(from, to *testbed.DB) manifest.Manifest {
	return manifest.Manifest{Source: manifest.Endpoint{URL: from.URL}, Sink: manifest.Endpoint{URL: to.URL}}
}

// meddling returns the drivers, with one system's sink showing each batch to meddle before it is written.
func meddling(system string, meddle func(connector.Columns, *vector.Batch) error) connector.Registry {
	drivers := builtin.Drivers()
	driver := &drivers[slices.IndexFunc(drivers, func(d connector.Driver) bool { return d.System == system })]
	open := driver.OpenSink
	driver.OpenSink = func(ctx context.Context, config connector.Config) (connector.Sink, error) {
		sink, err := open(ctx, config)
		if err != nil {
			return nil, err
		}
		return meddlingSink{sink.(connector.SQLSink), meddle}, nil
	}
	return drivers
}

type meddlingSink struct {
	connector.SQLSink
	meddle func(connector.Columns, *vector.Batch) error
}

func (s meddlingSink) Stage(ctx context.Context, load connector.Load) (connector.Staging, error) {
	staging, err := s.SQLSink.Stage(ctx, load)
	return meddlingStaging{staging, func(batch *vector.Batch) error { return s.meddle(load.Columns, batch) }}, err
}

type meddlingStaging struct {
	connector.Staging
	meddle func(*vector.Batch) error
}

func (s meddlingStaging) Writer(ctx context.Context) (connector.Writer, error) {
	writer, err := s.Staging.Writer(ctx)
	return meddlingWriter{writer, s.meddle}, err
}

type meddlingWriter struct {
	connector.Writer
	meddle func(*vector.Batch) error
}

func (w meddlingWriter) Write(batch *vector.Batch) error {
	if err := w.meddle(batch); err != nil {
		return err
	}
	return w.Writer.Write(batch)
}

func TestAFaultIsLaidAtItsOwnType(t *testing.T) {
	from, to := testbed.SQLite(t), testbed.Postgres(t)
	evidence, err := certify.Run(t.Context(), meddling("postgres", func(columns connector.Columns, batch *vector.Batch) error {
		for i, column := range columns {
			switch column.Type.Kind {
			case types.Date:
				vector.Values[int32](batch.Columns[i])[1] += 1 << 16
			case types.UUID:
				return fault.Fail("no UUIDs here")
			}
		}
		return nil
	}), route(from, to))
	if err != nil {
		t.Fatal(err)
	}
	failures := strings.Split(evidence.Err().Error(), "\n")[1:]
	if evidence.Passed || fault.ClassOf(evidence.Err()) != fault.Differs || len(failures) != 2 ||
		failures[0] != "  DATE: 1955-02-28 arrived as 2134-08-04" || !strings.HasPrefix(failures[1], "  UUID: ") {
		t.Errorf("passed: %v, with %v", evidence.Passed, evidence.Err())
	}
	expectNothingLeft(t, from, to)
}

func TestAnInterruptLeavesNothingBehind(t *testing.T) {
	from, to := testbed.Postgres(t), testbed.Postgres(t)
	ctx, interrupt := context.WithCancelCause(t.Context())
	writes := 0
	_, err := certify.Run(ctx, meddling("postgres", func(connector.Columns, *vector.Batch) error {
		if writes++; writes == 2 { // the rerun: there is a target and a staging table
			interrupt(fault.New(fault.Interrupted, "interrupted"))
		}
		return nil
	}), route(from, to))
	if err == nil || fault.ClassOf(err) != fault.Interrupted {
		t.Errorf("got %v", err)
	}
	expectNothingLeft(t, from, to)
}
