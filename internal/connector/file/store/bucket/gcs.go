package bucket

import (
	"context"
	"net/http"
	"os"
	"strings"
	"sync"

	"cloud.google.com/go/storage"
	"gocloud.dev/blob"
	"gocloud.dev/blob/gcsblob"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"google.golang.org/api/option"
)

// openGCS makes its own client, since the library's prints to standard output where it finds no credentials.
func openGCS(ctx context.Context, b *bucket, o *options) (*blob.Bucket, error) {
	b.credentials = "They come from credentials_file or access_token in the address, or else from Google's application default credentials."
	endpoint, anonymous := o.endpoint(), o.flag(false, "anonymous")
	file, token := o.text("credentials_file", "credentials_path"), o.text("access_token")
	if err := o.check(); err != nil {
		return nil, err
	}
	if emulator := os.Getenv("STORAGE_EMULATOR_HOST"); endpoint == "" && emulator != "" {
		if endpoint, anonymous = emulator, true; !strings.Contains(emulator, "://") {
			endpoint = "http://" + emulator
		}
	}
	var transport http.RoundTripper = b.web
	if !anonymous {
		// Tokens are renewed long after the context of opening has ended.
		lasting := context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, &http.Client{Timeout: longestSilence})
		transport = &oauth2.Transport{Base: b.web, Source: lazyTokens(sync.OnceValues(func() (oauth2.TokenSource, error) { return googleTokens(lasting, file, token) }))}
	}
	settings := []option.ClientOption{option.WithHTTPClient(&http.Client{Transport: asStored{transport}}), option.WithoutAuthentication(), storage.WithJSONReads()}
	if b.server = strings.TrimSuffix(strings.TrimSuffix(endpoint, "/"), "/storage/v1"); b.server != "" {
		settings = append(settings, option.WithEndpoint(b.server+"/storage/v1/"))
	}
	client, err := storage.NewClient(ctx, settings...)
	if err != nil {
		return nil, err
	}
	// Every write here can be repeated, which the client cannot know.
	client.SetRetry(storage.WithPolicy(storage.RetryAlways), storage.WithMaxAttempts(4))
	return gcsblob.OpenBucket(ctx, nil, o.bucket, &gcsblob.Options{Client: client})
}

// lazyTokens looks for credentials at the first request.
type lazyTokens func() (oauth2.TokenSource, error)

func (find lazyTokens) Token() (token *oauth2.Token, _ error) {
	source, err := find()
	if err == nil {
		token, err = source.Token()
	}
	if err != nil {
		return nil, noCredentials{err}
	}
	return token, nil
}

func googleTokens(ctx context.Context, file, token string) (oauth2.TokenSource, error) {
	switch {
	case token != "":
		return oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token}), nil
	case file == "":
		return google.DefaultTokenSource(ctx, storage.ScopeReadWrite)
	}
	key, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	// Other kinds can name a program to run, so they are taken only from the environment.
	account, err := google.JWTConfigFromJSON(key, storage.ScopeReadWrite)
	if err != nil {
		return nil, err
	}
	return account.TokenSource(ctx), nil
}

// asStored asks for the bytes that Google would otherwise unpack, if their Content-Encoding is gzip.
type asStored struct{ http.RoundTripper }

func (t asStored) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Query().Get("alt") == "media" {
		request = request.Clone(request.Context())
		request.Header.Set("Accept-Encoding", "gzip")
	}
	return t.RoundTripper.RoundTrip(request)
}
