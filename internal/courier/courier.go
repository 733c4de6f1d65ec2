// Package courier delivers work to member clusters, and logs what they hold.
//
// It is bridge and binder for each member. A session begins with a survey, which reports every copy
// in the member, and goes on with watches and work. A courier keeps no durable state and never
// retries work: after any trouble it begins another session, and the matcher sends what is still owed.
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
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/eventlog"
	"github.com/swell-io/swell/internal/kube"
	"github.com/swell-io/swell/internal/lease"
	"github.com/swell-io/swell/internal/object"
)

// Config says how hard a courier drives its members. Every number of workers is at least one.
type Config struct {
	// HubID marks the copies. Without it nothing is delivered.
	HubID string
	// WorkSyncs, NamespaceSyncs and StatusSyncs are each member's workers: for work, for work on
	// Namespaces, and for reports of changed status.
	WorkSyncs, NamespaceSyncs, StatusSyncs int
	// ClusterSyncs bounds the surveys and the writes of Clusters' status, over all members.
	ClusterSyncs int
	// Limits are each member's own.
	Limits kube.Limits
	// BrakeShare of a member's copies may be removed within ten minutes, and BrakeFloor removals in any case.
	BrakeShare float64
	BrakeFloor int
}

var (
	clusters = &object.Ref{Group: api.Cluster.Group, Version: "v1alpha1", Kind: api.Cluster.Kind, Resource: "clusters"}
	surveys  = object.Kind{Group: "swell.io", Kind: "Survey"}
)

// A Courier runs once.
type Courier struct {
	hub    *kube.Client
	log    *eventlog.Log
	leases *lease.Group
	config Config
	slots  chan struct{}

	mu       sync.Mutex
	clusters map[string]*api.Member // All at the hub, by name. Each is replaced, never changed.
	members  map[string]*member     // Those whose lease is held, by name.
	problem  string
}

// New returns a courier for the members of a hub.
func New(hub *kube.Client, log *eventlog.Log, leases *lease.Group, config Config) *Courier {
	return &Courier{
		hub: hub, log: log, leases: leases, config: config, slots: make(chan struct{}, config.ClusterSyncs),
		clusters: map[string]*api.Member{}, members: map[string]*member{}, problem: "the courier has not listed the clusters yet",
	}
}

// Run works until ctx is done or the log cannot be used.
func (c *Courier) Run(ctx context.Context) error {
	if c.config.HubID == "" {
		return fmt.Errorf("%w: the hub has no ID to mark copies with: let Swell read the namespace kube-system", eventlog.ErrUnfit)
	}
	group, ctx := errgroup.WithContext(ctx)
	gaps, err := c.log.Gaps(ctx)
	if err != nil {
		return err
	}
	feed, err := c.log.FollowEvents(ctx, eventlog.OfKind(surveys), c.log.Status().Events.Last)
	if err != nil {
		return err
	}
	group.Go(func() error { return c.listen(ctx, gaps, feed) })
	group.Go(func() error { return c.leases.Run(ctx, c.serve) })
	group.Go(func() error { return c.followClusters(ctx) })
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

// listen tells each member when its epoch is no good: a matcher has missed some of it, or another courier has ended it.
func (c *Courier) listen(ctx context.Context, gaps <-chan eventlog.Gap, feed *eventlog.Feed[event.Entry]) error {
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case gap := <-gaps:
			for _, name := range gap.Clusters {
				if m := c.member(name); m != nil {
					m.asked.Store(true)
					m.void(gap.Position)
				}
			}
		case item := <-feed.C:
			if item.Err != nil {
				return item.Err
			}
			survey := item.Value.GetSurvey()
			if m := c.member(survey.GetCluster()); m != nil && survey.GetType() != event.Survey_TYPE_END {
				m.void(item.Value.Position - 1)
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
	f := &kube.Follower{Query: kube.Query{Collection: clusters}, Visit: c.note, Listed: func(seen map[object.Key]bool, _ string) {
		c.mu.Lock()
		defer c.mu.Unlock()
		maps.DeleteFunc(c.clusters, func(name string, _ *api.Member) bool { return !seen[clusters.At("", name).Key()] })
		c.problem = ""
		c.wantLocked()
	}}
	follow(ctx, c.hub, f, 5*time.Second, func(err error) bool {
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
	if deleted || err != nil {
		delete(c.clusters, key.Name)
	} else {
		cluster.ManagedFields = nil
		c.clusters[key.Name] = cluster
		if m := c.members[key.Name]; m != nil {
			m.update(cluster)
		}
	}
	c.wantLocked()
}

// unitOf names a cluster's lease. One that is joined anew starts afresh.
func unitOf(cluster *api.Member) string { return cluster.Name + "/" + string(cluster.UID) }

func (c *Courier) wantLocked() {
	var units []string
	for _, cluster := range c.clusters {
		if cluster.DeletionTimestamp == nil || slices.Contains(cluster.Finalizers, api.PurgeFinalizer) {
			units = append(units, unitOf(cluster))
		}
	}
	c.leases.Want(units)
}

// serve looks after one member for as long as the lease lasts.
func (c *Courier) serve(ctx context.Context, unit string) error {
	m := c.enrol(unit)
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

// enrol returns nil for a cluster that has just left.
func (c *Courier) enrol(unit string) *member {
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, cluster := range c.clusters {
		if unitOf(cluster) == unit {
			c.members[name] = newMember(c, cluster)
			return c.members[name]
		}
	}
	return nil
}

// slotTime is how long one member can keep others from a slot. What takes longer goes on without one.
const slotTime = 2 * time.Second

// inSlot runs a survey or a write of status when its turn comes.
func (c *Courier) inSlot(ctx context.Context, run func() error) error {
	select {
	case c.slots <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	free := sync.OnceFunc(func() { <-c.slots })
	defer free()
	defer time.AfterFunc(slotTime, free).Stop()
	return run()
}
