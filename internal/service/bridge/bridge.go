// Package bridge logs what the hub holds: an informer for every kind, without the cache.
//
// Bridges share the kinds by lease. One of them is also the catalog leader, which logs the hub's kinds and trims the
// log; the others learn the kinds from the log.
//
// Policies and interpreter rules are listed on every start, before any template is logged, since a resumed watch never
// says that it has caught up. Other kinds resume from the resourceVersion in the log. They are listed only for a new
// baseline, after 410 Gone, or when a matcher reports missing events.
//
// Before each list and watch, a bridge checks that the hub still has the history that is in the log. If the hub was
// restored from a backup, it begins a new baseline.
package bridge

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/lease"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/model/skip"
)

// Config says what a bridge logs.
type Config struct {
	// HubID is that of the bridge's own hub, if it could be read.
	HubID string
	// Shares are the kinds that this bridge may take. To lead, it must take the kinds that are not dedicated.
	Shares []event.Share
	// Shadow has the matchers decide no write. It needs only the right to read.
	Shadow bool

	// These fields are used only while this bridge is the catalog leader.
	Settings  *event.Settings
	Skipped   skip.APIs
	Retention Retention
}

// leaderUnit names the catalog leader's lease. A kind's lease is named by unitOf.
const leaderUnit = "catalog"

func unitOf(collection *object.Ref) string {
	return collection.GroupKind().String() + "/" + collection.GetVersion()
}

// listedFirst reports whether templates may be logged only once kind has been listed.
func listedFirst(kind object.Kind) bool { return api.IsInput(kind) && !api.IsState(kind) }

// A Bridge runs once.
type Bridge struct {
	hub    *kube.Client
	log    *eventlog.Log
	leases *lease.Group
	config Config

	throwawayKey []byte // For Secrets' digests, in a shadow that cannot have the hub's.

	rediscover chan struct{} // The hub's kinds may have changed.
	baseline   atomic.Uint64 // The log position of the newest baseline.
	warnLimit  rate.Sometimes

	witnesses      *witnesses
	historyCheck   historyCheck
	checkWarnLimit rate.Sometimes
	overwritten    atomic.Pointer[event.History] // One that a later catalog lacks.
	loadedUpTo     uint64                        // The last position whose witnesses were loaded at the start.
	catalogWrite   sync.Mutex                    // Held from reading the newest catalog until the next is logged.

	mu          sync.Mutex
	catalog     event.Entry            // The newest, whoever logged it.
	watched     map[string]*object.Ref // By unit. Nil until there is a catalog.
	watchers    map[string]*kindWatcher
	problem     string // What the catalog leader waits for.
	appendErr   error  // The last failure to append to the log.
	appendErrAt time.Time
}

// New returns a bridge from a hub to a log.
func New(hub *kube.Client, log *eventlog.Log, leases *lease.Group, config Config) *Bridge {
	showMetrics()
	return &Bridge{
		hub: hub, log: log, leases: leases, config: config, throwawayKey: []byte(rand.Text()),
		rediscover: make(chan struct{}, 1), watchers: map[string]*kindWatcher{},
		warnLimit: rate.Sometimes{Interval: time.Minute}, checkWarnLimit: rate.Sometimes{Interval: time.Minute},
		witnesses: newWitnesses(), historyCheck: historyCheck{turn: make(chan struct{}, 1)},
	}
}

// Run logs until ctx is done or the log cannot be used.
func (b *Bridge) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return b.listen(ctx) })
	group.Go(func() error {
		return b.leases.Run(ctx, func(ctx context.Context, unit string) error {
			if unit == leaderUnit {
				return b.lead(ctx)
			}
			b.follow(ctx, unit)
			return nil
		})
	})
	return group.Wait()
}

// listen learns the kinds from the log, and passes on to each kindWatcher what concerns it.
func (b *Bridge) listen(ctx context.Context) error {
	gaps, err := b.log.Gaps(ctx)
	if err != nil {
		return err
	}
	feed, err := b.log.FollowEvents(ctx, eventlog.OfEpochs(), b.log.Status().Events.Last)
	if err != nil {
		return err
	}
	last, err := b.log.LastCatalog(ctx)
	if err != nil && !errors.Is(err, eventlog.ErrNoEvent) {
		return err
	}
	if err := b.loadWitnesses(ctx, last.GetCatalog()); err != nil {
		return err
	}
	var verifier sync.WaitGroup
	defer verifier.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	verifier.Go(func() { b.keepVerifying(ctx) })

	for err = b.useCatalog(last); err == nil; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case gap := <-gaps:
			for _, kind := range gap.Kinds {
				b.notify(kind, func(f *kindWatcher) { f.gap.Store(max(f.gap.Load(), gap.Position)) })
			}
		case item := <-feed.C:
			if e := item.Value; item.Err != nil {
				err = item.Err
			} else if e.GetCatalog() == nil {
				b.notify(e.Ref().GroupKind(), func(f *kindWatcher) { f.newest.Store(e.Position) })
			} else if e.Position > last.Position {
				err = b.useCatalog(e)
			}
		}
	}
	return err
}

func (b *Bridge) notify(kind object.Kind, update func(*kindWatcher)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, f := range b.watchers {
		if f.collection.GroupKind() == kind {
			update(f)
			f.wake()
		}
	}
}

// useCatalog asks for the leases of a catalog's kinds. The entry is empty if no catalog has been logged yet.
func (b *Bridge) useCatalog(e event.Entry) error {
	if err := e.GetCatalog().CheckHub(b.config.HubID); err != nil {
		return fmt.Errorf("%w: %w", eventlog.ErrUnfit, err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if e.Position < b.catalog.Position {
		return nil // beginHistory was ahead of listen.
	}
	if known := b.catalog.GetCatalog().GetHistory(); e.GetCatalog().GetHistory().GetBegun() < known.GetBegun() {
		b.overwritten.Store(known)
	}
	b.witnesses.enter(e.GetCatalog())
	setRestored(e.GetCatalog().GetHistory())
	if e.GetCatalog() != nil {
		b.catalog, b.watched = e, map[string]*object.Ref{}
	}
	b.baseline.Store(e.BaselineStart())
	var units []string
	for _, r := range e.GetCatalog().GetResources() {
		if !r.Watched() {
			continue
		}
		b.watched[unitOf(r.GetRef())] = r.GetRef()
		if b.takes(r.Kind()) {
			units = append(units, unitOf(r.GetRef()))
		}
	}
	if b.takes(api.PropagationPolicy) {
		units = append(units, leaderUnit)
	}
	b.leases.Want(units)
	for _, f := range b.watchers {
		f.wake()
	}
	return nil
}

// historyBegun returns the position before which epochs may be of a history that the hub has lost.
func (b *Bridge) historyBegun() uint64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.catalog.GetCatalog().GetHistory().GetBegun()
}

func (b *Bridge) isBaselineRoutine() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.catalog.GetCatalog().GetRoutine()
}

func (b *Bridge) takes(kind object.Kind) bool {
	return slices.ContainsFunc(b.config.Shares, func(s event.Share) bool { return s.Has(kind) })
}

// follow logs one kind for as long as the lease lasts.
func (b *Bridge) follow(ctx context.Context, unit string) {
	b.mu.Lock()
	f := &kindWatcher{
		Bridge: b, collection: b.watched[unit], woken: make(chan struct{}, 1),
		setReady: sync.OnceFunc(func() { b.leases.SetReady(unit) }),
	}
	if f.collection == nil {
		b.mu.Unlock()
		return // It has just left the catalog.
	}
	b.watchers[unit] = f
	b.mu.Unlock()
	kindsOwned.WithLabelValues().Inc()
	defer func() {
		kindsOwned.WithLabelValues().Dec()
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.watchers, unit)
	}()

	for {
		waitsFor, news := b.prerequisite(f.collection.GroupKind())
		if waitsFor == "" {
			break
		}
		select {
		case <-news:
		case <-ctx.Done():
			return
		}
	}
	f.run(ctx)
}

// prerequisite returns a unit that has to be ready before kind is logged; "" if none is left.
func (b *Bridge) prerequisite(kind object.Kind) (unit string, news <-chan struct{}) {
	units := []string{leaderUnit}
	b.mu.Lock()
	for unit, collection := range b.watched {
		if !listedFirst(kind) && listedFirst(collection.GroupKind()) {
			units = append(units, unit)
		}
	}
	b.mu.Unlock()
	for _, unit := range units {
		if ready, news := b.leases.Ready(unit); !ready {
			return unit, news
		}
	}
	return "", nil
}

func (b *Bridge) requestDiscovery() {
	select {
	case b.rediscover <- struct{}{}:
	default:
	}
}

// appendFailed reports, in the metrics, the process's log and Unready, that NATS takes no events.
func (b *Bridge) appendFailed(err error) {
	errorsTotal.WithLabelValues("append").Inc()
	b.warnLimit.Do(func() { slog.Error("the bridge waits for NATS, which is away or out of room", "error", err) })
	b.mu.Lock()
	defer b.mu.Unlock()
	b.appendErr, b.appendErrAt = err, time.Now()
}

// Unready says why the log is behind the hub. It returns "" if each of this bridge's kinds is being watched or is
// known to be unreadable.
func (b *Bridge) Unready() string {
	_, settled := b.leases.Share()
	b.mu.Lock()
	defer b.mu.Unlock()
	listing := slices.DeleteFunc(slices.Collect(maps.Keys(b.watchers)), func(unit string) bool {
		ready, _ := b.leases.Ready(unit)
		return ready
	})
	cataloged, _ := b.leases.Ready(leaderUnit)
	appendFailing := time.Since(b.appendErrAt) < maxRetryDelay+5*time.Second &&
		b.log.Status().Events.Newest.Before(b.appendErrAt)
	switch {
	case b.problem != "":
		return b.problem
	case appendFailing:
		return b.appendErr.Error()
	case b.watched == nil || !cataloged:
		return "no bridge has logged the hub's kinds yet"
	case !settled:
		return "the kinds are being shared out"
	case len(listing) > 0:
		return fmt.Sprintf("kinds left to list: %d, among them %s", len(listing), slices.Min(listing))
	}
	return ""
}
