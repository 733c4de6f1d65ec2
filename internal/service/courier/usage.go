package courier

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"

	"github.com/swell-io/swell/internal/engine/capacity"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/infra/wake"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
)

const (
	// A change of capacity that matters is logged at once, within these limits. A smaller one waits for smallChange.
	capacityPerSecond, capacityBurst = 1, 5
	capacityBytesPerSecond           = 64 << 10
	smallChange                      = time.Minute
	// afterRelease allows for the clocks of NATS and the courier.
	afterRelease = capacity.Settling + 500*time.Millisecond
	// A Cluster's summaries are written once in summaryEvery, after the first few.
	summaryEvery, summaryBurst = 30 * time.Second, 3
)

// A usageRelay passes on what one session's agent says of its member's nodes: to the log, and to the Cluster's status.
// Both get only the newest, and only so often.
type usageRelay struct {
	cluster     string
	log         func(*event.Event)
	show        func(*transport.Usage)
	lastRelease func(cluster string) time.Time

	usage         atomic.Pointer[transport.Usage]
	toLog, toShow wake.Signal
	// forgotten says that the matchers no longer have the last capacity.
	forgotten atomic.Bool
}

func newUsageRelay(
	cluster string, log func(*event.Event), show func(*transport.Usage), lastRelease func(string) time.Time,
) *usageRelay {
	return &usageRelay{
		cluster: cluster, log: log, show: show, lastRelease: lastRelease, toLog: wake.New(), toShow: wake.New(),
	}
}

func (r *usageRelay) set(u *transport.Usage) {
	r.usage.Store(u)
	r.toLog.Raise()
	r.toShow.Raise()
}

func (r *usageRelay) logAgain() {
	r.forgotten.Store(true)
	r.toLog.Raise()
}

// logCapacity returns when ctx is done. After a release it logs the capacity even if that is unchanged, since only
// then does the ledger stop counting the released room.
func (r *usageRelay) logCapacity(ctx context.Context) {
	events := rate.NewLimiter(capacityPerSecond, capacityBurst)
	bytes := rate.NewLimiter(capacityBytesPerSecond, 2*transport.MaxCapacity)
	var logged *event.Capacity
	// due is when the capacity is logged, even if no change that matters comes.
	var loggedAt, due time.Time
	for pause := time.Hour; r.toLog.Await(ctx, pause); {
		u, now := r.usage.Load(), time.Now()
		if u == nil {
			continue
		}
		if r.forgotten.Swap(false) {
			logged = nil
		}
		change := capacity.Compare(logged, u.Capacity)
		if change.Any {
			due = api.Earliest(due, now.Add(smallChange))
		}
		if r.lastRelease(r.cluster).Add(afterRelease).After(loggedAt) {
			due = api.Earliest(due, now.Add(afterRelease))
		}
		if !change.Matters && (due.IsZero() || now.Before(due)) {
			if pause = time.Hour; !due.IsZero() {
				pause = due.Sub(now)
			}
			continue
		}
		if events.Wait(ctx) != nil || bytes.WaitN(ctx, min(proto.Size(u.Capacity), bytes.Burst())) != nil {
			return
		}
		logged, loggedAt, due, pause = proto.CloneOf(r.usage.Load().Capacity), time.Now(), time.Time{}, 0
		logged.Cluster = r.cluster
		r.log(logged.Event())
	}
}

// summarize returns when ctx is done.
func (r *usageRelay) summarize(ctx context.Context) {
	writes := rate.NewLimiter(rate.Every(summaryEvery), summaryBurst)
	for r.toShow.Await(ctx, time.Hour) {
		if r.usage.Load() != nil && writes.Wait(ctx) == nil {
			r.show(r.usage.Load())
		}
	}
}

// summaries returns nil for a member whose nodes cannot be read.
func summaries(u *transport.Usage) (*api.NodeSummary, *api.ResourceSummary) {
	if u.Capacity.GetError() != "" {
		return nil, nil
	}
	list := func(amounts map[string]int64) corev1.ResourceList {
		all := corev1.ResourceList{}
		for name, n := range amounts {
			all[corev1.ResourceName(name)] = api.Quantity(corev1.ResourceName(name), n)
		}
		return all
	}
	return &api.NodeSummary{TotalNum: u.Nodes, ReadyNum: u.ReadyNodes},
		&api.ResourceSummary{Allocatable: list(u.Allocatable), Allocated: list(u.Allocated), Allocating: list(u.Allocating)}
}

func (c *Courier) noteRelease(cluster string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.clusters[cluster] != nil {
		c.released[cluster] = time.Now()
	}
	if m := c.members[cluster]; m != nil {
		if s := m.session.Load(); s != nil {
			s.usage.toLog.Raise()
		}
	}
}

func (c *Courier) lastRelease(cluster string) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.released[cluster]
}
