package sqlgen

import (
	"fmt"

	"github.com/intact-el/intact/internal/connector"
)

// The state table has the text columns target, kind, record_key and body.
// The first three are its key, and compare byte by byte.

// StateTable returns the name of the table that holds a target's records.
func StateTable(target connector.TableName) connector.TableName {
	return target.Sibling(connector.StateTable)
}

func (s Syntax) recordsOf(table connector.TableName, kind connector.RecordKind) string {
	return fmt.Sprintf("FROM %s WHERE target = %s AND kind = %s", s.Table(StateTable(table)), s.Text(table.Name), s.Text(string(kind)))
}

// SelectRecords returns the query for the keys and bodies of a table's records.
func (s Syntax) SelectRecords(table connector.TableName, kind connector.RecordKind) string {
	return "SELECT record_key, body " + s.recordsOf(table, kind) + " ORDER BY record_key"
}

// InsertRecord returns the insert of a Put, to which a dialect adds its clause for an existing key.
func (s Syntax) InsertRecord(r connector.Record) string {
	return fmt.Sprintf("INSERT INTO %s (target, kind, record_key, body) VALUES (%s, %s, %s, %s)",
		s.Table(StateTable(r.Table)), s.Text(r.Table.Name), s.Text(string(r.Kind)), s.Text(r.Key), s.Text(r.Body))
}

// UpsertRecord returns a Put for systems that have ON CONFLICT.
func (s Syntax) UpsertRecord(r connector.Record) string {
	return s.InsertRecord(r) + " ON CONFLICT (target, kind, record_key) DO UPDATE SET body = excluded.body"
}

// RemoveRecords returns the statement of a Remove.
func (s Syntax) RemoveRecords(op connector.Remove) string {
	statement := "DELETE " + s.recordsOf(op.Table, op.Kind)
	if op.Before != "" {
		statement += " AND record_key < " + s.Text(op.Before)
	}
	return statement
}
