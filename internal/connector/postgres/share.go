package postgres

import (
	"context"
	"slices"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
)

const (
	sharedPartFormat = "postgres/1"
	// A shared part costs a plan and two connections, so a reader has fewer than partsPerReader.
	sharedPartsPerReader = 4
	// largestSharedPart bounds the work that is lost with a worker.
	largestSharedPart = 1 << 30
)

// noSuchSnapshot has the codes of SET TRANSACTION SNAPSHOT, before and since PostgreSQL 17, and for an exporter that has just ended.
var noSuchSnapshot = []string{"22023", "42704", "55000"}

// shared is a transaction that reads nothing, and keeps its snapshot open for others.
type shared struct {
	*snapshot
	texts []string
}

type sharedPart struct {
	Snapshot  string `json:"snapshot"`
	Condition string `json:"condition"`
}

var _ connector.SharingSource = source{}

func (s shared) Parts() []string { return s.texts }

func (s source) Share(ctx context.Context, read connector.Read) (connector.Shared, error) {
	var texts []string
	snap, err := s.withLeader(ctx, read, func(snap *snapshot, d *described) (err error) {
		if d.isStored() && d.Readable && d.Kind != materializedView && s.whySerial(d) == "" {
			texts, err = snap.export(ctx, d, read.Readers)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(texts) < 2 {
		return nil, snap.Close()
	}
	return shared{snap, texts}, nil
}

func (s *snapshot) export(ctx context.Context, d *described, readers int) (texts []string, err error) {
	leader := s.readers[0]
	var id string
	if err := leader.fetchOnce(ctx, &id, s.begin(d, "")+"SET LOCAL idle_in_transaction_session_timeout = 0;SELECT to_json(pg_export_snapshot())"); err != nil {
		return nil, err
	}
	heaps, err := fetchHeaps(ctx, leader.session, s.source.table(s.selection.Table))
	if err != nil || heaps.whySerial() != "" {
		return nil, err
	}
	parts := int64(readers)
	if s.selection.Where == "" {
		parts = max(parts*sharedPartsPerReader, heaps.bytes()/largestSharedPart)
	}
	for _, condition := range heaps.divide(int(min(parts, heaps.bytes()/smallestPart)), d.Parent) {
		texts = append(texts, connector.MarshalPosition(sharedPartFormat, sharedPart{id, condition}))
	}
	return texts, nil
}

func (s source) Join(ctx context.Context, read connector.Read, text string) (connector.Snapshot, error) {
	part, err := connector.ParsePosition[sharedPart](sharedPartFormat, text)
	if err != nil {
		return nil, err
	}
	snap, err := s.withLeader(ctx, read, func(snap *snapshot, d *described) error {
		snap.parts = []string{part.Condition}
		err := snap.readers[0].exec(ctx, snap.joining(d, part.Snapshot))
		// An ALTER that waits for the exporter keeps every later reader out, until the table starts again.
		const lockNotAvailable = "55P03"
		if code := sqlState(err); code == lockNotAvailable || slices.Contains(noSuchSnapshot, code) {
			return fault.Fail("%w: %w", connector.ErrSnapshotLost, err).Transient()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return snap, nil
}
