package engine

import (
	"context"
	"fmt"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/state"
)

// settle completes a publish that an earlier run left half done, and plans against the result. The target must be held.
func (s *Session) settle(ctx context.Context, t *Table) error {
	err := s.replan(ctx, t)
	intent := t.State.Pending
	if intent == nil || intent.Redo == nil || t.Plan == nil || t.Plan.Existing == nil || !intent.Publish.Reached(t.Plan.Existing) {
		return err
	}
	if err := s.redo(ctx, t, *intent); err != nil {
		return fault.Fail("complete the publish of run %s: %w", intent.Publish.RunID, err).
			Fix("If it cannot be completed, give it up with intact state reset: the next run then reads every row.")
	}
	return s.replan(ctx, t)
}

func (s *Session) redo(ctx context.Context, t *Table, intent state.Intent) error {
	for _, name := range intent.Needs {
		if table, err := s.Sink.Inspect(ctx, name); err != nil {
			return err
		} else if table == nil { // the rows that it deleted must be read again
			return s.store(ctx, t, t.State.Published.Restarted())
		}
	}
	next := &intent.Publish
	if t.Plan.Existing.Empty && !intent.WasEmpty { // perhaps someone has emptied it since
		if next = next.Restarted(); next.Strategy == manifest.Append { // which would add the staged rows twice
			return s.store(ctx, t, t.State.Published.Restarted())
		}
	}
	for _, statement := range intent.Redo {
		if err := s.Sink.(connector.RowSink).Exec(ctx, statement); err != nil {
			return err
		}
	}
	return s.store(ctx, t, next)
}

func (s *Session) store(ctx context.Context, t *Table, published *state.Publish) error {
	if err := s.Sink.Apply(ctx, state.Target{Published: published}.Put(t.Target)); err != nil {
		return fmt.Errorf("store the state: %w", err)
	}
	return nil
}
