package sqlite

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/lockfile"
)

// Hold locks a file beside the database. The database's own file may not exist yet,
// and closing a second descriptor of it would drop SQLite's locks.
func (s *sink) Hold(ctx context.Context, name connector.TableName, _ func(error)) (release func(), err error) {
	folder, file := filepath.Split(s.path)
	digest := sha256.Sum256([]byte(file + "/" + foldName(name.Name)))
	release, err = lockfile.Take(ctx, filepath.Join(folder, fmt.Sprintf(".%s%x.lock", connector.OwnPrefix, digest[:8])))
	switch {
	case errors.Is(err, lockfile.ErrTaken):
		return nil, fault.New(fault.Held, "another run holds the table %s", name).Fix("Wait for it to end, or stop it.")
	case err != nil && ctx.Err() == nil:
		return nil, fault.Fail("cannot write beside %s: %w", s.path, err).Fix("Allow writing to the folder, which SQLite needs for its journal too.")
	}
	return release, err
}
