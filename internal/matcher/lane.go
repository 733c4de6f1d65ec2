package matcher

import (
	"slices"
	"time"

	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/index"
	"github.com/swell-io/swell/internal/object"
)

// A class says how much of a hurry a task is in.
type class int

const (
	live  class = iota // A user has just changed something.
	bulk               // One of many, from a list or a wide policy.
	retry              // It keeps failing.
)

type laneID struct {
	kind  object.Kind
	class class
}

// A lane has a window of its own, so that neither a kind that hangs nor a mass of work holds up another.
type lane struct {
	laneID
	window      int
	ready       []*task // It may hold tasks that have moved on.
	outstanding map[*task]bool

	// heardAt is when the last outcome came, and answered when the newest decision with one was sent.
	heardAt, answered time.Time
	turnaround        time.Duration // Of that decision.

	walk // Of a bulk lane, over its kind's dirty keys.
}

// A walk goes over a backlog from the first of these places and then, if any keys were added behind it, from the second.
type walk struct{ passes []index.Place }

// rewind makes sure that a walk will come by a place.
func (w *walk) rewind(place index.Place) {
	switch {
	case len(w.passes) > 0 && place >= w.passes[0]:
	case len(w.passes) < 2:
		w.passes = append(w.passes, place)
	default:
		w.passes[1] = min(w.passes[1], place)
	}
}

func (a *agenda) lane(kind object.Kind, c class) *lane {
	id := laneID{kind, c}
	if a.lanes[id] == nil {
		l := &lane{laneID: id, window: a.config.Window, outstanding: map[*task]bool{}}
		if c == retry {
			l.window = max(1, l.window/8)
		}
		a.lanes[id], a.order = l, append(a.order, l)
	}
	return a.lanes[id]
}

func (a *agenda) enqueue(t *task) {
	if t.phase == resting {
		a.resting.Delete(t)
	}
	t.phase, t.lane = queued, a.lane(t.key.Kind, t.class)
	t.lane.ready = append(t.lane.ready, t)
}

// canWait reports whether an event only tells of a bulk decision, in a lane that has enough others under way to keep the binders busy.
func (a *agenda) canWait(e event.Entry) bool {
	const enough = 64
	t := a.awaited[e.Ref().Key()]
	if e.GetOutcome() != nil {
		t = a.tasks[e.Ref().Key()]
	}
	return t != nil && t.class == bulk && len(t.lane.outstanding) >= enough
}

// next returns the task to decide now, or nil. Live work goes first, and lanes take turns.
func (a *agenda) next() *task {
	for _, urgent := range []bool{true, false} {
		for i, l := range a.order {
			if (l.class == live) != urgent || len(l.outstanding) >= l.window {
				continue
			}
			if t := a.take(l); t != nil {
				a.order = append(slices.Delete(a.order, i, i+1), l)
				return t
			}
		}
	}
	return nil
}

func (a *agenda) take(l *lane) *task {
	for len(l.ready) > 0 || len(l.passes) > 0 {
		if len(l.ready) == 0 {
			a.fill(l)
			continue
		}
		t := l.ready[0]
		l.ready[0], l.ready = nil, l.ready[1:]
		if t.phase == queued && t.lane == l {
			return t
		}
	}
	return nil
}

// fill makes tasks of the next few dirty keys.
func (a *agenda) fill(l *lane) {
	const batch = 32
	for key, after := range a.core.Index.Walk(index.Dirty(l.kind), l.passes[0]) {
		if a.tasks[key] == nil {
			a.tasks[key] = &task{key: key, class: bulk}
			a.enqueue(a.tasks[key])
		}
		if l.passes[0] = after; len(l.ready) == batch {
			return
		}
	}
	l.passes = l.passes[1:]
}
