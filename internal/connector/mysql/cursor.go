package mysql

import (
	"context"
	"encoding/hex"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/sqlgen"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

var _ connector.CursorSource = source{}

func (source) Where(condition connector.Condition) string { return rowSQL.Where(condition) }

// valueOf quotes no number, since the server would compare a long one as a double.
func valueOf(column connector.Column, text string) string {
	t := column.Type
	switch number, ok := sqlgen.Number(t, text); {
	case ok:
		return number
	case t.Kind == types.Bytes:
		return "x'" + hex.EncodeToString([]byte(text)) + "'"
	case t.Kind == types.Timestamp:
		text = strings.TrimSuffix(text, "+00:00") // the session is in UTC
	}
	return quoteText(text)
}

func sameText(c connector.Compare) string {
	if c.Operator != connector.Equal || c.Column.Type.Kind != types.Text {
		return ""
	}
	return bytesOf(shown(syntax.Name(c.Column.Name), c.Column), c.Column.Type) + " = " + quoteText(c.Value)
}

func isZeroDate(column connector.Column) string {
	if !column.Type.Special.Has(types.ZeroDate) {
		return ""
	}
	return syntax.Name(column.Name) + " = '0000-00-00'"
}

func (s source) Nth(ctx context.Context, selection connector.Selection, column connector.Column, skip int64, descending bool) (string, error) {
	return s.nth(ctx, selection, column, skip, descending)
}

func (p *pool) nth(ctx context.Context, selection connector.Selection, by connector.Column, skip int64, descending bool) (string, error) {
	selected := selectExpression(column{Column: by})
	if by.Type.Kind == types.Text {
		selected = shown(selected, by)
	}
	query := rowSQL.Nth(selected, selection, by, skip, descending)
	return connector.OneValue(by, func(out *vector.Stream) error {
		return p.with(ctx, func(c *conn) error { return c.stream(query, connector.Columns{by}, out) })
	})
}
