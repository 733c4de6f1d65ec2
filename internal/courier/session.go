package courier

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/eventlog"
	"github.com/swell-io/swell/internal/keyqueue"
	"github.com/swell-io/swell/internal/kube"
	"github.com/swell-io/swell/internal/object"
)

// A session is one epoch of one member.
type session struct {
	*member
	link
	end   context.CancelCauseFunc
	tasks sync.WaitGroup

	epoch   uint64
	outbox  *outbox
	ledger  *ledger
	kinds   kinds
	scalers scalers

	// found is what the member last said of itself.
	found       atomic.Pointer[facts]
	discovering sync.Mutex
	discovered  time.Time
	// suspect has the member pinged at once; rediscover has it asked for its kinds.
	suspect, rediscover signal

	queue                               keyqueue.Queue[slot]
	workers, namespacers, statusWorkers *keyqueue.Pool[slot]
}

// A slot is what is never worked twice at once. The jobs of one key do not replace each other.
type slot struct {
	key object.Key
	job int
}

const (
	jobWork = iota
	jobStatus
	jobReread
)

func newSession(m *member, l link, end context.CancelCauseFunc) *session {
	return &session{
		member: m, link: l, end: end, suspect: newSignal(), rediscover: newSignal(),
		workers:       keyqueue.NewPool[slot](m.config.WorkSyncs),
		namespacers:   keyqueue.NewPool[slot](m.config.NamespaceSyncs),
		statusWorkers: keyqueue.NewPool[slot](m.config.StatusSyncs),
	}
}

// run returns why the session ended, once nothing of it is left. Work that is cut short needs no
// receipt, since the next survey shows what came of it.
func (s *session) run(ctx context.Context) error {
	s.tasks.Go(func() { s.end(s.probe(ctx)) })
	s.end(s.serve(ctx))
	s.queue.Close()
	s.tasks.Wait()
	queueDepth.WithLabelValues(s.name).Set(0)
	return context.Cause(ctx)
}

func (s *session) serve(ctx context.Context) error {
	if err := s.discover(ctx); err != nil {
		return absent(err)
	}
	feed, err := s.log.FollowWork(ctx, s.name)
	if err != nil {
		return err
	}
	if err := s.inSlot(ctx, func() error { return s.survey(ctx) }); err != nil {
		return err
	}
	s.tasks.Go(func() { s.followAPIs(ctx) })
	s.tasks.Go(func() { s.end(s.followCredentials(ctx)) })
	if s.route.purge {
		s.tasks.Go(func() { s.end(s.purge(ctx)) })
	}
	return s.dispatch(ctx, feed)
}

func (s *session) dispatch(ctx context.Context, feed *eventlog.Feed[event.Order]) error {
	s.facts.Store(s.found.Load())
	s.showKinds()
	s.review.raise()
	for tick := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-s.review:
			if s.voided.Load() >= s.epoch {
				return errors.New("a matcher has missed some of its reports, or another courier has spoken for it")
			} else if routeTo(s.cluster.Load()) != s.route {
				return errors.New("its Cluster has changed")
			}
		case <-tick:
			s.tick()
		case item := <-feed.C:
			if item.Err != nil {
				return item.Err
			}
			if work := item.Value.GetWork(); work.GetCluster() == s.name && work.GetEpoch() == s.epoch && !s.route.leaving {
				s.enqueue(ctx, item.Value)
			}
		}
	}
}

func (s *session) tick() {
	if held := s.brake.Held(); s.log.Writable() {
		if s.brake.Pass(time.Second); s.brake.Held() != held {
			s.dirty.raise()
		}
	}
	waiting, _ := s.queue.Len()
	queueDepth.WithLabelValues(s.name).Set(float64(waiting))
	copiesHeld.WithLabelValues(s.name).Set(float64(s.ledger.size()))
	s.showKinds()
}

// probe returns when the member has missed two pings in a row.
func (s *session) probe(ctx context.Context) error {
	for s.suspect.await(ctx, 5*time.Second) {
		if s.ping(ctx) != nil && sleep(ctx, 500*time.Millisecond) {
			if err := s.ping(ctx); err != nil {
				return absent(err)
			}
		}
		sleep(ctx, 500*time.Millisecond)
	}
	return context.Cause(ctx)
}

// followCredentials returns when there are new ones. It also polls, in case their Secret cannot be watched.
func (s *session) followCredentials(ctx context.Context) error {
	changed := newSignal()
	secret := &kube.Follower{
		Query:  kube.Query{Collection: secrets.At(s.route.secret.Namespace, ""), Name: s.route.secret.Name, MetadataOnly: true},
		Visit:  func(object.Key, []byte, bool) { changed.raise() },
		Listed: func(map[object.Key]bool, string) {},
	}
	s.tasks.Go(func() { follow(ctx, s.hub, secret, time.Minute, func(error) bool { return true }) })
	for changed.await(ctx, 30*time.Second) {
		if keys, err := s.credentials(ctx, s.route.secret); err == nil && keys != s.keys {
			return errors.New("its credentials have changed")
		}
	}
	return context.Cause(ctx)
}
