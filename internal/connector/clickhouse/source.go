package clickhouse

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/sqlgen"
	"github.com/intact-el/intact/internal/suggest"
)

type source struct{ *session }

func openSource(ctx context.Context, config connector.Config) (connector.Source, error) {
	s, err := openSession(ctx, config, wholeResults, merged(exactBinary, exactJSON, sourceTuning))
	if err != nil {
		return nil, err
	}
	// What a source's timestamp means does not depend on the zone that its server shows it in.
	s.dialect.inUTC = false
	return &source{s}, nil
}

func (s *source) Tables(ctx context.Context) ([]connector.Listing, error) {
	rows, err := s.rows(ctx, "SELECT name, engine FROM system.tables WHERE database = "+syntax.Text(s.database)+" ORDER BY name")
	var tables []connector.Listing
	for _, row := range rows {
		name, engine := row[0], row[1]
		if strings.HasPrefix(name, connector.OwnPrefix) || strings.HasPrefix(name, ".inner") {
			continue
		}
		// Views and other engines show rows that are stored elsewhere, and reading a queue's consumes them.
		stored := holdsOwnRows(engine) || slices.Contains([]string{"Distributed", "EmbeddedRocksDB", "KeeperMap"}, engine)
		tables = append(tables, connector.Listing{Name: connector.TableName{Name: name}, Schema: s.database, OnlyByName: !stored})
	}
	return tables, err
}

func (s *source) Describe(ctx context.Context, selection connector.Selection) (connector.SourceTable, error) {
	described := connector.SourceTable{Name: selection.Table, Rows: -1, Bytes: -1}
	from := syntax.From(selection)
	var err error
	if selection.Query != "" {
		described.Columns, err = s.describe(ctx, "(SELECT * FROM "+from+")", s.dialect)
		err = badSQL("query", err)
	} else {
		described, err = s.describeTable(ctx, selection.Table)
	}
	if err == nil && selection.Where != "" {
		_, err = s.describe(ctx, "(SELECT 1 FROM "+from+sqlgen.Where(selection.Where)+")", s.dialect)
		err = badSQL("where condition", err)
	}
	return described, err
}

// badSQL makes a refusal of the server's objection to a user's SQL. A failure with a remedy of its own stays as it is.
func badSQL(what string, err error) error {
	if explained, ok := errors.AsType[*fault.Error](err); ok && explained.Remedy == "" && errors.As(err, new(serverError)) {
		return fault.Refuse("the %s cannot run in %w", what, err).Fix("Write it in ClickHouse's SQL, with text in single quotes.")
	}
	return err
}

// describeTable gives no key: a ClickHouse primary key orders rows, and does not make them distinct.
func (s *source) describeTable(ctx context.Context, name connector.TableName) (connector.SourceTable, error) {
	e, err := s.lookUp(ctx, name)
	if err != nil {
		return connector.SourceTable{}, err
	}
	if e == nil {
		return connector.SourceTable{}, s.noSuchTable(ctx, name)
	}
	columns, err := s.describe(ctx, syntax.Table(name), s.dialect)
	return connector.SourceTable{Table: e.table(name, columns), Order: e.sortingColumns(columns), Rows: e.rows, Bytes: e.bytes}, err
}

func (s *source) noSuchTable(ctx context.Context, name connector.TableName) error {
	tables, _ := s.Tables(ctx) // only for a hint
	var names []string
	for _, table := range tables {
		names = append(names, table.Name.Name)
	}
	return fault.Refuse("ClickHouse has no table %s that user %s may see%s", s.qualify(name), s.user, suggest.Hint(name.Name, names))
}
