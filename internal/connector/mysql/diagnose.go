package mysql

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/intact-el/intact/internal/connector"
)

func warning(check, detail, remedy string) connector.Finding {
	return connector.Finding{Check: check, Status: connector.Warning, Detail: detail, Remedy: remedy}
}

// diagnose reports the version and TLS, and then what a role's own checks find.
func (p *pool) diagnose(ctx context.Context, checks func(*conn) []connector.Finding) (findings []connector.Finding) {
	err := p.with(ctx, func(c *conn) error {
		findings = append([]connector.Finding{connector.FindingOf("version", c.server.String(), nil), p.checkTLS(c)}, checks(c)...)
		return nil
	})
	if err != nil {
		findings = append(findings, connector.FindingOf("connect", "", err))
	}
	return findings
}

func (p *pool) checkTLS(c *conn) connector.Finding {
	const remedy = "Add ssl-mode=verify_identity to the address, and ssl-ca=FILE for a private authority."
	switch {
	case c.security != "" && p.tlsMode >= tlsVerifyCA:
		return connector.FindingOf("tls", c.security+", certificate verified", nil)
	case c.security != "":
		return warning("tls", c.security+", certificate not verified", remedy)
	case p.isLocal():
		return connector.FindingOf("tls", "off, on a local connection", nil)
	}
	return warning("tls", "off", remedy)
}

func (s source) Diagnose(ctx context.Context, tables []connector.TableName) []connector.Finding {
	return s.diagnose(ctx, func(c *conn) (findings []connector.Finding) {
		for _, table := range tables {
			selection := connector.Selection{Table: table}
			r, err := s.selected(c, selection)
			if err == nil {
				_, err = c.fieldsOf("SELECT " + selectList(r.columns) + " FROM " + syntax.Table(table))
			}
			findings = append(findings, connector.FindingOf("read "+table.String(), "allowed", err))
			if err == nil {
				findings = append(findings, s.checkParallel(c, r, selection))
			} else if c.busy {
				break
			}
		}
		return findings
	})
}

func (s source) checkParallel(c *conn, r *relation, selection connector.Selection) connector.Finding {
	check := "parallel read " + selection.Table.String()
	if why := s.whySerial(r, selection); why != "" {
		return warning(check, "one reader: "+why, "")
	}
	// The privilege is checked before the table is looked for, so no writer is paused.
	err := c.exec("LOCK TABLES "+syntax.Table(r.name.Sibling(connector.OwnPrefix+"absent"))+" READ", "UNLOCK TABLES")
	switch {
	case hasCode(err, deniedCodes...):
		return warning(check, "one reader: the account lacks the LOCK TABLES privilege", "GRANT LOCK TABLES ON "+syntax.Name(r.name.Schema)+".* to it.")
	case isMissingTable(err):
		err = nil
	}
	return connector.FindingOf(check, "allowed", err)
}

func (s *sink) Diagnose(ctx context.Context, tables []connector.TableName) []connector.Finding {
	findings := s.diagnose(ctx, func(c *conn) []connector.Finding {
		findings := []connector.Finding{s.checkWire()}
		if len(tables) == 0 {
			tables = []connector.TableName{{}}
		}
		tried := map[string]bool{}
		for _, table := range tables {
			if database := s.qualified(table).Schema; !tried[database] && !c.busy {
				tried[database] = true
				findings = append(findings, connector.FindingOf("create table", "a table in "+database+" can be made, filled, renamed and dropped", c.rehearse(table)))
			}
		}
		return findings
	})
	for _, table := range tables {
		if table.Name != "" {
			detail, err := s.checkPublish(ctx, table)
			findings = append(findings, connector.FindingOf("publish "+table.String(), detail, err))
		}
	}
	return findings
}

func (s *sink) checkWire() connector.Finding {
	switch {
	case s.loadsData():
		return connector.FindingOf("bulk load", "LOAD DATA LOCAL", nil)
	case s.insertsOnly:
		return connector.FindingOf("bulk load", "batched inserts, as the address asks", nil)
	}
	return connector.FindingOf("bulk load", "batched inserts, since the server's local_infile is off", nil)
}

// rehearse does to a scratch table what a run does to its staging table.
func (c *conn) rehearse(beside connector.TableName) error {
	name := connector.OwnPrefix + "doctor_" + rand.Text()[:12]
	first, second := syntax.Table(beside.Sibling(name)), syntax.Table(beside.Sibling(name+"_old"))
	if err := c.exec("CREATE TABLE " + first + " (id int PRIMARY KEY) " + tableOptions); err != nil {
		return err
	}
	err := c.exec("INSERT INTO "+first+" VALUES (1) ON DUPLICATE KEY UPDATE id = 1", "SELECT id FROM "+first, "RENAME TABLE "+first+" TO "+second)
	if c.busy {
		return err
	}
	return errors.Join(err, c.exec("DROP TABLE IF EXISTS "+first+", "+second))
}

func (s *sink) checkPublish(ctx context.Context, table connector.TableName) (detail string, err error) {
	target, err := s.Inspect(ctx, table)
	if err != nil {
		return "", err
	}
	dependent, tied := tie(target)
	if !tied {
		return "by RENAME TABLE", nil
	}
	if _, err := s.Render(connector.Refresh{Loads: []connector.Load{{Target: table, Existing: target}}}); err != nil {
		return "", err
	}
	return "by delete and insert, to keep its " + describeTie(dependent), s.lookUp(ctx, func(c *conn) error {
		_, err := c.fieldsOf(syntax.DeleteAll(table))
		return err
	})
}
