package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/swell-io/swell/internal/binder"
	"github.com/swell-io/swell/internal/bridge"
	"github.com/swell-io/swell/internal/courier"
	"github.com/swell-io/swell/internal/eventlog"
	"github.com/swell-io/swell/internal/lease"
	"github.com/swell-io/swell/internal/matcher"
)

type service interface {
	Run(ctx context.Context) error
	// Unready says why the service has not caught up; "" if it has.
	Unready() string
}

// supervise starts the services anew whenever the log is replaced or fails them.
func (p *process) supervise(ctx context.Context, url string) error {
	for config := p.Log; ; {
		var log *eventlog.Log
		if err := p.await(ctx, func() (err error) { log, err = p.open(ctx, config); return err }); err != nil {
			return err
		}
		if config.Former = log; !p.patient {
			slog.Info("started", "data", p.DataDir, "http", url)
			p.patient = true
		}
		err := p.serve(ctx, log)
		if ctx.Err() != nil || hopeless(err) {
			return err
		}
		slog.Warn("starting again", "reason", err)
		p.say(err.Error())
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
}

// open returns the log, unless it is another hub's.
func (p *process) open(ctx context.Context, config eventlog.Config) (*eventlog.Log, error) {
	log, err := eventlog.Open(ctx, p.conn, config)
	if err != nil || p.hub == nil {
		return log, err
	}
	last, err := log.LastCatalog(ctx)
	if err != nil && !errors.Is(err, eventlog.ErrNoEvent) {
		return nil, err
	}
	if err := last.GetCatalog().CheckHub(p.hub.id); err != nil {
		return nil, fmt.Errorf("%w: %w", eventlog.ErrUnfit, err)
	}
	if catalog := last.GetCatalog(); catalog != nil && !catalog.GetSettings().GetDeliver() && p.has(Courier) && !p.has(Bridge) {
		slog.Warn("no work will come until the bridges are given --deliver")
	}
	return log, nil
}

func (p *process) serve(ctx context.Context, log *eventlog.Log) error {
	services, err := p.services(log)
	if err != nil {
		return err
	}
	unready := func() string {
		if !p.conn.IsConnected() {
			return "NATS is away"
		}
		for _, s := range services {
			if why := s.Unready(); why != "" {
				return why
			}
		}
		return ""
	}
	p.unready.Store(&unready)
	if rival := log.Status().Rival; rival != "" {
		slog.Error("Swell has stopped writing: silence Karmada's detector, and then run `swell resume`", "reason", rival)
	} else if log.Status().Paused {
		slog.Warn("writing to the hub is paused: `swell resume` restarts it")
	}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return log.Watch(ctx) })
	for _, s := range services {
		group.Go(func() error { return s.Run(ctx) })
		if m, ok := s.(*matcher.Matcher); ok {
			group.Go(func() error { showProgress(ctx, unready, m.Total); return nil })
		}
	}
	return group.Wait()
}

func (p *process) services(log *eventlog.Log) ([]service, error) {
	shares, err := pinnedShares(log.Shape, p.Kinds)
	if err != nil {
		return nil, err
	}
	// Nobody else is on an embedded NATS, so after a crash `swell up` has its leases back at once.
	leases := func(role Role) *lease.Group {
		return lease.New(p.conn, log.LeaseSubject(string(role)), p.NATS.URL == "")
	}
	var services []service
	if p.has(Bridge) {
		config := p.Bridge
		config.HubID, config.Shares, config.Shadow = p.hub.id, shares, p.Shadow
		services = append(services, bridge.New(p.hub.reader, log, leases(Bridge), config))
	}
	if p.has(Matcher) {
		config := p.Matcher
		config.Dir, config.Holder = filepath.Join(p.DataDir, "index"), p.name
		if config.Partitions, err = pinnedPartitions(log.Shape, p.Kinds, p.Shards); err != nil {
			return nil, err
		}
		services = append(services, matcher.New(log, leases(Matcher), config))
	}
	if p.has(Binder) {
		config := p.Binder
		config.Status = p.Courier.StatusSyncs
		config.Shares = shares
		services = append(services, binder.New(p.hub.writer, log, p.hub.webhooks, config))
	}
	if p.has(Courier) {
		config := p.Courier
		config.HubID = p.hub.id
		services = append(services, courier.New(p.hub.courier, log, leases(Courier), config))
	}
	return services, nil
}
