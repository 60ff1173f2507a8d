package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/state"
)

// finish publishes a group of staged tables, all or none, and closes them.
func (r *run) finish(ctx context.Context, group []*load) {
	first := group[0]
	if i := slices.IndexFunc(group, func(l *load) bool { return l.Err != nil }); i >= 0 {
		for _, l := range group {
			if l.Err == nil {
				l.Err = explainEnd(ctx, fault.Fail("not published: foreign keys join its target to that of %q, which failed", group[i].Job.Label()))
			}
		}
	} else {
		err := first.guarded(func() error { return r.publish(first.ctx, group) })
		for _, l := range group {
			if l.Err = err; err == nil {
				l.result.RowsLoaded = l.result.RowsExported
			}
		}
	}
	for _, l := range group {
		l.close(ctx)
	}
}

// publish moves the state with the rows: in one transaction where the sink has them,
// and otherwise after an intent by which the next run can tell what happened.
func (r *run) publish(ctx context.Context, group []*load) error {
	var refresh connector.Refresh
	var intents, confirms []connector.Op
	for _, l := range group {
		l.progress.enter(Finalizing)
		intent, err := l.intent()
		if err != nil {
			return explainEnd(l.ctx, err)
		}
		refresh.Loads = append(refresh.Loads, l.Course.Load)
		intents = append(intents, state.Target{Published: l.State.Current(l.Plan.Existing), Pending: &intent}.Put(l.Target))
		confirms = append(confirms, state.Target{Published: &intent.Publish}.Put(l.Target))
	}
	ops := append([]connector.Op{refresh}, confirms...)
	script, err := r.Sink.Render(ops...)
	if err != nil {
		return err
	}
	if !script.Transactional {
		if err := r.Sink.Apply(ctx, intents...); err != nil {
			return fmt.Errorf("record the run: %w", err)
		}
	}
	if err := r.Sink.Apply(ctx, ops...); err != nil {
		return group[0].doubt(ctx, err)
	}
	return nil
}

func (l *load) intent() (state.Intent, error) {
	staging, err := l.Sink.Inspect(l.ctx, l.Course.Load.Staging)
	if err == nil && staging == nil {
		err = errors.New("the staging table has been dropped")
	}
	if err != nil {
		return state.Intent{}, err
	}
	intent := state.Intent{Publish: l.Course.Result, Staged: staging.Identity, WasEmpty: true}
	intent.Publish.RunID, intent.Publish.At, intent.Publish.Identities = l.id, time.Now().UTC(), []string{staging.Identity}
	if existing := l.Plan.Existing; existing != nil {
		intent.WasEmpty = existing.Empty
		intent.Publish.Identities = append(intent.Publish.Identities, existing.Identity)
	}
	return intent, nil
}

// doubt finds out whether a publish that reported an error took effect, as when only its reply was lost.
func (l *load) doubt(ctx context.Context, cause error) error {
	ctx, cancel := detached(ctx)
	defer cancel()
	existing, inspectErr := l.Sink.Inspect(ctx, l.Target)
	stored, stateErr := state.Load(ctx, l.Sink, l.Target)
	if inspectErr != nil || stateErr != nil {
		return fmt.Errorf("publish: %w\nThe sink no longer answers, so the target may hold the old rows or the new. Run again to settle it", cause)
	}
	if last := stored.Current(existing); last != nil && last.RunID == l.id {
		return nil
	}
	return fmt.Errorf("publish: %w", cause)
}
