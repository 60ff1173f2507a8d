package bucket

import (
	"context"
	"net/http"
	"os"
	"strings"

	"cloud.google.com/go/storage"
	"gocloud.dev/blob"
	"gocloud.dev/blob/gcsblob"
	"google.golang.org/api/option"

	"github.com/intact-el/intact/internal/googleauth"
)

// openGCS makes its own client, since the library's prints to standard output where it finds no credentials.
func openGCS(ctx context.Context, b *bucket, o *options) (*blob.Bucket, error) {
	b.credentials = googleauth.Whence
	endpoint, login := o.Endpoint(), googleauth.Stated(o.Options)
	if err := o.Check(); err != nil {
		return nil, err
	}
	if emulator := os.Getenv("STORAGE_EMULATOR_HOST"); endpoint == "" && emulator != "" {
		if endpoint, login.Anonymous = emulator, true; !strings.Contains(emulator, "://") {
			endpoint = "http://" + emulator
		}
	}
	transport := login.Sign(ctx, b.web, storage.ScopeReadWrite)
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

// asStored asks for the bytes that Google would otherwise unpack, if their Content-Encoding is gzip.
type asStored struct{ http.RoundTripper }

func (t asStored) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Query().Get("alt") == "media" {
		request = request.Clone(request.Context())
		request.Header.Set("Accept-Encoding", "gzip")
	}
	return t.RoundTripper.RoundTrip(request)
}
