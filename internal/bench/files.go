package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/intact-el/intact/internal/testbed/client"
	"github.com/intact-el/intact/internal/testbed/tool"
)

var fileRoutes = []string{
	"csv-clickhouse", "csv-postgres",
	"postgres-jsonl", "jsonl-clickhouse", "jsonl-postgres",
	"postgres-parquet", "parquet-clickhouse", "parquet-postgres",
}

// fileFormats has ClickHouse's name for each extension.
var fileFormats = map[string]string{"csv": "CSVWithNames", "jsonl": "JSONEachRow", "parquet": "Parquet"}

func isFile(system string) bool { return fileFormats[system] != "" }

func formatOf(path string) string { return strings.TrimPrefix(filepath.Ext(path), ".") }

// fileAt stands for a file where a sink is expected. It takes no SQL.
func fileAt(path string) client.Database {
	return client.Database{Server: client.Server{System: formatOf(path)}, Name: path, URL: url.URL{Opaque: path}}
}

// summarizeCopy has ClickHouse read a file, since DuckDB takes the decimals of JSON through a double.
// What takes no SQL is copied into ClickHouse by intact.
func (b *bench) summarizeCopy(ctx context.Context, to client.Database) (got []aggregate, err error) {
	if !isFile(to.Server.System) && !isOwn(to.Server.System) {
		return b.shape.summarize(ctx, to)
	}
	sinkErr := withEmptySink(ctx, "clickhouse", func(db client.Database) {
		if isOwn(to.Server.System) {
			_, err = b.runIntact(ctx, source{address: to.URL.String()}, db)
		} else {
			err = b.fileIntoClickHouse(ctx, source{address: to.Name}, db)
		}
		if err == nil {
			got, err = b.shape.summarize(ctx, db)
		}
	})
	return got, errors.Join(err, sinkErr)
}

// exportFromPostgres has the server write CSV and JSON Lines, and DuckDB make Parquet of the server's CSV.
func (b *bench) exportFromPostgres(ctx context.Context, from source, to client.Database) error {
	switch to.Server.System {
	case "csv":
		return from.db.Exec(ctx, fmt.Sprintf(`\copy %s TO %s (FORMAT csv, HEADER)`, table, quote(to.Name)))
	case "jsonl": // JSON never holds these two characters, so nothing is quoted
		return from.db.Exec(ctx, fmt.Sprintf(`\copy (SELECT row_to_json(%[1]s) FROM %[1]s) TO %s (FORMAT csv, QUOTE e'\x01', DELIMITER e'\x02')`, table, quote(to.Name)))
	}
	return pipe(psql(ctx, from.db, "COPY "+table+" TO STDOUT (FORMAT csv)"), duckdb(ctx, fmt.Sprintf(
		"COPY (FROM read_csv('/dev/stdin', auto_detect = false, header = false, escape = '\"', allow_quoted_nulls = false, %s)) TO %s", b.shape.duckColumns(), quote(to.Name))))
}

func (b *bench) fileIntoClickHouse(ctx context.Context, from source, to client.Database) error {
	columns := b.shape.eachColumn(func(c column) string { return c.definition(c.kind.clickhouse) })
	if err := to.Exec(ctx, fmt.Sprintf("CREATE TABLE %s (%s) %s", table, columns, b.shape.clickHouseEngine())); err != nil {
		return err
	}
	file, err := os.Open(from.address)
	if err != nil {
		return err
	}
	defer file.Close()
	return to.InsertClickHouse(ctx, "INSERT INTO "+table+" SETTINGS date_time_input_format = 'best_effort' FORMAT "+fileFormats[formatOf(from.address)], file)
}

// fileIntoPostgres has the server parse CSV, which DuckDB makes of the other formats.
func (b *bench) fileIntoPostgres(ctx context.Context, from source, to client.Database) error {
	rows := quote(from.address)
	switch formatOf(from.address) {
	case "csv":
		return to.Exec(ctx, b.shape.createPostgres(table)+fmt.Sprintf("\\copy %s FROM %s (FORMAT csv, HEADER)\n", table, rows)+b.shape.addPostgresKey())
	case "jsonl":
		rows = fmt.Sprintf("read_json(%s, %s)", rows, b.shape.duckColumns())
	}
	return pipe(duckdb(ctx, "COPY (FROM "+rows+") TO '/dev/stdout' (FORMAT csv, HEADER false)"), b.loadPostgres(ctx, to, "csv"))
}

func (s shape) duckColumns() string {
	return "columns = {" + s.eachColumn(func(c column) string {
		return c.name + ": " + quote(strings.Replace(c.kind.postgres, "jsonb", "json", 1))
	}) + "}"
}

func duckdb(ctx context.Context, sql string) *exec.Cmd {
	return toolCommand(ctx, "duckdb", "-init", os.DevNull, "-batch", "-c", "SET autoinstall_known_extensions = false; SET enable_progress_bar = false;"+sql)
}

func psql(ctx context.Context, db client.Database, statements ...string) *exec.Cmd {
	args := []string{"-X", db.URL.String(), "--set=ON_ERROR_STOP=1"}
	for _, statement := range statements {
		args = append(args, "-c", statement)
	}
	return toolCommand(ctx, "psql", args...)
}

// toolCommand returns a command that fails to start if the test bed lacks its program.
func toolCommand(ctx context.Context, name string, args ...string) *exec.Cmd {
	path, err := tool.Find(name)
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Err, cmd.Stderr = err, os.Stderr
	return cmd
}
