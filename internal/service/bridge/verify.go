package bridge

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/event"
)

const (
	// checkPeriod is how often the witnesses are checked while no watch begins. Positions lag by up to that much.
	checkPeriod = 10 * time.Second
	// checkTimeout bounds the reads of the writes' witnesses.
	checkTimeout = 5 * time.Second
	// checkPatience is how long a check that fails at a hub which answers may delay the lists and watches.
	checkPatience = 10 * time.Second
)

// A historyCheck lets all who wait for a check share the next one. Its fields belong to whoever holds turn.
type historyCheck struct {
	turn  chan struct{}
	began time.Time
	err   error
	// failingSince is zero unless the hub answers and the checks fail.
	failingSince time.Time
}

// verifyHistory returns nil once the log's newest history is the hub's, as of some moment after the call. After a
// restore it first begins a new one.
//
// A broken kind must not stop the others. So after checkPatience it also returns nil, and leaves the witnesses to the
// periodic check.
func (b *Bridge) verifyHistory(ctx context.Context) error {
	c, asked := &b.historyCheck, time.Now()
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if c.began.After(asked) {
		return c.err
	}
	for {
		began := time.Now()
		err := b.checkHistory(ctx)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err == nil, kube.Unreachable(err), errors.Is(err, errAppend), errors.Is(err, eventlog.ErrUnfit):
			c.began, c.err, c.failingSince = began, err, time.Time{}
			return err
		case c.failingSince.IsZero():
			c.failingSince = time.Now()
		case time.Since(c.failingSince) > checkPatience:
			errorsTotal.WithLabelValues("read").Inc()
			b.checkWarnLimit.Do(func() {
				slog.Warn("the bridge cannot tell whether the hub was restored", "error", err)
			})
			c.began, c.err = began, nil
			return nil
		}
		backoff.Sleep(ctx, 200*time.Millisecond)
	}
}

func (b *Bridge) checkHistory(ctx context.Context) error {
	if lost := b.overwritten.Load(); lost != nil {
		return b.repeatHistory(ctx, lost)
	}
	history, found, err := b.witnesses.check(ctx, b.hub)
	// With a doubt and an error, another try may yet bring proof.
	waited := !b.historyCheck.failingSince.IsZero() && time.Since(b.historyCheck.failingSince) > checkPatience
	if found == (finding{}) || err != nil && !waited {
		return err
	}
	return b.beginHistory(ctx, history, found)
}

// keepVerifying catches a restore that came between a check and the start of a watch.
func (b *Bridge) keepVerifying(ctx context.Context) {
	for backoff.Sleep(ctx, checkPeriod) {
		_ = b.verifyHistory(ctx) // The kinds' watchers report a hub or a log that is away.
	}
}

// loadWitnesses takes those of every kind from the log, since any of them may show that all kinds are out of date.
// The log has one history, so its newest witness of the servers stands for the others.
func (b *Bridge) loadWitnesses(ctx context.Context, catalog *event.Catalog) error {
	b.witnesses.enter(catalog)
	entries := make([]event.Entry, len(catalog.GetResources()))
	var reads errgroup.Group
	reads.SetLimit(16)
	for i, r := range catalog.GetResources() {
		reads.Go(func() (err error) {
			entries[i], err = b.log.LastPosition(ctx, r.GetRef())
			if errors.Is(err, eventlog.ErrNoEvent) {
				return nil
			}
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return err
	}
	var newest *event.Marker
	for _, e := range entries {
		m := e.GetMarker()
		b.witnesses.add(m.GetRef().GroupKind(), m.GetEpoch(), m.GetWrite(), nil)
		b.loadedUpTo = max(b.loadedUpTo, e.Position)
		if m.GetServers() == nil || m.GetEpoch() < catalog.GetHistory().GetBegun() {
			continue
		}
		if !kube.Older(m.GetServers().GetResourceVersion(), newest.GetServers().GetResourceVersion()) {
			newest = m
		}
	}
	b.witnesses.addLogged(newest.GetServers())
	return nil
}
