package matcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/infra/store"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
)

// What one step may do, so that a query or a user's edit never waits long for it.
const (
	eventsPerStep = 512
	bytesPerStep  = 2 << 20
)

// After a crash the index is brought up to date from the log. These bound how much that is, so that a restart is short.
const (
	commitEvery = 500 * time.Millisecond
	// The index is saved this often, and as soon as it is idle after a burst of that size.
	saveEvery, idleAfter, burstBytes = time.Minute, time.Second, 1 << 20
)

// gatherFor is how long an event about bulk work may wait for others,
// since a step for each event costs far more than one for many.
const gatherFor = 200 * time.Millisecond

// A partition is stepped by one goroutine, which alone writes to its index. Queries read snapshots.
type partition struct {
	// alarm is the last that was raised about evictions.
	alarm           string
	rolloutsCounted time.Time

	*Matcher
	store     *store.Store
	core      *core.Core
	scheduler *scheduler
	gauges    gauges
	feed      *eventlog.Feed[event.Entry]
	// snapshots carries the requests of the query workers.
	snapshots chan snapshotRequest

	lag uint64
	// Until the log was first read to its end, deciding would be about the past.
	caughtUp bool
	// The log began at first when its start was last looked at. Forgetting is how far the index has dropped what came
	// before.
	first      uint64
	forgetting *index.Place

	// gap is what the log has failed to tell. It was last asked for at askedAt.
	gap               eventlog.Gap
	gapMayHaveChanged bool
	askedAt           time.Time

	commitAt, saveAt time.Time
	// shownAt is when the state was last published, and shownBusy whether it had a backlog then.
	shownAt   time.Time
	shownBusy bool
}

// runPartition builds an empty index from the newest baseline or, with wholeLog, from the oldest event.
func (m *Matcher) runPartition(
	ctx context.Context, id event.Partition, dir string, cache *store.Cache, wholeLog bool,
) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p := &partition{Matcher: m, gapMayHaveChanged: true, snapshots: make(chan snapshotRequest), gauges: newGauges(id)}
	defer p.gauges.remove()
	if p.store, err = store.Open(dir, cache); err != nil {
		return fmt.Errorf("%w: %w", ErrFolder, err)
	}
	defer func() { err = errors.Join(err, p.store.Close()) }()
	if p.core, err = core.New(p.store, id); err != nil {
		return cmp.Or(p.store.Err(), fmt.Errorf("%w: %w", ErrFolder, err))
	}
	defer index.RecoverFailedRead(&err, p.health)
	if err := p.checkCursor(ctx, wholeLog); err != nil {
		return err
	}
	if p.feed, err = m.log.FollowEvents(ctx, eventlog.OfPartition(id), p.core.Position()); err != nil {
		return err
	}
	p.lag, p.caughtUp = p.feed.Backlog, p.feed.Backlog == 0
	writer := m.log.Writer()
	p.scheduler = newScheduler(p.core, m.config, p.gauges.match, func(d *event.Decision, bulk bool) error {
		if err := p.health(); err != nil {
			return err
		}
		span := p.scheduler.traces.begin(d)
		err := writer.Decide(span.Into(ctx), d, bulk)
		span.End(err)
		return err
	})
	stopQueries, err := p.serveQueries(ctx)
	if err != nil {
		return err
	}
	defer stopQueries()
	return p.loop(ctx)
}

// checkCursor makes sure that the log is the one which the index was built from, and still has all that follows.
func (p *partition) checkCursor(ctx context.Context, wholeLog bool) error {
	span, err := p.log.Span(ctx)
	if err != nil {
		return err
	}
	cursor := p.core.Index.Cursor()
	switch {
	case cursor.GetPosition() == 0 && wholeLog:
		cursor.Log, cursor.Position = p.log.ID, span.First-1
		return nil
	case cursor.GetPosition() == 0:
		origin, err := p.log.Origin(ctx)
		if err == nil {
			cursor.Log, cursor.Position = p.log.ID, origin-1
		}
		return err
	case cursor.GetLog() != p.log.ID:
		return fmt.Errorf("%w: it was built from another log", errOutdated)
	case cursor.GetPosition() < span.First-1:
		return fmt.Errorf("%w: the log was trimmed past it", errOutdated)
	case cursor.GetPosition() == span.First-1:
		return nil
	}
	last, err := p.log.Event(ctx, cursor.GetPosition())
	if errors.Is(err, eventlog.ErrNoEvent) || err == nil && last.Time.UnixNano() != cursor.GetTime() {
		return fmt.Errorf("%w: the log was rolled back", errOutdated)
	}
	return err
}

func (p *partition) loop(ctx context.Context) error {
	slog.Debug("holding a partition", "partition", p.core.Partition, "position", p.core.Position())
	// Events that were taken and not applied are not behind the cursor, so after a stop they are read again.
	var taken []eventlog.Item[event.Entry]
	timer, next := time.NewTimer(0), time.Time{}
	for {
		select {
		case <-ctx.Done():
			return cmp.Or(p.commit(), context.Cause(ctx))
		case request := <-p.snapshots:
			if err := p.sendSnapshot(request); err != nil {
				return err
			}
			continue
		case item := <-p.feed.C:
			taken = append(taken, item)
			if len(taken) < p.config.Window && item.Err == nil && p.scheduler.canWait(item.Value) {
				if len(taken) == 1 {
					timer.Reset(time.Until(api.Earliest(next, time.Now().Add(gatherFor))))
				}
				continue
			}
		case <-timer.C:
		}
		var err error
		next, err = p.step(ctx, taken)
		taken = nil
		if err != nil {
			return err
		}
		timer.Stop()
		if !next.IsZero() {
			timer.Reset(time.Until(next))
		}
	}
}

// step waits for the partition's turn, reads some events and makes some decisions. It returns the time at which there
// is more to do, if no event comes first.
func (p *partition) step(ctx context.Context, taken []eventlog.Item[event.Entry]) (next time.Time, err error) {
	if p.turns.Acquire(ctx, 1) != nil {
		return next, cmp.Or(p.commit(), context.Cause(ctx))
	}
	defer p.turns.Release(1)
	now, before := time.Now(), p.core.Position()
	if err := p.read(taken, now); err != nil {
		return next, err
	}
	switch status := p.log.Status(); {
	case status.Events.First > p.core.Position()+1 && p.lag > 0:
		return next, fmt.Errorf("%w: the log was trimmed past it", errOutdated)
	case status.Paused:
		next = now.Add(time.Second / 2)
	case p.caughtUp && p.core.Blocker() == "":
		next = p.scheduler.advance(now)
	}
	if more := p.forget(); more {
		next = now
	}
	if err := p.health(); err != nil {
		return next, err
	}

	if p.core.Position() != before || p.store.Uncommitted() > 0 {
		p.commitAt = api.Earliest(p.commitAt, now.Add(commitEvery))
	}
	if !p.commitAt.IsZero() && (now.After(p.commitAt) || p.store.Uncommitted() >= bytesPerStep) {
		if err := p.commit(); err != nil {
			return next, err
		}
	}
	if !p.saveAt.IsZero() && now.After(p.saveAt) {
		p.saveAt = time.Time{}
		p.store.Save()
	}
	return api.Earliest(next, p.commitAt, p.saveAt, p.show(now), p.reportGaps(now)), nil
}

// show publishes the partition's state and metrics. That costs as much as a decision, so a partition that stays busy
// does it only now and then. It returns when to call it again; zero if all is up to date.
func (p *partition) show(now time.Time) time.Time {
	const showEvery, countEvery = 100 * time.Millisecond, time.Second
	busy := p.scheduler.backlog() > 0
	if due := p.shownAt.Add(showEvery); busy && p.shownBusy && now.Before(due) {
		return due
	}
	p.shownAt, p.shownBusy = now, busy
	state := p.state()
	p.publish(p.core.Partition, state)
	p.gauges.set(state, p.scheduler.dispatcher.pending)
	p.raiseAlarm()
	p.showHealth()
	if due := p.rolloutsCounted.Add(countEvery); now.Before(due) {
		return due
	}
	p.countRollouts()
	return time.Time{}
}

// read applies the events that were taken, and then some of those that are waiting.
func (p *partition) read(taken []eventlog.Item[event.Entry], now time.Time) error {
	for n := 0; n < len(taken) || n < eventsPerStep && p.store.Uncommitted() < bytesPerStep; n++ {
		var item eventlog.Item[event.Entry]
		if n < len(taken) {
			item = taken[n]
		} else {
			select {
			case item = <-p.feed.C:
			default:
				return nil
			}
		}
		if item.Err != nil {
			return item.Err
		}
		p.scheduler.note(item, p.core.Apply(item.Value), p.caughtUp, now)
		p.gapMayHaveChanged = p.gapMayHaveChanged || item.Value.GetReport() == nil && item.Value.GetOutcome() == nil
		p.lag, p.caughtUp = item.Behind, p.caughtUp || item.Behind == 0
	}
	return nil
}

// forget drops a few of the positions that have been trimmed from the log, and reports whether there are more.
func (p *partition) forget() bool {
	if first := p.log.Status().Events.First; first > max(p.first, 1) {
		p.first, p.forgetting = first, new(index.Place)
	}
	if p.forgetting == nil {
		return false
	}
	next, done := p.core.Index.Forget(p.first, *p.forgetting)
	p.forgetting = &next
	if done {
		p.forgetting = nil
	}
	return !done
}

// health returns the error that makes what was read from the index worthless.
func (p *partition) health() error {
	return cmp.Or(p.store.Err(), p.core.Index.Err())
}

func (p *partition) commit() error {
	p.commitAt = time.Time{}
	if p.core.Index.Cursor().GetTime() == 0 {
		return nil // The cursor is at no event yet, and could not be checked.
	}
	p.scheduler.save()
	p.core.Index.Flush()
	if err := p.health(); err != nil {
		return err
	}
	p.saveAt = api.Earliest(p.saveAt, time.Now().Add(saveEvery))
	if p.store.Unsaved() >= burstBytes {
		p.saveAt = time.Now().Add(idleAfter)
	}
	return p.store.Commit()
}
