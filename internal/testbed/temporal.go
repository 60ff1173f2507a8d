package testbed

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/intact-el/intact/internal/testbed/server"
)

// Temporal starts a server with an empty default namespace, and returns its host:port. It stops when the test ends.
func Temporal(t testing.TB) string {
	t.Helper()
	program := Tool(t, "temporal")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	addr := listener.Addr().String()
	_ = listener.Close()
	host, port, _ := net.SplitHostPort(addr)
	cmd := exec.Command(program, "server", "start-dev", "--ip", host, "--port", port, "--headless")
	cmd.Env = append(os.Environ(), "HOME="+t.TempDir(), "TEMPORAL_VERSION_CHECK_DISABLED=1")
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	stop := Background(t, cmd)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if exec.Command(program, "operator", "namespace", "describe", "--address", addr, "--namespace", "default").Run() == nil {
			return addr
		}
		if time.Now().After(deadline) {
			stop()
			t.Fatalf("Temporal did not start:\n%s", &output)
		}
	}
}

// Background starts a program, which is killed when the test ends or stop is called.
func Background(t testing.TB, cmd *exec.Cmd) (stop func()) {
	t.Helper()
	server.Tether(cmd)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	stop = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	t.Cleanup(stop)
	return stop
}
