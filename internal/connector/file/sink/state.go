package sink

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/store"
	"github.com/intact-el/intact/internal/fault"
)

const stateVersion = 1

// state is all that is kept about a table.
type state struct {
	Version int `json:"version"`
	// Contents is nil until a load has been published.
	Contents *contents `json:"contents,omitempty"`
	Records  []record  `json:"records,omitempty"`
	// Next is stored ahead of a publish. It is the state once all of its files are in place.
	Next *state `json:"next,omitempty"`
	// Obsolete are the files that a Next does away with.
	Obsolete []string `json:"obsolete,omitempty"`
}

type record struct {
	Kind connector.RecordKind `json:"kind"`
	Key  string               `json:"key"`
	Body string               `json:"body"`
}

// contents is what intact has written.
type contents struct {
	Identity    string   `json:"identity"`
	Columns     []column `json:"columns"`
	PartitionBy []string `json:"partition_by,omitempty"`
	Delimiter   string   `json:"delimiter,omitempty"`
	Files       []part   `json:"files"`
}

type column struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Shape    string `json:"shape,omitempty"`
	Nullable bool   `json:"nullable,omitempty"`
	Listed   bool   `json:"listed,omitempty"`
}

// part is one file.
type part struct {
	Name   string `json:"name"`
	Rows   int64  `json:"rows"`
	Size   int64  `json:"size"`
	Digest uint64 `json:"digest,string"`
	// Stamp, if set, spares a look at the content of a file that still has it.
	Stamp string `json:"stamp,omitempty"`
	Span  *span  `json:"span,omitempty"`
}

func recordColumns(columns connector.Columns) []column {
	recorded := make([]column, len(columns))
	for i, c := range columns {
		recorded[i] = column{c.Name, c.Type.Native, c.Type.Shape, c.Type.Nullable, c.Listed}
	}
	return recorded
}

func (c *contents) columns(dialect connector.Dialect) (connector.Columns, error) {
	columns := make(connector.Columns, len(c.Columns))
	for i, recorded := range c.Columns {
		t, err := dialect.Parse(recorded.Type)
		if err != nil {
			return nil, fault.Fail("the state has the column %q as %s: %w", recorded.Name, recorded.Type, err)
		}
		t.Shape = recorded.Shape
		columns[i] = connector.Column{Name: recorded.Name, Type: t.OrNull(recorded.Nullable), Listed: recorded.Listed}
	}
	return columns, nil
}

// parts returns the files by name. C may be nil.
func (c *contents) parts() map[string]part {
	parts := map[string]part{}
	if c != nil {
		for _, p := range c.Files {
			parts[p.Name] = p
		}
	}
	return parts
}

func (s *state) put(r connector.Record) {
	s.Records = slices.DeleteFunc(slices.Clone(s.Records), func(old record) bool { return old.Kind == r.Kind && old.Key == r.Key })
	s.Records = append(s.Records, record{r.Kind, r.Key, r.Body})
}

func (s *state) remove(op connector.Remove) {
	s.Records = slices.DeleteFunc(slices.Clone(s.Records), func(old record) bool { return old.Kind == op.Kind && (op.Before == "" || old.Key < op.Before) })
}

func readState(ctx context.Context, file *store.File) (s state, _ error) {
	content, err := file.Open(ctx)
	if err != nil {
		return s, err
	}
	text, err := io.ReadAll(content)
	if err = errors.Join(err, content.Close()); err != nil {
		return s, err
	}
	switch err = json.Unmarshal(text, &s); {
	case s.Version > stateVersion:
		return s, fault.Fail("%s was written by a newer intact, in format %d", file.Path, s.Version).Fix("Upgrade intact.")
	case err != nil || s.Version < 1:
		return s, fault.Fail("the state in %s is damaged", file.Path).Fix("Restore it from a backup, or remove it and load the target anew with --strategy full_refresh.")
	}
	return s, nil
}

func writeState(ctx context.Context, hold store.Hold, name string, s state) error {
	draft, err := hold.Create(ctx, name)
	if err != nil {
		return err
	}
	defer draft.Abort()
	s.Version = stateVersion
	if err := json.NewEncoder(draft).Encode(s); err != nil {
		return err
	}
	if err := draft.Close(); err != nil {
		return err
	}
	return draft.Commit(ctx)
}
