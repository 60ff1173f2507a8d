package bucket

import (
	"context"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/store"
)

type hold struct {
	folder *folder
	lease  *lease
	spool  spool
}

func (f *folder) Hold(ctx context.Context, name string, lost func(error)) (store.Hold, error) {
	l := &lease{bucket: f.bucket, terms: f.lease, prefix: fmt.Sprintf("%s.%s%016x.lock-", f.prefix, connector.OwnPrefix, xxh3.HashString(name))}
	if err := l.take(ctx, f.Path(name), lost); err != nil {
		return nil, err
	}
	return &hold{folder: f, lease: l}, nil
}

func (h *hold) Release() { h.lease.release() }

func (h *hold) Remove(ctx context.Context, name string) error {
	if err := h.lease.check(); err != nil {
		return err
	}
	return h.folder.remove(ctx, h.folder.prefix+name)
}
