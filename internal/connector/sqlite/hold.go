package sqlite

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/gofrs/flock"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
)

// Hold locks a file beside the database. The database's own file may not exist yet,
// and closing a second descriptor of it would drop SQLite's locks.
func (s *sink) Hold(ctx context.Context, name connector.TableName, _ func(error)) (release func(), err error) {
	folder, file := filepath.Split(s.path)
	digest := sha256.Sum256([]byte(file + "/" + foldName(name.Name)))
	path := filepath.Join(folder, fmt.Sprintf(".%s%x.lock", connector.OwnPrefix, digest[:8]))
	for ctx.Err() == nil {
		lock := flock.New(path, flock.SetPermissions(0o644))
		locked, err := lock.TryLock()
		if err != nil {
			return nil, fault.Fail("cannot write beside %s: %w", s.path, err).Fix("Allow writing to the folder, which SQLite needs for its journal too.")
		}
		if !locked {
			return nil, fault.New(fault.Held, "another run holds the table %s", name).Fix("Wait for it to end, or stop it.")
		}
		if stillNamed(lock) {
			return func() { removeLock(lock) }, nil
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

func removeLock(lock *flock.Flock) {
	if !lock.Locked() {
		return
	}
	err := os.Remove(lock.Path())
	_ = lock.Unlock()
	if err != nil && runtime.GOOS == "windows" { // it removes no file that is open
		_ = os.Remove(lock.Path())
	}
}
