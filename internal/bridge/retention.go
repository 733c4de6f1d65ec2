package bridge

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/eventlog"
)

// Retention says how much history is kept. Zero is no limit. The newest complete baseline, and all after it, always stays.
type Retention struct {
	// Age is how far back the log reaches at least, where Bytes allows it.
	Age time.Duration
	// Bytes is what both streams together stay under, if that holds four baselines.
	Bytes uint64
}

// tend takes the next step towards a log that is within its limits.
func (k *keeper) tend(ctx context.Context) error {
	status, now := k.log.Status(), time.Now()
	r := k.config.Retention.within(status)
	setLogMetrics(status, r, now)
	k.growth.measure(status)

	start := k.logged.BaselineStart()
	for len(k.complete) > 0 && k.complete[0].GetBaseline().GetStart() < status.Events.First {
		k.complete = k.complete[1:]
	}
	// First, since a full log takes nothing else.
	if len(k.complete) > 1 && r.mayDrop(status, k.complete[1], now) {
		if err := k.log.Trim(ctx, k.complete[1].GetBaseline()); err != nil {
			return err
		}
		slog.Info("trimmed the log", "reaches_back_to", k.complete[1].Time)
		k.complete = k.complete[1:]
	}
	switch last := len(k.complete) - 1; {
	case start == 0:
		return nil
	case start < status.Events.First:
		slog.Warn("someone has purged the log's newest baseline; listing everything again")
	case last < 0 || k.complete[last].GetBaseline().GetStart() != start:
		return k.close(ctx, start)
	case !r.due(now.Sub(k.complete[last].Time), k.growth):
		return nil
	}
	k.growth.since = 0
	return k.append(ctx, k.logged.GetCatalog(), 0)
}

// within takes a limit that the operator has set on a stream, if that is lower.
func (r Retention) within(s eventlog.Status) Retention {
	for _, limit := range []uint64{s.Events.Limit, s.Decisions.Limit} {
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

// due reports whether enough has followed the last baseline to begin another. A baseline must be
// outgrown before the next, or a limit that is too low would have the hub listed without end.
func (r Retention) due(age time.Duration, g growth) bool {
	return r.Age != 0 && age > r.Age/2 || r.Bytes != 0 && g.since > max(g.baseline, r.Bytes/4)
}

// growth follows the log's size, in bytes: of the newest baseline, and of what has come since.
type growth struct{ baseline, since, total uint64 }

// estimate is for a keeper that has not watched the log grow. It takes each event to be of the mean size, with its share of the decisions.
func estimate(s eventlog.Status, complete []event.Entry) growth {
	g := growth{total: s.Events.Bytes + s.Decisions.Bytes}
	if g.since = g.total; len(complete) > 0 {
		last, mean := complete[len(complete)-1], g.total/max(s.Events.Messages, 1)
		g.baseline, g.since = (last.Position-last.GetBaseline().GetStart())*mean, (max(s.Events.Last, last.Position)-last.Position)*mean
	}
	return g
}

func (g *growth) measure(s eventlog.Status) {
	total := s.Events.Bytes + s.Decisions.Bytes
	g.since, g.total = g.since+total-min(total, g.total), total
}

// close records that a baseline is complete, once each kind has been listed in it or found unreadable.
func (k *keeper) close(ctx context.Context, start uint64) error {
	for _, r := range k.logged.GetCatalog().GetResources() {
		if !r.Watched() {
			continue
		}
		begun, err := k.log.LastEpoch(ctx, r.Kind())
		if err != nil && !errors.Is(err, eventlog.ErrNoEvent) {
			return err
		}
		m := begun.GetMarker()
		if m.GetBaseline() != start || !proto.Equal(m.GetRef(), r.GetRef()) || m.GetType() != event.Marker_TYPE_UNKNOWN && reached(ctx, k.log, begun) == "" {
			return nil
		}
	}
	decisions, err := k.log.DecisionSpan(ctx)
	if err != nil {
		return err
	}
	record := (&event.Baseline{Start: start, Decisions: decisions.Last}).Event()
	position, err := k.log.Append(ctx, record)
	if err == nil {
		k.complete = append(k.complete, event.Entry{Event: record, Position: position, Time: time.Now()})
		k.growth.baseline, k.growth.since = k.growth.since, 0
	}
	return err
}
