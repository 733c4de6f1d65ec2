package export

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// The methods below are those of eventlog.Log, save that a file has no subjects and ignores filters.

// Span says what the file holds of the events stream. It begins where the export did.
func (f *File) Span(context.Context) (eventlog.Span, error) {
	span := f.Contents.Events.span()
	span.First = f.Start
	return span, nil
}

// DecisionSpan says what the file holds of the decisions stream.
func (f *File) DecisionSpan(context.Context) (eventlog.Span, error) {
	return f.Contents.Decisions.span(), nil
}

// Events yields the events after a position. It ends at the first error.
func (f *File) Events(ctx context.Context, _ eventlog.Filter, after uint64) iter.Seq2[event.Entry, error] {
	return scan(ctx, f, eventsName, f.Contents.Events, after, func(r record) (event.Entry, error) {
		e := event.Entry{Event: &event.Event{}, Position: r.position, Time: r.time}
		return e, f.decode(r.body, e.Event)
	})
}

// Decisions is Events for the decisions stream.
func (f *File) Decisions(ctx context.Context, _ eventlog.Filter, after uint64) iter.Seq2[event.Order, error] {
	return scan(ctx, f, decisionsName, f.Contents.Decisions, after, func(r record) (event.Order, error) {
		o := event.Order{Decision: &event.Decision{}, Sequence: r.position, Time: r.time, Bulk: r.bulk}
		return o, f.decode(r.body, o.Decision)
	})
}

type message interface {
	proto.Message
	GetFormat() uint32
}

func (f *File) decode(body []byte, into message) error {
	if err := proto.Unmarshal(body, into); err != nil {
		return f.damaged(err)
	}
	if err := event.CheckFormat(into.GetFormat()); err != nil {
		return fmt.Errorf("%s: %w", f.file.Name(), err)
	}
	return nil
}

func scan[T any](
	ctx context.Context, f *File, name string, s Stream, after uint64, read func(record) (T, error),
) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for n, block := range s.Blocks {
			if block.Last <= after {
				continue
			}
			records, err := f.block(name, n, block)
			if err == nil {
				err = context.Cause(ctx)
			}
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, r := range records {
				if r.position <= after {
					continue
				}
				if value, err := read(r); !yield(value, err) || err != nil {
					return
				}
			}
		}
	}
}

// Event returns the event at a position.
func (f *File) Event(ctx context.Context, position uint64) (event.Entry, error) {
	for e, err := range f.Events(ctx, eventlog.Filter{}, position-1) {
		if err != nil || e.Position == position {
			return e, err
		}
		break
	}
	return event.Entry{}, eventlog.ErrNoEvent
}

// Decision returns the decision with a sequence number.
func (f *File) Decision(ctx context.Context, sequence uint64) (event.Order, error) {
	for o, err := range f.Decisions(ctx, eventlog.Filter{}, sequence-1) {
		if err != nil || o.Sequence == sequence {
			return o, err
		}
		break
	}
	return event.Order{}, eventlog.ErrNoDecision
}

// DecisionsAbout returns, in order, the decisions about one key.
func (f *File) DecisionsAbout(ctx context.Context, key object.Key) ([]event.Order, error) {
	var about []event.Order
	for o, err := range f.Decisions(ctx, eventlog.Filter{}, 0) {
		if err != nil {
			return nil, err
		}
		if o.Key() == key {
			about = append(about, o)
		}
	}
	return about, nil
}

// LastCatalog returns the newest catalog.
func (f *File) LastCatalog(ctx context.Context) (event.Entry, error) { return f.Event(ctx, f.Catalog) }

// PositionAt returns the position of the last event that was stored by a time;
// the one before the oldest if there is none.
func (f *File) PositionAt(_ context.Context, t time.Time) (uint64, error) {
	position := f.Start - 1
	for n, block := range slices.Backward(f.Contents.Events.Blocks) {
		if block.Oldest.After(t) {
			continue
		}
		records, err := f.block(eventsName, n, block)
		for _, r := range records {
			if !r.time.After(t) {
				position = r.position
			}
		}
		return position, err
	}
	return position, nil
}
