// Package bucket keeps files in S3, Google Cloud Storage and Azure Blob Storage.
package bucket

import (
	"context"
	"crypto/md5"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
)

// Schemes are those of the addresses that this package answers to.
func Schemes() []string { return []string{"s3", "gs", "azblob"} }

// service is one bucket of one vendor. An answer that says no is a *refusal.
type service interface {
	// list calls each with the objects whose keys have a prefix, until that returns an error.
	list(ctx context.Context, prefix string, each func(object) error) error
	stat(ctx context.Context, key string) (object, error)
	// get starts to read one version of an object.
	get(ctx context.Context, o object, offset, length int64) (download, error)
	// put stores a whole object, and returns its version.
	put(ctx context.Context, key string, content payload, only condition) (string, error)
	remove(ctx context.Context, key string) error
	// begin starts an upload in parts. It may keep objects of its own, with keys that start with aside.
	begin(ctx context.Context, key, aside string) (upload, error)
	// discard removes one of those, and what it stands for.
	discard(ctx context.Context, aside object) error
}

// upload is an object that nobody sees until it is complete. Parts count from 1, and may be sent at once.
type upload interface {
	send(ctx context.Context, part int, content payload) (receipt string, _ error)
	complete(ctx context.Context, receipts []string) error
}

type object struct {
	key      string
	size     int64
	modified time.Time
	// version is an ETag without its quotes, or a generation.
	version string
}

type download struct {
	io.ReadCloser
	version, encoding string
	length            int64
}

// condition makes a put fail unless the key is absent, or has a version. The zero value always holds.
type condition struct {
	absent  bool
	version string
}

// payload is bytes to send, with a checksum by which the server refuses damaged ones.
type payload struct {
	content io.ReaderAt
	size    int64
	md5     []byte
}

func newPayload(content io.ReaderAt, size int64) (payload, error) {
	p, sum := payload{content: content, size: size}, md5.New()
	_, err := io.Copy(sum, p.reader())
	p.md5 = sum.Sum(nil)
	return p, err
}

func textPayload(text string) payload {
	sum := md5.Sum([]byte(text))
	return payload{strings.NewReader(text), int64(len(text)), sum[:]}
}

func (p payload) reader() *io.SectionReader { return io.NewSectionReader(p.content, 0, p.size) }

func quoted(etag string) string   { return `"` + etag + `"` }
func unquoted(etag string) string { return strings.Trim(etag, `"`) }

// bucket is a service, and the way to it.
type bucket struct {
	service
	web *web
	// root starts every path, as in s3://name/.
	root string
	// server tells apart buckets of one name. It is empty at S3 and GCS themselves.
	server string
	// credentials says where those are given.
	credentials string
	secrets     []string
}

// connect makes no request. It also returns the address's path, which is a key or a pattern.
func connect(ctx context.Context, config connector.Config) (_ *bucket, key string, err error) {
	address := config.Address
	if address.URL == nil || address.URL.Host == "" || address.URL.Port() != "" {
		return nil, "", fault.Refuse("the address names no bucket").Fix("Write it as %s://BUCKET/PATH. Another server goes in the option endpoint.", address.Scheme)
	}
	b := &bucket{web: newWeb(config), root: address.Scheme + "://" + address.URL.Host + "/", secrets: address.Secrets()}
	open := map[string]func(context.Context, *bucket, *options) (service, error){"s3": openS3, "gs": openGCS, "azblob": openAzure}[address.Scheme]
	b.service, err = open(ctx, b, newOptions(address.URL))
	return b, strings.TrimPrefix(address.URL.Path, "/"), err
}

func (b *bucket) Close() error {
	b.web.transport.CloseIdleConnections()
	return nil
}

func (b *bucket) location(key string) string {
	if b.server == "" {
		return b.root + key
	}
	return b.root + key + " at " + b.server
}

// errEnough ends a listing early.
var errEnough = errors.New("enough objects are listed")

// listAll is list, without the empty objects that consoles and Hadoop put in the place of folders.
func (b *bucket) listAll(ctx context.Context, prefix string, each func(object) error) error {
	err := b.list(ctx, prefix, func(o object) error {
		if o.size == 0 && (strings.HasSuffix(o.key, "/") || strings.HasSuffix(o.key, "_$folder$")) {
			return nil
		}
		return each(o)
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return b.explain(ctx, "list", prefix, err)
}

// readSmall returns the start of an object.
func readSmall(ctx context.Context, from service, o object) ([]byte, error) {
	if o.size == 0 {
		return nil, nil
	}
	body, err := from.get(ctx, o, 0, min(o.size, 64<<10))
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(body)
}
