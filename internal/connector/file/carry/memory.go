package carry

import (
	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/infer"
	"github.com/intact-el/intact/internal/types"
)

// Column is a column as a position stores it in JSON.
type Column struct {
	Name     string         `json:"name"`
	Type     string         `json:"type"`
	Inferred bool           `json:"inferred,omitzero"`
	Spelling infer.Spelling `json:"spelling,omitzero"`
}

// Remember returns columns in their stored form.
func Remember(columns connector.Columns) []Column {
	stored := make([]Column, len(columns))
	for i, c := range columns {
		stored[i] = Column{c.Name, c.Type.String(), c.Inferred, c.Spelling}
	}
	return stored
}

// Recall reads what Remember returned.
func Recall(stored []Column) (columns connector.Columns, err error) {
	for _, c := range stored {
		t, err := types.ParseLogical(c.Type)
		if err != nil {
			return nil, err
		}
		columns = append(columns, connector.Column{Name: c.Name, Type: t.OrNull(true), Inferred: c.Inferred, Spelling: c.Spelling})
	}
	return columns, nil
}
