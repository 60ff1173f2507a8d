// Package state is what intact remembers about a target. It lives in the sink, so a run can start from any machine.
package state

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/manifest"
)

// Version is the format of the records that this program writes.
const Version = 1

const (
	targetKind connector.RecordKind = "target"
	currentKey                      = "current"
)

// Target is the state of one target table.
type Target struct {
	// Published is the last load that reached the table, or nil.
	Published *Publish `json:"published,omitempty"`
	// Pending is a load that was being published when its run ended, or nil.
	Pending *Intent `json:"pending,omitempty"`
}

// Publish is a load that reached its target.
type Publish struct {
	RunID    string            `json:"run_id"`
	At       time.Time         `json:"at"`
	Strategy manifest.Strategy `json:"strategy"`
	Source   Source            `json:"source"`
	// Identities holds the target's connector.Target.Identity after the load. There are two where
	// the sink was free to keep the table or to put the staging table in its place.
	Identities []string `json:"identities"`
	// Created is set if intact made the table.
	Created bool `json:"created"`
	// Columns is plan.Past.Written.
	Columns map[string]string `json:"columns"`
}

// Intent is recorded before a publish that cannot share a transaction with its record.
type Intent struct {
	Publish Publish `json:"publish"`
	// Staged is the identity of the staging table.
	Staged   string `json:"staged"`
	WasEmpty bool   `json:"was_empty"`
}

// Current returns the last load of the table as it now stands: nil if it was dropped, or made again by someone else.
func (t Target) Current(existing *connector.Target) *Publish {
	switch {
	case existing == nil:
		return nil
	case t.Pending != nil && (existing.Identity == t.Pending.Staged || t.Pending.WasEmpty && !existing.Empty) && t.Pending.Publish.reached(existing):
		return &t.Pending.Publish
	case t.Published != nil && t.Published.reached(existing):
		return t.Published
	}
	return nil
}

func (p *Publish) reached(table *connector.Target) bool {
	return slices.Contains(p.Identities, table.Identity)
}

// Load reads a target's state.
func Load(ctx context.Context, sink connector.Sink, table connector.TableName) (Target, error) {
	all, err := read[Target](ctx, sink, table, targetKind)
	if len(all) == 0 {
		return Target{}, err
	}
	return all[0], nil
}

// Put returns the operation that stores t.
func (t Target) Put(table connector.TableName) connector.Op {
	return put(table, targetKind, currentKey, t)
}

type envelope[T any] struct {
	Version int `json:"version"`
	Data    T   `json:"data"`
}

func put[T any](table connector.TableName, kind connector.RecordKind, key string, data T) connector.Op {
	body, err := json.Marshal(envelope[T]{Version, data})
	if err != nil {
		panic(err) // the records hold only plain data
	}
	return connector.Put{Record: connector.Record{Table: table, Kind: kind, Key: key, Body: string(body)}}
}

func read[T any](ctx context.Context, sink connector.Sink, table connector.TableName, kind connector.RecordKind) ([]T, error) {
	records, err := sink.Records(ctx, table, kind)
	if err != nil {
		return nil, fmt.Errorf("read the state: %w", err)
	}
	all := make([]T, len(records))
	for i, record := range records {
		var stored envelope[T]
		err := json.Unmarshal([]byte(record.Body), &stored)
		switch {
		case stored.Version > Version:
			return nil, fault.Fail("the state of %s was written by a newer intact, in format %d", table, stored.Version).Fix("Upgrade intact.")
		case err != nil || stored.Version < 1:
			return nil, fault.Fail("the state of %s in %s is damaged", table, connector.StateTable).
				Fix("Restore it from a backup, or start over with intact state reset.")
		}
		all[i] = stored.Data
	}
	return all, nil
}
