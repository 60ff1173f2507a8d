package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/sqlgen"
	"github.com/intact-el/intact/internal/suggest"
)

type source struct{ *server }

func openSource(ctx context.Context, config connector.Config) (connector.Source, error) {
	s, err := open(ctx, config, config.MaxConnections)
	if err != nil {
		return nil, err
	}
	s.markAsReader()
	return source{s}, nil
}

// Views, partitions, foreign tables and an extension's tables repeat or borrow
// what other tables hold, so only their own names select them.
const tablesQuery = `SELECT json_agg(json_build_object(
  'Name', json_build_object('schema', nspname, 'name', relname), 'Schema', nspname,
  'OnlyByName', relkind NOT IN ('r', 'p') OR relispartition OR EXISTS (
    SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
) ORDER BY nspname, relname)
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT starts_with(nspname, 'pg_') AND nspname <> 'information_schema'
  AND NOT starts_with(relname, $1)`

func (s source) Tables(ctx context.Context) (all []connector.Listing, err error) {
	err = s.withCatalog(ctx, func(c *session) error {
		all, err = s.list(ctx, c)
		return err
	})
	return all, err
}

func (s source) list(ctx context.Context, c *session) (all []connector.Listing, err error) {
	err = c.fetch(ctx, &all, tablesQuery, connector.OwnPrefix)
	for i := range all {
		all[i].Name = s.short(all[i].Name)
	}
	return all, err
}

func (s source) Describe(ctx context.Context, selection connector.Selection) (table connector.SourceTable, err error) {
	err = s.withCatalog(ctx, func(c *session) error {
		d, err := s.describe(ctx, c, selection)
		if err != nil {
			return err
		}
		table = connector.SourceTable{Table: d.table, Rows: -1, Bytes: -1, Serial: s.whySerial(d)}
		if selection.Query != "" {
			return nil
		}
		table.Name = selection.Table
		// No column is named, as the user may be barred from some that the run leaves out.
		if _, err := s.probe(ctx, c, selection, ""); err != nil || !d.isStored() {
			return err
		}
		heaps, err := fetchHeaps(ctx, c, s.table(selection.Table))
		table.Rows, table.Bytes = heaps.rows(), heaps.bytes()
		if table.Serial == "" {
			table.Serial = heaps.whySerial()
		}
		return err
	})
	return table, err
}

func (s source) describe(ctx context.Context, c *session, selection connector.Selection) (*described, error) {
	if selection.Query != "" {
		return s.describeQuery(ctx, c, selection)
	}
	d, err := s.lookUp(ctx, c, selection.Table)
	if err != nil || d != nil {
		return d, err
	}
	all, err := s.list(ctx, c)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(all))
	for i, listing := range all {
		names[i] = listing.Name.String()
	}
	return nil, fault.Refuse("the source has no table %q%s", selection.Table.String(), suggest.Hint(selection.Table.String(), names))
}

const spellingsQuery = `SELECT json_agg(format_type(($1::oid[])[i], ($2::int[])[i]) ORDER BY i) FROM generate_subscripts($1::oid[], 1) i`

func (s source) describeQuery(ctx context.Context, c *session, selection connector.Selection) (*described, error) {
	fields, err := s.probe(ctx, c, selection, "*")
	if err != nil {
		return nil, err
	}
	var d described
	var oids, modifiers, spellings []string
	for _, field := range fields {
		if slices.ContainsFunc(d.Columns, func(a attribute) bool { return a.Name == field.Name }) {
			return nil, fault.Refuse("the query has two columns named %q", field.Name).Fix("Give each its own name with AS.")
		}
		d.Columns = append(d.Columns, attribute{Name: field.Name, Type: typeRef{OID: field.DataTypeOID, Modifier: field.TypeModifier}})
		oids, modifiers = append(oids, fmt.Sprint(field.DataTypeOID)), append(modifiers, fmt.Sprint(field.TypeModifier))
	}
	if err := c.fetch(ctx, &spellings, spellingsQuery, "{"+strings.Join(oids, ",")+"}", "{"+strings.Join(modifiers, ",")+"}"); err != nil {
		return nil, err
	}
	for i, spelling := range spellings {
		d.Columns[i].Type.Spelling = spelling
	}
	return &d, s.resolveColumns(ctx, c, &d)
}

// probe runs a selection for no rows, which checks its SQL, the user's privileges and row-level security.
func (s source) probe(ctx context.Context, c *session, selection connector.Selection, columns string) ([]pgconn.FieldDescription, error) {
	if err := c.exec(ctx, "BEGIN READ ONLY;"+s.prelude); err != nil {
		return nil, err
	}
	// The extended protocol takes one statement, so the user's text cannot start another.
	result := c.ExecParams(ctx, s.selectFrom(columns, selection, "")+" LIMIT 0", nil, nil, nil, nil)
	fields := slices.Clone(result.FieldDescriptions())
	if _, err := result.Close(); err != nil {
		return nil, refusal("cannot read "+selection.Subject(), explain(ctx, err))
	}
	return fields, c.exec(ctx, "ROLLBACK")
}

func (s source) selectFrom(columns string, selection connector.Selection, part string) string {
	selection.Table = s.qualified(selection.Table)
	return "SELECT " + columns + " FROM " + syntax.From(selection) + sqlgen.Where(part, selection.Where)
}

func (r relation) isStored() bool {
	return r.Kind == plainTable || r.Kind == partitionedTable || r.Kind == materializedView
}

func (s source) whySerial(d *described) string {
	switch {
	case d.Kind == "":
		return "a query has no pages to divide"
	case !d.isStored():
		return "a view or foreign table has no pages to divide"
	case !d.Readable:
		return "dividing a table takes the SELECT privilege on all of it"
	case s.Version < 14_0000:
		return "reading a range of pages takes PostgreSQL 14"
	}
	return ""
}
