package sink_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/intact-el/intact/internal/builtin"
	"github.com/intact-el/intact/internal/cli"
	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/sink"
	"github.com/intact-el/intact/internal/connector/file/store"
)

// mortal is a folder whose holder dies once it has made so many changes.
type mortal struct {
	store.Folder
	left  *atomic.Int64
	swaps bool
}

func (m mortal) change(do func() error) error {
	if m.left.Add(-1) < 0 {
		return errors.New("dead")
	}
	return do()
}

func (m mortal) Hold(ctx context.Context, name string, lost func(error)) (store.Hold, error) {
	hold, err := m.Folder.Hold(ctx, name, lost)
	if m.swaps {
		return mortalSwapper{mortalHold{hold, m}}, err
	}
	return mortalHold{hold, m}, err
}

type mortalHold struct {
	store.Hold
	life mortal
}

func (h mortalHold) Remove(ctx context.Context, name string) error {
	return h.life.change(func() error { return h.Hold.Remove(ctx, name) })
}

func (h mortalHold) Create(ctx context.Context, name string) (store.Draft, error) {
	draft, err := h.Hold.Create(ctx, name)
	return mortalDraft{draft, h.life}, err
}

type mortalSwapper struct{ mortalHold }

func (h mortalSwapper) Swap(ctx context.Context, from, to string) error {
	return h.life.change(func() error { return h.Hold.(store.Swapper).Swap(ctx, from, to) })
}

type mortalDraft struct {
	store.Draft
	life mortal
}

func (d mortalDraft) Commit(ctx context.Context) error {
	return d.life.change(func() error { return d.Draft.Commit(ctx) })
}

// dieAfter runs a copy, and reports whether it made all its changes before it died.
func dieAfter(t *testing.T, changes int64, swaps bool, args []string) bool {
	var left atomic.Int64
	left.Store(changes)
	drivers := builtin.Drivers()
	files := &drivers[slices.IndexFunc(drivers, func(d connector.Driver) bool { return d.Files })]
	open := files.OpenSink
	files.OpenSink = func(ctx context.Context, config connector.Config) (connector.Sink, error) {
		opened, err := open(ctx, config)
		if s, ok := opened.(*sink.Sink); ok && err == nil {
			s.Folder = mortal{s.Folder, &left, swaps}
		}
		return opened, err
	}
	cli.Main(t.Context(), drivers, append([]string{"copy", "--retries", "0"}, args...), io.Discard, io.Discard)
	return left.Load() >= 0
}

func TestDeathAfterAnyChangeIsMendedByTheNextRun(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		flags         string
		swaps, atOnce bool
	}{
		"a file":             {"", true, true},
		"partitions":         {"--partition-by name", true, true},
		"partitions, bucket": {"--partition-by name", false, false},
		"an append":          {"--partition-by name --strategy incremental_append --incremental-column id", true, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := sqlite(t, two)
			for changes, survived := int64(0), false; !survived; changes++ {
				dir := t.TempDir()
				args := append([]string{db.URL, dir, "--sink-format", "jsonl"}, strings.Fields(c.flags)...)
				seen := func() (rows, hidden int) {
					for _, name := range list(t, dir) {
						if strings.HasPrefix(name, ".") {
							hidden++
						} else {
							rows += strings.Count(read(t, dir+"/"+name), "\n")
						}
					}
					return rows, hidden
				}
				db.Exec(t, "DELETE FROM t WHERE id > 2")
				dieAfter(t, changes, c.swaps, args)
				load(t, args...)
				db.Exec(t, "INSERT INTO t VALUES (3, 'b'), (4, 'c')")
				survived = dieAfter(t, changes, c.swaps, args)
				if rows, _ := seen(); c.atOnce && rows != 2 && rows != 4 {
					t.Errorf("after %d changes, a reader sees %d rows", changes, rows)
				}
				load(t, args...)
				if rows, hidden := seen(); rows != 4 || hidden != 1 {
					t.Fatalf("after death at change %d and another run, there are %d rows in %q", changes, rows, list(t, dir))
				}
			}
		})
	}
}
