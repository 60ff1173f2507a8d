package testbed

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/gofrs/flock"

	"github.com/intact-el/intact/internal/testbed/tool"
)

// Tool returns the path of a program that the test bed installs: duckdb,
// sqlite3, psql, mysql, mariadb and their companions.
func Tool(t testing.TB, program string) string {
	t.Helper()
	skipIfShort(t)
	path, err := tool.Find(program)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Intact returns the path of the intact program: INTACT_TEST_BINARY, or else
// one built from this checkout once in each test process.
func Intact(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("INTACT_TEST_BINARY"); path != "" {
		return path
	}
	path, err := buildIntact()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// packageDir is read before any test can change directory.
var packageDir, _ = os.Getwd()

// buildIntact keeps one binary for each package under test, so that runs leave
// no litter and an unchanged program is not linked again.
var buildIntact = sync.OnceValues(func() (string, error) {
	dir := filepath.Join(tool.CacheDir(), fmt.Sprintf("intact-%.6x", sha256.Sum256([]byte(packageDir))))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(dir + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer func() { _ = lock.Unlock() }()
	cmd := exec.Command("go", "build", "-o", dir, "github.com/intact-el/intact/cmd/intact")
	cmd.Dir = packageDir
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building intact: %w\n%s", err, out)
	}
	return exec.LookPath(filepath.Join(dir, "intact"))
})
