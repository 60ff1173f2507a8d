package client

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
)

var (
	MySQL   = Server{Name: "mysql", System: "mysql", run: runMySQL, refine: markNulls}
	MariaDB = Server{Name: "mariadb", System: "mysql", run: runMySQL, refine: markNulls}
)

var (
	batchEscapes = strings.NewReplacer(`\\`, `\`, `\0`, "\x00", `\t`, "\t", `\n`, "\n")
	xmlField     = regexp.MustCompile(`<field name="[^"]*"( xsi:nil="true")?`)
)

func runMySQL(ctx context.Context, db Database, sql string) ([][]string, error) {
	out, err := pipeMySQL(ctx, db, sql, "--batch", "--skip-column-names")
	var rows [][]string
	for line := range strings.Lines(out) {
		row := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		for i, cell := range row {
			row[i] = batchEscapes.Replace(cell)
		}
		rows = append(rows, row)
	}
	return rows, err
}

// markNulls tells NULL from 'NULL', which batch output prints alike, by the
// client's XML output. That alone would not do: it turns NUL into a space.
func markNulls(ctx context.Context, db Database, sql string, rows [][]string) ([][]string, error) {
	cells := slices.Concat(rows...)
	if !slices.Contains(cells, "NULL") {
		return rows, nil
	}
	out, err := pipeMySQL(ctx, db, sql, "--xml")
	if err != nil {
		return nil, err
	}
	fields := xmlField.FindAllStringSubmatch(out, -1)
	if len(fields) != len(cells) {
		return nil, errors.New("the result changed between two runs of the query")
	}
	for _, row := range rows {
		for i := range row {
			if fields[i][1] != "" {
				row[i] = Null
			}
		}
		fields = fields[len(row):]
	}
	return rows, nil
}

func pipeMySQL(ctx context.Context, db Database, sql string, format ...string) (string, error) {
	args := []string{
		"--no-defaults", "--protocol=tcp",
		"--host=" + db.URL.Hostname(), "--port=" + cmp.Or(db.URL.Port(), "3306"),
		"--user=" + db.URL.User.Username(),
		"--default-character-set=utf8mb4", "--binary-mode", "--max-allowed-packet=1G",
		"--init-command=SET time_zone = '+00:00'",
	}
	if db.Name != "" {
		args = append(args, "--database="+db.Name)
	}
	return pipe(ctx, sql, []string{"MYSQL_PWD=" + db.Password()}, db.Server.Name, append(args, format...)...)
}
