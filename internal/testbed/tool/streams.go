package tool

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
)

var (
	MongoDB = conda("mongodb-8.3", "mongodb=8.3", "mongo-tools")
	Kcat    = Package{"kcat", installKcat}
)

// installKcat links to the system's kcat or, if it has none, calls Debian's package unpacked into dir.
func installKcat(ctx context.Context, dir string) error {
	if err := os.MkdirAll(filepath.Join(dir, "bin"), 0o755); err != nil {
		return err
	}
	program := filepath.Join(dir, "bin", "kcat")
	if system, err := exec.LookPath("kcat"); err == nil {
		return os.Symlink(system, program)
	}
	if err := unpackDebs(ctx, dir, "kcat"); err != nil {
		return err
	}
	return writeLauncher(dir, "kcat", filepath.Join(dir, "usr"), `"$usr/bin/kcat"`)
}
