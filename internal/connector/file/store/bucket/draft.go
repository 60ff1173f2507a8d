package bucket

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/intact-el/intact/internal/connector/file/store"
	"github.com/intact-el/intact/internal/fault"
)

const (
	// smallBytes is the largest file that waits in memory, to be stored by a single request.
	smallBytes = 1 << 20
	maxParts   = 10_000
)

// partBytes doubles every thousand parts, so that the most parts that S3 takes hold 7.8 TiB.
func partBytes(part int) int64 { return 8 << 20 << ((part - 1) / 1000) }

// draft sends a file in parts as it is written. Each waits in TMPDIR, so that many drafts take no more memory than one.
type draft struct {
	*hold
	key    string
	ctx    context.Context
	cancel context.CancelCauseFunc

	// part is being filled, and has size bytes.
	part *store.Scratch
	size int64
	// small is all of a closed draft that has no upload.
	small []byte

	upload upload
	// own starts the keys that upload keeps.
	own      string
	parts    int
	senders  sync.WaitGroup
	mu       sync.Mutex
	receipts []string
	done     bool
}

func (h *hold) Create(ctx context.Context, name string) (store.Draft, error) {
	d := &draft{hold: h, key: h.folder.prefix + name}
	d.ctx, d.cancel = context.WithCancelCause(ctx)
	return d, nil
}

func (d *draft) Write(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		if d.part == nil {
			part, err := store.NewScratch()
			if err != nil {
				return n, err
			}
			d.part, d.size = &part, 0
		}
		full := partBytes(d.parts + 1)
		var more int
		more, err = d.part.Write(p[n : n+int(min(int64(len(p)-n), full-d.size))])
		if n, d.size = n+more, d.size+int64(more); err == nil && d.size == full {
			err = d.send()
		}
	}
	return n, err
}

// send hands the part to a goroutine, whose error ends the draft's context.
func (d *draft) send() (err error) {
	if d.parts == maxParts {
		return fault.Fail("%s%s is larger than an object can be", d.folder.root, d.key).Fix("Write a folder, with partition_by.")
	}
	if d.upload == nil {
		d.own = fmt.Sprintf("%s%d-", d.aside, d.uploads.Add(1))
		if d.upload, err = d.folder.begin(d.ctx, d.key, d.own); err != nil {
			return d.explain(d.ctx, err)
		}
	}
	if d.ctx.Err() != nil || d.sending.Acquire(d.ctx, 1) != nil {
		return context.Cause(d.ctx)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.parts, d.receipts = d.parts+1, append(d.receipts, "")
	part, size, number := d.part, d.size, d.parts
	d.part = nil
	d.senders.Go(func() {
		defer d.sending.Release(1)
		defer part.Close()
		var receipt string
		content, err := newPayload(part, size)
		if err == nil {
			receipt, err = d.upload.send(d.ctx, number, content)
		}
		if err != nil {
			d.cancel(d.explain(d.ctx, err))
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		d.receipts[number-1] = receipt
	})
	return nil
}

func (d *draft) explain(ctx context.Context, err error) error {
	return d.folder.explain(ctx, "write", d.key, err)
}

func (d *draft) Close() (err error) {
	switch {
	case d.part == nil:
	case d.upload == nil && d.size <= smallBytes && d.waiting.TryAcquire(d.size):
		d.small = make([]byte, d.size)
		_, err = io.ReadFull(d.part.Reader(), d.small)
		d.dropPart()
	default:
		err = d.send()
	}
	if err == nil {
		d.senders.Wait()
		err = context.Cause(d.ctx)
	}
	return err
}

func (d *draft) dropPart() {
	if d.part != nil {
		_ = d.part.Close()
		d.part = nil
	}
}

func (d *draft) Commit(ctx context.Context) error {
	err := d.lease.check()
	switch {
	case err != nil:
	case d.upload != nil:
		err = d.upload.complete(ctx, d.receipts)
	default:
		var content payload
		if content, err = newPayload(bytes.NewReader(d.small), int64(len(d.small))); err == nil {
			_, err = d.folder.put(ctx, d.key, content, condition{})
		}
	}
	if err == nil {
		d.end() // the hold sweeps up after all its uploads at once
	}
	return d.explain(ctx, err)
}

func (d *draft) Abort() {
	if !d.done {
		if d.end(); d.own != "" {
			d.tidy(d.own)
		}
	}
}

func (d *draft) end() {
	d.cancel(nil)
	d.senders.Wait()
	d.dropPart()
	d.waiting.Release(int64(len(d.small)))
	d.small, d.done = nil, true
}
