package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/service/agent/copies"
)

const (
	// listers is how many of a member's kinds are listed at once, by default.
	listers = 8
	// stall is how long a list may yield nothing before the others go on without it.
	stall = 15 * time.Second
	// toleratedFailures is how many failures in a row it takes for a kind to count as unreadable.
	toleratedFailures = 3
)

// watches keeps the cache up to date. It has a watcher for each kind that has been looked at.
type watches struct {
	member    *member
	discovery *discovery
	cache     *copyCache
	// start runs a goroutine that the session waits for.
	start func(func())
	// listers is how many kinds are listed at once.
	listers int

	mu      sync.Mutex
	byScope map[scope]*watcher
}

// A watcher lists one kind's copies, and goes on to watch them if that is of any use.
//
//	State     Input                                         Next state
//	listing   the list has copies, or work wants the kind   watching
//	listing   the list has none                             idle: it stops, and the next work starts another watcher
//	any       a refusal, a stall or repeated failures       failing: err is set, and it goes on trying
//	failing   a list succeeds                               watching or idle
//	any       the member no longer serves the kind          removed, with the kind's copies
type watcher struct {
	stop    context.CancelFunc
	stopped chan struct{}
	// listed is closed, by markListed, once the first list has succeeded or failed.
	listed     chan struct{}
	markListed func()
	visits     atomic.Int64

	// These are guarded by watches.mu.
	version      string
	wanted, idle bool
	err          error
	failedAt     time.Time
}

// servesWork is false for a watcher that keeps failing, so that work does not sit out its long pauses.
func (w *watcher) servesWork(version string) bool {
	return !w.idle && w.version == version && (w.err == nil || time.Since(w.failedAt) < time.Second)
}

// unread returns the kinds and groups whose copies are not known, in order, and an error that is not a refusal.
func (ws *watches) unread() (names []string, err error) {
	for _, group := range ws.discovery.served().FailedGroups {
		names = append(names, "*."+group)
	}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for s, w := range ws.byScope {
		if w.err != nil {
			names = append(names, s.kind.String())
		}
		if w.err != nil && !apierrors.IsForbidden(w.err) {
			err = fmt.Errorf("cannot list the kind %s: %w", s.kind, w.err)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// isEvent reports whether a kind is one of those that are never copies and cost the most to list.
func isEvent(kind object.Kind) bool {
	return kind.Kind == "Event" && (kind.Group == "" || kind.Group == "events.k8s.io")
}

// listNewKinds looks for copies among the kinds that have not been looked at.
func (ws *watches) listNewKinds(ctx context.Context) {
	var group errgroup.Group
	group.SetLimit(ws.listers)
	for _, kind := range ws.discovery.served().Kinds {
		for _, part := range ws.member.within(kind.Collection, kind.Namespaced) {
			if !isEvent(part.GroupKind()) {
				group.Go(func() error { return ws.awaitList(ctx, ws.watcher(ctx, part, false)) })
			}
		}
	}
	_ = group.Wait() // Each watcher keeps its own error.
}

// watchForWork returns once a kind's copies have been listed. They are watched from then on, in that version.
func (ws *watches) watchForWork(ctx context.Context, collection *object.Ref) error {
	if err := ws.awaitList(ctx, ws.watcher(ctx, collection, true)); err != nil {
		return fmt.Errorf("cannot list %s in the member: %w", collection.GetResource(), err)
	}
	return nil
}

func (ws *watches) awaitList(ctx context.Context, w *watcher) error {
	for visits := int64(0); ; visits = w.visits.Load() {
		select {
		case <-w.listed:
			ws.mu.Lock()
			defer ws.mu.Unlock()
			return w.err
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(stall):
			if w.visits.Load() == visits {
				ws.fail(w, errors.New("the list does not end"))
			}
		}
	}
}

// watcher returns the kind's watcher, and starts one if need be.
func (ws *watches) watcher(ctx context.Context, collection *object.Ref, forWork bool) *watcher {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	s := ws.cache.scopeOf(collection.Key())
	old := ws.byScope[s]
	if old != nil && (!forWork || old.servesWork(collection.GetVersion())) {
		old.wanted = old.wanted || forWork
		return old
	}
	w := &watcher{
		version: collection.GetVersion(), wanted: forWork, listed: make(chan struct{}), stopped: make(chan struct{}),
	}
	w.markListed = sync.OnceFunc(func() { close(w.listed) })
	if old != nil {
		w.err, w.failedAt = old.err, time.Now()
	}
	ws.byScope[s] = w
	ctx, w.stop = context.WithCancel(ctx)
	ws.start(func() {
		defer close(w.stopped)
		defer w.markListed()
		defer w.stop()
		if old != nil {
			old.stop()
			<-old.stopped
		}
		loop := &watchLoop{watches: ws, watcher: w, scope: s, anyVersion: !forWork}
		loop.aim(collection)
		loop.follower.Run(ctx, ws.member.Client, 2*time.Minute, func(err error) bool { return loop.stepped(ctx, err) })
	})
	return w
}

func (ws *watches) fail(w *watcher, err error) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w.err, w.failedAt = err, time.Now()
	w.markListed()
}

// A watchLoop is what only a watcher's own goroutine touches.
type watchLoop struct {
	watches  *watches
	watcher  *watcher
	scope    scope
	follower kube.Follower
	failures int
	// anyVersion lets it go over to appliedIn, the version in which the copies were applied,
	// since their status is read in that.
	anyVersion bool
	appliedIn  string
}

// aim has the follower start again, with a list of a collection.
func (l *watchLoop) aim(collection *object.Ref) {
	ws := l.watches
	ws.mu.Lock()
	defer ws.mu.Unlock()
	collection = collection.At(l.scope.namespace, "")
	l.watcher.version = collection.GetVersion()
	l.follower = kube.Follower{
		Query: kube.Query{
			Collection: collection, Labels: copies.Selector(ws.member.hubID, ws.member.formerHubs...),
			MetadataOnly: copies.MetadataOnly(collection.GroupKind()) && ws.member.originals == nil,
		},
		Visit:  func(_ object.Key, raw []byte, deleted bool) { l.visit(ws.member.read(collection, raw), deleted) },
		Listed: func(seen map[object.Key]bool, version string) { ws.cache.endList(collection, seen, version) },
	}
}

// visit counts a copy that has lost its mark as gone.
func (l *watchLoop) visit(o *copies.Object, deleted bool) {
	cache, member := l.watches.cache, l.watches.member
	l.watcher.visits.Add(1)
	switch was, known := cache.lookUp(o.Ref.Key()); {
	case o.Mark != nil && deleted:
		cache.note(o.Ref, o.ResourceVersion, gone(member.observe(o)), watched)
	case o.Mark != nil:
		cache.note(o.Ref, o.ResourceVersion, member.observe(o), watched)
	case known:
		cache.note(o.Ref, o.ResourceVersion, gone(was.observed()), watched)
	}
	if o.Mark != nil && l.anyVersion {
		l.appliedIn = copies.AppliedVersion(o.Raw)
	}
}

// stepped takes in how a list or a watch ended, and reports whether to go on.
func (l *watchLoop) stepped(ctx context.Context, err error) bool {
	if err != nil {
		return l.failed(ctx, err)
	}
	ws, w, collection := l.watches, l.watcher, l.follower.Collection
	served, _ := ws.discovery.served().Find(collection.GroupKind())
	if l.anyVersion && l.appliedIn != collection.GetVersion() && served.In(l.appliedIn) != nil {
		l.anyVersion = false
		l.aim(served.In(l.appliedIn))
		return true
	}
	l.failures, l.anyVersion = 0, false
	hasCopies := ws.cache.has(collection)
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w.err, w.idle = nil, !w.wanted && !hasCopies
	w.markListed()
	return !w.idle
}

func (l *watchLoop) failed(ctx context.Context, err error) (goOn bool) {
	member := l.watches.member
	if apierrors.IsNotFound(err) {
		if served := l.followKind(ctx); !served {
			return false
		}
	}
	l.failures++
	switch refused := apierrors.IsForbidden(err); {
	case !refused && l.failures < toleratedFailures:
	case !refused && member.ping(ctx) != nil:
		member.suspect.Raise() // It is not the kind that is at fault.
	default:
		slog.Debug("a member's kind cannot be read", "kind", l.follower.Collection.GroupKind(), "error", err)
		l.watches.fail(l.watcher, err)
	}
	member.noteError(err)
	return true
}

// followKind looks for a collection that was not found, and goes over to another version if there is one.
// It reports false if the kind is gone, and then forgets it and its copies.
func (l *watchLoop) followKind(ctx context.Context) (served bool) {
	ws, collection, kind := l.watches, l.follower.Collection, l.follower.Collection.GroupKind()
	if err := ws.discovery.refresh(ctx); err != nil {
		return true
	}
	now, found := ws.discovery.served().Find(kind)
	if found && now.In(collection.GetVersion()) == nil {
		l.aim(now.Collection)
	}
	if found || slices.Contains(ws.discovery.served().FailedGroups, kind.Group) {
		return true
	}
	ws.cache.endList(collection, nil, "")
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.byScope[l.scope] == l.watcher {
		delete(ws.byScope, l.scope)
	}
	return false
}
