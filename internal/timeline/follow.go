package timeline

import (
	"context"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/eventlog"
	"github.com/swell-io/swell/internal/inspect"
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
	// Index finds the earlier state of an object that the tail meets for the first time.
	Index *inspect.Client
}

const (
	// remembered bounds the objects whose last state is kept to show what changed.
	remembered = 2048
	// linger is how long a decision waits for the event that caused it, which comes by another stream.
	linger = 50 * time.Millisecond
	// A tail that is more than lookUpLag events behind does not slow down to look up earlier states.
	lookUpLag  = 256
	lookUpTime = 500 * time.Millisecond
)

// A follower is a tail under way.
type follower struct {
	Tail
	log  *eventlog.Log
	last *lru.Cache[object.Key, *event.Change]
}

// Follow reports what is logged until ctx is done. A decision comes after the event at its position:
// the two streams' times may be from different clocks.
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

	f := follower{Tail: t, log: log}
	f.last, _ = lru.New[object.Key, *event.Change](remembered) // Only a size below one fails.
	e, d := head[event.Entry]{feed: events, behind: events.Backlog}, head[event.Order]{feed: decisions, behind: decisions.Backlog}
	// Neither stream is reported ahead of the other's backlog.
	for waited := false; err == nil; {
		switch {
		case e.held && (!d.held && d.dry() || d.held && e.value.Position <= d.value.GetPosition()):
			f.Position, e.held = e.value.Position, false
			if entry, ok := f.describe(ctx, e.value, e.behind); ok {
				err = report(entry)
			}
		case d.held && (e.held || e.dry() && (waited || d.value.GetPosition() <= f.Position)):
			if d.held, waited = false, waited && !d.dry(); d.value.GetSubject() != nil && t.Picks(d.value.Key()) {
				err = report(OfDecision(d.value))
			}
		default:
			var timeout <-chan time.Time
			if d.held && e.dry() {
				timeout = time.After(linger)
			}
			select {
			case item := <-e.next():
				err = e.hold(item)
			case item := <-d.next():
				err = d.hold(item)
			case <-timeout:
				waited = true
			case err = <-replaced:
			}
		}
	}
	return err
}

// A head is the next item of a feed, if it has been received.
type head[T any] struct {
	feed   *eventlog.Feed[T]
	value  T
	held   bool
	behind uint64
}

func (h *head[T]) dry() bool { return h.behind == 0 && len(h.feed.C) == 0 }

func (h *head[T]) hold(item eventlog.Item[T]) error {
	h.value, h.held, h.behind = item.Value, true, item.Behind
	return item.Err
}

// next is nil, and so never ready, while an item is held.
func (h *head[T]) next() <-chan eventlog.Item[T] {
	if h.held {
		return nil
	}
	return h.feed.C
}

func (f *follower) describe(ctx context.Context, e event.Entry, behind uint64) (Entry, bool) {
	key, ch := e.Ref().Key(), e.GetChange()
	if ch == nil {
		return OfEvent(e, nil), e.GetBody() != nil && e.GetMarker().GetType() != event.Marker_TYPE_POSITION && f.Picks(key)
	}
	// A deleted binding no longer says whose it was.
	picked := f.Picks(key) || f.picksTemplate(ch)
	if !picked && (!ch.GetDeleted() || !api.IsBinding(key.Kind)) {
		return Entry{}, false
	}
	before, known := f.last.Get(key)
	if !known {
		before = f.lookUp(ctx, e, behind)
	}
	if !picked && !f.picksTemplate(before) {
		return Entry{}, false
	}
	f.last.Add(key, ch)
	// Lists and resumed watches repeat what is known.
	repeated := !ch.GetDeleted() && !before.GetDeleted() && before.GetMeta().GetFingerprint() == ch.GetMeta().GetFingerprint()
	return OfEvent(e, before), !repeated
}

func (f *follower) lookUp(ctx context.Context, e event.Entry, behind uint64) *event.Change {
	if behind > lookUpLag {
		return Unknown
	}
	ctx, cancel := context.WithTimeout(ctx, lookUpTime)
	defer cancel()
	r := NewReader(f.log, f.Index, &inspect.Explanation{Object: inspect.NameOf(e.Ref().Key())})
	before, err := r.lastChange(ctx, r.key, e.Position-1)
	if err != nil {
		return Unknown
	}
	return before
}

func (f *follower) picksTemplate(ch *event.Change) bool {
	if !api.IsBinding(ch.GetMeta().Key().Kind) {
		return false
	}
	b, err := api.ParseBinding(ch.GetMeta(), ch.GetBody())
	return err == nil && f.Picks(b.Template())
}
