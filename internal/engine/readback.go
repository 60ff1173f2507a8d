package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/digest"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// readsBack reports whether a run needs a connection to the sink for the typed_hash gate.
func readsBack(m *manifest.Manifest) bool {
	return m.Defaults.ChecksHash() || slices.ContainsFunc(m.Tables, manifest.Table.ChecksHash)
}

// hashed is a staging table that keeps a digest of all that is written to it.
type hashed struct {
	connector.Staging
	columns connector.Columns

	mutex   sync.Mutex
	written *digest.Sum
}

func (h *hashed) newSum(layout connector.Columns) *digest.Sum {
	meanings := make([]digest.Meaning, len(h.columns))
	for i, column := range h.columns {
		meanings[i] = digest.MeaningOf([]types.Type{column.Type})
	}
	return digest.NewSum(meanings, layout.Types())
}

func (h *hashed) Writer(ctx context.Context) (connector.Writer, error) {
	writer, err := h.Staging.Writer(ctx)
	return hashedWriter{writer, h, h.newSum(h.columns)}, err
}

type hashedWriter struct {
	connector.Writer
	table *hashed
	sum   *digest.Sum
}

func (w hashedWriter) Write(batch *vector.Batch) error {
	w.sum.Add(batch)
	return w.Writer.Write(batch)
}

func (w hashedWriter) Commit() error {
	w.table.mutex.Lock()
	w.table.written.Merge(w.sum)
	w.table.mutex.Unlock()
	return w.Writer.Commit()
}

// checkHash reads a staging table back, and compares it with what was written.
func (s *slice) checkHash(ctx context.Context, h *hashed) error {
	found, err := s.readBack(ctx, h)
	if err != nil {
		return fmt.Errorf("read the staging table back: %w", err)
	}
	if found.Rows == h.written.Rows {
		return nil
	}
	what := "the same values, but in other rows"
	for i, column := range slices.Backward(h.columns) {
		if found.Columns[i] != h.written.Columns[i] {
			what = fmt.Sprintf("other values in %q than were written", column.Name)
		}
	}
	return fault.New(fault.Differs, "the gate typed_hash failed: the staging table has %s", what).
		Fix("The sink altered them. Check the target's types, engine and triggers.")
}

// readBack has one connection, which is set aside from the sink's max_connections.
func (s *slice) readBack(ctx context.Context, h *hashed) (*digest.Sum, error) {
	s.readingBack.Lock()
	defer s.readingBack.Unlock()
	endpoint := s.To
	endpoint.Config.MaxConnections = 1
	source, err := endpoint.OpenSource(ctx)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	read := connector.Read{Selection: connector.Selection{Table: s.staged.Load.Staging, Declared: h.columns.Declared()}, Readers: 1}
	if read.Table, err = source.Describe(ctx, read.Selection); err != nil {
		return nil, err
	}
	for _, written := range h.columns {
		at := read.Table.Columns.Index(written.Name)
		if at < 0 {
			return nil, fmt.Errorf("it has no column %q", written.Name)
		}
		column := read.Table.Columns[at]
		if written.Type.Kind == types.Opaque {
			column.Type.Kind = types.Opaque
		}
		read.Columns = append(read.Columns, column)
	}
	snapshot, err := source.Snapshot(ctx, read)
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	sum := h.newSum(read.Columns)
	return sum, s.ReadAll(ctx, snapshot, read.Columns, 1, func(context.Context) (Lane, error) { return sumLane{sum}, nil })
}

type sumLane struct{ sum *digest.Sum }

func (l sumLane) Consume(batch *vector.Batch) error {
	l.sum.Add(batch)
	return nil
}

func (sumLane) Finish() error { return nil }
func (sumLane) Close()        {}
