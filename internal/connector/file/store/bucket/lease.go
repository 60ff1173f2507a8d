package bucket

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/lockfile"
)

// leaseTerms are how often a holder renews, how long it relies on a renewal, and how long others respect one.
type leaseTerms struct{ renewal, reliance, expiry time.Duration }

var usualLease = leaseTerms{10 * time.Second, 35 * time.Second, 50 * time.Second}

// lease is an empty object that is written again and again. A run writes its own and then lists all, so of
// two at least one sees the other. That takes only a consistent listing, which more servers have than conditional writes.
type lease struct {
	*bucket
	terms       leaseTerms
	prefix, key string
	// renewed is when the last write that succeeded was sent.
	renewed atomic.Pointer[time.Time]
	release func()
}

// witness is a local file that the holder of a key keeps locked, by which a run on the same machine knows at once that it has died.
func witness(key string) string {
	return filepath.Join(os.TempDir(), fmt.Sprintf("intact-hold-%x.lock", xxh3.HashString128(key).Bytes()))
}

func hasDied(ctx context.Context, key string) bool {
	if _, err := os.Stat(witness(key)); err != nil {
		return false
	}
	release, err := lockfile.Take(ctx, witness(key))
	if err == nil {
		release()
	}
	return err == nil
}

var errRival = errors.New("another run has a lease")

// take starts the lease. What names the target in messages.
func (l *lease) take(ctx context.Context, what string, lost func(error)) error {
	l.key = l.prefix + rand.Text()
	unlock, err := lockfile.Take(ctx, witness(l.key))
	if err != nil {
		return fault.Fail("writing a temporary file: %w", err).Fix("Set TMPDIR to a folder that this user may write in.")
	}
	// An interrupted run still has to clean up under its lease.
	lasting := context.WithoutCancel(ctx)
	// Two runs that start together may both give way.
	for try := 1; ; try++ {
		if err = l.claim(ctx); err == nil {
			break
		}
		if l.withdraw(lasting); try == 3 || !errors.Is(err, errRival) {
			if unlock(); errors.Is(err, errRival) {
				return fault.New(fault.Held, "another run is writing %s", what).Fix("Wait for it to end, or stop it. The hold of a run that has died ends within a minute.")
			}
			return err
		}
		time.Sleep(mathrand.N(300 * time.Millisecond))
	}
	life, end := context.WithCancel(lasting)
	ended := make(chan struct{})
	go func() {
		err := l.keep(life)
		if close(ended); err != nil {
			lost(err)
		}
	}()
	l.release = sync.OnceFunc(func() {
		end()
		<-ended
		l.withdraw(lasting)
		unlock()
	})
	return nil
}

// claim writes the lease, and removes those of runs that are gone.
func (l *lease) claim(ctx context.Context) error {
	if err := l.write(ctx); err != nil {
		return err
	}
	var all []object
	err := l.list(ctx, l.prefix, func(o object) error {
		all = append(all, o)
		return nil
	})
	if err != nil {
		return err
	}
	own := slices.IndexFunc(all, func(o object) bool { return o.key == l.key })
	if own < 0 {
		return fault.Fail("%s does not list an object that was just written, so it cannot keep two runs apart", l.root).Fix("Use a server whose listings are consistent.")
	}
	for i, other := range all {
		if i == own {
			continue
		}
		if all[own].modified.Sub(other.modified) <= l.terms.expiry && !hasDied(ctx, other.key) {
			return errRival
		}
		if err := l.remove(ctx, other.key); err != nil {
			return err
		}
	}
	return nil
}

func (l *lease) write(ctx context.Context) error {
	sent := time.Now()
	err := l.put(ctx, l.key, http.NoBody, 0)
	if err == nil {
		l.renewed.Store(&sent)
	}
	return err
}

func (l *lease) withdraw(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, l.terms.renewal)
	defer cancel()
	_ = l.remove(ctx, l.key) // or else it expires
}

// keep renews the lease until ctx ends, or returns why it could not. One that has lapsed is not taken up again.
func (l *lease) keep(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(l.terms.renewal):
		}
		if err := l.check(); err != nil {
			return err
		}
		// A write that was given up might land after the lease has been removed.
		attempt, cancel := context.WithTimeout(context.WithoutCancel(ctx), l.terms.renewal)
		_ = l.write(attempt) // check says when too many have failed
		cancel()
	}
}

// check fails once another run may have the target. It looks at the wall clock too, which goes on while a machine sleeps.
func (l *lease) check() error {
	if renewed := l.renewed.Load(); max(time.Since(*renewed), time.Since(renewed.Round(0))) > l.terms.reliance {
		return fault.Fail("the lease %s%s could not be renewed for %s", l.root, l.key, l.terms.reliance).Transient()
	}
	return nil
}
