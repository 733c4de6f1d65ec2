package matcher

import (
	"slices"
	"time"

	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A class says how urgent a task is.
type class int

const (
	live  class = iota // A user has just changed something.
	bulk               // One of many, from a list or a wide policy.
	retry              // It keeps failing.
)

type laneID struct {
	kind  object.Kind
	class class
	// statuses says that the lane is for tasks whose status is due.
	statuses bool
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

// A walk goes over a backlog from the first of these places.
// If keys were added behind it meanwhile, it then goes again from the second.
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

func (s *scheduler) lane(kind object.Kind, c class) *lane {
	return s.laneOf(laneID{kind: kind, class: c})
}

func (s *scheduler) laneOf(id laneID) *lane {
	if s.lanes[id] == nil {
		l := &lane{laneID: id, window: s.config.Window, outstanding: map[*task]bool{}}
		if id.class == retry {
			l.window = max(1, l.window/8)
		}
		if id.statuses {
			// Its first decisions may queue at the binder behind every other partition's. So until one is answered, they
			// get the longest time before they count as lost.
			l.turnaround = slowestNews
		}
		s.lanes[id], s.order = l, append(s.order, l)
	}
	return s.lanes[id]
}

func (s *scheduler) enqueue(t *task) { s.enqueueIn(s.lane(t.key.Kind, t.class), t) }

func (s *scheduler) enqueueIn(l *lane, t *task) {
	if t.phase == resting {
		s.resting.Delete(t)
	}
	t.phase, t.lane = queued, l
	l.ready = append(l.ready, t)
}

// canWait reports whether an event only tells of a bulk decision or of bulk work,
// while enough others are under way to keep the binders or the member busy.
func (s *scheduler) canWait(e event.Entry) bool {
	const enough, enoughWork = 64, 8
	if report := e.GetReport(); report != nil {
		work := s.dispatcher.inflight[e.Ref().Key()][report.GetCluster()]
		return work != nil && work.phase == sent && work.class == bulk &&
			s.dispatcher.route(work.cluster).outstanding[bulk] >= enoughWork
	}
	t := s.awaited[e.Ref().Key()]
	if e.GetOutcome() != nil {
		t = s.tasks[e.Ref().Key()]
	}
	return t != nil && t.class == bulk && len(t.lane.outstanding) >= enough
}

// next returns the task to decide now, or nil. Live work goes first, and lanes take turns.
func (s *scheduler) next() *task {
	for _, urgent := range []bool{true, false} {
		for i, l := range s.order {
			if (l.class == live) != urgent || len(l.outstanding) >= l.window {
				continue
			}
			if t := s.take(l); t != nil {
				s.order = append(slices.Delete(s.order, i, i+1), l)
				return t
			}
		}
	}
	return nil
}

func (s *scheduler) take(l *lane) *task {
	for len(l.ready) > 0 || len(l.passes) > 0 {
		if len(l.ready) == 0 {
			s.fill(l)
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
func (s *scheduler) fill(l *lane) {
	const batch = 32
	for key, after := range s.core.Index.Walk(index.Dirty(l.kind), l.passes[0]) {
		if s.tasks[key] == nil {
			s.tasks[key] = &task{key: key, class: bulk}
			s.enqueue(s.tasks[key])
		}
		l.passes[0] = after
		if len(l.ready) == batch {
			return
		}
	}
	l.passes = l.passes[1:]
}
