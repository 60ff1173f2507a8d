//go:build linux

package crash

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/intact-el/intact/internal/testbed"
)

const (
	stateTable = "__intact__state"
	exitHeld   = 4
	// patience only ends a test that hangs.
	patience = 2 * time.Minute
)

// end is a source or a sink. A server is reached through a proxy.
type end struct {
	*testbed.DB
	url   string
	proxy *testbed.FaultProxy
}

type opener func(testing.TB) *testbed.DB

func (open opener) end(t *testing.T) end {
	db := open(t)
	if db.Addr == "" {
		return end{DB: db, url: db.URL}
	}
	proxy := testbed.Proxy(t, db.Addr)
	return end{db, db.URLAt(proxy.Addr), proxy}
}

// trial is one scenario from its first load to its rerun, at ends that nothing else uses meanwhile.
type trial struct {
	*testing.T
	scenario
	source, sink end
	dir          string
	generation   int
}

// begin makes the first load, and moves the source on.
func begin(t *testing.T, s scenario, source, sink end) *trial {
	tr := &trial{T: t, scenario: s, source: source, sink: sink, dir: t.TempDir()}
	sink.drop(t, "t", stateTable)
	t.Cleanup(func() {
		if t.Failed() { // so that the next trial does not fail for it too
			sink.drop(t, sink.Tables(t)...)
		}
	})
	tr.fillSource(0)
	if !s.fresh {
		tr.writeManifest(cmp.Or(s.first, s.job))
		tr.succeed("run")
	}
	if s.tamper != "" {
		sink.Exec(t, s.tamper)
	}
	tr.writeManifest(s.job)
	tr.fillSource(1)
	return tr
}

func (e end) drop(t *testing.T, tables ...string) {
	sql := "DROP VIEW IF EXISTS w;"
	for _, name := range tables {
		sql += "DROP TABLE IF EXISTS " + name + ";"
	}
	e.Exec(t, sql)
}

func (tr *trial) write(name, text string) {
	if err := os.WriteFile(filepath.Join(tr.dir, name), []byte(text), 0o600); err != nil {
		tr.Fatal(err)
	}
}

func (tr *trial) writeManifest(job string) {
	source, table := tr.source.url, "name: t"
	if tr.files {
		source, table = filepath.Join(tr.dir, "*.csv"), `name: "*", into: t`
	} else if tr.source.System == "clickhouse" && !tr.keyless { // whose primary key only sorts
		table += ", unique_key: [id]"
	}
	tr.write("job.yaml", fmt.Sprintf("source: {url: %q}\nsink: {url: %q}\ntables: [{%s, %s}]\n", source, tr.sink.url, table, job))
}

func (tr *trial) fillSource(generation int) {
	tr.generation = generation
	if tr.files {
		text := "id,version,part,v\n"
		for _, id := range generations[generation].written {
			r := newRow(id, generation)
			text += fmt.Sprintf("%d,%d,%d,%s\n", r.id, r.version, r.part, r.v)
		}
		tr.write(fmt.Sprint(generation, ".csv"), text)
		return
	}
	narrow := tr.narrow && generation == 0
	columns := "id integer NOT NULL, version integer NOT NULL, v varchar(20) NOT NULL"
	if !narrow {
		columns += ", part integer NOT NULL"
	}
	if !tr.keyless {
		columns += ", PRIMARY KEY (id)"
	} else if tr.source.System == "clickhouse" {
		columns += ", PRIMARY KEY tuple()"
	}
	var values []string
	for _, r := range tr.rowsAt(generation) {
		value := fmt.Sprintf("%d, %d, '%s'", r.id, r.version, r.v)
		if !narrow {
			value += fmt.Sprint(", ", r.part)
		}
		values = append(values, "("+value+")")
	}
	tr.source.Exec(tr, fmt.Sprintf("DROP TABLE IF EXISTS t; CREATE TABLE t (%s); INSERT INTO t VALUES %s", columns, strings.Join(values, ", ")))
}

// outcome is how the program ended. The code is -1 if it was killed.
type outcome struct {
	code   int
	output string
}

func (o outcome) String() string { return fmt.Sprintf("exit code %d\n%s", o.code, o.output) }

// command returns the program with the manifest as its last argument. It is killed when ctx ends.
func (tr *trial) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, testbed.Intact(tr), append(args, "job.yaml")...)
	cmd.Dir, cmd.Env = tr.dir, []string{"HOME=" + tr.dir, "TZ=Europe/Berlin"}
	return cmd
}

// call runs the program. A server frees a dead run's hold a moment after its death, so a run that meets one starts again.
func (tr *trial) call(ctx context.Context, args ...string) outcome {
	const moment = 10 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		cmd := tr.command(ctx, args...)
		output, err := cmd.CombinedOutput()
		if cmd.ProcessState == nil && !errors.Is(err, context.Canceled) || errors.Is(ctx.Err(), context.DeadlineExceeded) {
			tr.Fatalf("%v\n%s", err, output)
		}
		if code := cmd.ProcessState.ExitCode(); code != exitHeld || time.Since(began) > moment {
			return outcome{code, string(output)}
		}
	}
}

func (tr *trial) succeed(args ...string) string {
	tr.Helper()
	o := tr.call(tr.Context(), args...)
	if o.code != 0 {
		tr.Fatalf("%s: %s", strings.Join(args, " "), o)
	}
	return o.output
}

// judge checks what a run left that met a fault.
func (tr *trial) judge(o outcome) {
	tr.Helper()
	tr.Log("the run ended with ", o)
	switch {
	case o.code == 0:
		tr.expectRows(tr.after(1))
		return
	case o.code > 1 || o.code == 1 && !strings.Contains(o.output, "connect"):
		tr.Error("that does not name a lost connection")
	}
	if !tr.isAtomic(tr.sink.System) || tr.fresh && !slices.Contains(tr.sink.Tables(tr), "t") {
		return
	}
	tr.expectRows(tr.after(), tr.after(1))
}

// rerun runs once more, perhaps after the source has moved on, and checks that this has mended everything.
func (tr *trial) rerun(moveOn bool) {
	tr.Helper()
	want := [][]row{tr.after(1)}
	if moveOn && !tr.chunked {
		tr.fillSource(2)
		want = [][]row{tr.after(1, 2), tr.after(2)}
	}
	tr.succeed("run", "--verify")
	tr.narrow = false
	tr.expectRows(want...)
	tr.expectNothingLeft()
}

// expectRows checks with the sink's own client that the target is one of several sets of rows.
func (tr *trial) expectRows(anyOf ...[]row) {
	tr.Helper()
	part := "part"
	if tr.narrow { // the target may not have it yet
		part = "0"
	}
	query := fmt.Sprintf("SELECT id, version, %s, v, CASE WHEN %s IS NULL THEN 'false' ELSE 'true' END FROM t", part, cmp.Or(tr.flag, "NULL"))
	var got []string
	for _, cells := range tr.sink.Query(tr, query) {
		got = append(got, strings.Join(cells, " "))
	}
	slices.Sort(got)
	var message string
	for _, rows := range anyOf {
		var want []string
		for _, r := range rows {
			if tr.narrow {
				r.part = 0
			}
			want = append(want, fmt.Sprintf("%d %d %d %s %t", r.id, r.version, r.part, r.v, r.flagged))
		}
		if slices.Sort(want); slices.Equal(got, want) {
			return
		}
		message += fmt.Sprintf("\nwant %q", want)
	}
	tr.Fatalf("the target's rows are wrong\n got %q%s", got, message)
}

func (tr *trial) expectNothingLeft() {
	tr.Helper()
	for _, name := range tr.sink.Tables(tr) {
		if name != "t" && name != "w" && name != stateTable {
			tr.Errorf("the table %s is left behind", name)
		}
	}
	records := stateTable
	if tr.sink.System == "clickhouse" {
		records += " FINAL"
	}
	var quarantines int
	for _, record := range tr.sink.Query(tr, "SELECT kind, body FROM "+records+" WHERE body <> ''") {
		if record[0] == "quarantine" {
			quarantines++
		} else if strings.Contains(record[1], `"pending"`) {
			tr.Errorf("an intent is left behind: %s", record[1])
		}
	}
	if quarantines > 1 {
		tr.Errorf("%d sets of quarantined rows are stored", quarantines)
	}
	if tr.quarantines {
		source := tr.rowsAt(tr.generation)
		want := len(source) - len(without(source, row.isLong))
		if got := tr.succeed("quarantine", "export"); strings.Count(got, "and more\"") != want {
			tr.Errorf("want %d rows in quarantine, got:\n%s", want, got)
		}
	}
}
