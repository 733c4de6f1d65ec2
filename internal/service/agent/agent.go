// Package agent lists, watches, applies and removes the copies in one member cluster.
//
// An agent has the member's client and a transport, and knows nothing of the hub or the log. It decides nothing and
// retries nothing: it does a work if the copy is as the work assumes, and reports what it found.
//
// A session begins with a resync, which reports every copy, and goes on with watches and work. It keeps no durable
// state. After any trouble its owner begins another session, and is sent again whatever is still pending.
//
// It also says what is wrong with the copies' pods, and reads their logs and Events for users (package pods).
//
// A courier runs the agents of pushed members. For a pulled one, package uplink runs it in the member. There it also
// repairs the copies while the hub is out of reach, which is all that it ever does unasked (cutoff.go).
package agent

import (
	"cmp"
	"context"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/infra/keyqueue"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/infra/wake"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/service/agent/pods"
	"github.com/swell-io/swell/internal/service/agent/usage"
)

// Config says whose copies an agent looks after, and with how many workers. Each number is at least one.
type Config struct {
	// HubID marks the copies.
	HubID string
	// FormerHubs are those whose copies count as this hub's own. Each gets HubID when it is next applied.
	FormerHubs []string
	// The workers for work, for work on Namespaces, and for reports of changed status.
	WorkSyncs, NamespaceSyncs, StatusSyncs int
	// Listers is how many kinds are listed at once; zero for the default.
	Listers int
	// Namespaces, if any, are the only ones that the agent reads and writes. It then leaves cluster-scoped objects
	// alone.
	Namespaces []string
	// Originals has the copies repaired while the hub is out of reach. The transport must then be a transport.Remote.
	Originals *Originals
}

// Run holds one session with a member. It returns why that ended, once nothing of it is left: a
// *transport.UnavailableError if the member is at fault. Work that is cut short gets no result,
// since the next resync shows what came of it.
func (c Config) Run(ctx context.Context, client *kube.Client, hub transport.Transport) error {
	ctx, end := context.WithCancelCause(ctx)
	s := newSession(c, client, hub, end)
	s.tasks.Go(func() { end(s.member.probe(ctx)) })
	end(s.serve(ctx))
	s.queue.Close()
	s.tasks.Wait()
	return context.Cause(ctx)
}

// A session joins an agent's parts.
type session struct {
	hub   transport.Transport
	tasks sync.WaitGroup

	member      *member
	discovery   *discovery
	autoscalers *autoscalers
	usage       *usage.Tracker
	troubles    *pods.Tracker
	requests    *pods.Server
	cache       *copyCache
	watches     *watches
	worker      *worker
	// discovered is raised by each discovery.
	discovered wake.Signal

	queue                                    keyqueue.Queue[job]
	workers, namespaceWorkers, statusWorkers *keyqueue.Pool[job]
}

// A job is never run twice at once. The jobs of one key do not replace each other.
type job struct {
	key  object.Key
	kind jobKind
}

type jobKind int

const (
	workJob jobKind = iota
	statusJob
	rereadJob
	troublesJob
)

func newSession(c Config, client *kube.Client, hub transport.Transport, end context.CancelCauseFunc) *session {
	s := &session{
		hub: hub, discovered: wake.New(), autoscalers: newAutoscalers(), usage: usage.NewTracker(),
		workers:          keyqueue.NewPool[job](c.WorkSyncs),
		namespaceWorkers: keyqueue.NewPool[job](c.NamespaceSyncs),
		statusWorkers:    keyqueue.NewPool[job](c.StatusSyncs),
	}
	s.member = &member{
		Client: client, hubID: c.HubID, formerHubs: c.FormerHubs,
		namespaces: c.Namespaces, originals: c.Originals, autoscaling: s.autoscalers.of, suspect: wake.New(), end: end,
	}
	s.discovery = &discovery{member: s.member, outdated: wake.New(), refreshed: s.discovered.Raise}
	s.cache = newCopyCache(s.reportCopy, s.reportStatusLater)
	s.cache.byNamespace = c.Namespaces != nil
	inMember := pods.Member{
		Client: client, Namespaces: c.Namespaces, Served: s.discovery.served, CopyOf: s.cache.copyOf,
	}
	s.troubles, s.requests = pods.NewTracker(inMember), pods.NewServer(inMember, s.tasks.Go)
	s.usage.Pods, s.cache.troubles = s.troubles, s.troubles.Of
	s.watches = &watches{
		member: s.member, discovery: s.discovery, cache: s.cache, start: s.tasks.Go,
		listers: cmp.Or(c.Listers, listers), byScope: map[scope]*watcher{},
	}
	s.worker = &worker{
		hub: hub, member: s.member, discovery: s.discovery, cache: s.cache, watch: s.watches.watchForWork,
		userOf: s.usage.UserOf,
	}
	return s
}

func (s *session) serve(ctx context.Context) error {
	if err := s.discovery.refresh(ctx); err != nil {
		return transport.Unavailable(err)
	}
	if err := s.resync(ctx); err != nil {
		return err
	}
	s.tasks.Go(func() { s.discovery.followCRDs(ctx) })
	s.tasks.Go(func() { s.discovery.keepFresh(ctx, s.watches.listNewKinds) })
	s.tasks.Go(func() { s.reportUsage(ctx) })
	if s.member.originals != nil {
		s.tasks.Go(func() { s.repairWhileCutOff(ctx, s.hub.(transport.Remote)) })
	}
	s.sendStatus()
	for second := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-second:
			s.sendStatus()
		case <-s.discovered:
			s.sendStatus()
		case order := <-s.hub.Work():
			s.enqueue(ctx, order)
		case r := <-s.hub.Requests():
			s.tasks.Go(func() { r.Reply(s.requests.Answer(ctx, r.PodRequest)) })
		}
	}
}

// resync reports every copy. A kind that cannot be listed is named at its end,
// and its copies are reported whenever it can be.
func (s *session) resync(ctx context.Context) error {
	s.hub.Send(transport.Message{Resync: &event.Resync{Type: event.Resync_TYPE_BEGIN}})
	for _, collection := range s.member.within(hpas, true) {
		s.autoscalers.follow(ctx, s.member, collection, s.tasks.Go, func(target object.Key) {
			s.reread(ctx, job{target, rereadJob}, handled)
		})
	}
	s.followPods(ctx)
	s.watches.listNewKinds(ctx)
	// Kinds that failed because the member went away must not count as empty.
	unread, _ := s.watches.unread()
	if len(unread) > 0 {
		if err := s.member.ping(ctx); err != nil {
			return transport.Unavailable(err)
		}
	}
	if ctx.Err() == nil {
		end := &event.Resync{Type: event.Resync_TYPE_END, Error: transport.DescribeUnread(unread)}
		s.hub.Send(transport.Message{Resync: end})
		// A remote agent's proxy flushes for it. Here the answer could be stuck behind work that nobody takes yet.
		if _, remote := s.hub.(transport.Remote); !remote {
			s.hub.Flush()
		}
	}
	return context.Cause(ctx)
}

func (s *session) sendStatus() {
	status := &transport.Status{APIs: s.discovery.apis.Load()}
	status.Unread, status.ListError = s.watches.unread()
	status.Queued, _ = s.queue.Len()
	s.hub.Send(transport.Message{Status: status})
}

// followPods starts the watches of the member's pods, nodes and quotas. It waits a little for the pods' troubles, so
// that a resync does not report a broken copy as sound.
func (s *session) followPods(ctx context.Context) {
	if s.member.namespaces != nil {
		s.usage.Refuse("its agent is limited to some namespaces, and sees neither nodes nor all pods")
		s.tasks.Go(func() { s.troubles.Watch(ctx, s.member.noteError) })
	} else {
		s.tasks.Go(func() { s.usage.Run(ctx, s.member.Client, s.member.noteError) })
	}
	s.tasks.Go(func() {
		s.troubles.Run(ctx, func(owner object.Key) { s.reread(ctx, job{owner, troublesJob}, podsChanged) })
	})
	const patience = 3 * time.Second
	select {
	case <-s.troubles.Known():
	case <-time.After(patience):
	case <-ctx.Done():
	}
}

// reportUsage says what is free whenever that changes. A large member does so less often, but always within
// capacity.Settling.
func (s *session) reportUsage(ctx context.Context) {
	const shortest, longest = 200 * time.Millisecond, 1500 * time.Millisecond
	for s.usage.Changed.Await(ctx, time.Hour) {
		if u := s.usage.Measure(); u != nil {
			s.hub.Send(transport.Message{Usage: u})
			backoff.Sleep(ctx, shortest+(longest-shortest)*time.Duration(proto.Size(u.Capacity))/transport.MaxCapacity)
		}
	}
}

func (s *session) reportCopy(ref *object.Ref, observed *event.ObservedCopy, count transport.CopyCount) {
	s.hub.Send(transport.Message{Report: reportOf(ref, observed), Copies: count})
}

// reportStatusLater has a status worker wait until its report is stored,
// so that a flood of status changes takes only so much of the log.
func (s *session) reportStatusLater(key object.Key, after time.Duration) {
	time.AfterFunc(after, func() {
		s.add(job{key, statusJob}, s.statusWorkers, false, func() {
			s.cache.reportPending(key)
			s.hub.Flush()
		})
	})
}

// reread looks again at a copy whose drift, or whose pods' troubles, may have changed without a change of its own.
func (s *session) reread(ctx context.Context, j job, why source) {
	ref := s.cache.refOf(j.key)
	if ref == nil || ctx.Err() != nil {
		return
	}
	s.add(j, s.statusWorkers, false, func() {
		if o, err := s.member.get(ctx, ref); err != nil {
			time.AfterFunc(5*time.Second, func() { s.reread(ctx, j, why) })
		} else if o.Listed() {
			s.cache.note(o.Ref, o.ResourceVersion, s.member.observe(o), why)
		}
	})
}

func (s *session) enqueue(ctx context.Context, order event.Order) {
	pool := s.workers
	if order.Key().Kind == api.Namespace {
		pool = s.namespaceWorkers
	}
	s.add(job{order.Key(), workJob}, pool, order.Bulk, func() { s.worker.carryOut(ctx, order) })
}

func (s *session) add(j job, pool *keyqueue.Pool[job], bulk bool, run func()) {
	s.queue.Add(keyqueue.Job[job]{Key: j, Pool: pool, Group: j.key.Kind.String(), Bulk: bulk, Run: run})
}
