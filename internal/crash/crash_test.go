//go:build linux

package crash

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/intact-el/intact/internal/testbed"
)

var systems = map[string]opener{"postgres": testbed.Postgres, "mysql": testbed.MySQL, "clickhouse": testbed.ClickHouse, "sqlite": testbed.SQLite}

// atOnce is how many trials share a sink's server. One that waits to retry uses no processor.
const atOnce = 4

// route is a source and a sink for one trial at a time.
type route struct{ source, sink end }

// TestEveryDurableStep strikes each step that changes something for good. A step of a publish is struck in
// each scenario, and one that only touches working tables in the first scenario that has it.
func TestEveryDurableStep(t *testing.T) {
	for system, open := range systems {
		t.Run(system, func(t *testing.T) {
			t.Parallel()
			free := make(chan route, atOnce)
			for range atOnce {
				free <- route{systems["sqlite"].end(t), open.end(t)}
			}
			covered := coverage{}
			for _, s := range scenarios {
				if s.isFor(system) {
					t.Run(s.name, func(t *testing.T) { strikeEachStep(t, s, free, covered) })
				}
			}
		})
	}
}

func strikeEachStep(t *testing.T, s scenario, free chan route, covered coverage) {
	var trials sync.WaitGroup
	defer trials.Wait()
	for i, f := range covered.faults(s, survey(t, s, free)) {
		r := <-free
		trials.Go(func() {
			defer func() { free <- r }()
			t.Run(f.String(), func(t *testing.T) {
				tr := begin(t, s, r.source, r.sink)
				if !tr.suffer(f) {
					t.Error("the run had fewer steps than without a fault")
				}
				tr.rerun(i%3 != 0)
			})
		})
	}
}

// survey returns the steps of a run that meets no fault.
func survey(t *testing.T, s scenario, free chan route) []step {
	r := <-free
	defer func() { free <- r }()
	o, steps, _ := begin(t, s, r.source, r.sink).run(fault{})
	if o.code != 0 || !slices.ContainsFunc(steps, func(s step) bool { return s.statement != "" }) {
		t.Fatalf("with no fault, and after %d steps, want success and a durable step: %s", len(steps), o)
	}
	return steps
}

// suffer runs under a fault, checks what is left, and reports whether the fault struck.
func (tr *trial) suffer(f fault) bool {
	tr.Helper()
	o, steps, struck := tr.run(f)
	if struck {
		last := steps[len(steps)-1]
		tr.Logf("%s, near %.200q", f, cmp.Or(last.statement, last.text[max(len(last.text)-200, 0):]))
	}
	tr.judge(o)
	return struck
}

// coverage holds the sorts of step that have been struck.
type coverage map[string]bool

var (
	// verbAndTable finds what a statement does, and to which of intact's tables if not to the target.
	verbAndTable = regexp.MustCompile(`[A-Z]{4,}|__intact__[a-z]+`)
	// changesTarget matches a statement that changes the target, and storesState one that changes its state.
	changesTarget = regexp.MustCompile("^\\W*(RENAME|EXCHANGE|(DELETE FROM|INSERT INTO|ALTER TABLE) (`\\w+`\\.)?`t`)")
	storesState   = regexp.MustCompile(`INSERT INTO \S*__intact__state[^;]*'(target|quarantine)'`)
)

// faults returns a fault for each durable step that is not covered yet. Kills and lost replies take
// turns, but a commit gets both.
func (c coverage) faults(s scenario, steps []step) (faults []fault) {
	var nth int
	var previous, since string
	for _, step := range steps {
		if since += step.text; step.statement == "" {
			continue
		}
		words := verbAndTable.FindAllString(step.statement, -1)
		shape := strings.Join(words[:min(len(words), 5)], " ")
		sort, publishes := previous+", "+shape, changesTarget.MatchString(step.statement) || storesState.MatchString(since)
		if publishes {
			sort += " in " + s.name
		}
		killed, cut := fault{blow: kill, moment: testbed.Answered, nth: nth}, fault{blow: cutAll, moment: testbed.Answered, nth: nth}
		if len(c)%4 == 1 {
			cut.blow = cutOne
		}
		switch {
		case step.text == "": // a system call does not say what it is for
			faults = append(faults, fault{blow: kill, moment: testbed.Unsent, nth: nth})
		case c[sort]:
		case publishes && shape == "COMMIT":
			killed.moment = testbed.Unsent
			faults = append(faults, killed, cut)
		case len(c)%2 == 0:
			faults = append(faults, killed)
		default:
			faults = append(faults, cut)
		}
		c[sort] = true
		nth, previous, since = nth+1, shape, ""
	}
	return faults
}
