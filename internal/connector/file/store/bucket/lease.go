package bucket

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/lockfile"
)

// leaseTerms are how often a holder renews, how long it relies on a renewal, and how long others respect one.
type leaseTerms struct{ renewal, reliance, expiry time.Duration }

var usualLease = leaseTerms{10 * time.Second, 35 * time.Second, 50 * time.Second}

const claimVersion = 1

// claim is the content of a lock object.
type claim struct {
	Version int    `json:"version"`
	Host    string `json:"host"`
	Token   string `json:"token"`
	// Renewals makes each write differ, and with it the ETag.
	Renewals int `json:"renewals"`
}

// witness is a local file that the holder keeps locked, by which a run on the same machine knows at once that it has died.
func (c claim) witness() string {
	return filepath.Join(os.TempDir(), fmt.Sprintf("intact-hold-%x.lock", xxh3.HashString128(c.Token).Bytes()))
}

func (c claim) hasDied(ctx context.Context) bool {
	if _, err := os.Stat(c.witness()); err != nil {
		return false
	}
	release, err := lockfile.Take(ctx, c.witness())
	if err == nil {
		release()
	}
	return err == nil
}

// lease is a lock object, which changes only by conditional writes.
type lease struct {
	*bucket
	terms   leaseTerms
	key     string
	claim   claim
	version string
	// renewed is when the last write that succeeded was sent, and nil once another run has the lock.
	renewed atomic.Pointer[time.Time]
}

var errTaken = errors.New("another run has taken it")

// take returns a function that ends the lease. What names the target in messages.
func (l *lease) take(ctx context.Context, what string, lost func(error)) (release func(), err error) {
	host, _ := os.Hostname() // it is only for messages
	l.claim = claim{Version: claimVersion, Host: host, Token: rand.Text()}
	unlock, err := lockfile.Take(ctx, l.claim.witness())
	if err != nil {
		return nil, fault.Fail("writing a temporary file: %w", err).Fix("Set TMPDIR to a folder that this user may write in.")
	}
	if err := l.acquire(ctx, what); err != nil {
		unlock()
		return nil, err
	}
	// An interrupted run still has to clean up under its lease.
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	ended := make(chan struct{})
	go func() {
		err := l.keep(life)
		if close(ended); err != nil {
			lost(err)
		}
	}()
	return func() {
		end()
		<-ended
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), l.terms.renewal)
		defer cancel()
		if l.check() == nil {
			_ = l.remove(ctx, l.key) // or else it expires
		}
		unlock()
	}, nil
}

func (l *lease) acquire(ctx context.Context, what string) error {
	held := func(where string) error {
		return fault.New(fault.Held, "another run%s is writing %s", where, what).Fix("Wait for it to end, or stop it. The hold of a run that has died ends within a minute.")
	}
	o, other, err := l.read(ctx)
	switch {
	case isMissing(err):
		err = l.write(ctx, condition{absent: true})
	case err != nil:
	case time.Since(o.modified)+l.web.lead() > l.terms.expiry || other.Version == claimVersion && other.hasDied(ctx):
		err = l.write(ctx, condition{version: o.version})
	default:
		return held(fmt.Sprintf(", on %q,", other.Host))
	}
	if errors.Is(err, errTaken) || isOutdated(err) {
		return held("")
	}
	return l.explain(ctx, "write", l.key, err)
}

// read takes a lock object that it cannot parse for someone else's.
func (l *lease) read(ctx context.Context) (o object, c claim, err error) {
	if o, err = l.stat(ctx, l.key); err != nil {
		return o, c, err
	}
	text, err := readSmall(ctx, l.service, o)
	_ = json.Unmarshal(text, &c)
	return o, c, err
}

func (l *lease) write(ctx context.Context, only condition) error {
	l.claim.Renewals++
	text, _ := json.Marshal(l.claim) // it is plain data
	sent := time.Now()
	version, err := l.put(ctx, l.key, textPayload(string(text)), only)
	if isOutdated(err) { // perhaps by a write of our own, whose reply was lost
		o, now, unread := l.read(ctx)
		if unread != nil && !isOutdated(unread) {
			return unread
		}
		if now.Token != l.claim.Token {
			return errTaken
		}
		if now != l.claim {
			return l.write(ctx, condition{version: o.version})
		}
		version, err = o.version, nil
	}
	if err == nil {
		l.version = version
		l.renewed.Store(&sent)
	}
	return err
}

// keep renews the lease until ctx ends, or returns why it could not.
func (l *lease) keep(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(l.terms.renewal):
		}
		// A write that was given up might land after the lock has been removed.
		attempt, cancel := context.WithTimeout(context.WithoutCancel(ctx), l.terms.renewal)
		err := l.write(attempt, condition{version: l.version})
		if cancel(); errors.Is(err, errTaken) {
			l.renewed.Store(nil)
		}
		if err := l.check(); err != nil {
			return err
		}
	}
}

// check fails once another run may have the lock. It looks at the wall clock too, which goes on while a machine sleeps.
func (l *lease) check() error {
	renewed := l.renewed.Load()
	if renewed == nil {
		return fault.Fail("%s%s is no longer this run's: %w", l.root, l.key, errTaken).Transient()
	}
	if max(time.Since(*renewed), time.Since(renewed.Round(0))) > l.terms.reliance {
		return fault.Fail("%s%s could not be renewed for %s", l.root, l.key, l.terms.reliance).Transient()
	}
	return nil
}
