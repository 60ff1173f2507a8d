package clickhouse

import (
	"context"
	"fmt"

	"github.com/intact-el/intact/internal/connector"
)

var _ connector.Gatherer = (*staging)(nil)

// Gather attaches a piece's data parts, which links their files and copies nothing.
func (s *staging) Gather(ctx context.Context, piece connector.TableName) error {
	load := s.load
	load.Staging = piece
	from := s.place.table(receiverOf(load))
	// Replicas take an attached part that is like an earlier one for a repeat, and drop it.
	if names := s.load.Columns.Names(); s.place.replicated() || s.place.inCloud() {
		return s.sink.Exec(ctx, fmt.Sprintf("%s SELECT %s FROM %s%s", s.place.insertInto(s.receiver, names), syntax.Names(names), from, s.place.latest()))
	}
	partitions, err := s.sink.Ask(ctx, connector.Partitions{Table: piece.Sibling(receiverOf(load))})
	if err != nil {
		return err
	}
	for _, id := range partitions {
		if err := s.sink.Exec(ctx, fmt.Sprintf("ALTER TABLE %s ATTACH PARTITION ID %s FROM %s", s.place.table(s.receiver), syntax.Text(id[0]), from)); err != nil {
			return err
		}
	}
	return nil
}
