package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/report"
)

// load is one table's run.
type load struct {
	*run
	*Table
	result   report.Table
	progress *Progress
	started  time.Time
	lanes    int

	// ctx ends with the run, the table's timeout, or the hold on the target.
	ctx context.Context
	// unhold is set while the target is held, and staged once there may be a staging table.
	unhold func()
	staged bool
}

func (l *load) acquire(ctx context.Context, lanes int) error {
	if ctx.Err() != nil || l.budget.free.Acquire(ctx, int64(lanes)) != nil {
		return context.Cause(ctx)
	}
	l.lanes = lanes
	return nil
}

func (l *load) release(lanes int) {
	l.budget.free.Release(int64(lanes))
	l.lanes -= lanes
}

// guarded runs a step, and reports the real cause of its failure.
func (l *load) guarded(step func() error) (err error) {
	defer recoverInto(&err)
	if err = step(); l.ctx != nil {
		err = explainEnd(l.ctx, err)
	}
	return err
}

// recoverInto makes a panic fail one table, so that a bug does not leave every table's staging behind.
func recoverInto(err *error) {
	if bug := recover(); bug != nil {
		*err = fault.Fail("internal error: %v", bug).Fix("Please report it, with this trace:\n%s", debug.Stack())
	}
}

// stage holds the target and fills its staging table. The target itself does not change.
func (l *load) stage(ctx context.Context) error {
	l.started = time.Now()
	l.progress = &Progress{Table: l.Job.Label(), Estimate: l.source.Rows}
	l.observer.Started(l.progress)
	if err := l.hold(ctx); err != nil {
		return err
	}
	for {
		// Another run may have changed the target between the plan and the hold.
		if err := l.replan(l.ctx, l.Table); err != nil {
			return err
		}
		err := l.transfer()
		if !errors.Is(err, connector.ErrDescribeAgain) {
			return err
		}
		l.observer.Noted(l.Job.Label(), "a value is beyond the inferred types, so the table starts over with wider ones")
		if err := l.describe(l.ctx, l.Table); err != nil {
			return err
		}
	}
}

func (l *load) hold(ctx context.Context) error {
	ctx, stopTimer := WithTimeout(ctx, l.Job.Timeout)
	ctx, cancel := context.WithCancelCause(ctx)
	l.ctx = ctx
	release, err := l.Sink.Hold(ctx, l.Target, func(err error) { cancel(fmt.Errorf("the hold on the target was lost: %w", err)) })
	l.unhold = func() {
		if err == nil {
			release()
		}
		cancel(nil)
		stopTimer()
	}
	return err
}

// cleanupTimeout bounds the work that goes on after a run has been stopped.
const cleanupTimeout = 20 * time.Second

func detached(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
}

// close drops what the table staged and lets go of everything that it holds.
func (l *load) close(ctx context.Context) {
	if l.staged {
		ctx, cancel := detached(ctx)
		defer cancel()
		if err := l.Sink.Apply(ctx, connector.DropStaging{Load: l.Course.Load}); err != nil {
			l.observer.Noted(l.Job.Label(), fmt.Sprintf("the next run will drop %s, since this one could not: %v", l.Course.Load.Staging, err))
		}
	}
	if l.unhold != nil {
		l.unhold()
	}
	l.release(l.lanes)
	l.conclude(l.Err)
	l.observer.Finished(l.progress, l.result)
}

func (l *load) conclude(err error) {
	if !l.started.IsZero() {
		l.result.Seconds = time.Since(l.started).Round(time.Millisecond).Seconds()
	}
	switch {
	case err == nil:
		l.result.Status = report.Succeeded
	case errors.Is(err, errSkipped):
		l.result.Status, l.result.Error = report.Skipped, err.Error()
	default:
		l.result.Status, l.result.Error, l.result.Class = report.Failed, l.named(err).Error(), fault.ClassOf(err)
	}
}
