package client

import (
	"context"
	"encoding/hex"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strings"
)

// SQLiteFile returns the database in the file at path.
func SQLiteFile(path string) Database {
	return Database{
		Server: Server{Name: "sqlite", System: "sqlite", run: runSQLite, refine: restoreNULs},
		Name:   path,
		URL:    url.URL{Scheme: "sqlite", Opaque: path},
	}
}

func runSQLite(ctx context.Context, db Database, sql string) ([][]string, error) {
	out, err := pipe(ctx, sql, nil, "sqlite3", "-init", os.DevNull, "-batch", "-bail", "-quote", "-escape", "off",
		"-cmd", ".timeout 10000", db.Name)
	if err != nil {
		return nil, err
	}
	return splitQuoted(out, '\'', func(cell string) string {
		if cell == "NULL" {
			return Null
		}
		if digits, isBlob := strings.CutPrefix(strings.ToLower(cell), "x'"); isBlob {
			blob, _ := hex.DecodeString(strings.TrimSuffix(digits, "'"))
			return string(blob)
		}
		return cell
	}), nil
}

var singleSelect = regexp.MustCompile(`(?is)^\s*((?:SELECT|WITH)\b(?:'[^']*'|[^';])*);?\s*$`)

// restoreNULs reads the text of a single SELECT again as blobs, because the
// shell ends text at the first NUL.
func restoreNULs(ctx context.Context, db Database, sql string, rows [][]string) ([][]string, error) {
	match := singleSelect.FindStringSubmatch(sql)
	if match == nil {
		return rows, nil
	}
	var names, values []string
	for i := range rows[0] {
		names = append(names, fmt.Sprint("c", i))
		values = append(values, fmt.Sprintf("iif(typeof(c%d) = 'text', CAST(c%[1]d AS BLOB), c%[1]d)", i))
	}
	return runSQLite(ctx, db, fmt.Sprintf("WITH testbed_result (%s) AS MATERIALIZED (%s\n) SELECT %s FROM testbed_result",
		strings.Join(names, ", "), match[1], strings.Join(values, ", ")))
}
