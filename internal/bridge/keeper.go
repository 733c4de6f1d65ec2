package bridge

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/eventlog"
)

// A keeper does what one bridge does for all: it logs the catalog, begins baselines and trims the log.
type keeper struct {
	*Bridge
	crds     *definitions
	catalogs *cataloger
	logged   event.Entry   // The newest catalog.
	complete []event.Entry // The records of the complete baselines, the oldest first.
	growth   growth
	takeover *event.Takeover
	looked   bool // The hub has said whether there is a takeover.
}

// Discovery lags behind a CRD's change, so it is repeated, ever more slowly. The slowest finds aggregated APIs.
const (
	firstDiscovery   = 20 * time.Millisecond
	slowestDiscovery = 30 * time.Second
)

func (b *Bridge) keep(ctx context.Context) (err error) {
	k := &keeper{Bridge: b, crds: newDefinitions(b.hub, b.poke)}
	defer k.report(nil)
	defer forgetLogMetrics()
	if k.logged, err = b.log.LastCatalog(ctx); err != nil && !errors.Is(err, eventlog.ErrNoEvent) {
		return err
	}
	if k.complete, err = b.log.Baselines(ctx); err != nil {
		return err
	}
	k.catalogs, k.growth = newCataloger(b.config, k.logged.GetCatalog()), estimate(b.log.Status(), k.complete)

	var background sync.WaitGroup
	defer background.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	background.Go(func() { k.crds.follow(ctx) })
	k.crds.await(ctx)
	return k.loop(ctx)
}

func (k *keeper) loop(ctx context.Context) error {
	ready := sync.OnceFunc(func() { k.leases.SetReady(keeperUnit) })
	wait, discovery, tending := firstDiscovery, time.NewTimer(0), time.Tick(time.Second)
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-k.poked:
			if wait > firstDiscovery {
				wait = firstDiscovery
				discovery.Reset(wait)
			}
		case <-tending:
			if k.overtaken() {
				return nil
			}
			k.followAcceptance(ctx)
			if err := k.tend(ctx); err != nil && ctx.Err() == nil {
				errorsTotal.WithLabelValues("trim").Inc()
				slog.Debug("the log could not be tended", "error", err)
			}
		case <-discovery.C:
			err := k.discover(ctx)
			if errors.Is(err, eventlog.ErrUnfit) || ctx.Err() != nil {
				return err
			}
			if wait = min(wait*4, slowestDiscovery); err != nil {
				wait = min(wait, time.Second)
			} else {
				ready()
			}
			k.report(err)
			discovery.Reset(wait)
		}
	}
}

// overtaken reports whether another keeper has logged a catalog, as happens while this one is frozen.
// What this one knows is then out of date, so it ends, and its lease brings a fresh one.
func (k *keeper) overtaken() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.catalog.Position > k.logged.Position
}

// discover logs the catalog if it has changed.
func (k *keeper) discover(ctx context.Context) error {
	served, err := k.hub.Discover(ctx)
	if err != nil {
		return err
	}
	id, err := k.hub.ID(ctx)
	if err != nil {
		return err
	}
	if err := k.logged.GetCatalog().CheckHub(id); err != nil {
		return fmt.Errorf("%w: %w", eventlog.ErrUnfit, err)
	}
	if err := k.findTakeover(ctx, served); err != nil {
		return err
	}
	catalog := k.catalogs.next(id, served, k.crds.snapshot())
	catalog.Takeover = k.takeover
	if catalog.Baseline = k.logged.GetCatalog().GetBaseline(); !proto.Equal(catalog, k.logged.GetCatalog()) {
		if err := k.append(ctx, catalog, k.logged.BaselineStart()); err != nil {
			return err
		}
	}
	return served.CheckCRDs()
}

// append logs a catalog. With a zero baseline it begins a new one.
func (k *keeper) append(ctx context.Context, catalog *event.Catalog, baseline uint64) error {
	catalog = proto.CloneOf(catalog)
	catalog.Baseline = baseline
	position, err := k.log.Append(ctx, catalog.Event())
	if err == nil {
		k.logged = event.Entry{Event: catalog.Event(), Position: position}
	}
	return err
}

// report says once what is wrong.
func (k *keeper) report(err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case err == nil:
		k.problem = ""
	case k.problem != err.Error():
		slog.Warn("the bridge is waiting", "reason", err)
		k.problem = err.Error()
		fallthrough
	default:
		errorsTotal.WithLabelValues("discovery").Inc()
	}
}
