// Package bridge logs what the hub holds: an informer for every kind, without the cache.
//
// Policies and rules are listed on every start, before any template is logged, since a resumed
// watch never says that it has caught up. Other kinds resume from their position in the log, and
// are listed only where the hub no longer has that history or a matcher reports a gap.
package bridge

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/eventlog"
	"github.com/swell-io/swell/internal/kube"
	"github.com/swell-io/swell/internal/object"
)

// Config holds what the bridge logs beside the hub's objects.
type Config struct {
	Settings *event.Settings
	Skipped  SkippedAPIs
}

// A Bridge runs once.
type Bridge struct {
	hub    *kube.Client
	log    *eventlog.Log
	config Config

	crds     *definitions
	catalogs *cataloger
	logged   event.Entry   // The newest catalog in the log.
	poked    chan struct{} // The kinds may have changed.

	mu        sync.Mutex
	followers map[object.Kind]*follower
	problem   string
}

// New returns a bridge from a hub to a log.
func New(hub *kube.Client, log *eventlog.Log, config Config) *Bridge {
	b := &Bridge{
		hub: hub, log: log, config: config, poked: make(chan struct{}, 1),
		followers: map[object.Kind]*follower{}, problem: "the hub's kinds have not been discovered yet",
	}
	b.crds = newDefinitions(hub, b.poke)
	return b
}

// Discovery lags behind a CRD's change, so it is repeated, ever more slowly. The slowest finds aggregated APIs.
const (
	firstDiscovery   = 20 * time.Millisecond
	slowestDiscovery = 30 * time.Second
)

// Run logs until ctx is done. Any other error means that the log cannot be used.
func (b *Bridge) Run(ctx context.Context) error {
	var background sync.WaitGroup
	defer background.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer b.stop(func(*follower) bool { return true })

	gaps, err := b.log.Gaps(ctx)
	if err != nil {
		return err
	}
	if b.logged, err = b.log.LastCatalog(ctx); err != nil && !errors.Is(err, eventlog.ErrNoEvent) {
		return err
	}
	b.catalogs = newCataloger(b.config, b.logged.GetCatalog())
	background.Go(func() { b.crds.follow(ctx) })
	b.crds.await(ctx)

	wait, timer := firstDiscovery, time.NewTimer(0)
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case gap := <-gaps:
			b.mend(gap)
		case <-b.poked:
			if wait > firstDiscovery {
				wait = firstDiscovery
				timer.Reset(wait)
			}
		case <-timer.C:
			err := b.refresh(ctx)
			if errors.Is(err, eventlog.ErrUnfit) {
				return err
			}
			if wait = min(wait*4, slowestDiscovery); err != nil {
				wait = min(wait, time.Second)
			}
			b.report(ctx, err)
			timer.Reset(wait)
		}
	}
}

func (b *Bridge) poke() {
	select {
	case b.poked <- struct{}{}:
	default:
	}
}

// refresh logs the catalog if it has changed, and follows exactly the kinds that it names.
func (b *Bridge) refresh(ctx context.Context) error {
	served, err := b.hub.Discover(ctx)
	if err != nil {
		return err
	}
	before := b.logged.GetCatalog()
	id, err := b.hub.ID(ctx)
	if err != nil {
		return err
	}
	if id != "" && before.GetHub() != "" && id != before.GetHub() {
		return fmt.Errorf("%w: it belongs to another hub: give each hub its own --data-dir or --nats-prefix", eventlog.ErrUnfit)
	}
	catalog := b.catalogs.next(id, served, b.crds.snapshot())
	watched := watchedBy(catalog)
	b.stop(func(f *follower) bool { return !proto.Equal(f.collection, watched[f.collection.GroupKind()]) })
	if !proto.Equal(before, catalog) {
		position, err := b.log.Append(ctx, catalog.Event())
		if err != nil {
			return err
		}
		b.logged = event.Entry{Event: catalog.Event(), Position: position}
	}
	b.start(ctx, watched, watchedBy(before))
	return served.CheckCRDs()
}

func watchedBy(c *event.Catalog) map[object.Kind]*object.Ref {
	watched := map[object.Kind]*object.Ref{}
	for _, r := range c.GetResources() {
		if r.Watched() {
			watched[r.Kind()] = r.GetRef()
		}
	}
	return watched
}

// start follows the kinds that have no follower. Only those that the log already knew may resume.
func (b *Bridge) start(ctx context.Context, watched, known map[object.Kind]*object.Ref) {
	b.mu.Lock()
	defer b.mu.Unlock()
	var first, rest []*follower
	for kind, collection := range watched {
		if b.followers[kind] != nil {
			continue
		}
		f := newFollower(b.hub, b.log, collection, b.poke)
		b.followers[kind] = f
		if api.IsInput(kind) && !api.IsBinding(kind) {
			first = append(first, f)
		} else {
			f.resume = proto.Equal(collection, known[kind])
			rest = append(rest, f)
		}
	}
	for _, f := range first {
		f.start(ctx, nil)
	}
	for _, f := range rest {
		f.start(ctx, first)
	}
}

func (b *Bridge) stop(which func(*follower) bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	var stopping []*follower
	for kind, f := range b.followers {
		if which(f) {
			f.cancel()
			stopping = append(stopping, f)
			delete(b.followers, kind)
		}
	}
	for _, f := range stopping {
		<-f.done
	}
}

// mend logs again what a matcher should have read and has not.
func (b *Bridge) mend(gap eventlog.Gap) {
	if len(gap.Kinds) == 0 && b.logged.Event != nil && b.logged.Position <= gap.Position {
		slog.Warn("a matcher lacks the start of the log; listing everything again")
		b.stop(func(*follower) bool { return true })
		b.logged = event.Entry{}
		b.poke()
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, kind := range gap.Kinds {
		if f := b.followers[kind]; f != nil {
			f.reportGap(gap.Position)
		}
	}
}

// report says once what is wrong, and when it is over.
func (b *Bridge) report(ctx context.Context, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case ctx.Err() != nil:
	case err == nil && b.problem != "":
		slog.Info("the bridge follows the hub", "kinds", len(b.followers))
		b.problem = ""
	case err != nil && b.problem != err.Error():
		slog.Warn("the bridge is waiting", "reason", err)
		errorsTotal.WithLabelValues("discovery").Inc()
		b.problem = err.Error()
	}
}

// Unready says why the log is behind the hub; "" if every kind is followed or is known to be unreadable.
func (b *Bridge) Unready() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	var listing []string
	for kind, f := range b.followers {
		if !f.hasSettled() {
			listing = append(listing, kind.String())
		}
	}
	if b.problem != "" || listing == nil {
		return b.problem
	}
	return fmt.Sprintf("kinds left to list: %d, among them %s", len(listing), slices.Min(listing))
}
