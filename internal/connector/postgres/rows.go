package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/sqlgen"
	"github.com/intact-el/intact/internal/types"
)

var _ connector.RowSink = sink{}

// The dependents that only row operations mind.
const (
	// cascade is a foreign key through which a delete would change rows. Its definition joins child to parent.
	cascade connector.DependentKind = "cascading foreign key"
	// fixedIdentity is a column that is GENERATED ALWAYS AS IDENTITY, which an insert can set but no update.
	fixedIdentity connector.DependentKind = "identity"
)

// measureStaging tells the planner how few the staged rows are. A small sample shows that, and which columns are unique.
const measureStaging = "SET LOCAL default_statistics_target = 5;\nANALYZE "

// preferIndexes prices a page that an index leads to as one that is likely in memory, as those of recent rows are.
// At the usual price, a few thousand keys are matched by reading millions of rows.
const preferIndexes = "SET LOCAL random_page_cost = 1; SET LOCAL seq_page_cost = 1"

func (s *server) sql() sqlgen.Dialect {
	return sqlgen.Dialect{
		Syntax: syntax, Qualify: s.qualified, Literal: valueOf, Comparison: compareAsText,
		Fingerprint: func(values []string, _ connector.Columns) string {
			return "sha256(textsend(" + record(values) + "::text))"
		},
		Identical: func(these, those []string, _ connector.Columns) string {
			return "record_image_eq(" + record(these) + ", " + record(those) + ")"
		},
		// Neither an index nor a hash join serves IS NOT DISTINCT FROM. The first half suits one, and the second the other.
		EqualOrNull: func(this, that string) string {
			return fmt.Sprintf("(%s = %s OR %[1]s IS NULL AND %[2]s IS NULL) AND ARRAY[%[1]s] = ARRAY[%[2]s]", this, that)
		},
		InsertInto: func(table connector.TableName, columns []string) string {
			return fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE", s.table(table), syntax.Names(columns))
		},
	}
}

func record(values []string) string { return "ROW(" + strings.Join(values, ", ") + ")" }

// changeRows returns the statements of an operation that connector.RowsChangedBy knows.
func (s sink) changeRows(op connector.Op, load connector.Load) (statements []string) {
	changes := s.sql().Changes(op)
	var after []string
	arriving := func(rows connector.Rows) {
		load.Staging = rows.Table
		statements, after = append(statements, s.newPeriods(load)...), s.advanceSequences(load, rows.Table)
	}
	switch op := op.(type) {
	case connector.Delete:
		statements = s.forbidCascades(op)
	case connector.Upsert:
		var fixed []string
		fixed, statements = s.keepIdentities(op)
		changes = s.sql().Upsert(op, fixed...)
		arriving(op.Rows)
	case connector.Insert:
		arriving(op.Rows)
	case connector.TopUp:
		arriving(op.Rows)
	}
	for _, change := range changes {
		if len(load.Dependents(connector.Trigger, rule)) > 0 {
			change.SQL = counted(change, load)
		}
		statements = append(statements, change.SQL)
	}
	return append(statements, after...)
}

// checked starts a block whose SQL may have a column named as one of its variables, such as found.
const checked = "#variable_conflict use_column\n"

// counted fails where a trigger or rule skips a row.
func counted(change sqlgen.Change, load connector.Load) string {
	return block(fmt.Sprintf(checked+`DECLARE expected bigint := (%s); changed bigint; BEGIN
  %s;
  GET DIAGNOSTICS changed = ROW_COUNT;
  IF changed <> expected THEN %s END IF;
END`, change.Count, change.SQL, raiseInterference(load)))
}

func raiseInterference(load connector.Load) string {
	return raise(fmt.Sprintf("a trigger or rule on %q kept, added or dropped rows", load.Target.String()), "Disable it for the load, or load into another table.")
}

func raise(message, remedy string) string {
	return "RAISE USING MESSAGE = " + syntax.Text(message) + ", HINT = " + syntax.Text(remedy) + ";"
}

func failIfAny(from, message, remedy string) string {
	return block(checked + "BEGIN\n  IF EXISTS (SELECT" + from + ") THEN " + raise(message, remedy) + " END IF;\nEND")
}

// forbidCascades looks for rows that point to those about to go. The lock keeps new ones from coming.
func (s sink) forbidCascades(op connector.Delete) (statements []string) {
	target := op.Load.Target
	for _, key := range op.Load.Dependents(cascade) {
		statements = append(statements, failIfAny(s.sql().FromCascade(op, key), sqlgen.CascadeCause(op, key), sqlgen.CascadeRemedy))
	}
	if statements == nil {
		return nil
	}
	return slices.Insert(statements, 0, s.lock([]connector.TableName{target}, "EXCLUSIVE"))
}

// keepIdentities returns the columns that no update can set, and the checks that none would have to.
func (s sink) keepIdentities(op connector.Upsert) (names, checks []string) {
	for _, identity := range op.Load.Dependents(fixedIdentity) {
		at := op.Load.Columns.Index(identity.Name)
		if at < 0 || op.Key.Index(identity.Name) >= 0 {
			continue
		}
		names, checks = append(names, identity.Name), append(checks, failIfAny(s.sql().FromStaged(sqlgen.Renumbered(op, identity.Name)),
			fmt.Sprintf("a row has a new value in %q, which is GENERATED ALWAYS in the target", identity.Name),
			"Alter the column with SET GENERATED BY DEFAULT, or leave it out with exclude_columns."))
	}
	return names, checks
}

// widened returns a column's values as those of its wider type.
func widened(name string, from, to types.Type) string {
	switch {
	case from.Kind == types.Bool && to.IsExactNumber():
		name += "::integer"
	case from.Kind == types.Date && to.Kind == types.Timestamp && to.Zone != types.WallClock:
		name = "(" + name + "::timestamp AT TIME ZONE 'UTC')"
	case from.Kind == types.Date && to.Kind == types.Text: // canonical years count 1 BC as 0
		name = fmt.Sprintf(`(CASE WHEN isfinite(%s) AND %[1]s < '0001-01-01' `+
			`THEN to_char(extract(year FROM %[1]s) + 1, 'FM0000') || to_char(%[1]s, '-MM-DD') ELSE %[1]s::text END)`, name)
	}
	return name + "::" + to.Native
}

func (s sink) Ask(ctx context.Context, question connector.Question) (answer [][]string, err error) {
	if q, ok := question.(connector.Greatest); ok {
		return connector.OneAnswer(s.nth(ctx, connector.Selection{Table: q.Table}, q.Column, 0, true))
	}
	query, err := s.sql().Question(question)
	if err != nil {
		return nil, err
	}
	err = s.readOnly(ctx, func(c *session) error {
		// The extended protocol takes one statement, so a user's text cannot start another.
		result := c.ExecParams(ctx, query, nil, nil, nil, nil).Read()
		answer = connector.TextRows(result.Rows)
		return explain(ctx, result.Err)
	})
	return answer, err
}
