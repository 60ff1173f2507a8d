package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/intact-el/intact/internal/testbed"
)

const (
	null = testbed.Null
	// patience only ends a test that hangs.
	patience = 2 * time.Minute
)

// user is a shell with a home and a working folder of its own, no SSH agent, and a zone with daylight saving.
type user struct {
	t   *testing.T
	dir string
	env []string
	// secrets must appear in no output.
	secrets []string
}

func newUser(t *testing.T, databases ...*testbed.DB) *user {
	t.Helper()
	u := &user{t: t, dir: t.TempDir()}
	u.env = []string{"HOME=" + u.dir, "TZ=Europe/Berlin"}
	for _, db := range databases {
		if db.Password != "" {
			u.secrets = append(u.secrets, db.Password, strings.TrimPrefix(url.UserPassword("", db.Password).String(), ":"))
		}
	}
	return u
}

// route is a user with a source and a sink, which are also in the variables SOURCE and SINK.
type route struct {
	*user
	source, sink *testbed.DB
}

type opener func(testing.TB) *testbed.DB

var sinks = map[string]opener{"clickhouse": testbed.ClickHouse, "postgres": testbed.Postgres, "mysql": testbed.MySQL, "sqlite": testbed.SQLite}

func newRoute(t *testing.T, source, sink opener) route {
	t.Helper()
	return between(t, source(t), sink(t))
}

func between(t *testing.T, source, sink *testbed.DB) route {
	t.Helper()
	r := route{newUser(t, source, sink), source, sink}
	r.env = append(r.env, "SOURCE="+source.URL, "SINK="+sink.URL)
	return r
}

func (r route) copy(flags ...string) result {
	r.t.Helper()
	return r.run(append([]string{"copy", r.source.URL, r.sink.URL}, flags...)...)
}

// manifest saves a manifest of the route. Rest follows source.url, so indented lines belong to the source.
func (r route) manifest(rest string) string {
	r.t.Helper()
	return r.write("job.yaml", "sink: {url: '${SINK}'}\nsource:\n  url: ${SOURCE}\n"+strings.TrimPrefix(rest, "\n"))
}

func (u *user) write(name, text string) string {
	u.t.Helper()
	if err := os.WriteFile(filepath.Join(u.dir, name), []byte(text), 0o600); err != nil {
		u.t.Fatal(err)
	}
	return name
}

func (u *user) command(program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(u.t.Context(), patience)
	u.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = u.dir, u.env
	return cmd
}

func (u *user) run(args ...string) result {
	u.t.Helper()
	return u.start(u.command(testbed.Intact(u.t), args...))()
}

// paste runs the program with words added as a shell reads them.
func (u *user) paste(words string, args ...string) result {
	u.t.Helper()
	return u.start(u.command("/bin/sh", append([]string{"-c", `exec "$0" "$@" ` + words, testbed.Intact(u.t)}, args...)...))()
}

// start returns a function that waits for the command. Whatever it did, it must show no secret and no stack trace.
func (u *user) start(cmd *exec.Cmd) func() result {
	u.t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Start(); err != nil {
		u.t.Fatal(err)
	}
	return func() result {
		u.t.Helper()
		if err := cmd.Wait(); err != nil && !errors.As(err, new(*exec.ExitError)) {
			u.t.Fatal(err)
		}
		r := result{u.t, cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
		return r.lacks(u.secrets...).lacks("goroutine ", "%!")
	}
}

type result struct {
	t              *testing.T
	code           int
	stdout, stderr string
}

func (r result) String() string {
	return fmt.Sprintf("exit code %d\n--- stdout\n%s--- stderr\n%s", r.code, r.stdout, r.stderr)
}

// exits checks the exit code, and that standard error has some texts.
func (r result) exits(code int, messages ...string) result {
	r.t.Helper()
	if r.code != code {
		r.t.Fatalf("want exit code %d, got %s", code, r)
	}
	wantParts(r.t, r.stderr, messages...)
	return r
}

func (r result) prints(parts ...string) result {
	r.t.Helper()
	wantParts(r.t, r.stdout, parts...)
	return r
}

func (r result) lacks(parts ...string) result {
	r.t.Helper()
	for _, part := range parts {
		if strings.Contains(r.stdout+r.stderr, part) {
			r.t.Errorf("the output has %q: %s", part, r)
		}
	}
	return r
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func decode[T any](r result) (document T) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), &document); err != nil {
		r.t.Fatalf("%v: %s", err, r)
	}
	return document
}

// tableReport restates the published keys, so that renaming one in the program fails here.
type tableReport struct {
	Table, Status, Error string
	Exported             int `json:"rows_exported"`
	Loaded               int `json:"rows_loaded"`
	Quarantined          int `json:"rows_quarantined"`
	Altered              int `json:"values_altered"`
}

// table returns one entry of a run's JSON report.
func (r result) table(name string) tableReport {
	r.t.Helper()
	tables := decode[struct{ Tables []tableReport }](r).Tables
	i := slices.IndexFunc(tables, func(t tableReport) bool { return t.Table == name })
	if i < 0 {
		r.t.Fatalf("no table %q: %s", name, r)
	}
	return tables[i]
}

// wantRows compares a query's rows, each with its cells joined by a bar.
func wantRows(t *testing.T, db *testbed.DB, query string, want ...string) {
	t.Helper()
	var got []string
	for _, row := range db.Query(t, query) {
		got = append(got, strings.Join(row, "|"))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", query, diff)
	}
}

// wantTables compares a database's tables, staging included, but not the one that holds state.
func wantTables(t *testing.T, db *testbed.DB, want ...string) {
	t.Helper()
	names := map[string]string{
		"clickhouse": "SELECT name FROM system.tables WHERE database = currentDatabase()",
		"postgres":   "SELECT tablename AS name FROM pg_tables WHERE schemaname = 'public'",
		"mysql":      "SELECT table_name AS name FROM information_schema.tables WHERE table_schema = DATABASE()",
		"sqlite":     "SELECT name FROM sqlite_schema WHERE type = 'table'",
	}[db.System]
	var got []string
	for _, row := range db.Query(t, "SELECT name FROM ("+names+") t WHERE name <> '__intact__state'") {
		got = append(got, row[0])
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
		t.Errorf("tables (-want +got):\n%s", diff)
	}
}

// wantColumns compares a ClickHouse table's columns, as "name type".
func wantColumns(t *testing.T, db *testbed.DB, table string, want ...string) {
	t.Helper()
	wantRows(t, db, "SELECT name || ' ' || type FROM system.columns WHERE database = currentDatabase() AND table = '"+table+"' ORDER BY position", want...)
}

// forEachSink runs a test in parallel on a fresh route into each sink.
func forEachSink(t *testing.T, source opener, test func(*testing.T, route)) {
	t.Helper()
	t.Parallel()
	for name, sink := range sinks {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newRoute(t, source, sink))
		})
	}
}
