package kafka_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/intact-el/intact/internal/builtin"
	"github.com/intact-el/intact/internal/cli"
	"github.com/intact-el/intact/internal/testbed"
	"github.com/intact-el/intact/internal/testbed/broker"
	"github.com/intact-el/intact/internal/testbed/offline"
)

// rig is a broker and a PostgreSQL database.
type rig struct {
	*testing.T
	*broker.Broker
	db *testbed.DB
}

func newRig(t *testing.T, options ...kfake.Opt) rig {
	t.Parallel()
	return rig{T: t, db: testbed.Postgres(t), Broker: broker.Start(t, options...)}
}

// intact runs a command line, which must end with a code and print each of some texts.
func (r rig) intact(wantCode int, args []string, wantTexts ...string) string {
	r.Helper()
	var output, errors bytes.Buffer
	code := cli.Main(r.Context(), builtin.Drivers(), args, &output, &errors)
	text := output.String() + errors.String()
	if code != wantCode || slices.ContainsFunc(wantTexts, func(want string) bool { return !strings.Contains(text, want) }) {
		r.Fatalf("%q: exit code %d, want %d and %q\n%s", args[3:], code, wantCode, wantTexts, text)
	}
	return text
}

// send and fetch return the command lines that copy to and from the broker.
func (r rig) send(table, options string, flags ...string) []string {
	return append([]string{"copy", r.db.URL, r.URL(options), "--table", table}, flags...)
}

func (r rig) fetch(topic string, flags ...string) []string {
	return append([]string{"copy", r.URL(), r.db.URL, "--table", topic, "--into", "landed"}, flags...)
}

func (r rig) client(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(r.Addr), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
	offline.Must(r.T, err)
	r.Cleanup(client.Close)
	return client
}

// produce puts records, each key=value or a bare key for a tombstone, in partition 0 of the topic events.
func (r rig) produce(client *kgo.Client, records ...string) {
	r.Helper()
	if r.TopicInfo("events") == nil {
		offline.Must(r.T, r.CreateTopic("events", 2, nil))
	}
	for _, text := range records {
		key, value, hasValue := strings.Cut(text, "=")
		record := &kgo.Record{Topic: "events", Key: []byte(key)}
		if hasValue {
			record.Value = []byte(value)
		}
		offline.Must(r.T, client.ProduceSync(r.Context(), record).FirstErr())
	}
}

// expectLanded compares an expression of each row, in the order of id.
func (r rig) expectLanded(expression string, want ...string) {
	r.Helper()
	r.expect(slices.Concat(r.db.Query(r, "SELECT "+expression+" FROM landed ORDER BY id")...), want...)
}

func (r rig) expect(got []string, want ...string) {
	r.Helper()
	if diff := cmp.Diff(want, append([]string(nil), got...)); diff != "" {
		r.Fatalf("(-want +got)\n%s", diff)
	}
}
