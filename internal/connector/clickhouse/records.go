package clickhouse

import (
	"context"
	"fmt"

	"github.com/intact-el/intact/internal/connector"
)

// Records are only ever inserted: the last one with a key wins, and an empty body removes it.

var stateColumns = []string{"target", "kind", "record_key", "body"}

// ensureState returns the statements that make the state table, unless it has been seen.
func (s *sink) ensureState(p place) []string {
	if _, seen := s.hasState.Load(p.database); seen {
		return nil
	}
	return append(p.createDatabase(), fmt.Sprintf(
		"CREATE TABLE IF NOT EXISTS %s%s (target String, kind String, record_key String, body String) ENGINE = %s ORDER BY (target, kind, record_key)",
		p.table(connector.StateTable), p.onCluster(), p.engineFor("ReplacingMergeTree")))
}

func (p place) putRecord(r connector.Record) string {
	return p.insertInto(connector.StateTable, stateColumns) + " VALUES (" + textList([]string{r.Table.Name, string(r.Kind), r.Key, r.Body}) + ")"
}

func (p place) removeRecords(op connector.Remove) string {
	statement := p.insertInto(connector.StateTable, stateColumns) + " SELECT target, kind, record_key, '' " + p.recordsOf(op.Table, op.Kind)
	if op.Before != "" {
		statement += " AND record_key < " + syntax.Text(op.Before)
	}
	return statement + p.latest()
}

func (p place) recordsOf(table connector.TableName, kind connector.RecordKind) string {
	return fmt.Sprintf("FROM %s FINAL WHERE target = %s AND kind = %s AND body != ''",
		p.table(connector.StateTable), syntax.Text(table.Name), syntax.Text(string(kind)))
}

func (s *sink) Records(ctx context.Context, table connector.TableName, kind connector.RecordKind) ([]connector.Record, error) {
	p, err := s.findPlace(ctx, s.qualify(table).Schema)
	if err != nil {
		return nil, err
	}
	rows, err := s.rows(ctx, "SELECT record_key, body "+p.recordsOf(table, kind)+" ORDER BY record_key"+p.latest())
	if isMissing(err) {
		s.hasState.Delete(p.database)
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	s.hasState.Store(p.database, true)
	var records []connector.Record
	for _, row := range rows {
		records = append(records, connector.Record{Table: table, Kind: kind, Key: row[0], Body: row[1]})
	}
	return records, nil
}
