package eventlog

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
)

// OfBaselines picks the records of complete baselines.
func OfBaselines() Filter { return Filter{[]string{pattern(baselineRef.GroupKind(), laneBaseline)}} }

// WithPolicies picks a partition's events, and those of the PropagationPolicies in every other partition.
func WithPolicies(p event.Partition) Filter {
	f := OfPartition(p)
	for _, other := range p.Layout.Partitions() {
		if other != p {
			f.patterns = append(f.patterns, pattern(api.PropagationPolicy, other.String()))
		}
	}
	return f
}

// ErrNoDecision is returned for a decision that is not, or no longer, in the log.
var ErrNoDecision = errors.New("the log does not hold that decision")

// Decision returns the decision with a sequence number.
func (l *Log) Decision(ctx context.Context, sequence uint64) (event.Order, error) {
	stream, err := l.js.Stream(ctx, l.stream(decisionsStream))
	if err != nil {
		return event.Order{}, fmt.Errorf("reading the log: %w", err)
	}
	return order(stream.GetMsg(ctx, sequence))
}

func order(msg *jetstream.RawStreamMsg, err error) (event.Order, error) {
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return event.Order{}, ErrNoDecision
	} else if err != nil {
		return event.Order{}, fmt.Errorf("reading the log: %w", err)
	}
	o := event.Order{Decision: &event.Decision{}, Sequence: msg.Sequence, Time: msg.Time, Bulk: isBulk(msg.Header)}
	return o, decodeOrSkip(msg.Header, msg.Data, o.Decision)
}

// PositionAt returns the position of the last event that was stored by a time;
// the one before the oldest if there is none.
func (l *Log) PositionAt(ctx context.Context, t time.Time) (uint64, error) {
	span, err := l.Span(ctx)
	if err != nil {
		return 0, err
	}
	return bisect(span, t, func(position uint64) (time.Time, error) {
		e, err := l.Event(ctx, position)
		return e.Time, err
	})
}

// SequenceAt is PositionAt for the decisions stream.
func (l *Log) SequenceAt(ctx context.Context, t time.Time) (uint64, error) {
	span, err := l.DecisionSpan(ctx)
	if err != nil {
		return 0, err
	}
	return bisect(span, t, func(sequence uint64) (time.Time, error) {
		o, err := l.Decision(ctx, sequence)
		return o.Time, err
	})
}

func bisect(span Span, t time.Time, stored func(uint64) (time.Time, error)) (uint64, error) {
	low, high := span.First, span.Last+1
	for low < high {
		middle := low + (high-low)/2
		// One that was trimmed meanwhile counts as old.
		switch at, err := stored(middle); {
		case err != nil && !errors.Is(err, ErrNoEvent) && !errors.Is(err, ErrNoDecision):
			return 0, err
		case at.After(t):
			high = middle
		default:
			low = middle + 1
		}
	}
	return low - 1, nil
}
