package postgres

import (
	"context"
	"crypto/tls"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
)

func (s *server) diagnoseConnection(ctx context.Context) (findings []connector.Finding) {
	err := s.with(ctx, func(c *session) error {
		version := connector.Finding{Check: "version", Status: connector.OK, Detail: "PostgreSQL " + c.ParameterStatus("server_version")}
		findings = append(findings, version, s.diagnoseTLS(c))
		return c.ping(ctx)
	})
	if err != nil {
		return []connector.Finding{connector.FindingOf("connection", "", err)}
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
	return append(findings, connector.ReadFindings(ctx, s, tables, "in parallel, under one snapshot")...)
}

const rightsQuery = `SELECT json_build_object(
  'ReadOnly', current_setting('transaction_read_only')::bool,
  'Create', CASE WHEN n.oid IS NULL THEN has_database_privilege(current_database(), 'CREATE')
    ELSE has_schema_privilege(n.oid, 'CREATE') AND has_schema_privilege(n.oid, 'USAGE') END,
  'Missing', (
    SELECT json_agg(format('%s ON %I.%I', privilege, nspname, relname))
    FROM pg_class c, unnest(CASE WHEN relname = $3::text THEN '{SELECT,INSERT,UPDATE}' ELSE '{SELECT,INSERT,DELETE}' END::text[]) privilege
    WHERE relnamespace = n.oid AND relname IN ($2::text, $3::text) AND NOT has_table_privilege(c.oid, privilege)))
FROM (SELECT) one LEFT JOIN pg_namespace n ON nspname = $1::text`

func (s sink) Diagnose(ctx context.Context, tables []connector.TableName) []connector.Finding {
	return append(s.diagnoseConnection(ctx), connector.WriteFindings(ctx, s, tables, s.checkRights)...)
}

func (s sink) checkRights(ctx context.Context, name connector.TableName) error {
	if err := s.checkSchema(name); err != nil {
		return err
	}
	var rights struct {
		ReadOnly, Create bool
		Missing          []string
	}
	name, user := s.qualified(name), syntax.Name(s.login.User)
	err := s.withCatalog(ctx, func(c *session) error {
		return c.fetch(ctx, &rights, rightsQuery, name.Schema, name.Name, connector.StateTable)
	})
	switch {
	case err != nil:
		return err
	case rights.ReadOnly:
		return fault.Refuse("the session is read-only").Fix("Connect to the primary server, as a user without default_transaction_read_only.")
	case !rights.Create:
		return fault.Refuse("the user lacks the privilege to create tables in the schema %q", name.Schema).
			Fix("Create the schema if it is missing, then GRANT USAGE, CREATE ON SCHEMA %s TO %s;", syntax.Name(name.Schema), user)
	case len(rights.Missing) > 0:
		return fault.Refuse("the user lacks a privilege: %s", strings.Join(rights.Missing, ", ")).
			Fix("GRANT %s TO %s;", strings.Join(rights.Missing, " TO "+user+"; GRANT "), user)
	}
	return nil
}
