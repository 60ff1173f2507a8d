// Package cluster spreads a run over workers, with Temporal as their coordinator.
//
// A run is a workflow that plans once, then has one activity for each batch of tables. That activity
// is the engine's own run: it holds its targets, keeps their snapshots open, and publishes. It hands
// each part or chunk to a workflow of its own, so no history grows with the size of a table.
package cluster

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"

	"github.com/intact-el/intact/internal/fault"
)

// DefaultQueue is the task queue of workers and runs that name none.
const DefaultQueue = "intact"

// callTimeout bounds one call to Temporal, with the SDK's retries.
const callTimeout = 10 * time.Second

// Config says where a cluster meets.
type Config struct {
	// Address is Temporal's HOST:PORT.
	Address string
	// Namespace is empty for TEMPORAL_NAMESPACE, or else "default".
	Namespace string
	Queue     string
	// Version is this program's.
	Version string
	Log     *slog.Logger
}

// Cluster is a connection to Temporal.
type Cluster struct {
	Config
	client client.Client
}

// Dial connects. TLS and API keys come from the variables that Temporal's own tools read.
func Dial(ctx context.Context, config Config) (*Cluster, error) {
	if _, port, err := net.SplitHostPort(config.Address); err != nil || port == "" {
		return nil, fault.Refuse("--temporal takes HOST:PORT, such as temporal.example.com:7233")
	}
	options, err := envconfig.LoadClientOptions(envconfig.LoadClientOptionsRequest{DisableFile: true})
	if err != nil {
		return nil, fault.Refuse("the TEMPORAL_ variables: %w", err)
	}
	if config.Namespace == "" {
		if config.Namespace = options.Namespace; config.Namespace == "" {
			config.Namespace = client.DefaultNamespace
		}
	}
	options.HostPort, options.Namespace, options.Logger = config.Address, config.Namespace, log.NewStructuredLogger(config.Log)
	c := &Cluster{Config: config}
	dialing, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if c.client, err = client.DialContext(dialing, options); err != nil {
		return nil, c.unreachable(ctx, err)
	}
	return c, nil
}

// Close disconnects.
func (c *Cluster) Close() { c.client.Close() }

func (c *Cluster) unreachable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fault.Fail("cannot reach Temporal at %s, namespace %q: %w", c.Address, c.Namespace, err).
		Fix("Check the address and the namespace, and TEMPORAL_TLS or TEMPORAL_API_KEY if the server needs them.")
}

// Schedules go to the plain queue, so that they outlive an upgrade. All else stays within one version.
func (c *Cluster) ownQueue() string   { return c.Queue + "@" + c.Version }
func (c *Cluster) partsQueue() string { return c.ownQueue() + "/parts" }

// member is a worker, as its identity in Temporal describes it.
type member struct {
	name, version string
	slots         int
}

const identityFormat = "intact %s %s slots=%d"

func (c *Cluster) self(slots int) member {
	host, _ := os.Hostname()
	return member{fmt.Sprintf("%d@%s", os.Getpid(), host), c.Version, slots}
}

func (m member) identity() string { return fmt.Sprintf(identityFormat, m.version, m.name, m.slots) }

// pollsEvery is a little over the length of a worker's long poll.
const pollsEvery = 75 * time.Second

// members returns the workers that have polled lately. One may have died since.
func (c *Cluster) members(ctx context.Context) (all []member, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	queue, err := c.client.DescribeTaskQueue(ctx, c.Queue, enums.TASK_QUEUE_TYPE_WORKFLOW)
	if len(queue.GetPollers()) == 0 {
		return nil, err
	}
	polled := func(p *taskqueue.PollerInfo) time.Time { return p.GetLastAccessTime().AsTime() }
	latest := slices.MaxFunc(queue.Pollers, func(a, b *taskqueue.PollerInfo) int { return polled(a).Compare(polled(b)) })
	for _, poller := range queue.Pollers {
		var m member
		_, err := fmt.Sscanf(poller.Identity, identityFormat, &m.version, &m.name, &m.slots)
		if err == nil && polled(latest).Sub(polled(poller)) < pollsEvery {
			all = append(all, m)
		}
	}
	return all, nil
}
