package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/carry"
	"github.com/intact-el/intact/internal/fault"
)

const positionFormat = "kafka/1"

// position is how far a topic has been read, and what has been learnt of it.
type position struct {
	Topic    string  `json:"topic"`
	Identity string  `json:"identity"`
	Offsets  []int64 `json:"offsets"`
	// Schemas and Extras are those of a typed topic, and Columns those of one whose types are inferred.
	Schemas []int          `json:"schemas,omitempty"`
	Extras  []string       `json:"extras,omitempty"`
	Columns []carry.Column `json:"columns,omitempty"`
}

type source struct {
	*cluster
	mutex sync.Mutex
	// readings keep their end offsets, so that what is read is what was described.
	readings map[string]*reading
}

var _ connector.Inferrer = (*source)(nil)

func openSource(ctx context.Context, config connector.Config) (connector.Source, error) {
	c, err := connect(ctx, config)
	if err != nil {
		return nil, err
	}
	return &source{cluster: c, readings: map[string]*reading{}}, nil
}

func (s *source) Tables(ctx context.Context) (all []connector.Listing, err error) {
	if s.topic != "" {
		return []connector.Listing{{Name: connector.TableName{Name: s.topic}}}, nil
	}
	topics, err := s.admin.ListTopics(ctx)
	for _, name := range slices.Sorted(maps.Keys(topics)) {
		if !strings.HasPrefix(name, connector.OwnPrefix) {
			all = append(all, connector.Listing{Name: connector.TableName{Name: name}, OnlyByName: strings.HasPrefix(name, "_")})
		}
	}
	return all, explain(ctx, err)
}

func (s *source) reading(ctx context.Context, selection connector.Selection) (*reading, error) {
	if selection.Query != "" || selection.Where != "" {
		return nil, fault.Refuse("a topic takes no SQL").Fix("Remove where and query.")
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	key := fmt.Sprintf("%q %v %q %q %v", selection.Table, selection.Incremental, selection.After, selection.Until, selection.Changes)
	if known := s.readings[key]; known != nil {
		return known, nil
	}
	t, err := s.lookUp(ctx, selection.Table.Name)
	if t == nil && err == nil && s.topic != "" {
		err = fault.Refuse("the source has no topic %q", s.topic)
	} else if t == nil && err == nil {
		err = connector.NoSuchTable(ctx, s, selection.Table)
	}
	if err != nil {
		return nil, err
	}
	r, err := s.newReading(ctx, t, selection)
	if err == nil {
		s.readings[key] = r
	}
	return r, err
}

func (s *source) Describe(ctx context.Context, selection connector.Selection) (connector.SourceTable, error) {
	r, err := s.reading(ctx, selection)
	if err != nil {
		return connector.SourceTable{}, err
	}
	table := connector.SourceTable{Name: selection.Table, Location: fmt.Sprintf("%s:%s/%s", system, s.id, r.topic.name), Rows: r.size(), Bytes: -1, MayBeTruncated: true}
	table.Columns, err = r.describe(ctx, selection)
	if selection.Changes.Deletes == connector.SkipDeletes && selection.Incremental {
		table.Notes = []string{"deletes are passed over, as delete_policy says; intact state show counts those of the last run"}
	}
	return table, err
}

func (s *source) Snapshot(ctx context.Context, read connector.Read) (connector.Snapshot, error) {
	r, err := s.reading(ctx, read.Selection)
	if err != nil {
		return nil, err
	}
	return r.snapshot(ctx, read)
}

func (s *source) Infer(ctx context.Context, table connector.TableName) (connector.Inference, error) {
	r, err := s.reading(ctx, connector.Selection{Table: table, Changes: connector.Changes{Deletes: connector.SkipDeletes}})
	if err != nil {
		return connector.Inference{}, err
	}
	if r.typed == nil && r.inferred.Table != nil {
		return r.inferred.Table.Infer(ctx)
	}
	columns, err := r.describe(ctx, connector.Selection{})
	return connector.Inference{Layout: "messages with a schema", Rows: r.size(), Columns: columns}, err
}

func (s *source) Diagnose(ctx context.Context, tables []connector.TableName) []connector.Finding {
	return append(s.diagnose(ctx), connector.ReadFindings(ctx, s, tables, "its partitions in parallel, up to their end offsets")...)
}

func (s *source) Close() (err error) {
	for _, r := range s.readings {
		err = errors.Join(err, r.latest.Close())
	}
	clear(s.readings)
	return errors.Join(err, s.cluster.Close())
}
