package courier

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/infra/wake"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A session is one run of a member's agent. It is one epoch in the log, and one more for each renewal.
// It is that agent's transport.
type session struct {
	member *member
	link   link
	hubReader
	// ctx is the session's lifetime, for the transport's methods that take no context.
	ctx   context.Context
	end   context.CancelCauseFunc
	tasks sync.WaitGroup

	// epoch is zero until the resync has begun. freeSlot is set then, and lets another member's resync begin.
	epoch, firstEpoch atomic.Uint64
	freeSlot          func()
	work              chan event.Order
	outbox            *outbox
	usage             *usageRelay
	spans             workSpans
	reported          reportedCopies

	// These are what the agent last said. status is nil until its resync has ended.
	copies atomic.Pointer[transport.CopyCount]
	status atomic.Pointer[transport.Status]
}

func newSession(ctx context.Context, end context.CancelCauseFunc, m *member, l link) *session {
	s := &session{
		member: m, link: l, hubReader: hubReader{m.hub, m.log, m.config.Webhooks}, ctx: ctx, end: end, freeSlot: func() {},
		work: make(chan event.Order), outbox: newOutbox(ctx),
	}
	s.copies.Store(&transport.CopyCount{})
	s.usage = newUsageRelay(m.name, s.outbox.post, m.status.setUsage, m.lastRelease)
	return s
}

// run returns why the session ended, once nothing of it is left.
func (s *session) run() error {
	s.tasks.Go(func() { s.end(s.outbox.run(s.ctx, s.member.log.Writer())) })
	if !s.link.route.pulled {
		s.tasks.Go(func() { s.end(s.followCredentials()) })
	}
	s.tasks.Go(func() { s.end(s.followCluster()) })
	s.tasks.Go(func() { s.usage.logCapacity(s.ctx) })
	s.tasks.Go(func() { s.usage.summarize(s.ctx) })
	if s.link.route.purge {
		s.tasks.Go(func() { s.end(s.awaitPurge()) })
	}
	s.end(s.link.agent(s.ctx, s))
	s.freeSlot()
	s.tasks.Wait()
	s.spans.abandon(context.Cause(s.ctx))
	queueDepth.WithLabelValues(s.member.name).Set(0)
	return context.Cause(s.ctx)
}

// errOlderMatcher answers a deletion that no brake has seen.
var errOlderMatcher = &transport.DeclinedError{
	Result:  event.WorkResult_RESULT_WAITING,
	Message: "it waits for the matchers to be upgraded, since this courier leaves the brake to them",
}

// offer hands a work to the agent.
func (s *session) offer(order event.Order) {
	switch work := order.GetWork(); {
	case s.link.route.leaving && !work.GetPurge():
	case work.GetVerb() == event.Work_VERB_REMOVE && !work.GetAllowed():
		s.Send(transport.Message{Report: transport.ResultOf(order, errOlderMatcher)})
	default:
		s.spans.begin(s.log.TakeTrace(order), order)
		select {
		case s.work <- order:
		case <-s.ctx.Done():
		}
	}
}

// Work implements transport.Transport.
func (s *session) Work() <-chan event.Order { return s.work }

// Flush implements transport.Transport.
func (s *session) Flush() { s.outbox.flush() }

// Send implements transport.Transport.
func (s *session) Send(m transport.Message) {
	name := s.member.name
	switch {
	case m.Status != nil:
		s.noteStatus(m.Status)
	case m.Usage != nil:
		s.usage.set(m.Usage)
	case m.Report != nil:
		s.report(m.Report)
		reportsTotal.WithLabelValues(name).Inc()
		if result := m.Report.GetWorkResult(); result != nil {
			s.spans.end(m.Report.GetRef().Key(), result)
			workSeconds.WithLabelValues(name, result.GetResult().Word()).Observe(m.Took.Seconds())
		} else {
			s.copies.Store(&m.Copies)
		}
	case m.Resync.GetType() == event.Resync_TYPE_BEGIN:
		if err := s.beginResync(m.Resync); err != nil {
			s.end(err)
		}
	case m.Resync.GetType() == event.Resync_TYPE_END:
		m.Resync.Cluster, m.Resync.Epoch = name, s.epoch.Load()
		s.outbox.post(m.Resync.Event())
		s.freeSlot()
	}
}

// beginResync waits for the member's turn, and begins the epoch.
func (s *session) beginResync(begin *event.Resync) error {
	free, err := s.member.slots.take(s.ctx)
	if err != nil {
		return err
	}
	s.freeSlot = free
	epoch, err := s.logBeginning(begin)
	s.firstEpoch.Store(epoch)
	s.epoch.Store(epoch)
	return err
}

// logBeginning starts a resync or a renewal in the log, which answers any request for one.
func (s *session) logBeginning(begin *event.Resync) (epoch uint64, err error) {
	resyncsTotal.WithLabelValues(s.member.name).Inc()
	s.member.asked.Store(false)
	return s.member.brake.announce(s.ctx, begin)
}

func (s *session) noteStatus(status *transport.Status) {
	name := s.member.name
	if first := s.status.Swap(status) == nil; first {
		s.member.review.Raise()
	}
	queueDepth.WithLabelValues(name).Set(float64(status.Queued))
	memberCopies.WithLabelValues(name).Set(float64(s.copies.Load().All))
	unreadableKinds.WithLabelValues(name).Set(float64(len(status.Unread)))
	s.member.status.setAPIs(status.APIs)
	if len(status.Unread) > 0 {
		s.member.status.setReady(transport.ReasonReady,
			"the member answers, but "+transport.DescribeUnread(status.Unread))
	} else {
		s.member.status.setReady(transport.ReasonReady, allWell)
	}
}

// The reasons for a session to begin again.
var (
	errClusterChanged = errors.New("its Cluster has changed")
	errOtherCourier   = errors.New("another courier has reported on it")
)

// followCluster renews the session when asked, and returns when it has to begin again. It lets a resync end first,
// so that matchers which keep asking for one do get it.
func (s *session) followCluster() error {
	for s.member.review.Await(s.ctx, time.Hour) {
		err := s.checkStanding()
		if err == nil && s.status.Load() != nil && s.member.unknown.Load() >= s.epoch.Load() {
			err = s.renew()
		}
		if err != nil {
			return err
		}
	}
	return context.Cause(s.ctx)
}

// checkStanding returns an error if the session has to begin again.
func (s *session) checkStanding() error {
	switch {
	case routeTo(s.member.cluster.Load()) != s.link.route:
		return errClusterChanged
	case s.status.Load() != nil && s.member.invalid.Load() >= s.epoch.Load():
		return errOtherCourier
	}
	return nil
}

// followCredentials returns when there are new ones. It also polls, in case their Secret cannot be watched.
func (s *session) followCredentials() error {
	changed, from := wake.New(), s.link.route.secret
	secret := &kube.Follower{
		Query:  kube.Query{Collection: api.Secrets.At(from.Namespace, ""), Name: from.Name, MetadataOnly: true},
		Visit:  func(object.Key, []byte, bool) { changed.Raise() },
		Listed: func(map[object.Key]bool, string) {},
	}
	s.tasks.Go(func() { secret.Run(s.ctx, s.member.hub, time.Minute, func(error) bool { return true }) })
	for changed.Await(s.ctx, 30*time.Second) {
		if keys, err := readCredentials(s.ctx, s.member.hub, from); err == nil && keys != s.link.keys {
			return errors.New("its credentials have changed")
		}
	}
	return context.Cause(s.ctx)
}
