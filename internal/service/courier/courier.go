// Package courier is the hub's side of delivery.
//
// For a pushed member it holds the credentials and runs an agent. For a pulled one it admits the agent that calls. It
// passes the agent the work from the log, and logs what that reports. It reads at the hub what must stay out of the
// log, checks there that a removal's causes still hold, and writes the Cluster's status. It also logs the inputs of the
// core's brake, and the time when a matcher asks for it, and passes on users' requests for pods' logs and Events.
//
// A courier decides nothing, keeps no durable state and never retries work: after any trouble it begins another
// session, and the matcher sends what is still pending.
//
// Couriers share the members by lease. Each member has its own connections, workers and rate limit,
// so that one which hangs delays no other.
package courier

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/lease"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/infra/wake"
	"github.com/swell-io/swell/internal/infra/webhook"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// Config says how hard a courier drives its members. Every number of workers is at least one.
type Config struct {
	// HubID marks the copies. Without it nothing is delivered.
	HubID string
	// Agent holds one session with a member, and returns why it ended. The former hubs' copies there are this hub's.
	Agent func(ctx context.Context, member *kube.Client, hub transport.Transport, formerHubs []string) error
	// WorkSyncs is how many of a member's removals are checked at the hub at once, before the brake counts them.
	WorkSyncs int
	// ClusterSyncs bounds the resyncs and the writes of Clusters' status, over all members.
	ClusterSyncs int
	// Limits are each member's own.
	Limits kube.Limits
	// BrakeShare of a member's copies may be removed within ten minutes, and BrakeFloor removals in any case.
	BrakeShare float64
	BrakeFloor int
	// ProtectedKinds hold data. Each is written as Kind.group.
	ProtectedKinds []string
	Agents         Agents
	// Webhooks calls the interpreter webhooks for ReviseReplica and Retain.
	Webhooks *webhook.Client
}

var clusters = &object.Ref{Group: api.Cluster.Group, Version: "v1alpha1", Kind: api.Cluster.Kind, Resource: "clusters"}

// A Courier runs once.
type Courier struct {
	hub    *kube.Client
	log    *eventlog.Log
	leases *lease.Group
	config Config
	slots  slots
	// renewals paces the reports that all renewals repeat.
	renewals *rate.Limiter
	// timeWanted is raised when a matcher asks for a tick.
	timeWanted wake.Signal
	// callers is nil without a gateway.
	callers *callers

	mu       sync.Mutex
	clusters map[string]*api.Member // All at the hub, by name. Each is replaced, never changed.
	members  map[string]*member     // Those whose lease is held, by name.
	// agentKeys are those of the pulled clusters, by name.
	agentKeys map[string]api.AgentKeys
	problem   string
	// released has when room was last released in each cluster, whichever courier has its lease.
	released map[string]time.Time
}

// New returns a courier for the members of a hub.
func New(hub *kube.Client, log *eventlog.Log, leases *lease.Group, config Config) *Courier {
	return &Courier{
		hub: hub, log: log, leases: leases, config: config, slots: make(slots, config.ClusterSyncs),
		clusters: map[string]*api.Member{}, members: map[string]*member{}, agentKeys: map[string]api.AgentKeys{},
		timeWanted: wake.New(), problem: notListed, released: map[string]time.Time{},
		renewals: rate.NewLimiter(renewedPerSecond, renewedAtOnce),
	}
}

// Run works until ctx is done or the log cannot be used.
func (c *Courier) Run(ctx context.Context) error {
	if c.config.HubID == "" {
		return fmt.Errorf("%w: the hub has no ID to mark copies with: let Swell read the namespace kube-system",
			eventlog.ErrUnfit)
	}
	group, ctx := errgroup.WithContext(ctx)
	gaps, err := c.log.Gaps(ctx)
	if err != nil {
		return err
	}
	feed, err := c.log.FollowEvents(ctx, eventlog.OfCouriers(), c.log.Status().Events.Last)
	if err != nil {
		return err
	}
	work, err := c.log.FollowWork(ctx)
	if err != nil {
		return err
	}
	if c.config.Agents.Address != "" {
		c.callers, err = c.openGateway(ctx)
		if err != nil {
			return err
		}
		group.Go(func() error { return c.callers.gateway.Run(ctx) })
	}
	group.Go(func() error { return c.listen(ctx, gaps, feed) })
	group.Go(func() error { return c.distribute(ctx, work) })
	group.Go(func() error { return c.leases.Run(ctx, c.serve) })
	group.Go(func() error { return c.followClusters(ctx) })
	group.Go(func() error { return c.logTicks(ctx) })
	return group.Wait()
}

// Unready says why the courier is not at work; "" if it is. A member that is away is no such reason.
func (c *Courier) Unready() string {
	_, settled := c.leases.Share()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.problem == "" && !settled {
		return "the clusters are being shared out"
	}
	return c.problem
}

// logTicks tells the matchers the time when they ask, at most once a second.
func (c *Courier) logTicks(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-c.timeWanted:
		}
		if _, err := c.log.Append(ctx, (&event.Tick{}).Event()); err != nil {
			slog.Debug("a tick could not be logged", "error", err) // The matcher asks again.
		}
		backoff.Sleep(ctx, time.Second)
	}
}

// listen passes on what matchers ask for. It also tells a member when another courier has ended its epoch, and when
// room has been released there.
func (c *Courier) listen(ctx context.Context, gaps <-chan eventlog.Gap, feed *eventlog.Feed[event.Entry]) error {
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case gap := <-gaps:
			if gap.Tick {
				c.timeWanted.Raise()
			}
			for _, name := range gap.Clusters {
				if m := c.member(name); m != nil {
					m.asked.Store(true)
					m.askForResync(gap.Position)
				}
			}
		case item := <-feed.C:
			if item.Err != nil {
				return item.Err
			}
			for _, name := range item.Value.GetReservation().GetReleased() {
				c.noteRelease(name)
			}
			resync := item.Value.GetResync()
			if m := c.member(resync.GetCluster()); m != nil && resync.GetType() != event.Resync_TYPE_END {
				m.invalidate(item.Value.Position - 1)
			}
		}
	}
}

// distribute passes each work to its member, and over that for the members of other couriers.
func (c *Courier) distribute(ctx context.Context, feed *eventlog.Feed[event.Order]) error {
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case item := <-feed.C:
			if item.Err != nil {
				return item.Err
			}
			if m := c.member(item.Value.GetWork().GetCluster()); m != nil {
				m.inbox.put(item.Value)
			}
		}
	}
}

func (c *Courier) member(name string) *member {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.members[name]
}

func (c *Courier) followClusters(ctx context.Context) error {
	listed := func(seen map[object.Key]bool, _ string) {
		c.mu.Lock()
		defer c.mu.Unlock()
		maps.DeleteFunc(c.clusters, func(name string, _ *api.Member) bool { return !seen[clusters.At("", name).Key()] })
		maps.DeleteFunc(c.agentKeys, func(name string, _ api.AgentKeys) bool { return c.clusters[name] == nil })
		c.problem = ""
		c.wantLocked()
	}
	f := &kube.Follower{Query: kube.Query{Collection: clusters}, Visit: c.note, Listed: listed, NeverResume: true}
	f.Run(ctx, c.hub, 5*time.Second, func(err error) bool {
		if err != nil && !errors.Is(err, kube.ErrRewound) && !f.Watching() {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.problem = "the courier cannot list the clusters: " + err.Error()
		}
		return true
	})
	return context.Cause(ctx)
}

func (c *Courier) note(key object.Key, raw []byte, deleted bool) {
	cluster, err := api.ParseMember(raw)
	if err != nil {
		slog.Warn("a cluster gets no work", "cluster", key.Name, "error", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	old := c.clusters[key.Name]
	delete(c.agentKeys, key.Name)
	if deleted || err != nil {
		delete(c.clusters, key.Name)
		c.wantLocked()
		return
	}
	cluster.ManagedFields = nil
	c.clusters[key.Name] = cluster
	if cluster.Pulled() {
		c.agentKeys[key.Name], _ = cluster.AgentKeys() // An agent is told of the error.
	}
	if m := c.members[key.Name]; m != nil {
		m.update(cluster)
	}
	// The end of the first list asks for all at once.
	if c.problem != notListed && (old == nil || old.UID != cluster.UID || wanted(old) != wanted(cluster)) {
		c.wantLocked()
	}
}

const notListed = "the courier has not listed the clusters yet"

func wanted(cluster *api.Member) bool {
	return cluster.DeletionTimestamp == nil || slices.Contains(cluster.Finalizers, api.PurgeFinalizer)
}

// unitOf names a cluster's lease. One that is joined anew starts afresh.
func unitOf(cluster *api.Member) string { return cluster.Name + "/" + string(cluster.UID) }

func (c *Courier) wantLocked() {
	var units []string
	for _, cluster := range c.clusters {
		if wanted(cluster) {
			units = append(units, unitOf(cluster))
		}
	}
	c.leases.Want(units)
}

// serve looks after one member for as long as the lease lasts.
func (c *Courier) serve(ctx context.Context, unit string) error {
	m := c.addMember(ctx, unit)
	if m != nil {
		m.run(ctx)
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.members[m.name] == m {
			delete(c.members, m.name)
			forgetMetrics(m.name)
		}
	}
	return nil
}

// addMember returns nil for a cluster that has just left.
func (c *Courier) addMember(ctx context.Context, unit string) *member {
	c.mu.Lock()
	defer c.mu.Unlock()
	name, _, _ := strings.Cut(unit, "/")
	cluster := c.clusters[name]
	if cluster == nil || unitOf(cluster) != unit {
		return nil
	}
	c.members[name] = newMember(ctx, c, cluster)
	return c.members[name]
}
