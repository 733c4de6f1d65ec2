package bridge

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/event"
)

// A catalogLeader does what one bridge does for all: it logs the catalog, begins baselines and trims the log.
type catalogLeader struct {
	*Bridge
	crds          *crdWatch
	catalogs      *catalogBuilder
	logged        event.Entry   // The newest catalog.
	complete      []event.Entry // The records of the complete baselines, the oldest first.
	growth        growth
	room          room
	takeover      *event.Takeover
	takeoverKnown bool // The hub has said whether there is a takeover.
}

// discoveryDelays repeats discovery after a CRD has changed, since the hub's discovery lags behind its CRDs. The cap
// is also the polling period that finds aggregated APIs, which no watch announces.
var discoveryDelays = wait.Backoff{
	Duration: 20 * time.Millisecond, Factor: 4, Cap: 30 * time.Second, Steps: math.MaxInt,
}

func (b *Bridge) lead(ctx context.Context) (err error) {
	k := &catalogLeader{Bridge: b, crds: newCRDWatch(b.hub, b.config.Settings.GetDeliver(), b.requestDiscovery)}
	defer k.report(nil)
	defer forgetLogMetrics()
	k.logged, err = b.log.LastCatalog(ctx)
	if err != nil && !errors.Is(err, eventlog.ErrNoEvent) {
		return err
	}
	k.complete, err = b.log.Baselines(ctx)
	if err != nil {
		return err
	}
	k.catalogs, k.growth = newCatalogBuilder(b.config, k.logged.GetCatalog()), estimate(b.log.Status(), k.complete)

	var background sync.WaitGroup
	defer background.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	background.Go(func() { k.crds.run(ctx) })
	k.crds.awaitFirstList(ctx)
	return k.loop(ctx)
}

func (k *catalogLeader) loop(ctx context.Context) error {
	ready := sync.OnceFunc(func() { k.leases.SetReady(leaderUnit) })
	delays, discovery, tick := discoveryDelays, time.NewTimer(0), time.Tick(time.Second)
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-k.rediscover:
			// Only the first of a burst of changes moves the timer, so that a burst cannot postpone discovery.
			if delays != discoveryDelays {
				delays = discoveryDelays
				discovery.Reset(delays.Duration)
			}
		case <-tick:
			if k.superseded() {
				return nil
			}
			k.followAcceptance(ctx)
			err := k.enforceRetention(ctx)
			if err != nil && ctx.Err() == nil && !errors.Is(err, errSuperseded) {
				errorsTotal.WithLabelValues("trim").Inc()
				slog.Debug("the log's retention could not be enforced", "error", err)
			}
		case <-discovery.C:
			err := k.discover(ctx)
			if errors.Is(err, errSuperseded) {
				return nil
			}
			if errors.Is(err, eventlog.ErrUnfit) || ctx.Err() != nil {
				return err
			}
			delays.Step()
			delay := delays.Duration
			if err != nil {
				delay = min(delay, time.Second)
			} else {
				ready()
			}
			k.report(err)
			discovery.Reset(delay)
		}
	}
}

var errSuperseded = errors.New("a newer catalog has been logged")

// superseded reports whether someone else has logged a catalog: another leader while this process was frozen, or a
// bridge that noticed a restore. This leader's state is then out of date, so it ends. If the bridge still has the
// lease, it starts a new one.
func (k *catalogLeader) superseded() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.catalog.Position > k.logged.Position
}

// discover logs the catalog if it has changed.
func (k *catalogLeader) discover(ctx context.Context) error {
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
	if err := k.verifyHistory(ctx); err != nil {
		return err
	}
	if k.superseded() {
		return errSuperseded
	}
	if err := k.findTakeover(ctx, served); err != nil {
		return err
	}
	k.crds.avoidConversions(served)
	catalog := k.catalogs.next(id, served, k.crds.snapshot())
	catalog.Takeover = k.takeover
	catalog.Baseline, catalog.History = k.logged.GetCatalog().GetBaseline(), k.logged.GetCatalog().GetHistory()
	catalog.Routine = k.logged.GetCatalog().GetRoutine()
	baseline := k.logged.BaselineStart()
	if ofLostLog(k.logged) {
		baseline, catalog.History, catalog.Routine = 0, nil, false
	}
	if ofLostLog(k.logged) || !proto.Equal(catalog, k.logged.GetCatalog()) {
		if err := k.append(ctx, catalog, baseline); err != nil {
			return err
		}
	}
	return served.CheckCRDs()
}

// ofLostLog reports whether a catalog names a position that does not lie before its own. Its leader logged it after
// NATS had lost its data, and before it noticed.
func ofLostLog(e event.Entry) bool {
	c := e.GetCatalog()
	return c != nil && max(c.GetBaseline(), c.GetHistory().GetBegun()) >= e.Position
}

// beginBaseline logs the newest catalog again. A routine baseline is one for which nothing was lost.
func (k *catalogLeader) beginBaseline(ctx context.Context, routine bool) error {
	catalog := proto.CloneOf(k.logged.GetCatalog())
	catalog.Routine = routine
	return k.append(ctx, catalog, 0)
}

// append logs a catalog. With a zero baseline it begins a new one.
func (k *catalogLeader) append(ctx context.Context, catalog *event.Catalog, baseline uint64) error {
	k.catalogWrite.Lock()
	defer k.catalogWrite.Unlock()
	if k.superseded() {
		return errSuperseded
	}
	catalog = proto.CloneOf(catalog)
	catalog.Baseline = baseline
	position, err := k.log.Append(ctx, catalog.Event())
	if err == nil {
		k.logged = event.Entry{Event: catalog.Event(), Position: position}
	}
	return err
}

// report counts a failed discovery, and logs it unless it repeats the last. Nil clears it.
func (k *catalogLeader) report(err error) {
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
