package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/web"
)

const (
	// fetchBytes are compressed, so they may be ten times as many in memory.
	fetchBytes = 256 << 10
	// longestStall is more than the timeout after which a broker aborts a transaction of intact's that was left open.
	longestStall = 2 * time.Minute
)

var decompressor = kgo.DefaultDecompressor()

// span reads the committed records of one partition, from next up to end. It sends its own
// requests, whose replies say how far they reach even where that is over markers or compacted gaps.
type span struct {
	cluster   *cluster
	topic     *topic
	partition int32
	next, end int64
}

func (c *cluster) span(t *topic, partition int, from, to int64) *span {
	return &span{c, t, int32(partition), from, to}
}

func (s *span) done() bool { return s.next >= s.end }

// each gives a function every record, which it may keep.
func (s *span) each(ctx context.Context, use func(*kgo.Record) error) error {
	for !s.done() {
		records, err := s.fetch(ctx)
		for i := 0; i < len(records) && err == nil; i++ {
			err = use(records[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// fetch moves on, and returns the records that it passed, which may be none.
func (s *span) fetch(ctx context.Context) ([]*kgo.Record, error) {
	const tries = 4
	for try, began, from := 1, time.Now(), s.next; ; {
		records, err := s.request(ctx)
		switch {
		case err == nil && s.next > from:
			return records, nil
		case err == nil && time.Since(began) > longestStall:
			return nil, fault.Fail("%s has had an open transaction at offset %d for %s", s, from, longestStall).Fix("Run again once it has ended.")
		case err == nil:
			continue
		case errors.Is(err, kerr.OffsetOutOfRange):
			return nil, s.lost(s.next)
		case try == tries || !fault.IsTransient(explain(ctx, err)):
			return nil, explain(ctx, err)
		}
		try++
		if err := web.Pause(ctx, try); err != nil {
			return nil, err
		}
		if now, _ := s.cluster.lookUp(ctx, s.topic.name); now != nil && now.id == s.topic.id { // the leader may have moved
			s.topic = now
		}
	}
}

func (s *span) String() string {
	return fmt.Sprintf("topic %s, partition %d", s.topic.name, s.partition)
}

func (s *span) lost(offset int64) error {
	return fault.Fail("%s no longer has offset %d: retention or a deletion has removed records that were not read", s, offset).
		Fix("To go on from the oldest that are left, and accept the gap, run intact state reset.")
}

func (s *span) request(ctx context.Context) ([]*kgo.Record, error) {
	asked := kmsg.NewFetchRequestTopicPartition()
	asked.Partition, asked.FetchOffset, asked.PartitionMaxBytes = s.partition, s.next, fetchBytes
	request := kmsg.NewPtrFetchRequest()
	request.MaxWaitMillis, request.MinBytes, request.MaxBytes, request.IsolationLevel, request.SessionEpoch = 500, 1, fetchBytes, 1, -1
	request.Topics = []kmsg.FetchRequestTopic{{Topic: s.topic.name, TopicID: s.topic.id, Partitions: []kmsg.FetchRequestTopicPartition{asked}}}
	sent, err := s.cluster.client.Broker(int(s.topic.leaders[s.partition])).Request(ctx, request)
	if err != nil {
		return nil, err
	}
	reply := sent.(*kmsg.FetchResponse)
	if err := kerr.ErrorForCode(reply.ErrorCode); err != nil || len(reply.Topics) == 0 || len(reply.Topics[0].Partitions) == 0 {
		return nil, err
	}
	got, next := kgo.ProcessFetchPartition(
		kgo.ProcessFetchPartitionOpts{Offset: s.next, IsolationLevel: kgo.ReadCommitted(), Topic: s.topic.name, Partition: s.partition},
		&reply.Topics[0].Partitions[0], decompressor, nil)
	if got.Err != nil {
		return nil, got.Err
	}
	s.next = min(next, s.end)
	return slices.DeleteFunc(got.Records, func(r *kgo.Record) bool { return r.Offset >= s.end }), nil
}
