package bucket

import (
	"context"
	"fmt"
	"net/http"

	"github.com/zeebo/xxh3"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/store"
	"github.com/intact-el/intact/internal/lease"
)

type hold struct {
	folder *folder
	lease  *lease.Lease
	spool  spool
}

func (f *folder) Hold(ctx context.Context, name string, lost func(error)) (store.Hold, error) {
	prefix := fmt.Sprintf("%s.%s%016x.lock-", f.prefix, connector.OwnPrefix, xxh3.HashString(name))
	l, err := lease.Take(ctx, board{f.bucket}, f.lease, prefix, f.Path(name), lost)
	if err != nil {
		return nil, err
	}
	return &hold{folder: f, lease: l}, nil
}

func (h *hold) Release() { h.lease.Release() }

func (h *hold) Remove(ctx context.Context, name string) error {
	if err := h.lease.Check(); err != nil {
		return err
	}
	return h.folder.remove(ctx, h.folder.prefix+name)
}

// board posts a lease as an empty object.
type board struct{ *bucket }

func (b board) Post(ctx context.Context, key string) error     { return b.put(ctx, key, http.NoBody, 0) }
func (b board) Withdraw(ctx context.Context, key string) error { return b.remove(ctx, key) }

func (b board) List(ctx context.Context, prefix string) (all []lease.Posting, err error) {
	err = b.list(ctx, prefix, func(o object) error {
		all = append(all, lease.Posting{Key: o.key, At: o.modified})
		return nil
	})
	return all, err
}
