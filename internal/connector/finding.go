package connector

import (
	"context"
	"errors"
	"strings"

	"github.com/intact-el/intact/internal/fault"
)

// FindingOf returns the outcome of a check: detail if it passed, or else the error and its remedy.
func FindingOf(check, detail string, err error) Finding {
	if err == nil {
		return Finding{Check: check, Status: OK, Detail: detail}
	}
	problem := Finding{Check: check, Status: Problem, Detail: err.Error()}
	if explained, ok := errors.AsType[*fault.Error](err); ok && explained.Remedy != "" {
		problem.Detail, problem.Remedy = strings.Replace(problem.Detail, "\n"+explained.Remedy, "", 1), explained.Remedy
	}
	return problem
}

// TLSFinding judges a connection. Local is set for one that never leaves the machine.
func TLSFinding(encrypted, checked, local bool, remedy string) Finding {
	switch {
	case !encrypted && local:
		return Finding{Check: "tls", Status: OK, Detail: "off, on a local connection"}
	case !encrypted:
		return Finding{Check: "tls", Status: Warning, Detail: "off: rows cross the network in the clear", Remedy: remedy}
	case !checked:
		return Finding{Check: "tls", Status: Warning, Detail: "on, but the server's certificate is not checked", Remedy: remedy}
	}
	return Finding{Check: "tls", Status: OK, Detail: "on, certificate checked"}
}

// ReadFindings says whether tables can be read, and by one reader or as inParallel has it.
func ReadFindings(ctx context.Context, source Source, tables []TableName, inParallel string) (findings []Finding) {
	for _, name := range tables {
		table, err := source.Describe(ctx, Selection{Table: name})
		detail := inParallel
		if table.Serial != "" {
			detail = "by one reader: " + table.Serial
		}
		findings = append(findings, FindingOf("read "+name.String(), detail, err))
	}
	return findings
}

// WriteFindings says whether tables can be written, or with none whether any can be. Allowed checks the privileges for one.
func WriteFindings(ctx context.Context, sink Sink, tables []TableName, allowed func(context.Context, TableName) error) (findings []Finding) {
	if len(tables) == 0 {
		return []Finding{FindingOf("create table", "allowed", allowed(ctx, TableName{}))}
	}
	for _, name := range tables {
		err := allowed(ctx, name)
		if err == nil {
			_, err = sink.Inspect(ctx, name)
		}
		findings = append(findings, FindingOf("write "+name.String(), "it can be staged and published", err))
	}
	return findings
}
