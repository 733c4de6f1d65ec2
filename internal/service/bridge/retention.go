package bridge

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/event"
)

// Retention says how much history is kept. Zero is no limit. The newest complete baseline, and all after it, is kept
// unless NATS runs out of room.
type Retention struct {
	// Age is how far back the log reaches at least, where Bytes allows it.
	Age time.Duration
	// Bytes limits both streams together. It is kept only if four baselines fit in it.
	Bytes uint64
}

// enforceRetention trims the log, and begins and completes the baselines up to which it can be trimmed.
//
//	The newest baseline is  Action
//	purged from the stream  begin a new one, which makes the bridges list every kind again
//	being listed            record it as complete once every kind is listed
//	complete                begin a new one when that is due by age or by growth
func (k *catalogLeader) enforceRetention(ctx context.Context) error {
	status, now := k.log.Status(), time.Now()
	capacity := k.log.Capacity(ctx, k.config.Retention.Bytes)
	r := k.config.Retention.within(status, capacity)
	setLogMetrics(status, r, now)
	k.growth.measure(status)

	start := k.logged.BaselineStart()
	for len(k.complete) > 0 && k.complete[0].GetBaseline().GetStart() < status.Events.First {
		k.complete = k.complete[1:]
	}
	// Trim first, since a full log refuses the appends below.
	if err := k.makeRoom(ctx, status, capacity); err != nil || k.room.madeAt.After(status.At) {
		return err // The status is out of date once room was made.
	}
	if len(k.complete) > 1 && r.mayDrop(status, k.complete[1], now) {
		if err := k.log.Trim(ctx, k.complete[1].GetBaseline()); err != nil {
			return err
		}
		slog.Info("trimmed the log", "reaches_back_to", k.complete[1].Time)
		k.complete, k.room.madeAt = k.complete[1:], time.Now()
	}
	switch last := len(k.complete) - 1; {
	case start == 0:
		return nil
	case start < status.Events.First:
		slog.Warn("someone has purged the log's newest baseline; listing everything again")
	case last < 0 || k.complete[last].GetBaseline().GetStart() != start:
		return k.completeBaseline(ctx, start)
	case !r.due(now.Sub(k.complete[last].Time), k.growth, now.Sub(status.Events.Newest)):
		return nil
	}
	k.growth.since = 0
	return k.beginBaseline(ctx, start >= status.Events.First)
}

// within takes a stream's max_bytes or NATS's capacity, if that is lower.
func (r Retention) within(s eventlog.Status, capacity uint64) Retention {
	for _, limit := range []uint64{s.Events.Limit, s.Decisions.Limit, capacity} {
		if limit != 0 && (r.Bytes == 0 || limit < r.Bytes) {
			r.Bytes = limit
		}
	}
	return r
}

// mayDrop reports whether to drop what came before a baseline. The last quarter is the room for the next one.
func (r Retention) mayDrop(s eventlog.Status, next event.Entry, now time.Time) bool {
	return r.Age != 0 && now.Sub(next.Time) > r.Age || r.Bytes != 0 && s.Events.Bytes+s.Decisions.Bytes > r.Bytes/4*3
}

// due reports whether to begin a new baseline. The log must first have grown by more than the last baseline's size, or
// a limit that is too low would have the hub listed without end.
//
// A baseline is work for the hub, and removals wait for it. So one that is due only by age waits for a moment in which
// the log has been idle, but not for ever.
func (r Retention) due(age time.Duration, g growth, idle time.Duration) bool {
	const quiet = 10 * time.Second
	byAge := age > r.Age/2 && idle >= quiet || age > r.Age/2+r.Age/8
	return r.Age != 0 && byAge || r.Bytes != 0 && g.since > max(g.baseline, r.Bytes/4)
}

// growth follows the log's size, in bytes: of the newest baseline, and of what has come since.
type growth struct{ baseline, since, total uint64 }

// estimate is for a new leader, which has not seen the log grow. It assumes that each event has the mean size, its
// share of the decisions included.
func estimate(s eventlog.Status, complete []event.Entry) growth {
	g := growth{total: s.Events.Bytes + s.Decisions.Bytes}
	g.since = g.total
	if len(complete) > 0 {
		last, mean := complete[len(complete)-1], g.total/max(s.Events.Messages, 1)
		g.baseline = (last.Position - last.GetBaseline().GetStart()) * mean
		g.since = (max(s.Events.Last, last.Position) - last.Position) * mean
	}
	return g
}

func (g *growth) measure(s eventlog.Status) {
	total := s.Events.Bytes + s.Decisions.Bytes
	g.since, g.total = g.since+total-min(total, g.total), total
}

// completeBaseline records that a baseline is complete, once each kind is listed in it or found unreadable.
func (k *catalogLeader) completeBaseline(ctx context.Context, start uint64) error {
	for _, r := range k.logged.GetCatalog().GetResources() {
		if !r.Watched() {
			continue
		}
		begun, err := k.log.LastEpoch(ctx, r.Kind())
		if err != nil && !errors.Is(err, eventlog.ErrNoEvent) {
			return err
		}
		m := begun.GetMarker()
		if m.GetBaseline() != start || !proto.Equal(m.GetRef(), r.GetRef()) {
			return nil
		}
		if m.GetType() != event.Marker_TYPE_UNKNOWN && loggedVersion(ctx, k.log, begun) == "" {
			return nil
		}
	}
	decisions, err := k.log.DecisionSpan(ctx)
	if err != nil {
		return err
	}
	record := (&event.Baseline{Start: start, Decisions: decisions.Last}).Event()
	position, err := k.log.Append(ctx, record)
	if err != nil {
		return err
	}
	k.complete = append(k.complete, event.Entry{Event: record, Position: position, Time: time.Now()})
	k.growth.baseline, k.growth.since = k.growth.since, 0
	if len(k.complete) == 1 && k.log.Status().Events.First > 1 {
		// The baseline before it is gone, so the decisions that were made meanwhile cannot be replayed.
		return k.log.Trim(ctx, record.GetBaseline())
	}
	return nil
}
