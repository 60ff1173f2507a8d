package client

import (
	"context"
	"crypto/rand"
	"net/url"
	"strings"
)

var Postgres = Server{Name: "postgres", System: "postgres", dropOptions: " WITH (FORCE)", run: runPostgres}

func runPostgres(ctx context.Context, db Database, sql string) ([][]string, error) {
	// psql escapes nothing, so the separators are words that no value holds.
	fieldEnd, rowEnd := rand.Text(), rand.Text()
	address := db.URL
	address.User = url.User(address.User.Username())
	env := []string{"PGPASSWORD=" + db.Password(), "PGCLIENTENCODING=UTF8", "PGTZ=UTC"}
	out, err := pipe(ctx, sql, env, "psql", "--no-psqlrc", "--no-password", "--quiet", "--tuples-only", "--no-align",
		"--set=ON_ERROR_STOP=1", "--pset=null="+Null, "--field-separator="+fieldEnd, "--record-separator="+rowEnd,
		address.String())
	if err != nil || out == "" {
		return nil, err
	}
	var rows [][]string
	for row := range strings.SplitSeq(strings.TrimSuffix(out, "\n"), rowEnd) {
		rows = append(rows, strings.Split(row, fieldEnd))
	}
	return rows, nil
}
