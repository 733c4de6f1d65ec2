package timeline

import (
	"context"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/eventlog"
	"github.com/swell-io/swell/internal/object"
)

// A Tail says what to follow.
type Tail struct {
	// Filter must pick at least what Picks does.
	Filter eventlog.Filter
	// Picks is asked about each object, and about a binding's template too.
	// For a marker it gets a kind alone, and for the catalog the zero key.
	Picks func(object.Key) bool
	// Position and Sequence are the last event and the last decision to leave out.
	Position, Sequence uint64
	// Known are earlier changes to compare the first ones with.
	Known []*event.Change
}

// remembered bounds the objects whose last state is kept to show what changed.
const remembered = 2048

type memory = lru.Cache[object.Key, *event.Change]

// Follow reports what is logged, as it comes, until ctx is done.
func (t Tail) Follow(ctx context.Context, log *eventlog.Log, report func(Entry) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	events, err := log.FollowEvents(ctx, t.Filter, t.Position)
	if err != nil {
		return err
	}
	decisions, err := log.FollowDecisions(ctx, t.Filter, t.Sequence)
	if err != nil {
		return err
	}
	replaced := make(chan error, 1)
	go func() { replaced <- log.Watch(ctx) }()

	last, _ := lru.New[object.Key, *event.Change](remembered) // Only a size below one fails.
	for _, ch := range t.Known {
		last.Add(ch.GetMeta().Key(), ch)
	}
	e, d := head[event.Entry]{feed: events, more: events.Backlog > 0}, head[event.Order]{feed: decisions, more: decisions.Backlog > 0}
	for {
		// The two streams are put in order of time, for which neither may be reported ahead of the other's backlog.
		switch {
		case e.item != nil && (d.item == nil && d.dry() || d.item != nil && !d.item.Value.Time.Before(e.item.Value.Time)):
			if entry, ok := t.describe(e.take(), last); ok {
				err = report(entry)
			}
		case d.item != nil && (e.item != nil || e.dry()):
			if o := d.take(); o.GetSubject() != nil && t.Picks(o.Key()) {
				expect(o, last)
				err = report(OfDecision(o))
			}
		default:
			select {
			case item := <-e.next():
				e.item, e.more, err = &item, item.Behind > 0, item.Err
			case item := <-d.next():
				d.item, d.more, err = &item, item.Behind > 0, item.Err
			case err = <-replaced:
			}
		}
		if err != nil {
			return err
		}
	}
}

// A head is the next item of a feed, if it has been received.
type head[T any] struct {
	feed *eventlog.Feed[T]
	item *eventlog.Item[T]
	more bool
}

func (h *head[T]) dry() bool { return !h.more && len(h.feed.C) == 0 }

func (h *head[T]) take() T {
	value := h.item.Value
	h.item = nil
	return value
}

// next is nil, and so never ready, while an item is held.
func (h *head[T]) next() <-chan eventlog.Item[T] {
	if h.item != nil {
		return nil
	}
	return h.feed.C
}

// expect notes a decision's targets, since a deleted binding no longer says whose it was.
func expect(o event.Order, last *memory) {
	for _, w := range o.GetWrites() {
		key := w.GetTarget().GetRef().Key()
		if w.GetVerb() == event.Write_VERB_CREATE {
			last.Add(key, nil)
		} else if _, ok := last.Get(key); !ok {
			last.Add(key, Unknown)
		}
	}
}

func (t Tail) describe(e event.Entry, last *memory) (Entry, bool) {
	key, ch := e.Ref().Key(), e.GetChange()
	if e.GetBody() == nil || e.GetMarker().GetType() == event.Marker_TYPE_POSITION {
		return Entry{}, false
	}
	before, followed := last.Get(key)
	if !followed {
		before = Unknown
	}
	if !followed && !t.Picks(key) && !t.picksTemplate(ch) {
		return Entry{}, false
	}
	if ch != nil {
		last.Add(key, ch)
	}
	// Lists and resumed watches repeat what is known.
	repeated := ch != nil && !ch.GetDeleted() && !before.GetDeleted() && before.GetMeta().GetFingerprint() == ch.GetMeta().GetFingerprint()
	return OfEvent(e, before), !repeated
}

func (t Tail) picksTemplate(ch *event.Change) bool {
	meta := ch.GetMeta()
	if !api.IsBinding(meta.Key().Kind) {
		return false
	}
	if b, err := api.ParseBinding(meta, ch.GetBody()); err == nil {
		return t.Picks(b.Template())
	}
	return false
}
