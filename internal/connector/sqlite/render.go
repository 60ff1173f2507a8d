package sqlite

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/sqlgen"
)

// ownMark stands in the SQL of every table that intact makes. SQLite keeps it through a rename.
const ownMark = "/* made by intact */"

// markPrefix starts the name of the empty index that identifies a table of someone else's.
const markPrefix = connector.OwnPrefix + "mark__"

const createState = `CREATE TABLE IF NOT EXISTS "` + connector.StateTable + `" (
  target TEXT NOT NULL COLLATE NOCASE,
  kind TEXT NOT NULL,
  record_key TEXT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (target, kind, record_key)
)`

// Render returns statements of which only checks give rows: each such row is a reason to fail.
func (s *sink) Render(ops ...connector.Op) (connector.Script, error) {
	script := connector.Script{Transactional: true, Atomicity: "one transaction: readers see the old rows or the new, and a crash leaves the old"}
	add := func(statements ...string) { script.Statements = append(script.Statements, statements...) }
	var changed []connector.Load
	for _, op := range ops {
		if load, ok := connector.RowsChangedBy(op); ok {
			if !slices.ContainsFunc(changed, func(other connector.Load) bool { return other.Target == load.Target }) {
				changed = append(changed, load)
			}
			add(changeRows(op, load)...)
			continue
		}
		switch op := op.(type) {
		case connector.Alter:
			statements, err := alter(op.Load)
			if err != nil {
				return script, err
			}
			add(statements...)
		case connector.CreateStaging:
			add(syntax.Drop(op.Load.Staging), createStaging(op.Load))
		case connector.Refresh:
			for _, load := range op.Loads {
				_, small := s.small.Load(load.Staging)
				statements, err := refresh(load, small)
				if err != nil {
					return script, err
				}
				add(statements...)
			}
			changed = append(changed, op.Loads...)
		case connector.DropStaging:
			add(syntax.Drop(op.Load.Staging))
		case connector.Drop:
			add(syntax.Drop(op.Table))
		case connector.Mark:
			add(fmt.Sprintf("CREATE INDEX %s ON %s ((0)) WHERE 0", syntax.Name(markPrefix+rand.Text()), syntax.Name(op.Target.Name.Name)))
		case connector.Put:
			add(createState, syntax.UpsertRecord(op.Record))
		case connector.Remove:
			add(createState, syntax.RemoveRecords(op))
		default:
			return script, fault.Refuse("SQLite has no operation %T", op)
		}
	}
	add(checkForeignKeys(changed)...)
	return script, nil
}

// inDDL returns a column as DDL must spell it: outside a STRICT table, ANY would convert text to numbers.
func inDDL(column connector.Column) connector.Column {
	if column.Type.Native == untyped {
		column.Type.Native = ""
	}
	return column
}

func createTable(name connector.TableName, columns connector.Columns, key []string) string {
	spelled := make(connector.Columns, len(columns))
	for i, column := range columns {
		spelled[i] = inDDL(column)
	}
	return strings.TrimSuffix(syntax.CreateTable(name, spelled, key), ")") + "  " + ownMark + "\n)"
}

// swaps reports whether the staging table can take the target's place.
func swaps(load connector.Load) bool {
	return !has(load, ownDefinition) && !has(load, connector.Trigger)
}

func has(load connector.Load, kind connector.DependentKind) bool {
	return load.Existing != nil && slices.ContainsFunc(load.Existing.Dependents, func(d connector.Dependent) bool { return d.Kind == kind })
}

// shape returns the columns and key that the target has after the publish.
func shape(load connector.Load) (connector.Columns, []string) {
	if load.Existing == nil {
		return load.Columns, load.Key
	}
	columns := slices.Clone(load.Existing.Columns)
	for _, change := range load.Changes {
		if change.Was == nil {
			columns = append(columns, change.Column)
		} else {
			columns[columns.Index(change.Was.Name)].Type = change.Column.Type
		}
	}
	return columns, load.Existing.Key
}

func createStaging(load connector.Load) string {
	if !swaps(load) {
		return createTable(load.Staging, load.Columns, nil)
	}
	columns, key := shape(load)
	return createTable(load.Staging, columns, key)
}

func refresh(load connector.Load, small bool) ([]string, error) {
	if err := checkSchema(load.Target); err != nil {
		return nil, err
	}
	switch {
	case load.Existing == nil:
		indexes, err := createIndexes(load)
		return append(moveStaging(load, load.Target, small), indexes...), err
	case swaps(load):
		return slices.Concat([]string{syntax.Drop(load.Target)}, moveStaging(load, load.Existing.Name, small), recreateDependents(load)), nil
	}
	changes, err := changeColumns(load)
	return slices.Concat([]string{syntax.DeleteAll(load.Target)}, changes, []string{
		syntax.InsertSelect(load.Target, load.Staging, load.Columns.Names()),
		fmt.Sprintf("SELECT %s WHERE (SELECT count(*) FROM %s) <> (SELECT count(*) FROM %s)",
			syntax.Text("a trigger or an ON CONFLICT clause of "+load.Target.Name+" changed the number of rows"),
			syntax.Table(load.Target), syntax.Table(load.Staging)),
	}), err
}

// moveStaging copies a small table. A rename parses the whole schema again, which for many tables is quadratic.
func moveStaging(load connector.Load, to connector.TableName, small bool) []string {
	if !small {
		return []string{"ALTER TABLE " + syntax.Table(load.Staging) + " RENAME TO " + syntax.Name(to.Name)}
	}
	columns, key := shape(load)
	return []string{createTable(to, columns, key), "INSERT INTO " + syntax.Table(to) + " SELECT * FROM " + syntax.Table(load.Staging), syntax.Drop(load.Staging)}
}

// changeColumns returns the changes to a target that has just been emptied.
func changeColumns(load connector.Load) (statements []string, err error) {
	if len(load.Changes) > 0 && !has(load, ownDefinition) {
		columns, key := shape(load)
		return append([]string{syntax.Drop(load.Target), createTable(load.Existing.Name, columns, key)}, recreateDependents(load)...), nil
	}
	for _, change := range load.Changes {
		if change.Was != nil {
			return nil, fault.Refuse("the column %s of %s must widen, and SQLite cannot change a column in place", change.Was.Name, load.Target).
				Fix("Make the table again with the column as %s, or drop it so that intact makes it.", syntax.Column(inDDL(change.Column)))
		}
		statements = append(statements, syntax.AddColumn(load.Target, inDDL(change.Column)))
	}
	return statements, nil
}

func recreateDependents(load connector.Load) (statements []string) {
	for _, dependent := range load.Existing.Dependents {
		if dependent.Definition != "" {
			statements = append(statements, dependent.Definition)
		}
	}
	return statements
}

func createIndexes(load connector.Load) (statements []string, err error) {
	for _, index := range load.Design.Indexes {
		if index.Type != "" && !strings.EqualFold(index.Type, "btree") {
			return nil, fault.Refuse("SQLite has no index of the type %q", index.Type).Fix("Leave the type out: every index is a B-tree.")
		}
		name, kind := index.Name, "INDEX"
		if name == "" {
			name = load.Target.Name + "_" + strings.Join(index.Columns, "_") + "_idx"
		}
		if index.Unique {
			kind = "UNIQUE INDEX"
		}
		statements = append(statements,
			fmt.Sprintf("CREATE %s %s ON %s (%s)", kind, syntax.Name(name), syntax.Name(load.Target.Name), syntax.Names(index.Columns)))
	}
	return statements, nil
}

// checkForeignKeys stands in for enforcement, which is off so that no delete cascades.
func checkForeignKeys(loads []connector.Load) (statements []string) {
	add := func(child connector.TableName, condition string) {
		statement := fmt.Sprintf(`SELECT 'a row of ' || "table" || ' would refer to a row that ' || parent || ' does not have' FROM pragma_foreign_key_check(%s)%s`,
			syntax.Text(child.Name), sqlgen.Where(condition))
		statements = append(statements, statement)
	}
	for _, load := range loads {
		if load.Existing == nil {
			continue
		}
		if len(load.Existing.References) > 0 {
			add(load.Target, "")
		}
		for _, dependent := range load.Existing.Dependents {
			isChild := func(other connector.Load) bool {
				return other.Existing != nil && other.Existing.Name == dependent.Table
			}
			if dependent.Kind == connector.ForeignKey && !slices.ContainsFunc(loads, isChild) {
				add(dependent.Table, "parent = "+syntax.Text(load.Target.Name)+" COLLATE NOCASE")
			}
		}
	}
	return statements
}
