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
	case !r.due(status, k.complete[last], now):
		return nil
	}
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

// due reports whether enough has followed the last baseline to begin another.
func (r Retention) due(s eventlog.Status, last event.Entry, now time.Time) bool {
	if r.Age != 0 && now.Sub(last.Time) > r.Age/2 {
		return true
	}
	if r.Bytes == 0 || s.Events.Last <= last.Position {
		return false
	}
	// Each event is taken to be of the mean size, with its share of the decisions. A baseline must
	// be outgrown before the next, or a limit that is too low would have the hub listed without end.
	since, itself := s.Events.Last-last.Position, last.Position-last.GetBaseline().GetStart()
	return since > itself && since*((s.Events.Bytes+s.Decisions.Bytes)/max(s.Events.Messages, 1)) > r.Bytes/4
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
	}
	return err
}
