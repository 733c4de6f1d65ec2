// Package bridge logs what the hub holds: an informer for every kind, without the cache.
//
// Bridges share the kinds by lease. One of them is also the keeper, which logs the catalog and
// trims the log; the others learn the kinds from the log.
//
// Policies and rules are listed on every start, before any template is logged, since a resumed
// watch never says that it has caught up. Other kinds resume from their position in the log, and
// are listed only for a baseline, where the hub no longer has that history, or to mend a gap.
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

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/eventlog"
	"github.com/swell-io/swell/internal/kube"
	"github.com/swell-io/swell/internal/lease"
	"github.com/swell-io/swell/internal/object"
)

// Config says what a bridge logs.
type Config struct {
	// HubID is that of the bridge's own hub, if it could be read.
	HubID string
	// Shares are the kinds that this bridge may take. Only one that takes the rest may be the keeper.
	Shares []event.Share
	// Shadow has the matchers decide no write. It needs only the right to read.
	Shadow bool

	// The rest counts only while it is the keeper.
	Settings  *event.Settings
	Skipped   SkippedAPIs
	Retention Retention
}

// keeperUnit is the keeper's lease. That of a kind is its name and version.
const keeperUnit = "catalog"

func unitOf(collection *object.Ref) string {
	return collection.GroupKind().String() + "/" + collection.GetVersion()
}

// primary reports whether templates may be logged only once kind has been listed.
func primary(kind object.Kind) bool { return api.IsInput(kind) && !api.IsBinding(kind) }

// A Bridge runs once.
type Bridge struct {
	hub    *kube.Client
	log    *eventlog.Log
	leases *lease.Group
	config Config

	throwawayKey []byte // For Secrets' digests, in a shadow that cannot have the hub's.

	poked    chan struct{} // The hub's kinds may have changed.
	baseline atomic.Uint64 // The position of the newest.
	complain rate.Sometimes

	mu        sync.Mutex
	catalog   event.Entry            // The newest, whoever logged it.
	watched   map[string]*object.Ref // By unit. Nil until there is a catalog.
	followers map[string]*follower
	problem   string // The keeper's.
	refusal   error  // The log's last.
	refusedAt time.Time
}

// New returns a bridge from a hub to a log.
func New(hub *kube.Client, log *eventlog.Log, leases *lease.Group, config Config) *Bridge {
	showMetrics()
	return &Bridge{
		hub: hub, log: log, leases: leases, config: config, throwawayKey: []byte(rand.Text()),
		poked: make(chan struct{}, 1), followers: map[string]*follower{}, complain: rate.Sometimes{Interval: time.Minute},
	}
}

// Run logs until ctx is done or the log cannot be used.
func (b *Bridge) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return b.listen(ctx) })
	group.Go(func() error {
		return b.leases.Run(ctx, func(ctx context.Context, unit string) error {
			if unit == keeperUnit {
				return b.keep(ctx)
			}
			b.follow(ctx, unit)
			return nil
		})
	})
	return group.Wait()
}

// listen learns the kinds from the log, and passes on to each follower what concerns it.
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
	for err = b.adopt(last); err == nil; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case gap := <-gaps:
			for _, kind := range gap.Kinds {
				b.tell(kind, func(f *follower) { f.gap.Store(max(f.gap.Load(), gap.Position)) })
			}
		case item := <-feed.C:
			if e := item.Value; item.Err != nil {
				err = item.Err
			} else if e.GetCatalog() == nil {
				b.tell(e.Ref().GroupKind(), func(f *follower) { f.newest.Store(e.Position) })
			} else if e.Position > last.Position {
				err = b.adopt(e)
			}
		}
	}
	return err
}

func (b *Bridge) tell(kind object.Kind, news func(*follower)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, f := range b.followers {
		if f.collection.GroupKind() == kind {
			news(f)
			f.nudge()
		}
	}
}

// adopt asks for the kinds of a catalog, which may be none.
func (b *Bridge) adopt(e event.Entry) error {
	if err := e.GetCatalog().CheckHub(b.config.HubID); err != nil {
		return fmt.Errorf("%w: %w", eventlog.ErrUnfit, err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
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
		units = append(units, keeperUnit)
	}
	b.leases.Want(units)
	for _, f := range b.followers {
		f.nudge()
	}
	return nil
}

func (b *Bridge) takes(kind object.Kind) bool {
	return slices.ContainsFunc(b.config.Shares, func(s event.Share) bool { return s.Has(kind) })
}

// follow logs one kind for as long as the lease lasts.
func (b *Bridge) follow(ctx context.Context, unit string) {
	b.mu.Lock()
	f := &follower{Bridge: b, collection: b.watched[unit], nudged: make(chan struct{}, 1), settle: sync.OnceFunc(func() { b.leases.SetReady(unit) })}
	if f.collection == nil {
		b.mu.Unlock()
		return // It has just left the catalog.
	}
	b.followers[unit] = f
	b.mu.Unlock()
	kindsHeld.WithLabelValues().Inc()
	defer func() {
		kindsHeld.WithLabelValues().Dec()
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.followers, unit)
	}()

	for waitsFor, news := b.prerequisite(f.collection.GroupKind()); waitsFor != ""; waitsFor, news = b.prerequisite(f.collection.GroupKind()) {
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
	units := []string{keeperUnit}
	b.mu.Lock()
	for unit, collection := range b.watched {
		if !primary(kind) && primary(collection.GroupKind()) {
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

func (b *Bridge) poke() {
	select {
	case b.poked <- struct{}{}:
	default:
	}
}

// refused raises the alarm about a log that takes no events.
func (b *Bridge) refused(err error) {
	errorsTotal.WithLabelValues("append").Inc()
	b.complain.Do(func() { slog.Error("the bridge waits for NATS, which is away or out of room", "error", err) })
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refusal, b.refusedAt = err, time.Now()
}

// Unready says why the log is behind the hub; "" if each of this bridge's kinds is followed or is known to be unreadable.
func (b *Bridge) Unready() string {
	_, settled := b.leases.Share()
	b.mu.Lock()
	defer b.mu.Unlock()
	listing := slices.DeleteFunc(slices.Collect(maps.Keys(b.followers)), func(unit string) bool {
		ready, _ := b.leases.Ready(unit)
		return ready
	})
	kept, _ := b.leases.Ready(keeperUnit)
	switch {
	case b.problem != "":
		return b.problem
	case time.Since(b.refusedAt) < slowestRetry+5*time.Second && b.log.Status().Events.Newest.Before(b.refusedAt):
		return b.refusal.Error()
	case b.watched == nil || !kept:
		return "no bridge has logged the hub's kinds yet"
	case !settled:
		return "the kinds are being shared out"
	case len(listing) > 0:
		return fmt.Sprintf("kinds left to list: %d, among them %s", len(listing), slices.Min(listing))
	}
	return ""
}
