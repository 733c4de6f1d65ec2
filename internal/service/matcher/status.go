package matcher

import (
	"maps"
	"slices"
	"time"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
)

// A status is written as soon as it changes, and then ever less often for as long as it keeps changing. So the hub's
// writes grow with the time that a rollout takes, and not with the number of members.
//
// A status that the next moment would replace is held back first:
//
//	The key                                                  Its status waits
//	has work on its way                                      until afterWork past its end, but at most shortHold
//	and is bulk work                                         until its end, but at most bulkHold
//	and is bulk work whose new binding has no status yet     until the bulk work is delivered, but at most longHold
//	is in a busy lane                                        shortHold
//
// The statuses of bulk work have a lane of their own. A status costs the hub more than a copy costs a member, so in one
// window with the keys that have yet to be decided, they would set the pace of delivery.
const (
	shortHold, bulkHold, longHold = 250 * time.Millisecond, 2 * time.Second, 30 * time.Second
	// afterWork is about how long a member's controller takes to give a copy its first status.
	afterWork = 50 * time.Millisecond
	// busyLane is how many outstanding decisions show that a status would have to queue anyway.
	busyLane = 16

	// The pause after a write is four times the last, up to steadyStatus, and from there twice the last.
	fastestStatus, steadyStatus, slowestStatus = 20 * time.Millisecond, 500 * time.Millisecond, 5 * time.Second
	// pacedKeys is how many keys' last writes are remembered.
	pacedKeys = 8192
	// queuedStatuses is how many of a kind may wait for their lane. Further ones are written in the bulk lane.
	queuedStatuses = 8192
)

// statusPace is a task's memory of that.
type statusPace struct {
	at time.Time // When the status is next looked at; zero for now.
	// heldSince is when a hold began; zero if there has been none since the last write.
	heldSince time.Time
	// working says that work was on its way at the last look, and workEnded when that last stopped being so.
	working   bool
	workEnded time.Time
	// unwritten says that the task has created the binding, and has written no status since.
	unwritten bool
	// released says that the bulk work which such a status has waited for is delivered.
	released bool
	// awaitsLane says that the status is due, and that its lane has no room.
	awaitsLane bool
	// checking says that the status has not been looked at since it was written.
	checking bool
	problem  error // Of a rule, at the last look.
}

// A statusWrite outlasts its task, so that no task has to stay only to count a pause.
type statusWrite struct {
	at    time.Time
	pause time.Duration
}

// status returns the decision about a settled template's status, if one is due. A rule's failure goes into the verdict.
func (s *scheduler) status(t *task, v *core.Verdict, now time.Time) (d *event.Decision) {
	pace := &t.status
	last, _ := s.statusWrites.Peek(t.key)
	if now.Sub(last.at) > last.pause+max(last.pause, steadyStatus) {
		last = statusWrite{}
	}
	working := slices.ContainsFunc(v.Delivery.Copies, isOnItsWay)
	if working && pace.heldSince.IsZero() {
		pace.heldSince = now
	}
	if pace.working && !working {
		pace.workEnded = now
	}
	pace.working = working
	pace.at = later(last.at.Add(last.pause), s.holdStatus(t))
	// A write that was not made is paced as a retry is.
	again := t.last.sum.status && t.last.result != event.Outcome_RESULT_DONE
	if again || pace.checking && !working || !now.Before(pace.at) {
		d, pace.problem = s.core.Status(v)
		pace.checking = false
		switch {
		case d == nil:
			t.last.sum.status, pace.at = false, time.Time{}
			if !working {
				pace.heldSince = time.Time{}
			}
		case len(d.GetQuestions()) > 0: // A question writes nothing, so it is not paced.
		case !again && now.Before(pace.at):
			d = nil
		case !again && pace.heldSince.IsZero() && last.pause == 0 && !t.lane.statuses &&
			len(t.lane.outstanding) >= busyLane:
			d, pace.heldSince, pace.at = nil, now, now.Add(shortHold)
		case !s.hasRoomForStatus(t):
			d, pace.awaitsLane = nil, true
		case again:
			t.lane = s.statusLane(t)
		default:
			t.lane = s.statusLane(t)
			s.statusWrites.Add(t.key, statusWrite{now, nextPause(last.pause, !pace.heldSince.IsZero())})
			*pace = statusPace{checking: true, problem: pace.problem}
		}
	}
	if pace.problem != nil && !v.State.Failing() {
		v.Fail(event.ReasonStatusFailed, pace.problem)
	}
	return d
}

// statusLane returns the lane in which a task's status is written. Bulk tasks that have sent nothing, as after a
// rebuild, stay in theirs: no copy waits for them, and they would only fill the memory.
func (s *scheduler) statusLane(t *task) *lane {
	if t.class == bulk && t.acted {
		if l := s.laneOf(laneID{kind: t.key.Kind, class: bulk, statuses: true}); len(l.ready) < queuedStatuses {
			return l
		}
	}
	return t.lane
}

func (s *scheduler) hasRoomForStatus(t *task) bool {
	l := s.statusLane(t)
	return l == t.lane || len(l.outstanding) < l.window && len(l.ready) == 0
}

// isOnItsWay reports whether a copy has work that has met no obstacle.
func isOnItsWay(c *delivery.Copy) bool { return c.PendingWork() != nil && c.WorkResult == nil }

// holdStatus returns until when a status is held back; zero if it is not.
func (s *scheduler) holdStatus(t *task) time.Time {
	switch first := t.status.unwritten && t.class == bulk; {
	case t.status.heldSince.IsZero():
		return time.Time{}
	case first && t.status.working:
		return t.status.heldSince.Add(longHold)
	case t.class != live && t.status.working:
		return t.status.heldSince.Add(bulkHold)
	case first && !t.status.released && s.isBusyDelivering():
		s.deferred[t] = true
		return t.status.heldSince.Add(longHold)
	case !t.status.working && t.status.workEnded.After(t.status.heldSince):
		return api.Earliest(t.status.workEnded.Add(afterWork), t.status.heldSince.Add(shortHold))
	}
	return t.status.heldSince.Add(shortHold)
}

// isBusyDelivering reports whether many keys have more to do than a deferred status or a retry.
func (s *scheduler) isBusyDelivering() bool { return s.backlog()-len(s.deferred)-s.failing > busyLane }

// releaseStatuses ends the wait of the deferred statuses, once there is little else to do.
func (s *scheduler) releaseStatuses() {
	if len(s.deferred) == 0 || s.isBusyDelivering() {
		return
	}
	for _, t := range slices.SortedFunc(maps.Keys(s.deferred), func(a, b *task) int { return a.key.Compare(b.key) }) {
		t.status.released = true
		switch {
		case t.phase != resting || t.paced:
		case t.class == bulk:
			s.enqueueIn(s.statusLane(t), t)
		default:
			s.enqueue(t)
		}
	}
	clear(s.deferred)
}

func nextPause(last time.Duration, held bool) time.Duration {
	if last < steadyStatus && !held {
		return min(max(4*last, fastestStatus), steadyStatus)
	}
	return min(max(2*last, steadyStatus), slowestStatus)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
