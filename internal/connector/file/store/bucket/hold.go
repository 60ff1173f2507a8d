package bucket

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/store"
)

const (
	// partsAtOnce is how many parts a hold's drafts send at a time.
	partsAtOnce = 4
	// waitingBytes bounds the small files that wait in memory for their commit.
	waitingBytes = 16 << 20
	sweepTimeout = 15 * time.Second
)

type hold struct {
	folder *folder
	lease  *lease
	// aside starts the keys that uploads keep for themselves.
	aside    string
	uploads  atomic.Int64
	sending  *semaphore.Weighted
	waiting  *semaphore.Weighted
	endLease func()
	released sync.Once
}

func (f *folder) Hold(ctx context.Context, name string, lost func(error)) (_ store.Hold, err error) {
	own := fmt.Sprintf("%s.%s%016x", f.prefix, connector.OwnPrefix, xxh3.HashString(name))
	h := &hold{
		folder: f, lease: &lease{bucket: f.bucket, terms: f.lease, key: own + ".lock"}, aside: own + ".upload-",
		sending: semaphore.NewWeighted(partsAtOnce), waiting: semaphore.NewWeighted(waitingBytes),
	}
	if h.endLease, err = h.lease.take(ctx, f.Path(name), lost); err != nil {
		return nil, err
	}
	if err := h.sweep(ctx, h.aside); err != nil {
		h.endLease()
		return nil, err
	}
	h.aside += h.lease.claim.Token + "-" // so that a run that has lost its hold sweeps only its own
	return h, nil
}

// sweep discards the uploads that keep objects under a prefix.
func (h *hold) sweep(ctx context.Context, prefix string) error {
	var group errgroup.Group
	group.SetLimit(16)
	err := h.folder.listAll(ctx, prefix, func(o object) error {
		group.Go(func() error {
			if err := h.folder.discard(ctx, o); !isMissing(err) {
				return h.folder.explain(ctx, "delete", o.key, err)
			}
			return nil
		})
		return nil
	})
	if failed := group.Wait(); failed != nil {
		return failed
	}
	return err
}

// tidy sweeps even after a run has been interrupted. What it cannot, the next holder will.
func (h *hold) tidy(prefix string) {
	ctx, cancel := context.WithTimeout(context.Background(), sweepTimeout)
	defer cancel()
	_ = h.sweep(ctx, prefix)
}

func (h *hold) Release() {
	h.released.Do(func() {
		if h.uploads.Load() > 0 {
			h.tidy(h.aside)
		}
		h.endLease()
	})
}

func (h *hold) Remove(ctx context.Context, name string) error {
	key := h.folder.prefix + name
	err := h.lease.check()
	if err == nil {
		err = h.folder.remove(ctx, key)
	}
	if isMissing(err) {
		return nil
	}
	return h.folder.explain(ctx, "delete", key, err)
}
