package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/report"
)

// WithTimeout bounds a context by a timeout key, if it is stated.
func WithTimeout(ctx context.Context, timeout manifest.Duration) (context.Context, context.CancelFunc) {
	if timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, time.Duration(timeout), fault.Fail("the timeout of %s has passed", timeout).Fix("Raise timeout, or move fewer rows."))
}

// run is one call of Session.Run.
type run struct {
	*Session
	id       string
	observer Observer
}

// Run loads planned tables. If any was refused, none is loaded. Otherwise a table's failure stops no other,
// except those whose targets are joined to its own by foreign keys.
func (s *Session) Run(ctx context.Context, tables []*Table, observer Observer) report.Run {
	r := &run{Session: s, id: uuid.Must(uuid.NewV7()).String(), observer: observer}
	loads := make([]*load, len(tables))
	for i, t := range tables {
		loads[i] = &load{run: r, Table: t, result: report.Table{Table: t.Job.Label(), Target: t.Target.String()}}
	}
	if Refusal(tables) != nil {
		for _, l := range loads {
			l.conclude(cmp.Or(l.Err, errSkipped))
		}
	} else {
		observer.Planned(len(loads))
		r.loadAll(ctx, loads)
	}
	result := report.Run{RunID: r.id}
	for _, l := range loads {
		result.Tables = append(result.Tables, l.result)
	}
	return result
}

var errSkipped = errors.New("not run, since another table was refused")

// loadAll starts the largest tables first, so that none is left to run alone at the end.
func (r *run) loadAll(ctx context.Context, loads []*load) {
	groups := joinByForeignKeys(loads)
	size := func(group []*load) (bytes int64) {
		for _, l := range group {
			bytes += max(l.source.Bytes, l.source.Rows)
		}
		return bytes
	}
	slices.SortStableFunc(groups, func(a, b []*load) int { return cmp.Compare(size(b), size(a)) })

	var all sync.WaitGroup
	for _, group := range groups {
		var staged sync.WaitGroup
		for _, l := range group {
			if l.Err == nil {
				l.Err = l.acquire(ctx, r.budget.lanesFor(l.source))
			}
			if l.Err != nil {
				continue
			}
			staged.Go(func() {
				l.Err = l.guarded(func() error { return l.stage(ctx) })
				// A lone table publishes in its own lane. A group's lanes go back, as its other tables may need them.
				if len(group) > 1 {
					l.release(l.lanes)
				}
			})
		}
		all.Go(func() {
			staged.Wait()
			r.finish(ctx, group)
		})
	}
	all.Wait()
}

// joinByForeignKeys groups the refreshes whose targets point to one another, since they can only be replaced together.
func joinByForeignKeys(loads []*load) [][]*load {
	byName := map[connector.TableName]*load{}
	for _, l := range loads {
		if l.Plan != nil && l.Plan.Existing != nil {
			byName[l.Target], byName[l.Plan.Existing.Name] = l, l
		}
	}
	neighbours := map[*load][]*load{}
	for _, l := range byName {
		for _, name := range l.Plan.Existing.References {
			if other := byName[name]; other != nil {
				neighbours[l], neighbours[other] = append(neighbours[l], other), append(neighbours[other], l)
			}
		}
	}
	var groups [][]*load
	grouped := map[*load]bool{}
	for _, first := range loads {
		if grouped[first] {
			continue
		}
		group := []*load{first}
		grouped[first] = true
		for i := 0; i < len(group); i++ {
			for _, other := range neighbours[group[i]] {
				if !grouped[other] {
					group, grouped[other] = append(group, other), true
				}
			}
		}
		groups = append(groups, group)
	}
	return groups
}
