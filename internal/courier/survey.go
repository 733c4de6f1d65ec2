package courier

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/keyqueue"
	"github.com/swell-io/swell/internal/kube"
	"github.com/swell-io/swell/internal/object"
)

// listers is how many of a member's kinds are listed at once.
const listers = 8

// survey begins the epoch and reports every copy. A kind that cannot be listed is named in the
// closing event, and its copies are reported whenever it can be.
func (s *session) survey(ctx context.Context) (err error) {
	surveysTotal.WithLabelValues(s.name).Inc()
	s.asked.Store(false)
	if s.epoch, err = s.log.Append(ctx, (&event.Survey{Type: event.Survey_TYPE_BEGIN, Cluster: s.name}).Event()); err != nil {
		return err
	}
	s.outbox = newOutbox(ctx)
	s.tasks.Go(func() { s.end(s.outbox.run(ctx, s.log.Writer())) })
	s.ledger = newLedger(func(ref *object.Ref, h *event.Holding) { s.report(&event.Report{Ref: ref, Holding: h}) }, s.settleLater)

	s.followScalers(ctx)
	s.listNewKinds(ctx)
	// Kinds that failed because the member went away must not count as empty.
	unread := s.unread()
	if len(unread) > 0 {
		if err := s.ping(ctx); err != nil {
			return absent(err)
		}
	}
	if ctx.Err() == nil {
		s.outbox.post((&event.Survey{Type: event.Survey_TYPE_END, Cluster: s.name, Epoch: s.epoch, Error: describe(unread)}).Event())
		s.outbox.flush()
	}
	return context.Cause(ctx)
}

func (s *session) report(r *event.Report) {
	r.Cluster, r.Epoch = s.name, s.epoch
	s.outbox.post(r.Event())
	reportsTotal.WithLabelValues(s.name).Inc()
}

// settleLater has a status worker wait for the log, so that a flood of status takes only so much of it.
func (s *session) settleLater(key object.Key, after time.Duration) {
	time.AfterFunc(after, func() {
		s.queue.Add(keyqueue.Job[slot]{Key: slot{key, jobStatus}, Pool: s.statusWorkers, Group: key.Kind.String(), Run: func() {
			s.ledger.settle(key)
			s.outbox.flush()
		}})
	})
}

// isEvent reports whether a kind is one of those that are never copies and cost the most to list.
func isEvent(kind object.Kind) bool {
	return kind.Kind == "Event" && (kind.Group == "" || kind.Group == "events.k8s.io")
}

// listNewKinds looks for copies among the kinds that have not been looked at.
func (s *session) listNewKinds(ctx context.Context) {
	var group errgroup.Group
	group.SetLimit(listers)
	for _, kind := range s.found.Load().served.Kinds {
		if !isEvent(kind.Collection.GroupKind()) {
			group.Go(func() error { return s.watch(ctx, kind.Collection, false) })
		}
	}
	_ = group.Wait() // Each watcher keeps its own error.
}

// unread returns the kinds and groups whose copies are not known, in order.
func (s *session) unread() []string {
	var names []string
	for kind := range s.kinds.failures() {
		names = append(names, kind.String())
	}
	for _, group := range s.found.Load().served.FailedGroups {
		names = append(names, "*."+group)
	}
	slices.Sort(names)
	return names
}

func describe(unread []string) string {
	if len(unread) == 0 {
		return ""
	}
	return brief(fmt.Sprintf("copies are not known of the kinds that cannot be listed (%d): %s", len(unread), strings.Join(unread, ", ")))
}

const allWell = "the member answers, and its copies are known"

func (s *session) showKinds() {
	unread, message := s.unread(), allWell
	unreadableKinds.WithLabelValues(s.name).Set(float64(len(unread)))
	if len(unread) > 0 {
		message = "the member answers, but " + describe(unread)
	}
	if ready := s.ready.Load(); ready == nil || ready.Message != message {
		s.setReady(metav1.ConditionTrue, reasonReady, message)
	}
}

// discover asks the member for its kinds, unless someone has done so since this call was made.
func (s *session) discover(ctx context.Context) error {
	called := time.Now()
	s.discovering.Lock()
	defer s.discovering.Unlock()
	if s.discovered.After(called) {
		return nil
	}
	sleep(ctx, 100*time.Millisecond-time.Since(s.discovered))
	began := time.Now()
	served, err := s.client.Discover(ctx)
	if err != nil {
		return err
	}
	version, err := s.client.Version(ctx)
	if err == nil {
		// A server that is starting up does not know its CRDs yet, and placement would believe it.
		err = s.ping(ctx)
	}
	if err != nil {
		return err
	}
	s.discovered = began
	if found := (&facts{version, served}); s.found.Swap(found) != nil {
		s.facts.Store(found)
		s.dirty.raise()
	}
	return nil
}

// followAPIs discovers the member's kinds when its CRDs change, and every minute.
func (s *session) followAPIs(ctx context.Context) {
	crds := &kube.Follower{
		Query:  kube.Query{Collection: event.CRDs, MetadataOnly: true},
		Visit:  func(object.Key, []byte, bool) { s.rediscover.raise() },
		Listed: func(map[object.Key]bool, string) {},
	}
	s.tasks.Go(func() { follow(ctx, s.client, crds, time.Minute, s.troubled) })
	// Discovery lags behind the CRD, so it is repeated a few times.
	for pause := time.Minute; ; {
		select {
		case <-ctx.Done():
			return
		case <-s.rediscover:
			pause = 250 * time.Millisecond
		case <-time.After(pause):
			pause = min(8*pause, time.Minute)
		}
		if err := s.discover(ctx); err != nil {
			s.suspect.raise()
			pause = min(pause, 5*time.Second)
		}
		s.listNewKinds(ctx)
	}
}
