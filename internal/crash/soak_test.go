//go:build linux

package crash

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/intact-el/intact/internal/testbed"
)

var (
	soakFaults = flag.Int64("faults", 0, "how many random faults TestSoak strikes")
	soakSeed   = flag.Uint64("seed", 1, "the seed of TestSoak")
)

// TestSoak strikes any step of any scenario on any route, and sometimes the run that mends it too.
func TestSoak(t *testing.T) {
	if *soakFaults == 0 {
		t.Skip("make soak runs it")
	}
	servers := maps.Clone(systems)
	servers["mariadb"], servers["clickhouse-http"] = testbed.MariaDB, clickHouseOverHTTP
	names := slices.Sorted(maps.Keys(servers))

	var trials, struck atomic.Int64
	var workers sync.WaitGroup
	for range atOnce {
		sources, sinks := map[string]end{}, map[string]end{}
		for name, open := range servers {
			sources[name], sinks[name] = open.end(t), open.end(t)
		}
		workers.Go(func() {
			// A trial strikes at least once unless its run is unusually short, or -run leaves it out.
			for n := trials.Add(1); struck.Load() < *soakFaults && n <= 2**soakFaults; n = trials.Add(1) {
				random := rand.New(rand.NewPCG(*soakSeed, uint64(n)))
				from, to, s := pick(random, names...), pick(random, names...), pick(random, scenarios...)
				for !s.isFor(sinks[to].System) {
					s = pick(random, scenarios...)
				}
				t.Run(fmt.Sprintf("%d/%s into %s/%s", n, from, to, s.name), func(t *testing.T) {
					soak(t, s, route{sources[from], sinks[to]}, random, &struck)
				})
			}
		})
	}
	workers.Wait()
	t.Logf("%d faults struck, with the seed %d", struck.Load(), *soakSeed)
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func soak(t *testing.T, s scenario, r route, random *rand.Rand, struck *atomic.Int64) {
	tr := begin(t, s, r.source, r.sink)
	for range pick(random, 1, 2, 3) {
		if !tr.suffer(tr.randomFault(random)) {
			break
		}
		struck.Add(1)
	}
	tr.rerun(pick(random, true, false))
}

// usualSteps holds about how many steps a run has: durable ones, and all.
var usualSteps = map[string][2]int{"postgres": {4, 40}, "mysql": {9, 55}, "clickhouse": {15, 40}, "sqlite": {4, 60}}

func (tr *trial) randomFault(random *rand.Rand) fault {
	f := fault{
		blow:     pick(random, kill, kill, cutOne, cutAll, outage),
		moment:   pick(random, testbed.Unsent, testbed.Sent, testbed.Answered),
		anyStep:  pick(random, true, false),
		atSource: random.IntN(6) == 0 && tr.source.proxy != nil && !tr.files,
	}
	steps := usualSteps[tr.sink.System][0]
	switch {
	case f.atSource:
		f.anyStep, steps = true, 20
	case f.anyStep:
		steps = usualSteps[tr.sink.System][1]
	}
	if tr.chunked {
		steps *= 2
	}
	if f.nth = random.IntN(steps); !f.atSource && tr.sink.proxy == nil {
		f.blow, f.moment = kill, testbed.Unsent
	}
	return f
}

func clickHouseOverHTTP(t testing.TB) *testbed.DB { return testbed.ClickHouse(t).OverHTTP() }
