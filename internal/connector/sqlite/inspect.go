package sqlite

import (
	"context"
	"slices"
	"strings"

	"zombiezen.com/go/sqlite"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/types"
)

// relation is a table or view as the catalog has it.
type relation struct {
	connector.Table
	// kind is "table", "view", "virtual" or "shadow".
	kind string
	// rowid is a name of the rowid that no column hides, or empty.
	rowid string
	// vague lists the columns whose declarations do not say what they hold.
	vague []int
}

// relation describes a table of the schema main or temp, or returns nil if there is none.
func (c *conn) relation(ctx context.Context, schema, name string) (*relation, error) {
	var (
		r                *relation
		strict, hasRowid bool
	)
	err := c.each(ctx, "SELECT name, type, strict, wr FROM pragma_table_list(?1) WHERE schema = ?2", func(row *sqlite.Stmt) error {
		r = &relation{kind: row.ColumnText(1)}
		r.Name.Name = row.ColumnText(0)
		strict, hasRowid = row.ColumnBool(2), r.kind == "table" && !row.ColumnBool(3)
		return nil
	}, name, schema)
	if err != nil || r == nil {
		return nil, err
	}
	r.Location = system + ":" + c.path + "#" + foldName(name)
	if err := c.readColumns(ctx, schema, r, strict); err != nil {
		return nil, err
	}
	keyHasIndex, err := c.readIndexes(ctx, schema, r)
	if !hasRowid {
		return r, err
	}
	if len(r.Key) == 1 && !keyHasIndex { // the key is the rowid, so it is always an integer
		key := &r.Columns[r.Columns.Index(r.Key[0])]
		key.Type = key.Type.Without(types.Stray).OrNull(false)
		key.HasDefault, key.AutoIncrement, key.Indexed = true, true, true
	}
	for _, rowid := range []string{"oid", "_rowid_", "rowid"} {
		if !slices.ContainsFunc(r.Columns, func(c connector.Column) bool { return foldName(c.Name) == rowid }) {
			r.rowid = rowid
		}
	}
	return r, err
}

func (c *conn) readColumns(ctx context.Context, schema string, r *relation, strict bool) error {
	// Hidden is 1 for a virtual table's arguments, and above that for generated columns.
	const query = `SELECT name, type, "notnull", dflt_value IS NOT NULL, hidden, pk FROM pragma_table_xinfo(?1, ?2) WHERE hidden <> 1`
	return c.each(ctx, query, func(row *sqlite.Stmt) error {
		declared := row.ColumnText(1)
		if r.kind == "view" && declared == "BLOB" { // a view says so too of a column with no type, or several
			declared = ""
		}
		t, known := columnType(declared, strict)
		if !known {
			r.vague = append(r.vague, len(r.Columns))
		}
		column := connector.Column{
			Name: row.ColumnText(0), Type: t.OrNull(!row.ColumnBool(2)), HasDefault: row.ColumnBool(3), Generated: row.ColumnBool(4),
		}
		r.Columns = append(r.Columns, column)
		if position := row.ColumnInt(5); position > 0 {
			r.Key = append(r.Key, make([]string, max(position-len(r.Key), 0))...)
			r.Key[position-1] = column.Name
		}
		return nil
	}, r.Name.Name, schema)
}

func (c *conn) readIndexes(ctx context.Context, schema string, r *relation) (keyHasIndex bool, err error) {
	const query = `SELECT part.name, part.seqno = 0 AND NOT list.partial, list."unique" AND upper(part.coll) <> 'BINARY', list.origin = 'pk'
		FROM pragma_index_list(?1, ?2) AS list, pragma_index_xinfo(list.name, ?2) AS part WHERE part.key AND part.cid >= 0`
	err = c.each(ctx, query, func(row *sqlite.Stmt) error {
		column := &r.Columns[r.Columns.Index(row.ColumnText(0))]
		column.Indexed = column.Indexed || row.ColumnBool(1)
		column.LooseEquality = column.LooseEquality || row.ColumnBool(2)
		keyHasIndex = keyHasIndex || row.ColumnBool(3)
		return nil
	}, r.Name.Name, schema)
	return keyHasIndex, err
}

func checkSchema(name connector.TableName) error {
	if name.Schema == "" || foldName(name.Schema) == "main" {
		return nil
	}
	return fault.Refuse("SQLite has no schemas, so there is no table %s", name).Fix("Write the table's name alone.")
}

// ownDefinition is the Dependent of a table that intact would not make the same way again.
const ownDefinition connector.DependentKind = "table definition"

func (c *conn) target(ctx context.Context, name connector.TableName) (*connector.Target, error) {
	r, err := c.relation(ctx, "main", name.Name)
	if err != nil {
		return nil, err
	}
	if r == nil {
		return nil, c.checkFree(ctx, name.Name)
	}
	if r.kind != "table" {
		return nil, notATarget(name.Name, map[string]string{"view": "a view", "virtual": "a virtual table", "shadow": "part of a virtual table"}[r.kind])
	}
	target := &connector.Target{Table: r.Table}
	for i, column := range target.Columns {
		target.Columns[i].Type = writable(column.Type)
	}
	rows, err := c.number(ctx, "SELECT 1 FROM "+syntax.Table(r.Name)+" LIMIT 1")
	if err != nil {
		return nil, err
	}
	target.Empty = rows == 0
	if err := c.readDependents(ctx, target); err != nil {
		return nil, err
	}
	target.Unmarked = target.Identity == ""
	return target, c.readForeignKeys(ctx, target)
}

// checkFree refuses the name of an index, as tables and indexes share their names.
func (c *conn) checkFree(ctx context.Context, name string) error {
	indexes, err := c.texts(ctx, "SELECT name FROM sqlite_schema WHERE type = 'index' AND name = ?1 COLLATE NOCASE", name)
	if len(indexes) > 0 {
		return notATarget(name, "an index")
	}
	return err
}

func notATarget(name, what string) error {
	return fault.Refuse("%s is %s, which cannot be a target", name, what).Fix("Choose another name with --into.")
}

// readDependents leaves out views: they find a table by its name, so no publish disturbs them.
func (c *conn) readDependents(ctx context.Context, target *connector.Target) error {
	const query = "SELECT type, name, sql FROM sqlite_schema WHERE tbl_name = ?1 COLLATE NOCASE AND sql IS NOT NULL ORDER BY rowid"
	return c.each(ctx, query, func(row *sqlite.Stmt) error {
		dependent := connector.Dependent{Kind: connector.DependentKind(row.ColumnText(0)), Name: row.ColumnText(1), Definition: row.ColumnText(2)}
		if strings.HasPrefix(dependent.Name, markPrefix) {
			target.Identity = dependent.Name
			return nil
		}
		if dependent.Kind == "table" {
			if strings.Contains(dependent.Definition, ownMark) {
				target.Identity = ownMark
			}
			if dependent.Definition == createTable(target.Name, target.Columns, target.Key) {
				return nil
			}
			dependent.Kind = ownDefinition
		}
		target.Dependents = append(target.Dependents, dependent)
		return nil
	}, target.Name.Name)
}

func (c *conn) readForeignKeys(ctx context.Context, target *connector.Target) error {
	const query = `SELECT DISTINCT child.name, coalesce((SELECT name FROM pragma_table_list(reference."table")), reference."table")
		FROM sqlite_schema AS child, pragma_foreign_key_list(child.name) AS reference
		WHERE child.type = 'table' AND child.sql LIKE '%REFERENCES%' AND ?1 COLLATE NOCASE IN (child.name, reference."table")`
	return c.each(ctx, query, func(row *sqlite.Stmt) error {
		child, parent := connector.TableName{Name: row.ColumnText(0)}, connector.TableName{Name: row.ColumnText(1)}
		if child == target.Name {
			target.References = append(target.References, parent)
		}
		if parent == target.Name {
			target.Dependents = append(target.Dependents, connector.Dependent{Kind: connector.ForeignKey, Name: child.Name, Table: child})
		}
		return nil
	}, target.Name.Name)
}
