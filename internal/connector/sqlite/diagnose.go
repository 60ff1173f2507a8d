package sqlite

import (
	"context"
	"fmt"

	"zombiezen.com/go/sqlite"

	"github.com/intact-el/intact/internal/connector"
)

var versionFinding = connector.Finding{Check: "version", Status: connector.OK, Detail: "SQLite " + sqlite.Version + ", built in"}

// journalFinding says whether other programs wait for intact.
func (c *conn) journalFinding(ctx context.Context, otherwise string) connector.Finding {
	modes, err := c.texts(ctx, "PRAGMA journal_mode")
	if err != nil || modes[0] == "wal" {
		return connector.FindingOf("journal", "WAL: readers and a writer do not wait for each other", err)
	}
	return connector.FindingOf("journal", fmt.Sprintf("%s: %s, unlike with WAL", modes[0], otherwise), nil)
}

func (s *source) Diagnose(ctx context.Context, tables []connector.TableName) []connector.Finding {
	findings := []connector.Finding{versionFinding}
	err := s.withConn(ctx, func(c *conn) error {
		findings = append(findings, c.journalFinding(ctx, "other programs cannot write while a table is read"))
		for _, table := range tables {
			detail := "in parallel"
			r, err := c.selected(ctx, connector.Selection{Table: table})
			if err == nil && r.rowid == "" {
				detail = "by one reader, as it has no rowid"
			}
			findings = append(findings, connector.FindingOf("read "+table.String(), detail, err))
		}
		return nil
	})
	return append(findings, connector.FindingOf("open", s.path, err))
}

func (s *sink) Diagnose(ctx context.Context, tables []connector.TableName) []connector.Finding {
	findings := []connector.Finding{versionFinding, connector.FindingOf("create table", s.path+" can be written", s.tryWriting(ctx))}
	// Whatever keeps this from running has just been reported.
	_ = s.read(ctx, func(c *conn) error {
		findings = append(findings, c.journalFinding(ctx, "other programs wait to read while a table is loaded"))
		return nil
	})
	for _, table := range tables {
		_, err := s.Inspect(ctx, table)
		findings = append(findings, connector.FindingOf("publish "+table.String(), "in one transaction", err))
	}
	return findings
}

// tryWriting leaves the folder and the file as they were.
func (s *sink) tryWriting(ctx context.Context) error {
	probe := connector.TableName{Name: connector.OwnPrefix + "probe"}
	release, err := s.Hold(ctx, probe, nil)
	if err != nil {
		return err
	}
	defer release()
	return s.read(ctx, func(c *conn) error {
		return c.exec(ctx, "SAVEPOINT probe", "CREATE TABLE "+syntax.Table(probe)+" (n)", "ROLLBACK TO probe", "RELEASE probe")
	})
}
