package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/intact-el/intact/internal/testbed/client"
	"github.com/intact-el/intact/internal/testbed/tool"
)

// usage is what one copy took. The native way has no process of its own to
// measure, so its cpu and peakBytes are zero.
type usage struct {
	wall, cpu time.Duration
	peakBytes int64
}

// A copier copies a source into an empty database.
type copier func(ctx context.Context, from source, to client.Database) (usage, error)

var peerRoutes = []string{
	"mysql-clickhouse", "postgres-clickhouse", "postgres-postgres", "mysql-postgres", "csv-clickhouse", "csv-postgres",
}

// copier returns how a tool copies along a route, or nil if it is not measured there.
func (b *bench) copier(toolName, route string) copier {
	switch {
	case toolName == "intact":
		return b.runIntact
	case toolName == verifyTool && b.canVerify(route):
		return b.runVerify
	case toolName == "ingestr" && slices.Contains(peerRoutes, route):
		return runIngestr
	case toolName == "native":
		native := map[string]func(context.Context, source, client.Database) error{
			"mysql-clickhouse":    b.pullIntoClickHouse,
			"postgres-clickhouse": b.pullIntoClickHouse,
			"postgres-postgres":   b.pipeIntoPostgres,
			"csv-clickhouse":      b.csvIntoClickHouse,
			"csv-postgres":        b.csvIntoPostgres,
		}[route]
		if native != nil {
			return func(ctx context.Context, from source, to client.Database) (usage, error) {
				start := time.Now()
				err := native(ctx, from, to)
				return usage{wall: time.Since(start)}, err
			}
		}
	}
	return nil
}

func (s source) isCSV() bool { return filepath.Ext(s.address) == ".csv" }

func (b *bench) runIntact(ctx context.Context, from source, to client.Database) (usage, error) {
	return measure(exec.CommandContext(ctx, b.intact, "copy", from.address, to.URL.String(), "--table", table))
}

func runIngestr(ctx context.Context, from source, to client.Database) (usage, error) {
	address, sourceTable := from.address, qualified(from.db)
	if from.isCSV() {
		address, sourceTable = "csv://"+address, table
	}
	args := []string{
		"ingest", "--yes", "--progress", "log",
		"--source-uri", address, "--source-table", sourceTable,
		"--dest-uri", to.URL.String(), "--dest-table", qualified(to),
	}
	if to.Server.System == "clickhouse" {
		args = append(args, "--page-size", "100000") // its fastest setting there
	}
	cmd := exec.CommandContext(ctx, "ingestr", args...)
	cmd.Env = append(os.Environ(), "INGESTR_DISABLE_TELEMETRY=true")
	return measure(cmd)
}

func qualified(db client.Database) string {
	if db.Server.System == "postgres" {
		return "public." + table
	}
	return db.Name + "." + table
}

func measure(cmd *exec.Cmd) (usage, error) {
	start := time.Now()
	if out, err := cmd.CombinedOutput(); err != nil {
		return usage{}, fmt.Errorf("%s: %w\n%s", cmd.Args[0], err, out)
	}
	return usageOf(cmd, start), nil
}

func usageOf(cmd *exec.Cmd, start time.Time) usage {
	state := cmd.ProcessState
	return usage{time.Since(start), state.UserTime() + state.SystemTime(), peakBytes(state)}
}

// pullIntoClickHouse has ClickHouse read the table with mysql() or postgresql().
func (b *bench) pullIntoClickHouse(ctx context.Context, from source, to client.Database) error {
	function := map[string]string{"mysql": "mysql", "postgres": "postgresql"}[from.db.Server.System]
	return to.Exec(ctx, fmt.Sprintf("CREATE TABLE %s %s AS SELECT * FROM %s(%s, %s, %s, %s, %s)",
		table, b.shape.clickHouseEngine(), function,
		quote(from.db.URL.Host), quote(from.db.Name), quote(table), quote(from.db.URL.User.Username()), quote(from.db.Password())))
}

// pipeIntoPostgres pipes one psql's binary COPY into another's, then builds the key.
func (b *bench) pipeIntoPostgres(ctx context.Context, from source, to client.Database) error {
	psql, err := tool.Find("psql")
	if err != nil {
		return err
	}
	export := exec.CommandContext(ctx, psql, "-X", from.address, "-c", "COPY "+table+" TO STDOUT (FORMAT binary)")
	load := exec.CommandContext(ctx, psql, "-X", to.URL.String(), "--set=ON_ERROR_STOP=1",
		"-c", b.shape.createPostgres(table), "-c", "COPY "+table+" FROM STDIN (FORMAT binary)", "-c", b.shape.addPostgresKey())
	export.Stderr, load.Stderr = os.Stderr, os.Stderr
	pipe, err := export.StdoutPipe()
	if err != nil {
		return err
	}
	load.Stdin = pipe
	if err := export.Start(); err != nil {
		return err
	}
	err = load.Run()
	_ = pipe.Close() // ends the export if the load failed
	return errors.Join(err, export.Wait())
}

func (b *bench) csvIntoClickHouse(ctx context.Context, from source, to client.Database) error {
	columns := b.shape.eachColumn(func(c column) string { return c.definition(c.kind.clickhouse) })
	if err := to.Exec(ctx, fmt.Sprintf("CREATE TABLE %s (%s) %s", table, columns, b.shape.clickHouseEngine())); err != nil {
		return err
	}
	file, err := os.Open(from.address)
	if err != nil {
		return err
	}
	defer file.Close()
	return to.InsertClickHouse(ctx, "INSERT INTO "+table+" SETTINGS date_time_input_format = 'best_effort' FORMAT CSVWithNames", file)
}

func (b *bench) csvIntoPostgres(ctx context.Context, from source, to client.Database) error {
	load := fmt.Sprintf("\\copy %s FROM %s (FORMAT csv, HEADER)\n", table, quote(from.address))
	return to.Exec(ctx, b.shape.createPostgres(table)+load+b.shape.addPostgresKey())
}
