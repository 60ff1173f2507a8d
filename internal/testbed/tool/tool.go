// Package tool installs the servers and clients that tests need into a cache
// outside the checkout, and finds them there.
package tool

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/gofrs/flock"
)

// A Package is a set of programs installed together.
type Package struct {
	// name is the package's folder in the cache. It holds the version, so that
	// changing the version installs afresh.
	name    string
	install func(ctx context.Context, dir string) error
}

var (
	MySQL      = conda("mysql-9.6", "mysql-server=9.6", "mysql-client=9.6")
	MariaDB    = Package{"mariadb", installMariaDB}
	Postgres   = conda("postgres-18", "postgresql=18")
	ClickHouse = Package{"clickhouse-" + chdbVersion, installChDB}
	SQLite     = conda("sqlite-3.53", "sqlite=3.53")
	DuckDB     = conda("duckdb-1.5", "duckdb-cli=1.5")
	Temporal   = conda("temporal-1.7", "temporalio-cli=1.7")
	Linter     = Package{"golangci-lint-" + linterVersion, installLinter}

	// ForTests lists what the tests need.
	ForTests = []Package{MySQL, MariaDB, Postgres, ClickHouse, SQLite, DuckDB, MongoDB, Kcat, Temporal}
)

// Dir is the folder that the package is installed in.
func (p Package) Dir() string { return filepath.Join(CacheDir(), p.name) }

// Bin is the path of one of the package's programs.
func (p Package) Bin(program string) string { return filepath.Join(p.Dir(), "bin", program) }

// Install installs the package unless it is there already.
func (p Package) Install(ctx context.Context) error {
	if err := os.MkdirAll(CacheDir(), 0o755); err != nil {
		return err
	}
	lock := flock.New(p.Dir() + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()

	// Conda packages cannot be moved into place, so a marker tells a finished
	// install from an interrupted one.
	marker := filepath.Join(p.Dir(), ".installed")
	if exists(marker) {
		return nil
	}
	log.Printf("installing %s into %s", p.name, p.Dir())
	if err := os.RemoveAll(p.Dir()); err != nil {
		return err
	}
	if err := p.install(ctx, p.Dir()); err != nil {
		return fmt.Errorf("installing %s: %w", p.name, err)
	}
	return os.WriteFile(marker, nil, 0o644)
}

// Find returns the path of a program, from the cache or else from PATH.
func Find(program string) (string, error) {
	for _, p := range ForTests {
		if exists(p.Bin(program)) {
			return p.Bin(program), nil
		}
	}
	path, err := exec.LookPath(program)
	if err != nil {
		return "", fmt.Errorf("%s is not installed: run the tests with `make test`, which installs it", program)
	}
	return path, nil
}

// CacheDir is the folder that holds everything installed.
func CacheDir() string {
	if dir := os.Getenv("INTACT_TEST_CACHE"); dir != "" {
		return dir
	}
	// PostgreSQL runs as another user under root, and cannot enter root's home.
	if os.Geteuid() == 0 {
		return "/var/cache/intact-testbed"
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		dir = os.TempDir()
	}
	return filepath.Join(dir, "intact-testbed")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
