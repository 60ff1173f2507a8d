package cluster

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/intact-el/intact/internal/fault"
)

const beatEvery = 500 * time.Millisecond

// errRelieved is transient, which tells the engine that its hold may be another's by now.
var errRelieved = fault.Fail("the worker was stopped, or lost touch with Temporal").Transient()

// beating sends heartbeats until stop is called. Its context ends with a cause that the engine can act on.
// The SDK's own heartbeats, sent this often, would give up hours of work on one slow answer.
func (w *worker) beating(task context.Context, details func() status) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(task))
	unwatch := context.AfterFunc(w.life, func() { cancel(errRelieved) })
	info := activity.GetInfo(task)
	task, finish := context.WithCancel(task)
	go func() {
		// They go on until the activity has returned, since it has tables to drop after a cancellation.
		for beats, heard := time.Tick(beatEvery), time.Now(); task.Err() == nil; <-beats {
			beat, done := context.WithTimeout(task, info.HeartbeatTimeout)
			err := w.cluster.client.RecordActivityHeartbeat(beat, info.TaskToken, details())
			done()
			switch _, replaced := errors.AsType[*serviceerror.NotFound](err); {
			case err == nil:
				heard = time.Now()
			case temporal.IsCanceledError(err):
				cancel(fault.New(fault.Interrupted, "the run was cancelled"))
			case replaced || time.Since(heard) > info.HeartbeatTimeout:
				cancel(errRelieved)
			}
		}
	}()
	return ctx, func() {
		unwatch()
		finish()
		cancel(nil)
	}
}

func noStatus() status { return status{} }
