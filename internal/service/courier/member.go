package courier

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/infra/wake"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
)

// A member is the hub's side of one cluster, for as long as the courier has its lease.
//
//	State       Input                                                      Next state
//	connecting  the cluster answers and is the one that was joined         in a session, with an agent
//	connecting  a pulled cluster's agent has called                        in a session, with a proxy of that agent
//	connecting  neither, or its credentials are bad                        unavailable
//	session     the agent finds the cluster gone                           unavailable
//	session     a matcher asks for a resync                                the same session, in a new epoch
//	session     another courier has reported, or the Cluster has changed   connecting
//	session     the cluster is leaving, and no copy is left to purge       leaving
//	unavailable a pause of up to 10 s, or a change of the Cluster          connecting
//	leaving     the Cluster's finalizer is off                             the lease ends
type member struct {
	name     string
	hub      *kube.Client
	log      *eventlog.Log
	config   Config
	slots    slots
	renewals *rate.Limiter
	// vet refuses a cluster, by its ID, in which work would do harm.
	vet func(id string, own *api.Member) error
	// lastRelease returns when room was last released in a cluster.
	lastRelease func(cluster string) time.Time

	cluster atomic.Pointer[api.Member]
	session atomic.Pointer[session] // Nil between sessions.
	status  *statusWriter
	brake   *brakeRelay
	remote  *remote
	inbox   *inbox
	// requests is read by the agent of the present session.
	requests chan transport.Request

	// invalid is the log position up to which an epoch is no longer good, and unknown that up to which one has to be
	// renewed.
	invalid, unknown atomic.Uint64
	// asked says that a matcher wants to hear of the member.
	asked atomic.Bool
	// review wakes the session, or the wait for the next.
	review wake.Signal
}

func newMember(ctx context.Context, c *Courier, cluster *api.Member) *member {
	m := &member{
		name: cluster.Name, hub: c.hub, log: c.log, config: c.config, slots: c.slots, vet: c.vet, review: wake.New(),
		inbox: newInbox(), lastRelease: c.lastRelease, requests: make(chan transport.Request), renewals: c.renewals,
	}
	m.cluster.Store(cluster)
	m.status = newStatusWriter(c.hub, c.log, c.slots, m.cluster.Load)
	m.brake = newBrakeRelay(m.name, c.hub, c.log, c.config, m.status)
	m.remote = newRemote(ctx, m, c.callers)
	showMetrics(m.name)
	return m
}

func (m *member) update(cluster *api.Member) {
	old := m.cluster.Load()
	if cluster.UID != old.UID {
		return
	}
	m.cluster.Store(cluster)
	m.status.dirty.Raise()
	m.brake.review.Raise()
	if routeTo(cluster) != routeTo(old) {
		m.review.Raise()
	}
}

// invalidate ends a session that began at or before a position. It is for one goroutine.
func (m *member) invalidate(position uint64) {
	m.invalid.Store(max(m.invalid.Load(), position))
	m.review.Raise()
}

// askForResync renews an epoch that began at or before a position. It is for one goroutine.
func (m *member) askForResync(position uint64) {
	m.unknown.Store(max(m.unknown.Load(), position))
	m.review.Raise()
}

// run returns when ctx is done.
func (m *member) run(ctx context.Context) {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer m.brake.queue.Close()
	tasks.Go(func() { m.status.run(ctx) })
	tasks.Go(func() { m.brake.relayApprovals(ctx, m.cluster.Load) })
	tasks.Go(func() { m.sortWork(ctx) })
	m.answerRequests(ctx)
	m.holdSessions(ctx)
}

// The pauses between sessions that keep ending.
const firstPause, longestPause = 100 * time.Millisecond, 10 * time.Second

// holdSessions holds one after another, until ctx is done.
func (m *member) holdSessions(ctx context.Context) {
	for retry, logged := backoff.New(firstPause, longestPause), false; ; {
		began := time.Now()
		resynced, err := m.holdSession(ctx)
		if ctx.Err() != nil {
			return
		}
		if resynced && time.Since(began) > backoff.Stable {
			retry.Reset()
		}
		if unavailable, ok := errors.AsType[*transport.UnavailableError](err); ok {
			logged = m.awaitReturn(ctx, unavailable, retry.Next(), logged && !resynced)
			continue
		}
		if resynced || !m.cluster.Load().Pulled() {
			slog.Info("a member's copies will be listed again", "cluster", m.name, "reason", err)
		}
		logged = logged && !resynced
		if !m.cluster.Load().Pulled() { // An agent's calls have a limit of their own.
			retry.Wait(ctx)
		} else {
			backoff.Sleep(ctx, firstPause)
		}
	}
}

// sortWork gives each work to the brake's relay or to the session, and drops what is for an earlier session.
func (m *member) sortWork(ctx context.Context) {
	for order := range m.inbox.all(ctx) {
		switch work, s := order.GetWork(), m.session.Load(); {
		case work.ForBrake() && work.GetEpoch() == 0:
			m.brake.relay(ctx, order, nil)
		case s == nil || !s.takes(work):
		case work.ForBrake():
			m.brake.relay(ctx, order, s)
		default:
			s.offer(order)
		}
	}
}

// awaitReturn pauses while the member is unavailable, and sees to it that the log says so.
// Logged says whether it does already, and so does the result.
func (m *member) awaitReturn(
	ctx context.Context, why *transport.UnavailableError, pause time.Duration, logged bool,
) bool {
	m.status.setReady(why.Reason, why.Error())
	// Only another way to the member cuts the pause short, or the return of its agent.
	route, until := routeTo(m.cluster.Load()), time.Now().Add(pause)
	for ctx.Err() == nil && time.Now().Before(until) && route == routeTo(m.cluster.Load()) {
		if asked := m.asked.Swap(false); asked || !logged {
			_, err := m.brake.announce(ctx, &event.Resync{
				Type: event.Resync_TYPE_UNREACHABLE, Error: why.Error(), Since: m.status.readySince(),
			})
			logged = err == nil
		}
		if m.remote.isWaiting() && why.Reason == transport.ReasonUnreachable {
			break
		}
		m.review.Await(ctx, time.Until(until))
	}
	return logged
}

// holdSession returns whether the session began a resync, and why it ended.
func (m *member) holdSession(ctx context.Context) (resynced bool, err error) {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	route := routeTo(m.cluster.Load())
	if route.leaving && !route.purge {
		return false, m.dismiss(ctx)
	}
	link, err := m.connect(ctx, route)
	if err != nil {
		return false, err
	}
	s := newSession(ctx, end, m, link)
	m.session.Store(s)
	defer m.session.Store(nil)
	err = s.run()
	return s.epoch.Load() != 0, err
}
