package bucket

import (
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/testbed"
)

const secret = "w0rd-that-stays-secret"

// place is an empty prefix in a bucket.
type place struct {
	*bucket
	t               *testing.T
	prefix, options string
	// meddle, if set, may answer a request in the server's stead.
	meddle atomic.Pointer[func(http.ResponseWriter, *http.Request, http.Handler) bool]
}

// anyServer returns a place at INTACT_TEST_BUCKET_URL, which has its endpoint and credentials, or else at a fake S3.
func anyServer(t *testing.T) *place {
	if address := os.Getenv("INTACT_TEST_BUCKET_URL"); address != "" {
		return new(place).at(t, address)
	}
	return fakeS3(t)
}

func fakeS3(t *testing.T) *place {
	p, objects := new(place), s3mem.New()
	must(t, objects.CreateBucket("lake"))
	fake := gofakes3.New(objects).Server()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if meddle := p.meddle.Load(); meddle == nil || !(*meddle)(w, r, fake) {
			fake.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return p.at(t, "s3://lake?access_key_id=test&secret_access_key="+secret+"&endpoint="+server.URL)
}

func (p *place) at(t *testing.T, address string) *place {
	var err error
	p.t, p.prefix = t, rand.Text()+"/"
	_, p.options, _ = strings.Cut(address, "?")
	p.bucket, _, err = connect(t.Context(), configOf(t, address))
	must(t, err)
	t.Cleanup(func() { _ = p.Close() })
	return p
}

func configOf(t *testing.T, text string) connector.Config {
	address, err := connector.ParseAddress(text)
	must(t, err)
	return connector.Config{Address: address, Dial: connector.DialDirect}
}

func (p *place) url(path string) string { return p.root + p.prefix + path + "?" + p.options }

func (p *place) interfere(with func(w http.ResponseWriter, r *http.Request, server http.Handler) (answered bool)) {
	p.meddle.Store(&with)
}

func (p *place) save(name, content string) {
	p.t.Helper()
	must(p.t, p.put(p.t.Context(), p.prefix+name, strings.NewReader(content), int64(len(content))))
}

func (p *place) read(name string) string {
	p.t.Helper()
	content, err := p.blobs.ReadAll(p.t.Context(), p.prefix+name)
	must(p.t, err)
	return string(content)
}

func (p *place) names() (names []string) {
	p.t.Helper()
	must(p.t, p.list(p.t.Context(), p.prefix, func(o object) error {
		names = append(names, strings.TrimPrefix(o.key, p.prefix))
		return nil
	}))
	return names
}

// run calls the program, and returns its results and then its messages.
func run(t *testing.T, wantCode int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, messages strings.Builder
	command := exec.CommandContext(t.Context(), testbed.Intact(t), args...)
	command.Stdout, command.Stderr = &out, &messages
	if err := command.Run(); !errors.As(err, new(*exec.ExitError)) {
		must(t, err)
	}
	if code := command.ProcessState.ExitCode(); code != wantCode || strings.Contains(out.String()+messages.String(), secret) {
		t.Fatalf("exit code %d, want %d and no secret\n%.2000s%.2000s", code, wantCode, &out, &messages)
	}
	return out.String(), messages.String()
}

func stops(t *testing.T, code int, message string, args ...string) {
	t.Helper()
	if _, got := run(t, code, append([]string{"copy", "--retries", "0"}, args...)...); !strings.Contains(got, message) {
		t.Errorf("the message lacks %q:\n%s", message, got)
	}
}

func refuse(w http.ResponseWriter, r *http.Request, status int, code string) bool {
	_, _ = io.Copy(io.Discard, r.Body)
	w.WriteHeader(status)
	_, _ = io.WriteString(w, "<Error><Code>"+code+"</Code></Error>")
	return true
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got\n%v\nwant\n%v", got, want)
	}
}
