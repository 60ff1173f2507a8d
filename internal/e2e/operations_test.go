package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestARunTellsMachinesHowItWent(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("orders.csv", "id\n1\n2\n")
	metrics := func() string {
		text, _ := os.ReadFile(filepath.Join(u.dir, "run.prom"))
		return string(text)
	}
	events := func(r result) (messages []string) {
		for line := range strings.Lines(r.stderr) {
			var record struct{ Msg string }
			if err := json.Unmarshal([]byte(line), &record); err != nil {
				t.Errorf("%v: %s", err, line)
			}
			messages = append(messages, record.Msg)
		}
		return slices.DeleteFunc(messages, func(message string) bool { return message == "note" })
	}
	flags := []string{"--log-format", "json", "--metrics-file", "run.prom"}

	loaded := u.run(append([]string{"copy", "orders.csv", "sqlite:shop.db", "--into", `a"b`}, flags...)...).exits(0, `"rows_loaded":2`)
	if got := events(loaded); !slices.Equal(got, []string{"run started", "table started", "table finished", "run finished"}) {
		t.Errorf("got %q", got)
	}
	wantParts(t, metrics(), "\nintact_run_exit_code 0\n", "# TYPE intact_rows_loaded_total counter\n"+`intact_rows_loaded_total{table="orders",target="a\"b"} 2`+"\n")

	refused := u.run(append([]string{"copy", "orders.csv", "nosuch://etl:hunter2@db/shop"}, flags...)...).exits(2).lacks("hunter2")
	if got := events(refused); !slices.Equal(got, []string{"failed"}) || strings.Contains(metrics(), "intact_rows") {
		t.Errorf("got %q and %s", got, metrics())
	}
	wantParts(t, metrics(), "\nintact_run_exit_code 2\n")
	u.run("copy", "orders.csv", "sqlite:shop.db", "--metrics-file", "missing/run.prom").exits(2, "cannot write in missing")
}

func TestReadingKeepsToItsLimit(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("orders.csv", "id\n"+strings.Repeat("1\n", 1000))
	// However fast the machine is, these rows need 1,000 seconds.
	u.run("copy", "orders.csv", "sqlite:shop.db", "--max-rows-per-second", "1", "--timeout", "2s").exits(1, "the timeout of 2s has passed")
	if got := u.run("copy", "orders.csv", "sqlite:shop.db", "--max-rows-per-second", "5000", "--format", "json").exits(0).table("orders"); got.Loaded != 1000 {
		t.Errorf("got %+v", got)
	}
}

func TestTheProgramDescribesItself(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.run("version", "--format", "json").exits(0).prints(`"version": "`, `"state_format": 1`)
	u.run("completion", "bash").exits(0).prints("__start_intact")
	u.run("__complete", "wor").exits(0).prints("worker")
	u.run("schema", "manifest").exits(0).prints(`"incremental_column"`)
	u.run("run", "job.yaml", "--cron", "@daily").exits(2, "--cron applies to a run on Temporal")
}
