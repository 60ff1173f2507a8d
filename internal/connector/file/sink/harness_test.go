package sink_test

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/builtin"
	"github.com/intact-el/intact/internal/cli"
	"github.com/intact-el/intact/internal/report"
	"github.com/intact-el/intact/internal/testbed"
)

// call runs a command line, and returns its results and its messages.
func call(t *testing.T, wantCode int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, messages bytes.Buffer
	if code := cli.Main(t.Context(), builtin.Drivers(), args, &out, &messages); code != wantCode {
		t.Fatalf("%s: exit code %d, want %d\n%.6000s%.3000s", args[0], code, wantCode, &out, &messages)
	}
	return out.String(), messages.String()
}

// load copies one table and verifies it.
func load(t *testing.T, args ...string) report.Table {
	t.Helper()
	out, _ := call(t, 0, append([]string{"copy", "--verify", "--format", "json"}, args...)...)
	var run report.Run
	must(t, json.Unmarshal([]byte(out), &run))
	return run.Tables[0]
}

// stops expects a copy to end with a code and a message.
func stops(t *testing.T, code int, message string, args ...string) {
	t.Helper()
	if _, got := call(t, code, append([]string{"copy"}, args...)...); !strings.Contains(got, message) {
		t.Errorf("the message lacks %q:\n%s", message, got)
	}
}

func sqlite(t *testing.T, sql string) *testbed.DB {
	t.Helper()
	db := testbed.SQLite(t)
	db.Exec(t, sql)
	return db
}

// duck returns what DuckDB answers, with bars between values and ∅ for NULL. DIR stands for a folder.
func duck(t *testing.T, dir, query string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), testbed.Tool(t, "duckdb"), "-list", "-noheader", "-nullvalue", "∅", "-c", strings.ReplaceAll(query, "DIR", dir)).CombinedOutput()
	if err != nil {
		t.Fatalf("duckdb: %v\n%s", err, out)
	}
	return strings.TrimSuffix(string(out), "\n")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got\n%v\nwant\n%v", got, want)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func save(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

// list returns the files below a folder, hidden ones too.
func list(t *testing.T, dir string) (names []string) {
	t.Helper()
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}
