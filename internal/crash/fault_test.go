//go:build linux

package crash

import (
	"context"
	"fmt"
	"regexp"
	"sync"

	"github.com/intact-el/intact/internal/testbed"
)

// blow is what happens to a run.
type blow string

const (
	kill blow = "kill"
	// cutOne closes the connection of one message, and cutAll every connection to that server.
	cutOne blow = "cut one"
	cutAll blow = "cut all"
	// outage also closes every later connection.
	outage blow = "outage"
)

// fault is a blow at a moment of a run's nth step, counted from 0. The zero fault never strikes.
type fault struct {
	blow   blow
	moment testbed.Moment
	nth    int
	// anyStep counts every message or write, and not only those that change something durable.
	anyStep bool
	// atSource counts and cuts the source's connections, and not the sink's.
	atSource bool
}

func (f fault) String() string {
	text := fmt.Sprintf("%s at step %d %s", f.blow, f.nth, f.moment)
	if f.atSource {
		text += " to the source"
	}
	return text
}

// durable finds the statement in a message that changes something for good.
var durable = map[string]*regexp.Regexp{
	"postgres":   regexp.MustCompile(`(CREATE (UNLOGGED )?TABLE|COPY) "\S+|COMMIT\x00$`),
	"mysql":      regexp.MustCompile(`(?s)^.{4}\x03(CREATE|DROP|ALTER|RENAME|COMMIT|LOAD DATA|INSERT INTO .__intact__(stage|keys)).*`),
	"clickhouse": regexp.MustCompile(`(?s)(CREATE|DROP|ALTER|RENAME|EXCHANGE) (TABLE|DATABASE).*|(INSERT INTO|DELETE FROM) [^F].*`),
}

// step is a message, or a system call, that a fault can strike.
type step struct {
	// statement is what makes it durable, and empty if it is not.
	statement string
	text      string
}

// run runs the manifest under a fault. It returns the steps up to the fault, and whether that struck.
func (tr *trial) run(f fault) (o outcome, steps []step, struck bool) {
	at := tr.sink
	if f.atSource {
		at = tr.source
	}
	if at.proxy == nil {
		return tr.runTraced(f)
	}
	alive, killProgram := context.WithCancel(tr.Context())
	defer killProgram()
	ended := make(chan struct{})
	defer close(ended)

	var (
		mutex   sync.Mutex
		counted int
		victim  *testbed.Message
	)
	isDue := func(m *testbed.Message, moment testbed.Moment) bool {
		mutex.Lock()
		defer mutex.Unlock()
		if struck {
			return f.blow == outage
		}
		if moment == testbed.Unsent {
			statement := durable[at.System].Find(m.Data)
			steps = append(steps, step{string(statement), string(m.Data)})
			if f.anyStep || statement != nil {
				if counted++; counted == f.nth+1 {
					victim = m
				}
			}
		}
		struck = m == victim && moment == f.moment
		return struck
	}
	at.proxy.Watch(func(m *testbed.Message, moment testbed.Moment) {
		if !isDue(m, moment) {
			return
		}
		switch f.blow {
		case kill:
			killProgram()
			<-ended // so that the program sees nothing of the cut
			m.Cut()
		case cutOne:
			m.Cut()
		default:
			at.proxy.Cut()
		}
	})
	o = tr.call(alive, "run")
	at.proxy.Watch(nil)
	mutex.Lock()
	defer mutex.Unlock()
	return o, steps, struck
}
