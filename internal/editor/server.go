// Package editor serves the page in which a manifest is reviewed, changed and run.
package editor

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/manifest"
)

//go:embed page
var page embed.FS

const largestRequest = 1 << 20

// Server is the editor of one manifest.
type Server struct {
	drivers  connector.Registry
	listener net.Listener
	token    string

	draft  *draft
	runner runner
	// opened is the table that was planned last, on which expressions are tried without I/O.
	opened atomic.Pointer[openTable]
}

// Listen reads a manifest, and listens on a loopback port; 0 picks a free one.
func Listen(drivers connector.Registry, path string, port int) (*Server, error) {
	draft, err := openDraft(path)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return nil, fault.Refuse("%w", err).Fix("Leave out --port to use a free one.")
	}
	return &Server{drivers: drivers, listener: listener, token: rand.Text(), draft: draft}, nil
}

// URL is the page's address. Whoever has it can use the manifest's connections.
func (s *Server) URL() string { return fmt.Sprintf("http://%s/?token=%s", s.listener.Addr(), s.token) }

// Manifest returns the manifest as it now stands.
func (s *Server) Manifest() *manifest.Manifest { return s.draft.current().manifest }

// Serve answers until ctx ends, and then waits for a run to clean up.
func (s *Server) Serve(ctx context.Context) error {
	server := &http.Server{Handler: s.guard(s.routes(ctx)), ReadHeaderTimeout: 10 * time.Second, BaseContext: func(net.Listener) context.Context { return ctx }}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	defer s.runner.wait()
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (s *Server) routes(lifetime context.Context) http.Handler {
	mux := http.NewServeMux()
	files, _ := fs.Sub(page, "page") // it is embedded
	mux.Handle("GET /", http.FileServerFS(files))
	handle(mux, "status", s.status)
	handle(mux, "tables", s.tables)
	handle(mux, "check", s.check)
	handle(mux, "table", s.table)
	handle(mux, "try", s.try)
	handle(mux, "edit", s.edit)
	handle(mux, "undo", s.changing(s.draft.undo))
	handle(mux, "discard", s.changing(s.draft.discard))
	handle(mux, "reapply", s.changing(s.draft.reapply))
	handle(mux, "save", s.save)
	handle(mux, "run", func(_ context.Context, request tableRequest) (status, error) { return s.run(lifetime, request) })
	handle(mux, "stop", s.changing(s.runner.stop))
	handle(mux, "history", s.history)
	handle(mux, "quarantine", s.quarantine)
	return mux
}

// guard admits only the page itself. The token is in the first URL's query, and starts the path of every other.
// A cookie would also go to every other port of this host.
func (s *Server) guard(next http.Handler) http.Handler {
	_, port, _ := net.SplitHostPort(s.listener.Addr().String())
	index, _ := page.ReadFile("page/index.html") // it is embedded
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'self'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		token, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		if r.URL.Path == "/" {
			token = r.URL.Query().Get("token")
		}
		switch origin := r.Header.Get("Origin"); {
		case r.Host != "127.0.0.1:"+port && r.Host != "localhost:"+port, origin != "" && origin != "http://"+r.Host:
			http.Error(w, "The editor answers only its own page.", http.StatusForbidden)
		case subtle.ConstantTimeCompare([]byte(token), []byte(s.token)) == 0:
			http.Error(w, "Open the address that intact edit printed, with its token.", http.StatusForbidden)
		case r.URL.Path == "/":
			header.Set("Content-Type", "text/html; charset=utf-8")
			fmt.Fprint(w, strings.Replace(string(index), "TOKEN", s.token, 1))
		default:
			http.StripPrefix("/"+s.token, next).ServeHTTP(w, r)
		}
	})
}

type nothing struct{}

// handle serves a function as POST /api/NAME, from JSON to JSON.
func handle[Request, Response any](mux *http.ServeMux, name string, answer func(context.Context, Request) (Response, error)) {
	mux.HandleFunc("POST /api/"+name, func(w http.ResponseWriter, r *http.Request) {
		var request Request
		if err := json.UnmarshalRead(http.MaxBytesReader(w, r.Body, largestRequest), &request, json.RejectUnknownMembers(true)); err != nil {
			http.Error(w, "The request is not valid: "+err.Error(), http.StatusBadRequest)
			return
		}
		response, err := answer(r.Context(), request)
		if err != nil {
			http.Error(w, fault.WithoutPasswords(err.Error()), http.StatusUnprocessableEntity)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.MarshalWrite(w, response, jsontext.AllowInvalidUTF8(true)) // fails only if the page has gone
	})
}

// status is what the page polls.
type status struct {
	Draft draftStatus `json:"draft"`
	Run   runStatus   `json:"run"`
}

func (s *Server) status(context.Context, nothing) (status, error) {
	return status{s.draft.status(), s.runner.status()}, nil
}

// changing answers with the status that follows a change.
func (s *Server) changing(change func() error) func(context.Context, nothing) (status, error) {
	return func(ctx context.Context, _ nothing) (status, error) {
		if err := change(); err != nil {
			return status{}, err
		}
		return s.status(ctx, nothing{})
	}
}
