package client

import (
	"context"
	"crypto/rand"
	"errors"
	"os/exec"
	"regexp"
	"strings"
)

// MSSQL is reached through FreeTDS's tsql. The test bed starts no such server.
var MSSQL = Server{Name: "mssql", System: "mssql", run: runMSSQL}

var serverError = regexp.MustCompile(`Msg \d+ \(severity (1[1-9]|2\d)|Error \d+ \(severity`)

func runMSSQL(ctx context.Context, db Database, sql string) (rows [][]string, err error) {
	fieldEnd, rowEnd := rand.Text(), rand.Text()
	cmd := exec.CommandContext(ctx, "tsql", "-H", db.URL.Hostname(), "-p", db.URL.Port(), "-U", db.URL.User.Username(), "-P", db.Password(),
		"-D", db.Name, "-J", "UTF-8", "-o", "fhq", "-t", fieldEnd, "-r", rowEnd)
	var messages strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(sql+"\ngo\n"), &messages
	out, err := cmd.Output()
	if err != nil || serverError.MatchString(messages.String()) {
		return nil, errors.Join(err, errors.New(messages.String()))
	}
	for row := range strings.SplitSeq(string(out), rowEnd) {
		if row != "" {
			rows = append(rows, strings.Split(row, fieldEnd))
		}
	}
	return rows, nil
}
