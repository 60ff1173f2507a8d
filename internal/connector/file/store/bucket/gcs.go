package bucket

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
)

// gcsBucket speaks the JSON API itself. Google's client brings gRPC and xDS, which slow the start of every command.
type gcsBucket struct {
	web            *web
	endpoint, name string
	// project pays for the requests, if it is set.
	project string
	// tokens is nil for a public bucket.
	tokens func() (oauth2.TokenSource, error)
}

const (
	gcsScope = "https://www.googleapis.com/auth/devstorage.read_write"
	gcsTries = 4
	// gcsComponents is the most objects that one request joins.
	gcsComponents = 32
)

func openGCS(ctx context.Context, b *bucket, o *options) (service, error) {
	b.credentials = "They come from credentials_file or access_token in the address, or else from Google's application default credentials."
	endpoint, anonymous := o.endpoint(), o.flag(false, "anonymous")
	file, token := o.text("credentials_file", "credentials_path"), o.text("access_token")
	if emulator := os.Getenv("STORAGE_EMULATOR_HOST"); endpoint == "" && emulator != "" {
		if endpoint, anonymous = emulator, true; !strings.Contains(emulator, "://") {
			endpoint = "http://" + emulator
		}
	}
	b.server = strings.TrimSuffix(strings.TrimSuffix(endpoint, "/"), "/storage/v1")
	g := &gcsBucket{web: b.web, endpoint: cmp.Or(b.server, "https://storage.googleapis.com"), name: o.bucket, project: o.text("user_project")}
	// Tokens are renewed long after the context of opening has ended.
	ctx = context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, &http.Client{Timeout: longestSilence})
	if !anonymous {
		g.tokens = sync.OnceValues(func() (oauth2.TokenSource, error) { return googleTokens(ctx, file, token) })
	}
	return g, o.check()
}

func googleTokens(ctx context.Context, file, token string) (oauth2.TokenSource, error) {
	switch {
	case token != "":
		return oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token}), nil
	case file == "":
		return google.DefaultTokenSource(ctx, gcsScope)
	}
	key, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	// Other kinds can name a program to run, so they are taken only from the environment.
	account, err := google.JWTConfigFromJSON(key, gcsScope)
	if err != nil {
		return nil, err
	}
	return account.TokenSource(ctx), nil
}

type gcsRequest struct {
	method, path string
	query        url.Values
	header       http.Header
	body         payload
}

func (g *gcsBucket) objects() string          { return "/storage/v1/b/" + url.PathEscape(g.name) + "/o" }
func (g *gcsBucket) object(key string) string { return g.objects() + "/" + url.PathEscape(key) }

// do tries again after a lost connection, or an answer that asks for that.
func (g *gcsBucket) do(ctx context.Context, r gcsRequest) (response *http.Response, err error) {
	for try := 1; try <= gcsTries; try++ {
		if err := pause(ctx, try); err != nil {
			return nil, err
		}
		if response, err = g.try(ctx, r); !isCut(err) && !isBusy(statusOf(err)) {
			break
		}
	}
	return response, err
}

func (g *gcsBucket) try(ctx context.Context, r gcsRequest) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, r.method, g.endpoint+r.path+"?"+r.query.Encode(), nil)
	if err != nil {
		return nil, err
	}
	if r.header != nil {
		request.Header = r.header.Clone()
	}
	if r.body.size > 0 {
		request.Body, request.ContentLength = io.NopCloser(r.body.reader()), r.body.size
	}
	if g.project != "" {
		request.Header.Set("X-Goog-User-Project", g.project)
	}
	if err := g.authorize(request); err != nil {
		return nil, noCredentials{err}
	}
	response, err := g.web.Do(request)
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}
	defer response.Body.Close()
	var answer struct{ Error struct{ Message string } }
	_ = json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&answer) // the status says enough
	return nil, &refusal{status: response.StatusCode, message: answer.Error.Message}
}

func (g *gcsBucket) authorize(request *http.Request) error {
	if g.tokens == nil {
		return nil
	}
	source, err := g.tokens()
	if err != nil {
		return err
	}
	token, err := source.Token()
	if err == nil {
		token.SetAuthHeader(request)
	}
	return err
}

func gcsCall[Answer any](ctx context.Context, g *gcsBucket, r gcsRequest) (answer Answer, _ error) {
	response, err := g.do(ctx, r)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err == nil && r.method != http.MethodDelete {
		err = json.Unmarshal(text, &answer)
	}
	return answer, err
}

type gcsObject struct {
	Name, Generation string
	Size             int64 `json:",string"`
	Updated          time.Time
}

func (o gcsObject) object() object { return object{o.Name, o.Size, o.Updated, o.Generation} }

type gcsPage struct {
	Items         []gcsObject
	NextPageToken string
}

func (g *gcsBucket) list(ctx context.Context, prefix string, each func(object) error) error {
	for query := (url.Values{"prefix": {prefix}, "fields": {"nextPageToken,items(name,generation,size,updated)"}}); ; {
		page, err := gcsCall[gcsPage](ctx, g, gcsRequest{method: http.MethodGet, path: g.objects(), query: query})
		for i := 0; i < len(page.Items) && err == nil; i++ {
			err = each(page.Items[i].object())
		}
		if err != nil || page.NextPageToken == "" {
			return err
		}
		query.Set("pageToken", page.NextPageToken)
	}
}

func (g *gcsBucket) stat(ctx context.Context, key string) (object, error) {
	o, err := gcsCall[gcsObject](ctx, g, gcsRequest{method: http.MethodGet, path: g.object(key)})
	return o.object(), err
}

func (g *gcsBucket) get(ctx context.Context, o object, offset, length int64) (download, error) {
	response, err := g.do(ctx, gcsRequest{
		method: http.MethodGet, path: g.object(o.key), query: url.Values{"alt": {"media"}, "ifGenerationMatch": {o.version}},
		header: http.Header{"Range": {byteRange(offset, length)}, "Accept-Encoding": {"gzip"}}, // or else Google would unpack it
	})
	if err != nil {
		return download{}, err
	}
	return download{response.Body, response.Header.Get("X-Goog-Generation"), response.Header.Get("Content-Encoding"), response.ContentLength}, nil
}

func (g *gcsBucket) put(ctx context.Context, key string, content payload, only condition) (string, error) {
	query := url.Values{"uploadType": {"media"}, "name": {key}}
	if only != (condition{}) {
		query.Set("ifGenerationMatch", cmp.Or(only.version, "0"))
	}
	stored, err := gcsCall[gcsObject](ctx, g, gcsRequest{
		method: http.MethodPost, path: "/upload" + g.objects(), query: query, body: content,
		header: http.Header{"Content-Type": {"application/octet-stream"}, "X-Goog-Hash": {"md5=" + content.base64MD5()}},
	})
	return stored.Generation, err
}

func (g *gcsBucket) remove(ctx context.Context, key string) error {
	_, err := gcsCall[struct{}](ctx, g, gcsRequest{method: http.MethodDelete, path: g.object(key)})
	return err
}

func (g *gcsBucket) discard(ctx context.Context, aside object) error { return g.remove(ctx, aside.key) }

// gcsUpload stores each part as an object, and joins them.
type gcsUpload struct {
	*gcsBucket
	key, aside string
}

func (g *gcsBucket) begin(_ context.Context, key, aside string) (upload, error) {
	return gcsUpload{g, key, aside}, nil
}

func (u gcsUpload) send(ctx context.Context, part int, content payload) (string, error) {
	key := fmt.Sprint(u.aside, part)
	_, err := u.put(ctx, key, content, condition{})
	return key, err
}

func (u gcsUpload) complete(ctx context.Context, parts []string) error {
	for len(parts) > gcsComponents {
		var joined []string
		for some := range slices.Chunk(parts, gcsComponents) {
			key := some[0] + "-joined"
			if err := u.compose(ctx, key, some); err != nil {
				return err
			}
			joined = append(joined, key)
		}
		parts = joined
	}
	return u.compose(ctx, u.key, parts)
}

func (g *gcsBucket) compose(ctx context.Context, key string, parts []string) error {
	type named struct {
		Name string `json:"name"`
	}
	var body struct {
		Sources     []named `json:"sourceObjects"`
		Destination struct {
			ContentType string `json:"contentType"`
		} `json:"destination"`
	}
	body.Destination.ContentType = "application/octet-stream"
	for _, part := range parts {
		body.Sources = append(body.Sources, named{part})
	}
	text, _ := json.Marshal(body) // it is plain data
	_, err := gcsCall[gcsObject](ctx, g, gcsRequest{
		method: http.MethodPost, path: g.object(key) + "/compose", header: http.Header{"Content-Type": {"application/json"}}, body: textPayload(string(text)),
	})
	return err
}
