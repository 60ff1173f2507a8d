package postgres

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
)

func problem(check string, err error) connector.Finding {
	finding := connector.Finding{Check: check, Status: connector.Problem, Detail: err.Error()}
	if explained, ok := errors.AsType[*fault.Error](err); ok {
		finding.Detail, finding.Remedy = explained.Cause.Error(), explained.Remedy
	}
	return finding
}

func (s *server) diagnoseConnection(ctx context.Context) (findings []connector.Finding) {
	err := s.with(ctx, func(c *session) error {
		version := connector.Finding{Check: "version", Status: connector.OK, Detail: "PostgreSQL " + c.ParameterStatus("server_version")}
		findings = append(findings, version, s.diagnoseTLS(c))
		return c.ping(ctx)
	})
	if err != nil {
		return []connector.Finding{problem("connection", err)}
	}
	return findings
}

func (s *server) diagnoseTLS(c *session) connector.Finding {
	const remedy = "Add sslmode=verify-full to the address, with sslrootcert=FILE for a private authority."
	secure, ok := c.Conn().(*tls.Conn)
	switch config := s.login.TLSConfig; {
	case !ok && (isLoopback(s.login.Host) || strings.HasPrefix(s.login.Host, "/")):
		return connector.Finding{Check: "tls", Status: connector.OK, Detail: "off, on a local connection"}
	case !ok:
		return connector.Finding{Check: "tls", Status: connector.Warning, Detail: "off: rows cross the network in the clear", Remedy: remedy}
	case config == nil || config.InsecureSkipVerify && config.VerifyPeerCertificate == nil && config.VerifyConnection == nil:
		return connector.Finding{Check: "tls", Status: connector.Warning, Detail: "on, but the server's certificate is not checked", Remedy: remedy}
	}
	return connector.Finding{Check: "tls", Status: connector.OK, Detail: tls.VersionName(secure.ConnectionState().Version) + ", certificate checked"}
}

func (s source) Diagnose(ctx context.Context, tables []connector.TableName) []connector.Finding {
	findings := s.diagnoseConnection(ctx)
	var conflicts bool
	err := s.with(ctx, func(c *session) error {
		return c.fetchOnce(ctx, &conflicts, `SELECT to_json(pg_is_in_recovery() AND NOT current_setting('hot_standby_feedback')::bool
			AND current_setting('max_standby_streaming_delay') <> '-1')`)
	})
	if err == nil && conflicts {
		findings = append(findings, connector.Finding{
			Check: "standby", Status: connector.Warning, Detail: "recovery may cancel a long read", Remedy: adviceByState["40001"].remedy,
		})
	}
	for _, name := range tables {
		check := fmt.Sprintf("read %s", name)
		switch table, err := s.Describe(ctx, connector.Selection{Table: name}); {
		case err != nil:
			findings = append(findings, problem(check, err))
		case table.Serial != "":
			findings = append(findings, connector.Finding{Check: check, Status: connector.OK, Detail: "by one reader: " + table.Serial})
		default:
			findings = append(findings, connector.Finding{Check: check, Status: connector.OK, Detail: "in parallel, under one snapshot"})
		}
	}
	return findings
}
