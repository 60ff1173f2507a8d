package sink

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/connector/file/store"
	"github.com/intact-el/intact/internal/vector"
)

// partRows bounds a file in a folder, and so what an append reads to find the rows that the target has. A sheet holds as many.
const partRows = 1_000_000

// drafts is the files of one load, which nobody sees until they are committed.
type drafts struct {
	*table
	*shape
	hold store.Hold
	// prefix starts the name of each part, and is empty where the table is one file.
	prefix string
	// gathers is set where the parts meet in a hidden folder, which then takes the place of the table's.
	gathers bool

	mu     sync.Mutex
	opened []store.Draft
	done   []*written
}

// written is a draft that has been closed.
type written struct {
	part
	stored store.Draft
}

func newDrafts(t *table, hold store.Hold, shape *shape, inParts bool) *drafts {
	d := &drafts{table: t, shape: shape, hold: hold}
	if inParts {
		d.prefix = "part-" + time.Now().UTC().Format("20060102T150405.000Z") + "-" + strings.ToLower(rand.Text()[:8])
	}
	return d
}

func (d *drafts) parts() []part {
	parts := make([]part, len(d.done))
	for i, w := range d.done {
		parts[i] = w.part
	}
	return parts
}

func (d *drafts) commit(ctx context.Context) error {
	// Small files go several at once, which hides a bucket's round trips. A large one needs the memory to itself.
	const atOnce, small = 4, 1 << 20
	group, committing := errgroup.WithContext(ctx)
	if group.SetLimit(atOnce); slices.ContainsFunc(d.done, func(w *written) bool { return w.Size > small }) {
		group.SetLimit(1)
	}
	for _, w := range d.done {
		group.Go(func() error {
			if err := context.Cause(committing); err != nil {
				return err
			}
			return w.stored.Commit(committing)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if d.gathers && len(d.done) > 0 {
		return d.hold.(store.Swapper).Swap(ctx, d.nextFolder(), d.folder)
	}
	return nil
}

func (d *drafts) abort() {
	for _, stored := range d.opened {
		stored.Abort()
	}
}

// draft is a file that is being written.
type draft struct {
	written
	files      *drafts
	digest     *xxh3.Hasher
	buffer     *bufio.Writer
	compressor io.WriteCloser
	writer     format.Writer
}

// create starts a file. Folder is empty or that of a partition, with a slash at its end.
func (d *drafts) create(ctx context.Context, folder string) (_ *draft, err error) {
	f, stored := &draft{files: d, digest: xxh3.New()}, d.file
	d.mu.Lock()
	if f.Name = d.file; d.prefix != "" {
		below := fmt.Sprintf("/%s%s-%05d%s", folder, d.prefix, len(d.opened), d.Extension)
		if f.Name, stored = d.folder+below, d.folder+below; d.gathers {
			stored = d.nextFolder() + below
		}
	}
	if f.stored, err = d.hold.Create(ctx, stored); err == nil {
		d.opened = append(d.opened, f.stored)
	}
	if d.mu.Unlock(); err != nil {
		return nil, err
	}
	f.buffer = bufio.NewWriterSize(f, 64<<10)
	f.compressor = store.Compress(f.buffer, d.Compression)
	f.writer, err = d.Output.Start(f.compressor, d.layout)
	return f, err
}

// Write takes the bytes as they are stored.
func (f *draft) Write(p []byte) (int, error) {
	f.Size += int64(len(p))
	_, _ = f.digest.Write(p)
	return f.stored.Write(p)
}

func (f *draft) finish() error {
	for _, step := range []func() error{f.writer.Finish, f.compressor.Close, f.buffer.Flush, f.stored.Close} {
		if err := step(); err != nil {
			return err
		}
	}
	f.Digest = f.digest.Sum64()
	f.files.mu.Lock()
	defer f.files.mu.Unlock()
	f.files.done = append(f.files.done, new(f.written))
	return nil
}

// fileLane is a lane into one file.
type fileLane struct {
	file    *draft
	encoder format.Encoder
	rows    int64
	// stored is a batch without the columns that name its folder.
	stored vector.Batch
}

func (f *draft) newLane() *fileLane { return &fileLane{file: f, encoder: f.writer.Encoder()} }

func (l *fileLane) write(batch *vector.Batch) error {
	l.rows, l.stored.Rows, l.stored.Columns = l.rows+int64(batch.Rows), batch.Rows, l.stored.Columns[:0]
	for i, column := range batch.Columns {
		if !slices.Contains(l.file.files.partitionAt, i) {
			l.stored.Columns = append(l.stored.Columns, column)
		}
	}
	return l.encoder.Write(&l.stored)
}

func (l *fileLane) flush() error {
	l.file.files.mu.Lock()
	l.file.Rows += l.rows
	l.file.files.mu.Unlock()
	return l.encoder.Flush()
}

// roller is a lane with files of its own, of which it starts another when one is full.
type roller struct {
	ctx    context.Context
	files  *drafts
	folder string
	open   *fileLane
}

func (r *roller) write(batch *vector.Batch) error {
	if r.open != nil && r.open.rows+int64(batch.Rows) > partRows {
		if err := r.flush(); err != nil {
			return err
		}
	}
	cursor := r.files.cursor
	if r.open == nil {
		file, err := r.files.create(r.ctx, r.folder)
		if err != nil {
			return err
		}
		if r.open = file.newLane(); cursor >= 0 {
			file.Span = newSpan(r.files.all[cursor])
		}
	}
	if span := r.open.file.Span; span != nil {
		span.cover(batch.Columns[cursor])
	}
	return r.open.write(batch)
}

func (r *roller) flush() error {
	open := r.open
	if r.open = nil; open == nil {
		return nil
	}
	if err := open.flush(); err != nil {
		return err
	}
	return open.file.finish()
}
