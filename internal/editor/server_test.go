package editor_test

import (
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/builtin"
	"github.com/intact-el/intact/internal/editor"
)

// client talks to an editor whose manifest copies a CSV file.
type client struct {
	t                   *testing.T
	origin, token, path string
}

const files = "source: {url: people.csv}\nsink: {url: \"sqlite:out.db\"}\n"

func serve(t *testing.T, rest string) client {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "people.csv"), "id,email,name\n1,ada@example.com,Ada\n")
	c := client{t: t, path: write(t, filepath.Join(dir, "people.yaml"), files+rest)}
	server, err := editor.Listen(builtin.Drivers(), c.path, 0)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- server.Serve(ctx) }()
	t.Cleanup(func() {
		if cancel(); <-ended != nil {
			t.Error("the editor did not end cleanly")
		}
	})
	c.origin, c.token, _ = strings.Cut(server.URL(), "/?token=")
	return c
}

func (c client) send(method, path, body string, change func(*http.Request)) (int, string) {
	c.t.Helper()
	request, _ := http.NewRequest(method, c.origin+path, strings.NewReader(body))
	change(request)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		c.t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func unchanged(*http.Request) {}

// call checks that an answer holds a text.
func (c client) call(name, body, want string) string {
	c.t.Helper()
	_, got := c.send("POST", "/"+c.token+"/api/"+name, body, unchanged)
	if !strings.Contains(got, want) {
		c.t.Errorf("%s %s: want %q in %s", name, body, want, got)
	}
	return got
}

func TestOnlyThePageIsAnswered(t *testing.T) {
	c := serve(t, "")
	status := "/" + c.token + "/api/status"
	for _, try := range []struct {
		method, path string
		change       func(*http.Request)
		want         int
	}{
		{"GET", "/?token=" + c.token, unchanged, 200},
		{"POST", status, func(r *http.Request) { r.Header.Set("Origin", c.origin) }, 200},
		{"GET", "/", unchanged, 403},
		{"GET", "/main.js", unchanged, 403},
		{"POST", "/api/status", unchanged, 403},
		{"POST", "/" + strings.ToLower(c.token) + "/api/status", unchanged, 403},
		{"POST", status, func(r *http.Request) { r.Header.Set("Origin", "http://example.com") }, 403},
		{"POST", status, func(r *http.Request) { r.Host = "example.com" }, 403},
	} {
		if got, body := c.send(try.method, try.path, "{}", try.change); got != try.want || got == 403 && strings.Contains(body, c.token) {
			t.Errorf("%s %s: got %d, want %d", try.method, try.path, got, try.want)
		}
	}
}

func TestNoSecretReachesThePage(t *testing.T) {
	t.Setenv("PII", "sixteen-secret-bytes")
	c := serve(t, "secrets: {pii: \"${PII}\"}\ndefaults:\n  transforms:\n    email: hmac_sha256(email || '${PII}', pii)\n")
	shown := c.call("table", `{"table": "people"}`, "${PII}") +
		c.call("check", `{}`, "people") +
		c.call("try", `{"table": "people", "column": "email", "value": "email"}`, `"masked":true`) +
		c.call("try", `{"table": "people", "column": "name", "value": "pii"}`, "has no column") +
		c.call("edit", `{"table": "people", "column": "name", "setting": "transforms", "value": "'${PII}'"}`, "only in the file")
	if strings.Contains(shown, "sixteen") || strings.Contains(shown, "ada@") {
		t.Error(shown)
	}
}

func TestWhatBlocksSavingAndRunning(t *testing.T) {
	c := serve(t, "tables: [people]\n")
	c.call("edit", `{"table": "people", "setting": "strategy", "value": "upsert"}`, "upsert")
	c.call("edit", `{"table": "people", "column": "id", "setting": "transforms", "value": "year(id)"}`, `"edits":1`)
	c.call("save", `{}`, "not saved")
	c.call("run", `{}`, "save the edits first")
	c.call("undo", `{}`, `"edits":0`)

	c.call("edit", `{"table": "people", "column": "id", "setting": "key", "on": true}`, `"edits":1`)
	write(t, c.path, files+"tables: [people] # changed\n")
	c.call("save", `{}`, "changed on disk")
	c.call("reapply", `{}`, `"edits":1`)
	c.call("save", `{}`, `"edits":0`)
	wantFile(t, c.path, files+"tables: [{name: people, unique_key: [id]}] # changed\n")
	if info, err := os.Stat(c.path); err != nil || info.Mode().Perm() != 0o640 {
		t.Errorf("the file's mode has changed: %v", err)
	}
}

func TestATableOfAGlobKeepsTheGlobsKeys(t *testing.T) {
	const glob = "defaults: {exclude_columns: [name]}\ntables:\n  - name: p*\n    rename: {id: key}\n"
	c := serve(t, glob)
	c.call("edit", `{"table": "people", "column": "name", "setting": "include", "on": true}`, `"edits":1`)
	c.call("edit", `{"table": "people", "column": "n", "setting": "computed", "value": "id + 1"}`, `"edits":2`)
	c.call("edit", `{"table": "people", "column": "n", "setting": "rename", "value": "next"}`, `"edits":3`)
	c.call("edit", `{"table": "people", "column": "n", "setting": "computed"}`, `"edits":4`)
	c.call("save", `{}`, `"edits":0`)
	wantFile(t, c.path, files+glob+"  - name: people\n    rename: {id: key}\n    exclude_columns: []\n")
}
