// Package server starts throwaway database servers on loopback ports. Each
// system has a file of its own and an entry in systems.
package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	mathrand "math/rand/v2"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/intact-el/intact/internal/testbed/client"
	"github.com/intact-el/intact/internal/testbed/tool"
)

// Variables that describe TLS on the servers that Start started.
const (
	CAFileVariable          = "INTACT_TEST_CA_FILE"
	ClickHouseTLSVariable   = "INTACT_TEST_CLICKHOUSE_TLS_ADDR"
	ClickHouseHTTPSVariable = "INTACT_TEST_CLICKHOUSE_HTTPS_ADDR"
)

const (
	host           = "127.0.0.1"
	user           = "intact"
	maxConnections = "500"
	startTimeout   = 3 * time.Minute
	pollInterval   = 200 * time.Millisecond
)

var systems = []struct {
	client client.Server
	start  func(context.Context, *instance) error
}{
	{client.MySQL, startMySQL},
	{client.MariaDB, startMariaDB},
	{client.Postgres, startPostgres},
	{client.ClickHouse, startClickHouse},
}

// A Set is a group of running servers.
type Set struct {
	dir      string
	durable  bool
	password string
	identity identity

	mu    sync.Mutex
	env   []string
	ports []int
	stops []func()
}

// Start installs what is missing, starts every server whose URL variable is
// unset, and sets the variables in this process. Unless durable is set, the
// servers do not wait for the disk.
func Start(ctx context.Context, durable bool) (_ *Set, err error) {
	for _, p := range tool.ForTests {
		if err := p.Install(ctx); err != nil {
			return nil, err
		}
	}
	// The password holds what a URL must escape, so every test exercises that.
	s := &Set{durable: durable, password: "p@ss/:#?%+" + rand.Text()}
	if s.dir, err = os.MkdirTemp("", "intact-testbed-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Stop())
		}
	}()
	if err := os.Chmod(s.dir, 0o711); err != nil {
		return nil, err
	}
	if s.identity, err = newIdentity(); err != nil {
		return nil, err
	}
	if os.Getenv(CAFileVariable) == "" {
		caFile := filepath.Join(s.dir, "ca.pem")
		if err := os.WriteFile(caFile, s.identity.ca, 0o644); err != nil {
			return nil, err
		}
		s.export(CAFileVariable, caFile)
	}

	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	for _, system := range systems {
		if os.Getenv(system.client.Variable()) != "" {
			continue
		}
		group.Go(func() error {
			in := &instance{Set: s, client: system.client, zone: "UTC", dir: filepath.Join(s.dir, system.client.Name)}
			if err := in.prepare(); err != nil {
				return err
			}
			if err := system.start(ctx, in); err != nil {
				return fmt.Errorf("starting %s: %w", system.client.Name, err)
			}
			return nil
		})
	}
	return s, group.Wait()
}

// Env returns the variables that Start set, as NAME=value.
func (s *Set) Env() []string { return slices.Sorted(slices.Values(s.env)) }

// Stop stops the servers and removes their data.
func (s *Set) Stop() error {
	for _, stop := range s.stops {
		stop()
	}
	return os.RemoveAll(s.dir)
}

func (s *Set) export(name, value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.env = append(s.env, name+"="+value)
	_ = os.Setenv(name, value) // fails only on a malformed name
}

func (s *Set) onStop(stop func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stops = append(s.stops, stop)
}

// freePort returns a port that nothing listens on and no other server of the set was given.
func (s *Set) freePort() (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		// Linux gives outgoing connections the ports from 32768, so one of those could be gone before the server binds it.
		port := 20000 + mathrand.N(12000)
		listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port)))
		if errors.Is(err, syscall.EADDRINUSE) {
			continue
		} else if err != nil {
			return "", err
		}
		if err := listener.Close(); err != nil {
			return "", err
		}
		if !slices.Contains(s.ports, port) {
			s.ports = append(s.ports, port)
			return strconv.Itoa(port), nil
		}
	}
}

func (s *Set) url(scheme, port, database string) string {
	u := url.URL{Scheme: scheme, User: url.UserPassword(user, s.password), Host: net.JoinHostPort(host, port), Path: "/" + database}
	return u.String()
}

// An instance is one server of a set, with a folder of its own.
type instance struct {
	*Set
	client client.Server
	dir    string
	port   string
	zone   string
	// owner is the id of the user that the server runs as; 0 means the current one.
	owner int
	// restarts has a server that ends by itself started again, on the same ports and data.
	restarts bool
}

func (in *instance) prepare() (err error) {
	if in.port, err = in.freePort(); err != nil {
		return err
	}
	if err := os.Mkdir(in.dir, 0o700); err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(in.path("ca.pem"), in.identity.ca, 0o600),
		os.WriteFile(in.path("cert.pem"), in.identity.cert, 0o600),
		os.WriteFile(in.path("key.pem"), in.identity.key, 0o600),
	)
}

func (in *instance) path(name string) string { return filepath.Join(in.dir, name) }

func (in *instance) write(name, content string) error {
	return os.WriteFile(in.path(name), []byte(content), 0o600)
}

func (in *instance) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = in.dir
	cmd.Env = append(os.Environ(), "TZ="+in.zone, "TMPDIR="+in.dir)
	cmd.SysProcAttr = processAttributes(in.owner)
	return cmd
}

// initialize runs a program that creates the server's files.
func (in *instance) initialize(ctx context.Context, program string, args ...string) error {
	if out, err := in.command(ctx, program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, out)
	}
	return nil
}

// serve starts the server, which the signal stop ends, and waits until it
// answers a query at the exported URL.
func (in *instance) serve(ctx context.Context, stop os.Signal, program string, args ...string) error {
	logFile, err := os.Create(in.path("log"))
	if err != nil {
		return err
	}
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	var answered atomic.Bool
	var ended error
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		defer logFile.Close()
		for {
			cmd := in.command(life, program, args...)
			cmd.Stdout, cmd.Stderr, cmd.Cancel = logFile, logFile, func() error { return cmd.Process.Signal(stop) }
			if ended = cmd.Run(); life.Err() != nil || !in.restarts || !answered.Load() {
				return
			}
			log.Printf("%s ended (%v), and is started again", in.client.Name, ended)
			time.Sleep(pollInterval)
		}
	}()
	in.onStop(func() {
		end()
		<-exited
	})

	db, err := in.client.Open()
	if err != nil {
		return err
	}
	for {
		err := db.Exec(ctx, "SELECT 1")
		if err == nil {
			answered.Store(true)
			return nil
		}
		select {
		case <-time.After(pollInterval):
			continue
		case <-exited:
			err = errors.Join(errors.New("the server ended"), ended)
		case <-ctx.Done():
		}
		logged, _ := os.ReadFile(logFile.Name())
		return fmt.Errorf("%w\n%s", err, logged)
	}
}

// Tether keeps a program that has yet to start from outliving this process.
func Tether(cmd *exec.Cmd) { cmd.SysProcAttr = processAttributes(0) }
