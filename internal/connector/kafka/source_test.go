package kafka_test

import (
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/intact-el/intact/internal/testbed/offline"
)

var appending = []string{"--strategy", "incremental_append"}

func numbered(from, to int) (records []string) {
	for id := from; id <= to; id++ {
		records = append(records, fmt.Sprintf(`%d={"id":%[1]d}`, id))
	}
	return records
}

func TestOffsetsAreStoredWithThePublish(t *testing.T) {
	r := newRig(t)
	client := r.client()
	r.produce(client, numbered(1, 1)...)
	r.intact(0, r.fetch("events", appending...))
	r.produce(client, numbered(2, 10)...)
	r.db.Exec(r, "ALTER TABLE landed ADD CONSTRAINT failing CHECK (id < 9)")
	r.intact(1, r.fetch("events", appending...), "failing")
	r.expectLanded("id", "1")
	r.db.Exec(r, "ALTER TABLE landed DROP CONSTRAINT failing")
	for range 2 {
		r.intact(0, r.fetch("events", appending...))
	}
	r.expectLanded("id", "1", "2", "3", "4", "5", "6", "7", "8", "9", "10")
}

func TestOnlyCommittedRecordsArriveAndATrailingMarkerEndsTheRun(t *testing.T) {
	r := newRig(t)
	client := r.client(kgo.TransactionalID("writer"))
	transact := func(end kgo.TransactionEndTry, id int) {
		offline.Must(t, client.BeginTransaction())
		r.produce(client, numbered(id, id)...)
		offline.Must(t, client.EndTransaction(r.Context(), end))
	}
	transact(kgo.TryAbort, 1)
	transact(kgo.TryCommit, 2)
	r.intact(0, r.fetch("events", appending...))
	transact(kgo.TryAbort, 3)
	r.intact(0, r.fetch("events", appending...))
	offline.Must(t, client.BeginTransaction())
	r.produce(client, numbered(4, 4)...)
	r.intact(0, r.fetch("events", appending...))
	r.expectLanded("id", "2")
	offline.Must(t, client.EndTransaction(r.Context(), kgo.TryCommit))
	r.intact(0, r.fetch("events", appending...))
	r.expectLanded("id", "2", "4")
}

func TestTheLatestRecordWinsAndDeletesNeedAPolicy(t *testing.T) {
	r := newRig(t)
	client, merge := r.client(), []string{"--strategy", "incremental_merge", "--unique-key", "id"}
	r.produce(client, `1={"id":1,"v":"old"}`, `2={"id":2,"v":"a"}`, `3={"id":3,"v":"b"}`, `4={"id":4,"v":"c"}`, `1={"id":1,"v":"new"}`)
	r.intact(0, r.fetch("events", merge...))
	r.produce(client, "2", `3={"id":3,"op":"delete"}`, "4", `4={"id":4,"v":"back"}`)
	r.intact(1, r.fetch("events", merge...), "offset 5", "delete_policy")
	r.expectLanded("v", "new", "a", "b", "c")
	r.intact(0, r.fetch("events", append(merge, "--delete-policy", "hard_delete")...))
	r.expectLanded("v", "new", "back")
}

func TestATombstonePassesAFilterAndATransform(t *testing.T) {
	r := newRig(t)
	client := r.client()
	merge := r.fetch("events", "--strategy", "incremental_merge", "--unique-key", "id", "--delete-policy", "hard_delete", "--filter", "v <> 'b'", "--transforms", "v=upper(v)")
	r.produce(client, `1={"id":1,"v":"a"}`, `2={"id":2,"v":"b"}`, `3={"id":3,"v":"c"}`)
	r.intact(0, merge)
	r.produce(client, "1")
	r.intact(0, merge)
	r.expectLanded("v", "C")
}

func TestOffsetsLostToRetentionAreAnError(t *testing.T) {
	r := newRig(t)
	client := r.client()
	r.produce(client, numbered(1, 2)...)
	r.intact(0, r.fetch("events", appending...))
	r.produce(client, numbered(3, 5)...)
	offline.Must(t, r.DeleteRecords("events", 0, 4))
	r.intact(1, r.fetch("events", appending...), "no longer has offset 2")
	r.expectLanded("id", "1", "2")
}

func TestAnUndecodableMessageIsNamedOrQuarantined(t *testing.T) {
	r := newRig(t)
	r.produce(r.client(), `1={"id":1}`, `2={"id":`, "3=\xff\x00", `4={"id":4,"rare":true}`)
	r.intact(1, r.fetch("events"), "partition 0", "offset 1")
	r.intact(0, r.fetch("events", "--enforcement", "quarantine"), "2")
	r.expectLanded("concat(id, rare)", "1", "4t")
}

// The messages are spelt out from the specifications, as another producer would write them.
func TestForeignSchemasAndTheirLaterVersions(t *testing.T) {
	const (
		avroFields = `{"type":"record","name":"E","fields":[{"name":"id","type":"long"},
			{"name":"price","type":{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}},{"name":"tags","type":{"type":"array","items":"string"}}`
		protoFields = `syntax = "proto3"; message E { sint64 id = 1; string price = 2; repeated string tags = 3;`
	)
	for name, c := range map[string]struct {
		kind              sr.SchemaType
		schemas, messages [2]string
	}{
		"avro": {
			sr.TypeAvro, [2]string{avroFields + "]}", avroFields + `,{"name":"note","type":["null","string"],"default":null}]}`},
			[2]string{"\x02\x04\xff\x6a\x02\x02a\x00", "\x04\x02\x01\x00\x02\x04hi"},
		},
		"protobuf": {
			sr.TypeProtobuf, [2]string{protoFields + "}", protoFields + "optional string note = 4; }"},
			[2]string{"\x00\x08\x02\x12\x05-1.50\x1a\x01a", "\x00\x08\x04\x12\x040.01\x22\x02hi"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			for i, schema := range c.schemas {
				id, _, err := r.Registry.RegisterSchema("events-value", sr.Schema{Type: c.kind, Schema: schema})
				offline.Must(t, err)
				r.produce(r.client(), "k="+string(binary.BigEndian.AppendUint32([]byte{0}, uint32(id)))+c.messages[i])
				r.intact(0, r.fetch("events", appending...))
			}
			r.expectLanded("concat_ws(' ', id, price, tags, note)", `1 -1.50 ["a"]`, "2 0.01 [] hi")
		})
	}
}

// What a release has stored must open in every later one.
func TestStoredNotesOfFormat1(t *testing.T) {
	r := newRig(t)
	r.produce(r.client(), `1={"id":1,"at":"2024-03-10"}`)
	offline.Must(t, r.CreateTopic("__intact__state", 1, nil))
	notes := fmt.Appendf(nil, `{"version":1,"identity":"%x","first":[0,0],"tail":[1,0],"fields":[{"name":"id","type":"smallint"},{"name":"at","type":"text"}]}`, r.TopicInfo("events").TopicID)
	offline.Must(t, r.client().ProduceSync(r.Context(), &kgo.Record{Topic: "__intact__state", Key: []byte("events/topic/"), Value: notes}).FirstErr())
	r.intact(0, r.fetch("events"))
	r.expectLanded("concat_ws(' ', pg_typeof(id), pg_typeof(at))", "smallint text")
}
