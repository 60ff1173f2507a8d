package oracle

import (
	"context"

	"github.com/intact-el/intact/internal/connector"
)

var _ connector.Scratch = (*source)(nil)

func (*source) Quote(name string) string { return syntax.Name(name) }

func (s *source) Exec(ctx context.Context, statement string) error {
	return s.Pool.Exec(ctx, statement)
}

func (s *source) DropScratch(ctx context.Context, name connector.TableName) error {
	const noSuchTable = 942
	if err := s.Exec(ctx, "DROP TABLE "+syntax.Table(name)+" PURGE"); errorCode(err) != noSuchTable {
		return err
	}
	return nil
}
