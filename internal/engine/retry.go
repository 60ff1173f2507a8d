package engine

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/intact-el/intact/internal/fault"
)

const (
	defaultRetries = 2
	firstPause     = 400 * time.Millisecond
	longestPause   = time.Minute
)

// retry runs a step until it succeeds, fails for good, or has used up the table's retries. The pauses triple.
func (l *load) retry(ctx context.Context, what string, step func(again bool) error) error {
	retries := defaultRetries
	if l.Job.Retries != nil {
		retries = *l.Job.Retries
	}
	for try, pause := 0, firstPause; ; try, pause = try+1, min(3*pause, longestPause) {
		err := step(try > 0)
		if err == nil || try == retries || ctx.Err() != nil || !fault.IsTransient(err) {
			return err
		}
		cause, _, _ := strings.Cut(err.Error(), "\n")
		l.observer.Noted(l.Job.Label(), fmt.Sprintf("trying %s again (%d of %d): %s", what, try+1, retries, cause))
		if err := sleep(ctx, pause+rand.N(pause/2)); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
