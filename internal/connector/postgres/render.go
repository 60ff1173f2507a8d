package postgres

import (
	"fmt"
	"slices"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/sqlgen"
)

func (s sink) Render(ops ...connector.Op) (connector.Script, error) {
	script := connector.Script{Transactional: true}
	for _, op := range ops {
		statements, err := s.render(op)
		if err != nil {
			return connector.Script{}, err
		}
		script.Statements = append(script.Statements, statements...)
		if refresh, ok := op.(connector.Refresh); ok {
			script.Atomicity = planRefresh(refresh).atomicity()
		} else if _, ok := connector.RowsChangedBy(op); ok {
			script.Atomicity = "One transaction changes the rows and the watermark. Readers see the old rows or the new. A crash leaves the old rows."
		}
	}
	return script, nil
}

func (s sink) render(op connector.Op) ([]string, error) {
	if load, ok := connector.RowsChangedBy(op); ok {
		return s.changeRows(op, load), nil
	}
	switch op := op.(type) {
	case connector.Alter:
		return s.changes(op.Load, widened), checkViews(op.Load)
	case connector.CreateStaging:
		return slices.Concat(s.createStaging(op.Load), s.sealStaging(op.Load)), checkDesign(op.Load)
	case connector.Refresh:
		return s.refresh(planRefresh(op))
	case connector.DropStaging:
		return []string{syntax.Drop(s.qualified(op.Load.Staging))}, nil
	case connector.Drop:
		return []string{syntax.Drop(s.qualified(op.Table))}, nil
	case connector.Put:
		op.Record.Table = s.qualified(op.Record.Table)
		return []string{createState(op.Record.Table), syntax.UpsertRecord(op.Record)}, nil
	case connector.Remove:
		op.Table = s.qualified(op.Table)
		state := syntax.Text(syntax.Table(sqlgen.StateTable(op.Table)))
		return []string{block(fmt.Sprintf("BEGIN IF to_regclass(%s) IS NOT NULL THEN %s; END IF; END", state, syntax.RemoveRecords(op)))}, nil
	}
	return nil, fault.Refuse("PostgreSQL has no operation %T", op)
}

func createState(target connector.TableName) string {
	state := syntax.Table(sqlgen.StateTable(target))
	return unlessExists("to_regclass", state, "CREATE TABLE "+state+
		` (target text COLLATE "C", kind text COLLATE "C", record_key text COLLATE "C", body text NOT NULL, PRIMARY KEY (target, kind, record_key))`)
}
