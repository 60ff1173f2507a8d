package mssql

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"strconv"
	"strings"

	"github.com/microsoft/go-mssqldb/azuread"
	"github.com/microsoft/go-mssqldb/msdsn"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/sqlconn"
	"github.com/intact-el/intact/internal/sqlgen"
)

// settings make a statement that fails end its transaction, and one that would cut a value fail.
const settings = "SET XACT_ABORT ON; SET NOCOUNT ON; SET ANSI_WARNINGS ON; SET ANSI_PADDING ON; SET ANSI_NULLS ON; SET ANSI_NULL_DFLT_ON ON; " +
	"SET ARITHABORT ON; SET QUOTED_IDENTIFIER ON; SET CONCAT_NULL_YIELDS_NULL ON; SET IMPLICIT_TRANSACTIONS OFF; SET TEXTSIZE 2147483647; " + readCommitted

const readCommitted = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;"

// oldestVersion is SQL Server 2016. Azure SQL and Babelfish say 12, and have all that intact uses.
const oldestVersion = 13

// server is a database, and what does not change about it during a run.
type server struct {
	*sqlconn.Pool
	login
	facts
	dialect dialect
	tls     msdsn.Config
}

type facts struct {
	version, instance, database, defaultSchema string
	// snapshots and versionedReads say whether SNAPSHOT and READ COMMITTED read row versions.
	snapshots, versionedReads bool
	// frozen is set for a database that no one can write, and replica for one that only its primary can.
	frozen, replica bool
	babelfish       bool
}

const factsQuery = `SELECT @@VERSION, CAST(SERVERPROPERTY('ProductVersion') AS nvarchar(128)), CAST(SERVERPROPERTY('EngineEdition') AS int),
  @@SERVERNAME, DB_NAME(), coalesce(SCHEMA_NAME(), 'dbo'), snapshot_isolation_state, is_read_committed_snapshot_on, is_read_only,
  CAST(DATABASEPROPERTYEX(DB_NAME(), 'Updateability') AS nvarchar(128)), collation_name, CAST(COLLATIONPROPERTY(collation_name, 'CodePage') AS int)
FROM sys.databases WHERE name = DB_NAME()`

func open(ctx context.Context, config connector.Config, connections int) (*server, error) {
	l, err := parseAddress(config.Address)
	if err != nil {
		return nil, err
	}
	s := &server{login: l}
	if s.tls, err = msdsn.Parse(l.dsn.String()); err == nil {
		_, err = azuread.NewConnector(l.dsn.String())
	}
	if err != nil {
		return nil, fault.Refuse("the address is not valid: %w", err)
	}
	s.Pool = sqlconn.NewPool(sqlconn.Server{
		Dial: config.Dial, Timeout: l.timeout, Connect: l.connect, SetUp: []string{settings}, Ping: "SELECT 1", Explain: explain, ExplainLogin: l.explain,
	}, connections)
	if err := s.learn(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (l login) connect(ctx context.Context, dialer *sqlconn.Dialer) (driver.Conn, error) {
	c, err := azuread.NewConnector(l.dsn.String())
	if err != nil {
		return nil, err
	}
	c.Dialer = dialer
	return c.Connect(ctx)
}

func (s *server) learn(ctx context.Context) error {
	rows, err := s.Texts(ctx, factsQuery)
	if err != nil {
		return err
	}
	if len(rows) == 0 {
		return fault.Fail("the login cannot see its own database in sys.databases").Fix("GRANT CONNECT on the database to its user.")
	}
	row := rows[0]
	banner, _, _ := strings.Cut(row[0], "\n")
	s.facts = facts{
		version: strings.TrimSpace(banner), instance: row[3], database: row[4], defaultSchema: cmp.Or(s.schema, row[5]),
		snapshots: row[6] == "1", versionedReads: row[7] == "1", frozen: row[8] == "1", replica: row[8] != "1" && row[9] == "READ_ONLY",
		babelfish: strings.HasPrefix(banner, "Babelfish"),
	}
	s.dialect = dialect{collation: row[10], codePage: number(row[11])}
	const firstCloudEdition = 5
	if major, _, _ := strings.Cut(row[1], "."); number(major) < oldestVersion && number(row[2]) < firstCloudEdition && !s.babelfish {
		return fault.Refuse("the server is %s, and intact needs SQL Server 2016 or later", s.version)
	}
	return nil
}

// number reads a number of the catalog's, and NULL as 0.
func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

func (s *server) qualified(name connector.TableName) connector.TableName {
	name.Schema = cmp.Or(name.Schema, s.defaultSchema)
	return name
}

func (s *server) short(name connector.TableName) connector.TableName {
	if strings.EqualFold(name.Schema, s.defaultSchema) {
		name.Schema = ""
	}
	return name
}

func (s *server) table(name connector.TableName) string { return syntax.Table(s.qualified(name)) }

// objectID returns the expression for a table's id, which is NULL if there is none.
func (s *server) objectID(name connector.TableName) string {
	return "OBJECT_ID(" + syntax.Text(s.table(name)) + ")"
}

func (s *server) stateTable(target connector.TableName) connector.TableName {
	return sqlgen.StateTable(s.qualified(target))
}
