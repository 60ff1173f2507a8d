package sink

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/store"
	"github.com/intact-el/intact/internal/vector"
)

// staging is a load on its way into files.
type staging struct {
	load     connector.Load
	identity string
	// foreign is set if the target was not intact's when the load began.
	foreign bool
	// files is nil for a Transient load until it is published.
	files *drafts
	// whole is the only file of a table that is not in parts, which all lanes share.
	whole *draft
	// waiting has the rows that cannot go straight to a file: those of a Transient load, and by folder those of partitions.
	waiting *spool

	mu   sync.Mutex
	rows int64
}

func (s *Sink) Stage(ctx context.Context, load connector.Load) (connector.Staging, error) {
	s.replaceStaging(load.Staging, nil)
	t := s.table(load.Target)
	v, err := t.look(ctx)
	if err != nil {
		return nil, err
	}
	hold := t.hold.Load()
	if hold == nil {
		return nil, errors.New("the target is not held")
	}
	staged := &staging{load: load, identity: rand.Text(), foreign: v.foreign != "", waiting: newSpool()}
	s.replaceStaging(load.Staging, staged)
	if load.Transient {
		return staged, nil
	}
	shape, err := t.shape(load, partitionColumns(load.Design))
	if err != nil {
		return nil, err
	}
	_, swaps := (*hold).(store.Swapper)
	staged.files = newDrafts(t, *hold, shape, v.inParts)
	if staged.files.gathers = v.inParts && swaps && !v.cluttered; !v.inParts {
		staged.whole, err = staged.files.create(ctx, "")
	}
	return staged, err
}

func (s *Sink) replaceStaging(name connector.TableName, with *staging) {
	s.mu.Lock()
	old := s.staging[name]
	if s.staging[name] = with; with == nil {
		delete(s.staging, name)
	}
	s.mu.Unlock()
	if old != nil {
		old.discard()
	}
}

func (s *staging) discard() {
	if s.waiting.close(); s.files != nil {
		s.files.abort()
	}
}

func (s *staging) Writers() int {
	if s.whole != nil && s.files.Output.Serial {
		return 1
	}
	return 0
}

// lane is one writer's way for batches.
type lane interface {
	write(*vector.Batch) error
	flush() error
}

func (s *staging) Writer(ctx context.Context) (connector.Writer, error) {
	w := &writer{staging: s}
	switch {
	case s.whole != nil:
		w.lane = s.whole.newLane()
	case s.load.Transient:
		w.lane = &sorter{spool: s.waiting}
	case len(s.files.partitionBy) > 0:
		w.lane = &sorter{spool: s.waiting, folders: s.files.newFolders()}
	default:
		w.lane = &roller{ctx: ctx, files: s.files}
	}
	return w, nil
}

type writer struct {
	*staging
	lane lane
	rows int64
}

func (w *writer) Write(batch *vector.Batch) error {
	w.rows += int64(batch.Rows)
	return w.lane.write(batch)
}

func (w *writer) Commit() error {
	w.mu.Lock()
	w.staging.rows += w.rows
	w.mu.Unlock()
	return w.lane.flush()
}

func (*writer) Close() {}

func (s *staging) Seal(ctx context.Context) (rows int64, err error) {
	switch {
	case s.load.Transient:
		return s.rows, nil
	case s.whole != nil:
		err = s.whole.finish()
	default:
		err = s.files.writePartitions(ctx, s.waiting)
	}
	for _, p := range s.files.parts() {
		rows += p.Rows
	}
	return rows, err
}

// writeOut gives the rows of a Transient load their files, but for those whose numbers are in a set.
func (s *staging) writeOut(ctx context.Context, except rowSet) error {
	var out lane = &roller{ctx: ctx, files: s.files}
	partitions := newSpool()
	defer partitions.close()
	if len(s.files.partitionBy) > 0 {
		out = &sorter{spool: partitions, folders: s.files.newFolders()}
	}
	if err := s.waiting.batches(ctx, "", s.load.Columns, except, out.write); err != nil {
		return err
	}
	if err := out.flush(); err != nil {
		return err
	}
	return s.files.writePartitions(ctx, partitions)
}

// writePartitions writes a few folders at a time, so that however many there are, few files are open.
func (d *drafts) writePartitions(ctx context.Context, rows *spool) error {
	const mostOpen = 4
	group, stopped := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), mostOpen))
	folders := slices.Sorted(maps.Keys(rows.keys))
	if err := checkFolders(folders, d.Folder.Location("")); err != nil {
		return err
	}
	for _, folder := range folders {
		group.Go(func() error {
			out := &roller{ctx: ctx, files: d, folder: folder}
			if err := rows.batches(stopped, folder, d.all, nil, out.write); err != nil {
				return err
			}
			return out.flush()
		})
	}
	return group.Wait()
}
