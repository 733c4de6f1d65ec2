package history

import (
	"context"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query/fielddiff"
	"github.com/swell-io/swell/internal/query/inspect"
)

// A Tail says what to follow.
type Tail struct {
	// Filter must pick at least what Picks does.
	Filter eventlog.Filter
	// Picks is asked about each object, and about a binding's template too.
	// For a marker it gets a kind alone, and for the catalog the zero key.
	Picks func(object.Key) bool
	// Cluster, if set, keeps only what is about one member.
	Cluster string
	// Statuses adds the copies' progress, and the statuses that are written to the hub.
	Statuses bool
	// Position and Sequence are the last event and the last decision to leave out.
	Position, Sequence uint64
	// Index finds the earlier state of an object that the tail meets for the first time.
	Index *inspect.Client
}

const (
	// cacheSize bounds the objects whose last state is kept to show what changed.
	cacheSize = 2048
	// causeWait is how long a decision waits for the event that caused it, which comes by another stream.
	causeWait = 50 * time.Millisecond
	// A tail that is more than lookUpLag events behind does not slow down to look up earlier states.
	lookUpLag  = 256
	lookUpTime = 500 * time.Millisecond
)

// A follower is the state of a running tail.
type follower struct {
	Tail
	log      *eventlog.Log
	last     *lru.Cache[object.Key, *event.Change]
	observed *lru.Cache[object.Key, *event.ObservedCopy]
	// hidden holds the decisions about status that were left out, so that a stale outcome is too.
	hidden *lru.Cache[uint64, bool]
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
	f.last, _ = lru.New[object.Key, *event.Change](cacheSize) // Only a size below one fails.
	f.observed, _ = lru.New[object.Key, *event.ObservedCopy](cacheSize)
	f.hidden, _ = lru.New[uint64, bool](cacheSize)
	e := head[event.Entry]{feed: events, behind: events.Backlog}
	d := head[event.Order]{feed: decisions, behind: decisions.Backlog}
	// Neither stream is reported ahead of the other's backlog.
	for waited := false; err == nil; {
		switch {
		case e.ready && (!d.ready && d.drained() || d.ready && e.value.Position <= d.value.GetPosition()):
			f.Position, e.ready = e.value.Position, false
			if entry, ok := f.describe(ctx, e.value, e.behind); ok && t.concerns(entry) {
				err = report(entry)
			}
		case d.ready && (e.ready || e.drained() && (waited || d.value.GetPosition() <= f.Position)):
			d.ready, waited = false, waited && !d.drained()
			if f.shows(d.value) {
				err = report(OfDecision(d.value))
			}
		default:
			var timeout <-chan time.Time
			if d.ready && e.drained() {
				timeout = time.After(causeWait)
			}
			select {
			case item := <-e.next():
				err = e.take(item)
			case item := <-d.next():
				err = d.take(item)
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
	ready  bool
	behind uint64
}

func (h *head[T]) drained() bool { return h.behind == 0 && len(h.feed.C) == 0 }

func (h *head[T]) take(item eventlog.Item[T]) error {
	h.value, h.ready, h.behind = item.Value, true, item.Behind
	return item.Err
}

// next is nil, and so blocks, while an item waits to be reported.
func (h *head[T]) next() <-chan eventlog.Item[T] {
	if h.ready {
		return nil
	}
	return h.feed.C
}

func (t Tail) concerns(e Entry) bool {
	return t.Cluster == "" || e.Cluster == t.Cluster || e.Object == clusterName(t.Cluster)
}

func (f *follower) shows(o event.Order) bool {
	if o.WritesStatus() && !f.Statuses {
		f.hidden.Add(o.Sequence, true)
		return false
	}
	return o.GetSubject() != nil && f.Picks(o.Key()) && f.concerns(Entry{Cluster: o.GetWork().GetCluster()})
}

// describeObservation shows a copy that is simply in place only with Statuses, since the work's result already
// says so.
func (f *follower) describeObservation(e event.Entry) (Entry, bool) {
	entry, h := OfEvent(e, nil), e.GetReport().GetObserved()
	key := index.CopyKey(e.Ref().Key(), entry.Cluster)
	before, known := f.observed.Get(key)
	f.observed.Add(key, h)
	if !known || !h.SameState(before) {
		return entry, f.Statuses || h.GetGone() || h.GetDeleting() || h.GetDrifted()
	}
	entry.Summary = "has a new status"
	// A status that does not compare shows no changes.
	entry.Changes, _ = fielddiff.Compare(statusOf(before), statusOf(h), func(string) bool { return false })
	return entry, f.Statuses && len(entry.Changes) > 0
}

func statusOf(h *event.ObservedCopy) []byte {
	if len(h.GetStatus()) == 0 {
		return []byte("{}")
	}
	return h.GetStatus()
}

func (f *follower) describe(ctx context.Context, e event.Entry, behind uint64) (Entry, bool) {
	key, ch := keyOf(e.Event), e.GetChange()
	switch o := e.GetOutcome(); {
	case e.GetReport().GetObserved() != nil && f.Picks(key):
		return f.describeObservation(e)
	case !f.Statuses &&
		(o.Routine() || o.GetResult() == event.Outcome_RESULT_STALE && f.hidden.Contains(o.GetDecision())):
		return Entry{}, false
	case ch == nil:
		notable := e.GetBody() != nil && e.GetMarker().GetType() != event.Marker_TYPE_POSITION
		return OfEvent(e, nil), notable && f.Picks(key)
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
	repeated := !ch.GetDeleted() && !before.GetDeleted() &&
		before.GetMeta().GetFingerprint() == ch.GetMeta().GetFingerprint()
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
