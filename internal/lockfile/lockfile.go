// Package lockfile keeps other processes off something, by a file that is gone once it is released.
package lockfile

import (
	"context"
	"errors"
	"os"
	"runtime"

	"github.com/gofrs/flock"
)

// ErrTaken says that someone else has the lock.
var ErrTaken = errors.New("the lock is taken")

// Take locks a path until release is called or the process dies. It does not wait.
func Take(ctx context.Context, path string) (release func(), err error) {
	for ctx.Err() == nil {
		lock := flock.New(path, flock.SetPermissions(0o644))
		locked, err := lock.TryLock()
		if err != nil {
			return nil, err
		}
		if !locked {
			return nil, ErrTaken
		}
		if stillNamed(lock) {
			return func() { remove(lock) }, nil
		}
		_ = lock.Unlock()
	}
	return nil, context.Cause(ctx)
}

// stillNamed is false if the last holder removed the file after it was opened here.
func stillNamed(lock *flock.Flock) bool {
	locked, err := lock.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(lock.Path())
	return err == nil && os.SameFile(locked, named)
}

func remove(lock *flock.Flock) {
	if !lock.Locked() {
		return
	}
	err := os.Remove(lock.Path())
	_ = lock.Unlock()
	if err != nil && runtime.GOOS == "windows" { // it removes no file that is open
		_ = os.Remove(lock.Path())
	}
}
