package matcher

import (
	"slices"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"go.opentelemetry.io/otel/trace"

	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/infra/tracing"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// traces remember which edits each key is being decided for, so that its decisions join their trace. They affect no
// decision, and are lost with the process. A nil *traces is tracing turned off.
type traces struct {
	keys   *simplelru.LRU[object.Key, cause]
	sweeps *simplelru.LRU[index.Sweep, cause]
}

// A cause is the traced changes that a key's decisions serve. The zero cause is none.
type cause struct {
	// parent is the bridge's span of the newest edit, which the matcher read at since.
	parent trace.SpanContext
	since  time.Time
	// links are the edits that the parent overtook, and the changes that Swell's own writes made.
	links []trace.SpanContext
	// indirect says that the parent reached the key through one of Swell's writes, as a workload's reaches its
	// dependencies.
	indirect bool
	// served says that the parent has reached every member. Only status is still to be written for it.
	served bool
}

const (
	tracedKeys, tracedSweeps, mostLinks = 16384, 256, 32
	// longestTrace keeps the retries of a lasting failure from adding to one trace without end.
	longestTrace = 10 * time.Minute
)

func newTraces() *traces {
	if !tracing.Enabled() {
		return nil
	}
	keys, _ := simplelru.NewLRU[object.Key, cause](tracedKeys, nil) // Only a size below one fails.
	sweeps, _ := simplelru.NewLRU[index.Sweep, cause](tracedSweeps, nil)
	return &traces{keys, sweeps}
}

// causeOf returns what an event passes on to the keys that it makes dirty. Echoed is the task whose write it shows, if
// any. Such an event is no edit, so it passes on that task's cause.
func (t *traces) causeOf(change trace.SpanContext, echoed *task, now time.Time) cause {
	if t == nil {
		return cause{}
	}
	if echoed == nil {
		return cause{parent: change, since: now}
	}
	own, ok := t.keys.Get(echoed.key)
	if ok {
		t.keys.Add(echoed.key, own.linking(change))
	}
	return cause{parent: own.parent, since: own.since, indirect: true}
}

// add takes in that a key is dirty for a cause.
func (t *traces) add(key object.Key, c cause) {
	if t == nil || !c.parent.IsValid() {
		return
	}
	switch old, ok := t.keys.Get(key); {
	case ok && old.parent.Equal(c.parent):
		c, c.served = old, false
	case !ok || old.served:
	case c.indirect:
		c = old.linking(c.parent)
	default:
		c.links = old.links
		c = c.linking(old.parent)
	}
	t.keys.Add(key, c)
}

// linking returns the cause with one more link. Past mostLinks, the oldest goes.
func (c cause) linking(other trace.SpanContext) cause {
	if other.IsValid() && !other.Equal(c.parent) && !slices.ContainsFunc(c.links, other.Equal) {
		c.links = append(slices.Clone(c.links[max(0, len(c.links)+1-mostLinks):]), other)
	}
	return c
}

// addSweep keeps the cause of a sweep that is walked later.
func (t *traces) addSweep(sweep index.Sweep, c cause) {
	if t != nil && c.parent.IsValid() {
		t.sweeps.Add(sweep, c)
	}
}

// ofSweep returns a sweep's cause, and forgets it with the sweep's last part.
func (t *traces) ofSweep(sweep index.Sweep, last bool) cause {
	if t == nil {
		return cause{}
	}
	c, _ := t.sweeps.Get(sweep)
	if last {
		t.sweeps.Remove(sweep)
	}
	return c
}

// served takes in that a key needs neither a write nor work. If its task is finished, so is its part in the trace.
func (t *traces) served(key object.Key, finished bool) {
	if t == nil {
		return
	}
	if c, ok := t.keys.Peek(key); ok && !finished {
		c.served = true
		t.keys.Add(key, c)
	} else {
		t.keys.Remove(key)
	}
}

// begin returns the span of a decision that is about to be sent.
func (t *traces) begin(d *event.Decision) tracing.Span {
	if t == nil {
		return tracing.Span{}
	}
	c, ok := t.keys.Get(d.Key())
	if !ok || time.Since(c.since) > longestTrace {
		t.keys.Remove(d.Key())
		return tracing.Span{}
	}
	span := tracing.Child(c.parent, "matcher.decide", d.Key(), c.links...)
	span.Set("swell.reason", d.GetReason())
	span.Set("swell.cluster", d.GetWork().GetCluster())
	return span
}
