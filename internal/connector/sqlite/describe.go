package sqlite

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"zombiezen.com/go/sqlite"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/sqlgen"
	"github.com/intact-el/intact/internal/suggest"
	"github.com/intact-el/intact/internal/types"
)

func (s *source) Describe(ctx context.Context, selection connector.Selection) (table connector.SourceTable, err error) {
	err = s.withConn(ctx, func(c *conn) error {
		table, err = c.describe(ctx, selection)
		return err
	})
	return table, err
}

// from returns the rows of a selection, as the end of a SELECT.
func from(selection connector.Selection, conditions ...string) string {
	return " FROM " + syntax.From(selection) + sqlgen.Where(append(conditions, selection.Where)...)
}

func (c *conn) describe(ctx context.Context, selection connector.Selection) (table connector.SourceTable, err error) {
	r, err := c.selected(ctx, selection)
	if err != nil {
		return table, err
	}
	if selection.Where != "" {
		if err := c.exec(ctx, "SELECT 1"+from(selection)+" LIMIT 0"); err != nil {
			return table, badSQL(ctx, "where condition", err)
		}
	}
	for i, column := range r.Columns {
		// A vague column that is wanted as text is still inferred, and so can keep its storage classes.
		vague := slices.Contains(r.vague, i)
		if declared, ok := selection.Declared[column.Name]; ok && (vague && declared.Kind != types.Text || !vague && overrules(declared, column.Type)) {
			r.Columns[i].Type = readAs(declared, column.Type)
			r.vague = slices.DeleteFunc(r.vague, func(other int) bool { return other == i })
		}
	}
	if err := c.inferTypes(ctx, r, selection); err != nil {
		return table, err
	}
	table = connector.SourceTable{Table: r.Table, Rows: -1, Bytes: -1}
	if r.rowid == "" {
		table.Serial = "only a table with a rowid can be cut into parts"
	}
	if r.kind == "table" && selection.Where == "" {
		table.Rows, err = c.number(ctx, "SELECT count(*)"+from(selection))
	}
	return table, err
}

func (c *conn) selected(ctx context.Context, selection connector.Selection) (*relation, error) {
	if selection.Query != "" {
		return c.queried(ctx, selection)
	}
	if err := checkSchema(selection.Table); err != nil {
		return nil, err
	}
	r, err := c.relation(ctx, "main", selection.Table.Name)
	if r != nil || err != nil {
		return r, err
	}
	listings, err := c.listings(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, listing := range listings {
		names = append(names, listing.Name.Name)
	}
	return nil, fault.Refuse("%s has no table %q%s", c.path, selection.Table.Name, suggest.Hint(selection.Table.Name, names))
}

// queried describes a query through a temporary view, which passes on its columns' declared types.
func (c *conn) queried(ctx context.Context, selection connector.Selection) (*relation, error) {
	const view = connector.OwnPrefix + "query"
	rows := "SELECT * FROM " + syntax.From(selection)
	if err := c.exec(ctx, rows+" LIMIT 0", "CREATE TEMP VIEW "+view+" AS "+rows); err != nil {
		return nil, badSQL(ctx, "query", err)
	}
	r, err := c.relation(ctx, "temp", view)
	if err != nil {
		return nil, err
	}
	r.Name, r.Location = selection.Table, ""
	return r, nil
}

func badSQL(ctx context.Context, what string, err error) error {
	if ctx.Err() != nil {
		return err
	}
	return fault.Refuse("SQLite cannot run the %s: %w", what, err).Fix("Write it in SQLite's SQL, with text in single quotes.")
}

// overrules reports whether a contract is a better guide to a column's values than its declaration,
// as for a DATETIME that holds Unix times, or that is wanted as the very text that is stored.
func overrules(contract, declared types.Type) bool {
	if contract.Kind == types.Text {
		return declared.Kind != types.Text && declared.Kind != types.Bytes
	}
	return types.Compare(declared, contract).Verdict == types.Unsupported
}

// readAs returns a column's type with its values read as those of a contract's.
func readAs(contract, column types.Type) types.Type {
	switch contract.Kind {
	case types.Text:
		contract = textType
	case types.Bytes:
		contract = blobType
	}
	t := declaredAs(contract, column.Native).OrNull(column.Nullable)
	t.Verbatim = false
	return t
}

// classes is a set of storage classes.
type classes uint8

const (
	shortIntegers classes = 1 << iota
	wideIntegers          // those that a REAL may round
	reals
	strs
	blobs
)

// inferTypes reads all the values of the vague columns, so that the result does not depend on their order.
func (c *conn) inferTypes(ctx context.Context, r *relation, selection connector.Selection) error {
	if len(r.vague) == 0 {
		return nil
	}
	var sets []string
	for _, i := range r.vague {
		sets = append(sets, fmt.Sprintf("sum(DISTINCT CASE typeof(%s) WHEN 'integer' THEN iif(+%[1]s BETWEEN -%d AND %[2]d, %d, %d) "+
			"WHEN 'real' THEN %d WHEN 'text' THEN %d WHEN 'blob' THEN %d END)",
			syntax.Name(r.Columns[i].Name), int64(largestWholeReal), shortIntegers, wideIntegers, reals, strs, blobs))
	}
	return c.each(ctx, "SELECT "+strings.Join(sets, ", ")+from(selection), func(row *sqlite.Stmt) error {
		for result, i := range r.vague {
			column := &r.Columns[i]
			if held := classes(row.ColumnInt(result)); held != 0 {
				column.Type = declaredAs(held.commonType(), column.Type.Native).OrNull(column.Type.Nullable)
			}
			column.Inferred = true
		}
		return nil
	})
}

func (held classes) commonType() types.Type {
	switch {
	case held&blobs != 0:
		return blobType
	case held&strs != 0:
		return textType
	case held&reals == 0:
		return integerType
	case held&wideIntegers == 0:
		return realType
	}
	return types.NewDecimal(0, 0)
}
