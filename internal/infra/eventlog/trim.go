package eventlog

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/swell-io/swell/internal/model/event"
)

// Baselines returns the records of the complete baselines that are in the log, the oldest first.
func (l *Log) Baselines(ctx context.Context) ([]event.Entry, error) {
	span, err := l.Span(ctx)
	if err != nil {
		return nil, err
	}
	var all []event.Entry
	for e, err := range l.Events(ctx, Filter{[]string{pattern(baselineRef.GroupKind(), laneBaseline)}}, 0) {
		if err != nil {
			return nil, err
		}
		if e.GetBaseline().GetStart() >= span.First {
			all = append(all, e)
		}
	}
	return all, nil
}

// Origin returns the position from which an empty index is built soonest: that of the newest
// complete baseline or, failing that, of the oldest event.
func (l *Log) Origin(ctx context.Context) (uint64, error) {
	last, err := entry(l.events.GetLastMsgForSubject(ctx, l.subject(eventsStream, baselineRef, laneBaseline)))
	if err != nil && !errors.Is(err, ErrNoEvent) {
		return 0, err
	}
	span, err := l.Span(ctx)
	return max(last.GetBaseline().GetStart(), span.First), err
}

// Trim drops the events before a baseline, and the decisions that were made before it was complete.
func (l *Log) Trim(ctx context.Context, b *event.Baseline) error {
	return l.purge(ctx, max(b.GetStart(), 1), b.GetDecisions()+1)
}

// Discard drops the events before a position, and every decision. With a position of zero it empties the log.
func (l *Log) Discard(ctx context.Context, before uint64) error { return l.purge(ctx, before, 0) }

// purge keeps each stream from a sequence number on; for zero, it keeps nothing.
func (l *Log) purge(ctx context.Context, events, decisions uint64) error {
	for name, keep := range map[string]uint64{eventsStream: events, decisionsStream: decisions} {
		if keep == 1 {
			continue // NATS would read this bound as "purge everything".
		}
		stream, err := l.js.Stream(ctx, l.stream(name))
		if err == nil {
			err = stream.Purge(ctx, jetstream.WithPurgeSequence(keep))
		}
		if err != nil {
			return fmt.Errorf("trimming %s: %w", l.stream(name), err)
		}
	}
	return nil
}
