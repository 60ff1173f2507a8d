package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/intact-el/intact/internal/connector/file/ledger"
	"github.com/intact-el/intact/internal/connector/file/store"
)

// digests hashes files as they are read, so that knowing one by its content seldom costs a read of its own.
type digests struct {
	mu     sync.Mutex
	byPath map[string]uint64
}

// watch returns the same files, which note their digests once they have been read from start to end.
func (d *digests) watch(files []store.File) []store.File {
	watched := make([]store.File, len(files))
	for i := range files {
		file := &files[i]
		watched[i] = *file
		watched[i].Open = func(ctx context.Context) (store.Content, error) { return d.open(ctx, file) }
	}
	return watched
}

func (d *digests) open(ctx context.Context, file *store.File) (store.Content, error) {
	content, err := file.Open(ctx)
	if err != nil {
		return nil, err
	}
	return &hashed{Content: content, digests: d, path: file.Path, left: file.Size, hash: xxh3.New()}, nil
}

// entry returns what is known of a file without reading it.
func (d *digests) entry(file store.File) ledger.Entry {
	d.mu.Lock()
	defer d.mu.Unlock()
	stamp := cmp.Or(file.Version, fmt.Sprint(file.Modified.UnixNano(), file.Touched))
	return ledger.Entry{
		Size: file.Size, Stamp: uint32(xxh3.HashString(stamp)), Written: uint32(xxh3.HashString(fmt.Sprint(file.Modified.UnixNano()))), Digest: d.byPath[file.Path],
	}
}

// read returns a file's entry with its digest.
func (d *digests) read(ctx context.Context, file store.File) (ledger.Entry, error) {
	if entry := d.entry(file); entry.Digest != 0 {
		return entry, nil
	}
	content, err := d.open(ctx, &file)
	if err != nil {
		return ledger.Entry{}, err
	}
	defer content.Close()
	for err == nil {
		if err = context.Cause(ctx); err == nil {
			_, err = io.CopyN(io.Discard, content, 8<<20)
		}
	}
	if !errors.Is(err, io.EOF) {
		return ledger.Entry{}, fmt.Errorf("read %s: %w", file.Path, err)
	}
	return d.entry(file), nil
}

type hashed struct {
	store.Content
	digests *digests
	path    string
	left    int64
	hash    *xxh3.Hasher
}

func (h *hashed) Read(p []byte) (int, error) {
	n, err := h.Content.Read(p)
	_, _ = h.hash.Write(p[:n]) // it cannot fail
	if h.left -= int64(n); h.left == 0 {
		h.digests.mu.Lock()
		defer h.digests.mu.Unlock()
		h.digests.byPath[h.path] = h.hash.Sum64()
	}
	return n, err
}
