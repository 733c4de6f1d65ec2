package courier

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/copies"
	"github.com/swell-io/swell/internal/kube"
	"github.com/swell-io/swell/internal/object"
)

// kinds has a watcher for each kind that has been looked at.
type kinds struct {
	mu       sync.Mutex
	watchers map[object.Kind]*watcher
}

// A watcher lists one kind's copies. It goes on to watch them if there are any, or if work has come.
type watcher struct {
	version string
	stop    context.CancelFunc
	// settled is closed once the first list has ended, for good or ill.
	settled chan struct{}
	settle  func()
	visits  atomic.Int64
	stopped chan struct{}

	// These are guarded by kinds.mu.
	wanted, idle bool
	err          error
	failed       time.Time
}

func (k *kinds) failures() map[object.Kind]error {
	k.mu.Lock()
	defer k.mu.Unlock()
	failures := map[object.Kind]error{}
	for kind, w := range k.watchers {
		if w.err != nil {
			failures[kind] = w.err
		}
	}
	return failures
}

// stall is how long a list may yield nothing before the others go on without it.
const stall = 15 * time.Second

// watch returns once a kind's copies have been listed. If it is for work, they are watched from then on, in that version.
func (s *session) watch(ctx context.Context, collection *object.Ref, forWork bool) error {
	w := s.watcher(ctx, collection, forWork)
	for visits, waiting := int64(0), true; waiting; {
		select {
		case <-w.settled:
			waiting = false
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(stall):
			if before := visits; w.visits.Load() == before {
				s.fail(w, errors.New("the list does not end"))
			}
			visits = w.visits.Load()
		}
	}
	s.kinds.mu.Lock()
	defer s.kinds.mu.Unlock()
	if w.err != nil {
		return fmt.Errorf("cannot list %s in the member: %w", collection.GetResource(), w.err)
	}
	return nil
}

func (s *session) watcher(ctx context.Context, collection *object.Ref, forWork bool) *watcher {
	k, kind := &s.kinds, collection.GroupKind()
	k.mu.Lock()
	defer k.mu.Unlock()
	old := k.watchers[kind]
	// Work does not sit out the long pauses of a watcher that keeps failing.
	if old != nil && (!forWork || !old.idle && old.version == collection.GetVersion() && (old.err == nil || time.Since(old.failed) < time.Second)) {
		old.wanted = old.wanted || forWork
		return old
	}
	w := &watcher{version: collection.GetVersion(), wanted: forWork, settled: make(chan struct{}), stopped: make(chan struct{})}
	w.settle = sync.OnceFunc(func() { close(w.settled) })
	if old != nil {
		w.err, w.failed = old.err, time.Now()
	}
	if k.watchers == nil {
		k.watchers = map[object.Kind]*watcher{}
	}
	k.watchers[kind] = w
	ctx, w.stop = context.WithCancel(ctx)
	s.tasks.Go(func() {
		defer close(w.stopped)
		defer w.settle()
		defer w.stop()
		if old != nil {
			old.stop()
			<-old.stopped
		}
		s.keepWatch(ctx, w, collection, !forWork)
	})
	return w
}

func (s *session) fail(w *watcher, err error) {
	s.kinds.mu.Lock()
	defer s.kinds.mu.Unlock()
	w.err, w.failed = err, time.Now()
	w.settle()
}

// patience is how many failures in a row may be a passing thing.
const patience = 3

// keepWatch may, with anyVersion, go over to the version in which the copies were applied, since their status is read in that.
func (s *session) keepWatch(ctx context.Context, w *watcher, collection *object.Ref, anyVersion bool) {
	kind, failures, appliedIn := collection.GroupKind(), 0, ""
	var f kube.Follower
	aim := func(collection *object.Ref) {
		s.kinds.mu.Lock()
		defer s.kinds.mu.Unlock()
		w.version = collection.GetVersion()
		f = kube.Follower{
			Query: kube.Query{Collection: collection, Labels: api.HubLabel + "=" + s.config.HubID, MetadataOnly: statusless(kind)},
			Visit: func(_ object.Key, raw []byte, deleted bool) {
				if o := s.read(collection, raw); s.noteWatched(o, deleted) && anyVersion {
					appliedIn = copies.AppliedVersion(raw)
				}
				w.visits.Add(1)
			},
			Listed: func(seen map[object.Key]bool, version string) { s.ledger.sweep(collection, seen, version) },
		}
	}
	aim(collection)
	follow(ctx, s.client, &f, 2*time.Minute, func(err error) bool {
		if apierrors.IsNotFound(err) && s.discover(ctx) == nil {
			served := s.found.Load().served
			if now, found := served.Find(kind); found && now.In(f.Collection.GetVersion()) == nil {
				aim(now.Collection)
			} else if !found && !slices.Contains(served.FailedGroups, kind.Group) {
				s.retire(w, f.Collection)
				return false
			}
		}
		if err != nil {
			switch failures++; {
			case failures < patience && !apierrors.IsForbidden(err):
			case !apierrors.IsForbidden(err) && s.ping(ctx) != nil:
				s.suspect.raise() // It is not the kind that is at fault.
			default:
				slog.Debug("a member's kind cannot be read", "cluster", s.name, "kind", kind, "error", err)
				s.fail(w, err)
			}
			return s.troubled(err)
		}
		if served, _ := s.found.Load().served.Find(kind); anyVersion && appliedIn != f.Collection.GetVersion() && served.In(appliedIn) != nil {
			anyVersion = false
			aim(served.In(appliedIn))
			return true
		}
		failures, anyVersion = 0, false
		occupied := s.ledger.has(kind)
		s.kinds.mu.Lock()
		defer s.kinds.mu.Unlock()
		w.err, w.idle = nil, !w.wanted && !occupied
		w.settle()
		return !w.idle
	})
}

// statusless reports whether a kind's metadata is all that a holding needs. It is also all that should be read of a Secret.
func statusless(kind object.Kind) bool {
	return kind == object.Secret || kind == object.Kind{Kind: "ConfigMap"}
}

// retire forgets a kind that the member no longer has, and its copies with it.
func (s *session) retire(w *watcher, collection *object.Ref) {
	s.ledger.sweep(collection, nil, "")
	s.kinds.mu.Lock()
	defer s.kinds.mu.Unlock()
	if s.kinds.watchers[collection.GroupKind()] == w {
		delete(s.kinds.watchers, collection.GroupKind())
	}
}

// troubled acts on the end of any of the member's lists and watches, and lets it go on.
func (s *session) troubled(err error) bool {
	if errors.Is(err, kube.ErrRewound) {
		s.end(err)
	} else if kube.Unreachable(err) || apierrors.IsUnauthorized(err) {
		s.suspect.raise()
	}
	return true
}

func (s *session) read(collection *object.Ref, raw []byte) *copies.Object {
	return copies.Read(collection, raw, s.config.HubID)
}

// noteWatched reports whether o is a copy. One that has lost its mark is gone, as far as Swell goes.
func (s *session) noteWatched(o *copies.Object, deleted bool) bool {
	switch was, known := s.ledger.lookUp(o.Ref.Key()); {
	case o.Mark != nil && deleted:
		s.ledger.note(o.Ref, o.ResourceVersion, gone(s.holding(o)), watched)
	case o.Mark != nil:
		s.ledger.note(o.Ref, o.ResourceVersion, s.holding(o), watched)
	case known:
		s.ledger.note(o.Ref, o.ResourceVersion, gone(was.holding()), watched)
	}
	return o.Mark != nil
}
