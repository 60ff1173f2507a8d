package testbed

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/testbed/server"
	"github.com/intact-el/intact/internal/testbed/tool"
)

// Mongo is a database of a MongoDB server.
type Mongo struct {
	// URL is the database's address as intact takes it, and Addr its host:port.
	URL, Addr string
}

// MongoDB starts a server, which stops when the test ends, and returns its database "test".
func MongoDB(t testing.TB) *Mongo {
	t.Helper()
	skipIfShort(t)
	addr, stop, err := server.StartMongoDB(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	return (&Mongo{Addr: addr}).Database("test")
}

// Database returns another of the same server.
func (m *Mongo) Database(name string) *Mongo {
	return &Mongo{URL: "mongodb://" + m.Addr + "/" + name + "?directConnection=true", Addr: m.Addr}
}

// Import inserts lines of Extended JSON, in their order. A document replaces one with its _id.
func (m *Mongo) Import(t testing.TB, collection, lines string) {
	t.Helper()
	mode := "--maintainInsertionOrder"
	if strings.Contains(lines, `"_id"`) {
		mode = "--mode=upsert"
	}
	Pipe(t, lines, tool.MongoDB.Bin("mongoimport"), "--uri", m.URL, "--collection", collection, mode)
}

// Export returns the documents in canonical Extended JSON, in the order of their _id.
func (m *Mongo) Export(t testing.TB, collection string) []string {
	t.Helper()
	return Pipe(t, "", tool.MongoDB.Bin("mongoexport"), "--uri", m.URL, "--collection", collection, "--jsonFormat=canonical", `--sort={"_id":1}`)
}

// Pipe feeds input to a program, and returns the lines that it prints.
func Pipe(t testing.TB, input, program string, args ...string) []string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, &stderr)
	}
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' })
}
