package wiring

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/infra/disk"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/infra/lease"
	"github.com/swell-io/swell/internal/service/binder"
	"github.com/swell-io/swell/internal/service/bridge"
	"github.com/swell-io/swell/internal/service/courier"
	"github.com/swell-io/swell/internal/service/matcher"
)

type service interface {
	Run(ctx context.Context) error
	// Unready says why the service has not caught up; "" if it has.
	Unready() string
}

// supervise restarts the services whenever one fails or the log is replaced. It leaves a full disk to its caller.
func (p *process) supervise(ctx context.Context) error {
	config := p.Log
	config.MaxBytes = p.Bridge.Retention.Bytes
	if p.NATS.URL == "" {
		config.Spare = func(used uint64) uint64 { return disk.Spare(p.DataDir, used) }
	}
	for {
		var log *eventlog.Log
		config.Former = p.log.Load()
		if err := p.retry(ctx, func() (err error) { log, err = p.open(ctx, config); return err }); err != nil {
			return err
		}
		p.log.Store(log)
		if !p.waits {
			slog.Info("started", "data", p.DataDir, "http", p.url)
			p.waits = true
		}
		err := p.serve(ctx, log)
		if ctx.Err() != nil || isPermanent(err) || disk.IsFull(err) {
			return err
		}
		slog.Warn("starting again", "reason", err)
		p.setUnready(err.Error())
		backoff.Sleep(ctx, time.Second)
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
	catalog := last.GetCatalog()
	if catalog != nil && !catalog.GetSettings().GetDeliver() && p.has(Courier) && !p.has(Bridge) {
		slog.Warn("no work will come until the bridges are given --deliver")
	}
	return log, nil
}

func (p *process) serve(ctx context.Context, log *eventlog.Log) error {
	services, err := p.services(log)
	if err != nil {
		return err
	}
	conn := p.conn
	unready := func() string {
		if !conn.IsConnected() {
			return "NATS is away"
		}
		if refusal, ok := log.OwnRefusal(); ok {
			return refusal.Reason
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
		slog.Error("Swell has stopped writing: silence Karmada's detector, and then run `swell resume`",
			"reason", rival)
	} else if log.Status().Paused {
		slog.Warn("writing to the hub is paused: `swell resume` restarts it")
	}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return log.Watch(ctx) })
	if p.has(Bridge) || p.has(Matcher) {
		group.Go(func() error { return log.ShareRefusals(ctx) })
	}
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
	// No other process uses an embedded NATS, so `swell up` takes its leases without waiting for peers.
	leases := func(role Role) *lease.Group {
		return lease.New(p.conn, log.LeaseSubject(string(role)), p.NATS.URL == "")
	}
	var services []service
	if p.has(Bridge) {
		services = append(services, bridge.New(p.hub.reader, log, leases(Bridge), p.bridgeConfig(shares)))
	}
	if p.has(Matcher) {
		partitions, err := pinnedPartitions(log.Shape, p.Kinds, p.Shards)
		if err != nil {
			return nil, err
		}
		services = append(services, matcher.New(log, leases(Matcher), p.matcherConfig(partitions)))
	}
	if p.has(Binder) {
		services = append(services, binder.New(p.hub.writer, log, p.hub.webhooks, p.binderConfig(shares)))
	}
	if p.has(Courier) {
		services = append(services, courier.New(p.hub.courier, log, leases(Courier), p.courierConfig()))
	}
	return services, nil
}
