// Package state is what intact remembers about a target. It lives in the sink, so a run can start from any machine.
package state

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/manifest"
)

// Version is the format of the records that this program writes.
const Version = 1

const targetKind connector.RecordKind = "target"

// currentKey is that of a target's only record of its kind.
const currentKey = "current"

// ErrDamaged is a record that cannot be read.
var ErrDamaged = errors.New("damaged")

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
	// Coerced holds the contract types that enforcement: coerce chose, by source column.
	Coerced map[string]string `json:"coerced,omitempty"`
	// Transforms is a digest of the transforms and filter that the rows went through, or AnyTransforms.
	Transforms string `json:"transforms,omitempty"`

	Watermark *Watermark `json:"watermark,omitempty"`
	// Position is the place of a source that keeps its own.
	Position   Position    `json:"position,omitzero"`
	Backfilled *Backfilled `json:"backfilled,omitempty"`
	// ReconciledAt is when keys were last compared.
	ReconciledAt time.Time `json:"reconciled_at,omitzero"`
	// Identifying are the columns that every row of a table without a key has been loaded with.
	Identifying []string `json:"identifying,omitempty"`
	// Quarantine names the set of rows that stand aside, or is empty.
	Quarantine string `json:"quarantine,omitempty"`
	// Concludes is set on a worker's last publish of a table, so that one who relieves it does not publish again.
	Concludes *Run `json:"concludes,omitempty"`
}

// AnyTransforms is left by a reset, which accepts that the next run may use other transforms.
const AnyTransforms = "any"

// Position is what a connector.Positioned snapshot gave.
type Position struct {
	Value   string `json:"value,omitempty"`
	Summary string `json:"summary,omitempty"`
	// Forgotten is set once a Value has been given up, so that the next run reads rows that the target has.
	Forgotten bool `json:"forgotten,omitempty"`
}

// Watermark says how far an incremental table has been read. Values are the cursor's canonical text.
type Watermark struct {
	Column string `json:"column"`
	Type   string `json:"type"`
	// Scope is a digest of all that decides which rows are read.
	Scope string `json:"scope"`
	// Value is the highest cursor seen.
	Value string `json:"value"`
	// From is where the next run starts, so that it meets late commits. Empty is the beginning.
	From string `json:"from"`
	// Marks are earlier Values that From has not passed yet, oldest first.
	Marks []Mark `json:"marks,omitempty"`
	// Stated is set while Value is a user's, which the source has not reached.
	Stated bool `json:"stated,omitempty"`
	// Resume is set until the last chunk of a full load has been published.
	Resume *Resume `json:"resume,omitempty"`
}

// Mark is the highest cursor at a time on the source's clock. A transaction that starts later stamps nothing lower.
type Mark struct {
	At    time.Time `json:"at"`
	Value string    `json:"value"`
}

// Resume is where the next chunk of a full load starts.
type Resume struct {
	Column string `json:"column"`
	From   string `json:"from"`
}

// Backfilled lists the ranges that a backfill has published.
type Backfilled struct {
	Scope  string  `json:"scope"`
	Ranges []Range `json:"ranges"`
}

// Range holds both its ends.
type Range struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Intent is recorded before a publish that cannot share a transaction with its record.
type Intent struct {
	Publish Publish `json:"publish"`
	// Staged is the identity of the staging table.
	Staged   string `json:"staged"`
	WasEmpty bool   `json:"was_empty"`
	// Redo holds the statements of a publish that has several steps. They can be run again from the start.
	Redo []string `json:"redo,omitempty"`
	// Needs are the working tables that Redo reads.
	Needs []connector.TableName `json:"needs,omitempty"`
}

// Current returns the last load of the table as it now stands: nil if it was dropped, or made again by someone else.
func (t Target) Current(existing *connector.Target) *Publish {
	switch {
	case existing == nil:
		return nil
	case t.Pending != nil && t.Pending.tookEffect(existing):
		return &t.Pending.Publish
	case t.Published != nil && t.Published.Reached(existing):
		return t.Published
	}
	return nil
}

// tookEffect judges a publish of one step. That an empty table now has rows is only a sign, too weak to move a watermark by.
func (i *Intent) tookEffect(existing *connector.Target) bool {
	refilled := i.WasEmpty && !existing.Empty && i.Publish.Strategy == manifest.FullRefresh
	return i.Redo == nil && (existing.Identity == i.Staged || refilled) && i.Publish.Reached(existing)
}

// Restarted returns the same load with no memory of how far its source was read. It is nil for nil.
func (p *Publish) Restarted() *Publish {
	if p == nil {
		return nil
	}
	restarted := *p
	restarted.Watermark, restarted.Backfilled, restarted.ReconciledAt = nil, nil, time.Time{}
	restarted.Position = Position{Forgotten: p.Position != Position{}}
	return &restarted
}

// Reached reports whether a table is the one that the load was for.
func (p *Publish) Reached(table *connector.Target) bool {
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

// Forget returns the operation that removes a target's state, whether or not it can be read.
func Forget(table connector.TableName) connector.Op {
	return connector.Remove{Table: table, Kind: targetKind}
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
	return decode[T](table, records)
}

func decode[T any](table connector.TableName, records []connector.Record) ([]T, error) {
	all := make([]T, len(records))
	for i, record := range records {
		var stored envelope[T]
		err := json.Unmarshal([]byte(record.Body), &stored)
		switch {
		case stored.Version > Version:
			return nil, fault.Fail("the state of %s was written by a newer intact, in format %d", table, stored.Version).Fix("Upgrade intact.")
		case err != nil || stored.Version < 1:
			return nil, fault.Fail("the state of %s in %s is %w", table, connector.StateTable, ErrDamaged).
				Fix("Restore it from a backup, or start over with intact state reset.")
		}
		all[i] = stored.Data
	}
	return all, nil
}
