package clickhouse

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/sqlgen"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

var _ connector.CursorSource = (*source)(nil)

func (s *source) Where(condition connector.Condition) string { return s.sql().Where(condition) }

// valueOf never leaves a time to the server's zone, or a long number to be read as a float.
func valueOf(column connector.Column, text string) string {
	t := column.Type
	number, isNumber := sqlgen.Number(t, text)
	switch {
	case t.Kind == types.Timestamp:
		return fmt.Sprintf("toDateTime64(%s, %d, 'UTC')", syntax.Text(strings.TrimSuffix(text, "+00:00")), t.Scale)
	case t.Kind == types.Date:
		return "toDate32(" + syntax.Text(text) + ")"
	case isNumber && t.Kind != types.Decimal && t.Bits <= 64:
		return number
	case t.Kind == types.Text || t.Kind == types.Opaque:
		return syntax.Text(text)
	case isNumber:
		text = number
	}
	bare, _ := core(t.Native)
	return "CAST(" + syntax.Text(text) + " AS " + bare + ")"
}

func (s *source) Nth(ctx context.Context, selection connector.Selection, column connector.Column, skip int64, descending bool) (string, error) {
	return s.nth(ctx, selection, column, skip, descending)
}

func (s *session) nth(ctx context.Context, selection connector.Selection, column connector.Column, skip int64, descending bool) (string, error) {
	d, err := newDecoder(column)
	if err != nil {
		return "", err
	}
	req := s.request(s.sql().Nth(d.expression, selection, column, skip, descending))
	return connector.OneValue(column, func(out *vector.Stream) error {
		return s.query(ctx, req, blockFunc(func(r *proto.Reader, revision int, block proto.Block) error {
			size, err := decodeBlock(r, revision, block, []*decoder{d}, out.Batch)
			if err != nil || block.Rows == 0 {
				return err
			}
			return out.EndRows(block.Rows, size)
		}))
	})
}

// Activity has nothing to go by: an insert may be buffered, or on its way from another replica, and no list shows that.
func (s *source) Activity(ctx context.Context) (connector.Activity, error) {
	now, err := s.value(ctx, "SELECT toString(toUnixTimestamp64Micro(now64(6)))")
	if err != nil {
		return connector.Activity{}, err
	}
	micros, err := strconv.ParseInt(now, 10, 64)
	return connector.Activity{Now: time.UnixMicro(micros).UTC(), Hidden: "ClickHouse does not list the inserts that are on their way"}, err
}
