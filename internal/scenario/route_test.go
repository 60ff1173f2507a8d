package scenario

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/intact-el/intact/internal/builtin"
	"github.com/intact-el/intact/internal/cli"
	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/report"
	"github.com/intact-el/intact/internal/testbed"
)

const null = testbed.Null

// The exit codes.
const (
	failed = iota + 1
	refused
	gateFailed
	held
)

var servers = map[string]func(testing.TB) *testbed.DB{
	"postgres": testbed.Postgres, "mysql": testbed.MySQL, "mariadb": testbed.MariaDB, "clickhouse": testbed.ClickHouse, "sqlite": testbed.SQLite,
}

var (
	// ring has each system once as a source, and once as a sink.
	ring = []string{"postgres-clickhouse", "clickhouse-mysql", "mysql-postgres", "sqlite-sqlite"}
	// everySink is for what depends on the sink alone.
	everySink = []string{"postgres-clickhouse", "postgres-mysql", "postgres-postgres", "postgres-sqlite"}
)

// route is a source, a sink, and a manifest between them.
type route struct {
	*testing.T
	source, sink database
	// from and to are the addresses in the manifest.
	from, to string
	dir      string
}

// on runs a test on fresh databases, for each of the routes at once.
func on(t *testing.T, routes []string, test func(*route)) {
	t.Parallel()
	for _, name := range routes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			from, to, _ := strings.Cut(name, "-")
			source, sink := servers[from](t), servers[to](t)
			test(&route{T: t, source: database{t, source}, sink: database{t, sink}, from: source.URL, to: sink.URL, dir: t.TempDir()})
		})
	}
}

func (r *route) write(name, text string) string {
	r.Helper()
	path := filepath.Join(r.dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		r.Fatal(err)
	}
	return path
}

// tables saves the manifest. An entry is the keys of one table, without the braces.
func (r *route) tables(entries ...string) {
	r.Helper()
	r.write("job.yaml", fmt.Sprintf("source: {url: %q}\nsink: {url: %q}\ntables:\n  - {%s}\n", r.from, r.to, strings.Join(entries, "}\n  - {")))
}

// intact runs a command, such as "state show", on the manifest.
func (r *route) intact(command string, flags ...string) outcome {
	return r.call(builtin.Drivers(), command, flags...)
}

func (r *route) call(drivers connector.Registry, command string, flags ...string) outcome {
	var stdout, stderr strings.Builder
	code := cli.Main(r.Context(), drivers, slices.Concat(strings.Fields(command), []string{filepath.Join(r.dir, "job.yaml")}, flags), &stdout, &stderr)
	return outcome{r.T, code, stdout.String(), stderr.String()}
}

// run runs the manifest, which must succeed, and returns the first table's result.
func (r *route) run(flags ...string) report.Table {
	r.Helper()
	return decode[report.Run](r.intact("run", append(flags, "--format", "json")...).exits(0)).Tables[0]
}

// state returns the first table's state.
func (r *route) state() report.State {
	r.Helper()
	return decode[report.States](r.intact("state show", "--format", "json").exits(0)).Tables[0]
}

type outcome struct {
	t              *testing.T
	code           int
	stdout, stderr string
}

// exits checks the exit code, and that the output has some texts.
func (o outcome) exits(code int, texts ...string) outcome {
	o.t.Helper()
	output := o.stdout + o.stderr
	if o.code != code {
		o.t.Fatalf("want exit code %d, got %d:\n%s", code, o.code, output)
	}
	for _, text := range texts {
		if !strings.Contains(output, text) {
			o.t.Errorf("want %q in:\n%s", text, output)
		}
	}
	return o
}

func decode[T any](o outcome) (document T) {
	o.t.Helper()
	if err := json.Unmarshal([]byte(o.stdout), &document); err != nil {
		o.t.Fatalf("%v in:\n%s", err, o.stdout)
	}
	return document
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func sameSet(t testing.TB, got []string, want ...string) {
	t.Helper()
	equal(t, "in any order", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}

// database takes MySQL's spelling of the few statements in which the servers differ.
type database struct {
	t *testing.T
	*testbed.DB
}

var (
	update = regexp.MustCompile(`UPDATE (\w+) SET ([^;]*)`)
	create = regexp.MustCompile(`CREATE TABLE [^;]*`)
	modify = regexp.MustCompile(`MODIFY COLUMN (\w+) ([^;]*?) (NOT )?NULL`)
)

func (db database) spell(sql string) string {
	switch db.System {
	case "postgres":
		sql = modify.ReplaceAllStringFunc(strings.ReplaceAll(sql, "datetime(6)", "timestamp(6)"), func(clause string) string {
			verb := map[bool]string{true: "SET", false: "DROP"}[strings.HasSuffix(clause, "NOT NULL")]
			return modify.ReplaceAllString(clause, "ALTER $1 TYPE $2 USING $1::$2, ALTER $1 "+verb+" NOT NULL")
		})
	case "clickhouse":
		sql = strings.NewReplacer("datetime(6)", "DateTime64(6, 'UTC')", "bigint", "Int64").Replace(sql)
		sql = update.ReplaceAllString(sql, "ALTER TABLE $1 UPDATE $2 SETTINGS mutations_sync = 1")
		return create.ReplaceAllStringFunc(sql, func(statement string) string {
			if strings.Contains(statement, "PRIMARY KEY") || strings.Contains(statement, "ENGINE") {
				return statement
			}
			return statement + " ENGINE = MergeTree ORDER BY tuple()"
		})
	}
	return sql
}

func (db database) do(format string, args ...any) {
	db.t.Helper()
	db.Exec(db.t, db.spell(fmt.Sprintf(format, args...)))
}

var (
	inUTC         = regexp.MustCompile(`\+00(:00)?$`)
	trailingZeros = regexp.MustCompile(`(\.\d*[1-9])0+$|\.0+$`)
)

// plain spells numbers, times and booleans alike for every server.
func plain(cell string) string {
	switch cell {
	case "t", "true":
		return "1"
	case "f", "false":
		return "0"
	}
	return trailingZeros.ReplaceAllString(inUTC.ReplaceAllString(cell, ""), "$1")
}

// rows returns a query's rows in sorted order, each with its cells joined by a bar.
func (db database) rows(query string) (rows []string) {
	db.t.Helper()
	for _, cells := range db.Query(db.t, query) {
		for i := range cells {
			cells[i] = plain(cells[i])
		}
		rows = append(rows, strings.Join(cells, "|"))
	}
	slices.Sort(rows)
	return rows
}

// has checks the rows of a SELECT, in any order.
func (db database) has(selected string, want ...string) {
	db.t.Helper()
	equal(db.t, selected, db.rows("SELECT "+selected), slices.Sorted(slices.Values(want)))
}

// isTidy checks that no working table is left.
func (db database) isTidy() {
	db.t.Helper()
	for _, name := range db.Tables(db.t) {
		if strings.HasPrefix(name, connector.OwnPrefix) && name != connector.StateTable {
			db.t.Errorf("%s is left behind", name)
		}
	}
}
