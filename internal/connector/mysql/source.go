package mysql

import (
	"context"
	"regexp"
	"slices"
	"strings"

	protocol "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/sqlgen"
	"github.com/intact-el/intact/internal/vector"
)

type source struct {
	*pool
	watch *activityWatch
}

func openSource(ctx context.Context, config connector.Config) (connector.Source, error) {
	p, err := openPool(ctx, config, func(c *conn) error {
		return c.exec("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
	})
	if err != nil {
		return nil, err
	}
	return source{p, new(activityWatch)}, nil
}

// Tables lists the address's database or, if it names none, every database but the server's own.
func (s source) Tables(ctx context.Context) (tables []connector.Listing, err error) {
	databases := "TABLE_SCHEMA = " + quoteText(s.database)
	if s.database == "" {
		databases = "TABLE_SCHEMA NOT IN " + ownDatabases
	}
	err = s.lookUp(ctx, func(c *conn) error {
		r, err := c.query("SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE FROM information_schema.TABLES WHERE " + databases + " ORDER BY 1, 2")
		for _, row := range r.rows {
			listing := connector.Listing{
				Name: connector.TableName{Name: row.text(1)}, Schema: row.text(0), OnlyByName: !(&relation{kind: row.text(2)}).isTable(),
			}
			if s.database == "" {
				listing.Name.Schema = listing.Schema
			}
			if !strings.HasPrefix(listing.Name.Name, connector.OwnPrefix) {
				tables = append(tables, listing)
			}
		}
		return err
	})
	return tables, err
}

func (s source) Describe(ctx context.Context, selection connector.Selection) (described connector.SourceTable, err error) {
	err = s.lookUp(ctx, func(c *conn) error {
		r, err := s.selected(c, selection)
		if err != nil {
			return err
		}
		described = connector.SourceTable{Table: s.table(selection.Table, r), Rows: -1, Bytes: -1, Serial: s.whySerial(r, selection)}
		if selection.Query != "" {
			described.Location = ""
		}
		if err := c.checkWhere(selection); err != nil || !r.isTable() {
			return err
		}
		described.Rows, described.Bytes, err = c.estimateSize(r, selection)
		return err
	})
	return described, asRefusal(err)
}

// selected describes a selection's table, view or query.
func (s source) selected(c *conn, selection connector.Selection) (r *relation, err error) {
	if selection.Query != "" {
		r = &relation{}
	} else if r, err = s.relation(c, selection.Table); err != nil || r.isTable() {
		return r, err
	}
	// The catalog can be wrong about a view's computed columns; the prepared statement is not.
	fields, err := c.fieldsOf("SELECT * FROM " + syntax.From(selection))
	if hasCode(err, protocol.ER_DUP_FIELDNAME, protocol.ER_WRONG_COLUMN_NAME) {
		return nil, fault.Refuse("the query's columns need names of their own: %w", err).Fix("Name them with AS.")
	} else if err != nil {
		return nil, err
	}
	origins := fields
	if selection.Query != "" {
		if origins, err = c.fieldsOf(selection.Query); err != nil {
			return nil, err
		}
	}
	r.columns, err = s.resultColumns(c, fields, origins)
	return r, err
}

// checkWhere also tries the condition with no parentheses around it, so that it cannot close those that join it to a part's.
func (c *conn) checkWhere(selection connector.Selection) error {
	if selection.Where == "" {
		return nil
	}
	for _, clause := range []string{" WHERE " + selection.Where, sqlgen.Where(selection.Where)} {
		if _, err := c.fieldsOf("SELECT 1 FROM " + syntax.From(selection) + clause); isServerError(err) && !c.busy {
			return fault.Refuse("where: %w", err).Fix("Write a condition in MySQL's SQL, without the word WHERE.")
		} else if err != nil {
			return err
		}
	}
	return nil
}

// unsteadyPattern finds what could make a condition mean different things to two sessions.
var unsteadyPattern = regexp.MustCompile(`(?i)\b(select|table|current_(date|time|timestamp)|localtime(stamp)?|utc_(date|time|timestamp))\b|` +
	`\b(now|curdate|curtime|sysdate|rand|uuid|uuid_short|connection_id)\s*\(|\bunix_timestamp\s*\(\s*\)`)

// whySerial returns the reason for one reader that the catalog shows, if any.
func (s source) whySerial(r *relation, selection connector.Selection) string {
	switch {
	case selection.Query != "":
		return "a query is read as one statement"
	case !r.isTable():
		return "a view is read as one statement"
	case r.engine != "InnoDB":
		return "the " + r.engine + " engine has no snapshot that readers could share"
	case s.server.isOn("wsrep_on"):
		return "a Galera node cannot pause the cluster's writes while readers start"
	case unsteadyPattern.MatchString(selection.Where):
		return "where depends on the clock or on other tables, which would differ between readers"
	case len(splitColumns(r)) == 0:
		return "the table has no primary key that it can be cut by"
	}
	return ""
}

func (c *conn) estimateSize(r *relation, selection connector.Selection) (rows, bytes int64, err error) {
	// InnoDB counts rows as they come, but measures a table's pages only now and then.
	var leastRowBytes int64
	for _, column := range r.columns {
		leastRowBytes += int64(max(vector.Width(column.Type), 8))
	}
	rows, bytes = r.rows, max(r.bytes, r.rows*leastRowBytes)
	if selection.Where == "" || rows == 0 || unsteadyPattern.MatchString(selection.Where) { // EXPLAIN may run a subquery
		return rows, bytes, nil
	}
	matching, err := c.estimateRows(syntax.From(selection), selection.Where)
	matching = min(matching, rows)
	return matching, bytes / rows * matching, err
}

// estimateRows asks the optimizer, which descends an index to both ends of a range.
func (c *conn) estimateRows(from string, conditions ...string) (int64, error) {
	r, err := c.query("EXPLAIN FORMAT=TRADITIONAL SELECT 1 FROM " + from + sqlgen.Where(conditions...))
	return r.first().number(slices.IndexFunc(r.fields, func(f *protocol.Field) bool { return string(f.Name) == "rows" })), err
}
