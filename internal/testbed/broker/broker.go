// Package broker gives tests a stand-in for Kafka and its Schema Registry, which they read back with kcat.
package broker

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/intact-el/intact/internal/testbed"
)

// Broker is a cluster of one, whose new topics have three partitions.
type Broker struct {
	*kfake.Cluster
	Registry *srfake.Registry
	Addr     string
}

// Start starts one that stops when the test ends.
func Start(t testing.TB, options ...kfake.Opt) *Broker {
	t.Helper()
	cluster, err := kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1), kfake.DefaultNumPartitions(3)}, options...)...)
	if err != nil {
		t.Fatal(err)
	}
	b := &Broker{Cluster: cluster, Registry: srfake.New(), Addr: cluster.ListenAddrs()[0]}
	t.Cleanup(b.Close)
	t.Cleanup(b.Registry.Close)
	return b
}

// URL is the address as intact takes it, with the registry and any further options, such as format=avro.
func (b *Broker) URL(options ...string) string {
	return "kafka://" + b.Addr + "?" + strings.Join(append(options, "schema_registry="+url.QueryEscape(b.Registry.URL())), "&")
}

// Consume returns a topic's committed records, sorted, each in a format of kcat's such as "%k=%s". A tombstone is NULL.
func (b *Broker) Consume(t testing.TB, topic, format string) []string {
	t.Helper()
	lines := testbed.Pipe(t, "", testbed.Tool(t, "kcat"), "-C", "-e", "-q", "-Z", "-b", b.Addr, "-t", topic, "-f", format+`\n`,
		"-X", "isolation.level=read_committed", "-X", "fetch.wait.max.ms=10")
	slices.Sort(lines)
	return lines
}
