package tool

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
)

// An installer is a program that fetches or unpacks packages.
type installer struct {
	program, howToGet string
	env               []string
}

func (i installer) with(env ...string) installer {
	i.env = env
	return i
}

var (
	micromamba = installer{program: "micromamba", howToGet: "it is a single binary, see the installation page of the Mamba manual (or `brew install micromamba`)"}
	npm        = installer{program: "npm", howToGet: "it comes with Node.js (`apt-get install npm`)"}
	goCommand  = installer{program: "go", howToGet: "install the release of Go that go.mod names"}
	tar        = installer{program: "tar", howToGet: "`apt-get install tar`"}
	aptGet     = installer{program: "apt-get", howToGet: "outside Debian and Ubuntu, install your system's MariaDB server and client instead"}
	dpkg       = installer{program: "dpkg", howToGet: aptGet.howToGet}
)

func (i installer) run(ctx context.Context, dir string, args ...string) (string, error) {
	if _, err := exec.LookPath(i.program); err != nil {
		return "", fmt.Errorf("%s is not on PATH: %s", i.program, i.howToGet)
	}
	cmd := exec.CommandContext(ctx, i.program, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), i.env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return string(out), nil
}

func conda(name string, specs ...string) Package {
	return Package{name, func(ctx context.Context, dir string) error {
		args := []string{"create", "--quiet", "--yes", "--prefix", dir, "--override-channels", "--channel", "conda-forge"}
		_, err := micromamba.run(ctx, "", append(args, specs...)...)
		return err
	}}
}

const linterVersion = "2.16.0"

// installLinter builds golangci-lint, which reads no Go newer than the one it was built with.
func installLinter(ctx context.Context, dir string) error {
	if err := os.MkdirAll(filepath.Join(dir, "bin"), 0o755); err != nil {
		return err
	}
	_, err := goCommand.with("GOBIN="+filepath.Join(dir, "bin")).run(ctx, dir,
		"install", "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v"+linterVersion)
	return err
}

const chdbVersion = "26.7.3-stable.1"

// installChDB unpacks libchdb.so, the whole ClickHouse engine, from the
// platform package of ClickHouse's own chdb.
func installChDB(ctx context.Context, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	arch := strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	if _, err := npm.run(ctx, dir, "pack", "--loglevel=error", "@chdb/lib-linux-"+arch+"-gnu@"+chdbVersion); err != nil {
		return err
	}
	archive := filepath.Join(dir, "chdb-lib-linux-"+arch+"-gnu-"+chdbVersion+".tgz")
	if _, err := tar.run(ctx, dir, "-xzf", archive, "--strip-components=1", "package/libchdb.so"); err != nil {
		return err
	}
	return os.Remove(archive)
}

// installMariaDB fills dir/bin with scripts that call the system's MariaDB or,
// if it has none, Debian's packages unpacked into dir. Neither needs root.
func installMariaDB(ctx context.Context, dir string) error {
	if err := os.MkdirAll(filepath.Join(dir, "bin"), 0o755); err != nil {
		return err
	}
	usr := "/usr"
	if !exists("/usr/sbin/mariadbd") || !exists("/usr/bin/mariadb") {
		usr = filepath.Join(dir, "usr")
		if err := unpackDebs(ctx, dir, "mariadb-server-core", "mariadb-client-core"); err != nil {
			return fmt.Errorf("%w\nif apt's package lists are missing or old, run `apt-get update`", err)
		}
	}
	for name, command := range map[string]string{
		"mariadb":            `"$usr/bin/mariadb"`,
		"mariadbd":           `"$usr/sbin/mariadbd" --no-defaults --basedir="$usr"`,
		"mariadb-install-db": `"$usr/bin/mariadb-install-db" --no-defaults --basedir="$usr"`,
	} {
		if err := writeLauncher(dir, name, usr, command); err != nil {
			return err
		}
	}
	return nil
}

// writeLauncher puts a script in dir/bin that runs a command with the libraries unpacked into dir.
func writeLauncher(dir, name, usr, command string) error {
	libraries, err := filepath.Glob(filepath.Join(dir, "usr/lib/*-linux-gnu"))
	if err != nil {
		return err
	}
	script := fmt.Sprintf("#!/bin/sh\nusr=%q\nLD_LIBRARY_PATH=%q exec %s \"$@\"\n", usr, strings.Join(libraries, ":"), command)
	return os.WriteFile(filepath.Join(dir, "bin", name), []byte(script), 0o755)
}

var wouldInstall = regexp.MustCompile(`(?m)^Inst (\S+)`)

// unpackDebs unpacks packages into dir, with the dependencies this machine lacks.
func unpackDebs(ctx context.Context, dir string, packages ...string) error {
	simulate := []string{"install", "--simulate", "--reinstall", "--no-install-recommends"}
	plan, err := aptGet.run(ctx, dir, append(simulate, packages...)...)
	if err != nil {
		return err
	}
	download := []string{"download"}
	for _, match := range wouldInstall.FindAllStringSubmatch(plan, -1) {
		download = append(download, match[1])
	}
	if _, err := aptGet.run(ctx, dir, download...); err != nil {
		return err
	}
	debs, err := filepath.Glob(filepath.Join(dir, "*.deb"))
	if err != nil {
		return err
	}
	for _, deb := range debs {
		if _, err := dpkg.run(ctx, dir, "--extract", deb, dir); err != nil {
			return err
		}
	}
	return nil
}
