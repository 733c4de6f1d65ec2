package process

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/infra/lease"
)

// supervise restarts the services whenever one fails or the log is replaced. It leaves a full disk to its caller.
// Spare is how large the log may grow on its disk, or nil if that is not known.
func (p *Process) supervise(ctx context.Context, spare func(used uint64) uint64) error {
	config := p.Log
	config.MaxBytes = p.Bridge.Retention.Bytes
	config.Spare = spare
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
		if ctx.Err() != nil || p.isPermanent(err) || p.folder != nil && p.folder.IsFull(err) {
			return err
		}
		slog.Warn("starting again", "reason", err)
		p.setUnready(err.Error())
		backoff.Sleep(ctx, time.Second)
	}
}

// open returns the log, unless it is another hub's.
func (p *Process) open(ctx context.Context, config eventlog.Config) (*eventlog.Log, error) {
	var log *eventlog.Log
	var err error
	if p.onlyReads() {
		log, err = eventlog.Attach(ctx, p.conn, config.Prefix)
	} else {
		log, err = eventlog.Open(ctx, p.conn, config)
	}
	if err != nil || p.Hub == nil {
		return log, err
	}
	last, err := log.LastCatalog(ctx)
	if err != nil && !errors.Is(err, eventlog.ErrNoEvent) {
		return nil, err
	}
	if err := last.GetCatalog().CheckHub(p.Hub.ID); err != nil {
		return nil, fmt.Errorf("%w: %w", eventlog.ErrUnfit, err)
	}
	catalog := last.GetCatalog()
	if catalog != nil && !catalog.GetSettings().GetDeliver() && p.Has(Courier) && !p.Has(Bridge) {
		slog.Warn("no work will come until the bridges are given --deliver")
	}
	return log, nil
}

func (p *Process) serve(ctx context.Context, log *eventlog.Log) error {
	var runners []Runner
	for _, s := range p.services {
		runner, err := s.New(p, log)
		if err != nil {
			return err
		}
		runners = append(runners, runner)
	}
	conn := p.conn
	unready := func() string {
		if !conn.IsConnected() {
			return "NATS is away"
		}
		if refusal, ok := log.OwnRefusal(); ok {
			return refusal.Reason
		}
		for _, s := range runners {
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
	if p.Has(Bridge) || p.Has(Matcher) {
		group.Go(func() error { return log.ShareRefusals(ctx) })
	}
	for _, s := range runners {
		group.Go(func() error { return s.Run(ctx) })
	}
	return group.Wait()
}

// Leases returns the group in which the replicas of a service share their work.
func (p *Process) Leases(log *eventlog.Log, role Role) *lease.Group {
	// No other process uses an embedded NATS, so `swell up` takes its leases without waiting for peers.
	return lease.New(p.conn, log.LeaseSubject(string(role)), p.NATS.URL == "")
}
