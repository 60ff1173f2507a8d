package clickhouse

import (
	"context"

	"github.com/ClickHouse/ch-go"
	"github.com/ClickHouse/ch-go/proto"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
)

func (s *session) diagnoseServer() []connector.Finding {
	security := connector.FindingOf("tls", "encrypted, and the certificate is verified", nil)
	switch {
	case s.secure && s.tls.InsecureSkipVerify:
		security.Status, security.Detail = connector.Warning, "encrypted, but the certificate is not verified"
		security.Remedy = "Replace skip_verify with ca_file=PATH."
	case !s.secure && s.local:
		security.Detail = "not encrypted, on loopback"
	case !s.secure:
		security.Status, security.Detail = connector.Warning, "not encrypted, the password included"
		security.Remedy = "Add secure=true and the TLS port (usually 9440), or use clickhouse+https://."
	}
	return []connector.Finding{connector.FindingOf("version", "ClickHouse "+s.version, nil), security}
}

func (s *source) Diagnose(ctx context.Context, tables []connector.TableName) []connector.Finding {
	findings := s.diagnoseServer()
	for _, name := range tables {
		_, err := s.describeTable(ctx, name)
		if err == nil {
			err = s.Exec(ctx, "SELECT 1 FROM (SELECT * FROM "+syntax.Table(name)+") LIMIT 0")
		}
		findings = append(findings, connector.FindingOf("read "+name.String(), "one query at one point in time, on all the server's cores", err))
	}
	return findings
}

func (s *sink) Diagnose(ctx context.Context, tables []connector.TableName) []connector.Finding {
	findings := s.diagnoseServer()
	if len(tables) == 0 {
		return append(findings, s.diagnoseDatabase(ctx, s.database)...)
	}
	seen := map[string]bool{}
	for _, name := range tables {
		if database := s.qualify(name).Schema; !seen[database] {
			seen[database] = true
			findings = append(findings, s.diagnoseDatabase(ctx, database)...)
		}
		findings = append(findings, s.diagnoseTarget(ctx, name))
	}
	return findings
}

func (s *sink) diagnoseDatabase(ctx context.Context, database string) []connector.Finding {
	p, err := s.findPlace(ctx, database)
	if err == nil {
		err = p.check()
	}
	findings := []connector.Finding{connector.FindingOf("database "+database, "its tables can be exchanged in one step", err)}

	grant := "SELECT, INSERT, CREATE TABLE, DROP TABLE, ALTER ADD COLUMN, ALTER MODIFY COLUMN ON " + syntax.Name(database) + ".*"
	var granted byte
	err = s.query(ctx, s.request("CHECK GRANT "+grant), blockFunc(func(r *proto.Reader, revision int, block proto.Block) error {
		_, err := readColumnHeader(r, revision)
		if err == nil && block.Rows > 0 {
			granted, err = r.Byte()
		}
		return err
	}))
	if ch.IsErr(err, proto.ErrSyntaxError) {
		return append(findings, connector.Finding{
			Check: "privileges", Status: connector.Warning, Detail: "this version of ClickHouse cannot check them", Remedy: "The user needs " + grant + ".",
		})
	}
	if err == nil && granted == 0 {
		err = fault.Fail("user %s lacks a privilege that staging or publishing in %s needs", s.user, database).Fix("Run: GRANT %s TO %s", grant, syntax.Name(s.user))
	}
	return append(findings, connector.FindingOf("privileges", "tables in "+database+" can be created, filled and exchanged", err))
}

func (s *sink) diagnoseTarget(ctx context.Context, name connector.TableName) connector.Finding {
	check := "publish " + name.String()
	target, err := s.Inspect(ctx, name)
	if target == nil {
		return connector.FindingOf(check, "a new table", err)
	}
	load := connector.Load{Target: name, Existing: target, BypassViews: true}
	if err := s.placeOf(name).checkPublish(load); err != nil {
		return connector.FindingOf(check, "", err)
	}
	load.BypassViews = false
	result := connector.FindingOf(check, "exchanged with a clone of itself", s.placeOf(name).checkPublish(load))
	if result.Status != connector.OK {
		result.Status = connector.Warning // the manifest may well consent
	}
	return result
}
