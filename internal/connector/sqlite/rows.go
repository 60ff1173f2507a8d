package sqlite

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"zombiezen.com/go/sqlite"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/sqlgen"
	"github.com/intact-el/intact/internal/types"
)

var _ connector.RowSink = (*sink)(nil)

var rowSQL = sqlgen.Dialect{
	Syntax: syntax, Literal: valueOf, Comparison: comparison, Ordered: ordered, Undated: undated,
	Shown: func(value string, _ connector.Column) string {
		return fmt.Sprintf("iif(typeof(%s) = 'blob', quote(%[1]s), %[1]s)", value)
	},
	Fingerprint: func(values []string, _ connector.Columns) string {
		parts := make([]string, len(values))
		for i, value := range values { // quote stops at a NUL
			parts[i] = fmt.Sprintf("iif(typeof(%s) = 'text', ',t' || hex(%[1]s), ',' || quote(%[1]s))", value)
		}
		return sqlgen.Chain("||", parts)
	},
	Identical: func(these, those []string, _ connector.Columns) string {
		tests := make([]string, len(these))
		for i := range these {
			tests[i] = fmt.Sprintf("%s IS %s COLLATE BINARY AND typeof(%[1]s) = typeof(%[2]s)", these[i], those[i])
		}
		return sqlgen.Chain("AND", tests)
	},
	EqualOrNull: func(this, that string) string { return this + " IS " + that },
	NeverNull:   func(value string) []string { return []string{value + " IS NULL", "ifnull(" + value + ", 0)"} },
}

// changeRows returns the statements of an operation that connector.RowsChangedBy knows.
func changeRows(op connector.Op, load connector.Load) (statements []string) {
	const expected = "temp." + connector.OwnPrefix + "expected"
	for _, change := range rowSQL.Changes(op) {
		// The table's own ON CONFLICT clauses could skip a row, or delete another.
		if verb, rest, _ := strings.Cut(change.SQL, " "); verb != "DELETE" {
			change.SQL = verb + " OR ABORT " + rest
		}
		if !has(load, connector.Trigger) {
			statements = append(statements, change.SQL)
			continue
		}
		statements = append(statements, "CREATE TABLE "+expected+" AS "+change.Count, change.SQL,
			fmt.Sprintf("SELECT %s WHERE changes() <> (SELECT * FROM %s)", syntax.Text("a trigger of "+load.Target.Name+" kept or dropped rows"), expected),
			"DROP TABLE "+expected)
	}
	return statements
}

// alter builds the table anew, which is the only way to change a column, and keeps its definition one that intact can make again.
func alter(load connector.Load) ([]string, error) {
	if has(load, ownDefinition) {
		return changeColumns(load)
	}
	columns, key := shape(load)
	kept := load.Existing.Columns.Names()
	values := rowSQL.Values("", load.Existing.Columns)
	for _, change := range load.Changes {
		if t := change.Column.Type; change.Was != nil && t.Kind != types.Opaque && (t.IsTemporal() || isDecimalText(t)) {
			at := slices.Index(kept, change.Was.Name)
			values[at] = fmt.Sprintf("ifnull(%s(%s, %s), %[2]s)", respell, values[at], syntax.Text(t.Native))
		}
	}
	rebuilt := connector.TableName{Name: load.Staging.Name + "_altered"}
	return append([]string{
		createTable(rebuilt, columns, key),
		fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM %s", syntax.Table(rebuilt), syntax.Names(kept), strings.Join(values, ", "), syntax.Table(load.Target)),
		syntax.Drop(load.Target),
		"ALTER TABLE " + syntax.Table(rebuilt) + " RENAME TO " + syntax.Name(load.Existing.Name.Name),
	}, recreateDependents(load)...), nil
}

func (s *sink) Ask(ctx context.Context, question connector.Question) (answer [][]string, err error) {
	err = s.read(ctx, func(c *conn) error {
		if q, ok := question.(connector.Greatest); ok {
			stamped := rowSQL.Where(connector.Not{Condition: connector.Unstamped{Column: q.Column}})
			answer, err = connector.OneAnswer(c.nth(ctx, connector.Selection{Table: q.Table, Where: stamped}, q.Column, 0, true))
			return err
		}
		query, err := rowSQL.Question(question)
		if err != nil {
			return err
		}
		return c.each(ctx, query, func(row *sqlite.Stmt) error {
			texts := make([]string, row.ColumnCount())
			for i := range texts {
				if texts[i] = "NULL"; row.ColumnType(i) != sqlite.TypeNull {
					texts[i] = string(appendValue(nil, row, i, row.ColumnType(i)))
				}
			}
			answer = append(answer, texts)
			return nil
		})
	})
	return answer, err
}
