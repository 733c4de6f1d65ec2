package matcher

import (
	"math"
	"slices"
	"time"

	"github.com/google/btree"
	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A scheduler chooses when each dirty key of a partition is decided. It is told the time and does no I/O but send.
//
// Dirty keys are in the index. Only those being worked on are tasks in memory: what users have just
// changed, a window of each kind's bulk work, and what waits for a retry.
type scheduler struct {
	core   *core.Core
	config Config
	timing prometheus.Observer
	send   func(d *event.Decision, bulk bool) error

	verdicts   *verdictCache
	dispatcher *dispatcher
	traces     *traces
	// statusWrites has the last write of each status that has changed lately.
	statusWrites *simplelru.LRU[object.Key, statusWrite]
	// deferred are the tasks whose first status waits for the rest of the bulk work.
	deferred map[*task]bool
	// undelivered are the keys of the latest edits that some member has yet to get.
	undelivered *simplelru.LRU[object.Key, struct{}]

	tasks   map[object.Key]*task
	unsaved []*task
	lanes   map[laneID]*lane
	order   []*lane // The one served longest ago comes first.
	awaited map[object.Key]*task
	resting *btree.BTreeG[*task]
	checkAt time.Time // When to look for overdue decisions; zero if none is outstanding.

	sweeping  bool
	lastSweep index.Sweep

	dirty, pending, failing int
}

const (
	// smallSweep is how many keys one live change may touch and still be live work.
	smallSweep = 64
	// liveLimit is how many live keys of a kind may queue. Further ones are treated as bulk work.
	liveLimit = 1024

	decisionsPerStep = 64
	sweptPerStep     = 1024
)

func newScheduler(
	c *core.Core, config Config, timing prometheus.Observer, send func(*event.Decision, bool) error,
) *scheduler {
	verdicts := newVerdictCache(c)
	s := &scheduler{
		core: c, config: config, timing: timing, send: send, sweeping: true,
		verdicts: verdicts, traces: newTraces(), deferred: map[*task]bool{},
		tasks: map[object.Key]*task{}, lanes: map[laneID]*lane{}, awaited: map[object.Key]*task{},
		resting: btree.NewG(16, func(a, b *task) bool {
			return a.wakeAt.Before(b.wakeAt) || a.wakeAt.Equal(b.wakeAt) && a.key.Compare(b.key) < 0
		}),
	}
	s.statusWrites, _ = simplelru.NewLRU[object.Key, statusWrite](pacedKeys, nil) // Only a size below one fails.
	s.undelivered, _ = simplelru.NewLRU[object.Key, struct{}](liveLimit, nil)
	s.dispatcher = newDispatcher(c, verdicts, s.reportDelay, send)
	s.dispatcher.hasTask = func(key object.Key) bool { return s.tasks[key] != nil }
	for _, kind := range c.Index.DirtyKinds() {
		s.dirty += c.Index.Count(index.Dirty(kind), math.MaxInt)
		s.lane(kind, bulk).rewind("")
	}
	for _, trouble := range c.Index.Troubles() {
		s.count(trouble, +1)
	}
	return s
}

// note takes in what an event did. It is current if the partition had read all that came before it.
func (s *scheduler) note(item eventlog.Item[event.Entry], effect core.Effect, current bool, now time.Time) {
	e := item.Value
	if o := e.GetOutcome(); o != nil {
		s.concluded(o, now)
	}
	s.verdicts.note(e, effect)
	s.dispatcher.note(e, effect, now)
	change := e.GetChange()
	// A report is urgent if it calls for a repair, and not if it only tells of work done or of a new status.
	observed := e.GetReport().GetObserved()
	edited := change != nil && !change.GetListed()
	urgent := current && (edited || effect.Changed && (observed.GetDrifted() || observed.GetGone()))
	var echoed *task
	if effect.Changed && change != nil {
		echoed = s.echo(change.GetMeta().Key())
	}
	// What follows from bulk work, such as the binding of a workload's dependency, is bulk work too.
	urgent = urgent && (echoed == nil || echoed.class == live)
	why := s.traces.causeOf(item.Trace, echoed, now)
	mark, few := func(key object.Key) {
		s.traces.add(key, why)
		s.mark(key, urgent)
	}, smallSweep
	if s.isFromLargeFleet(e) {
		mark, few = func(key object.Key) { s.markLater(key, urgent, now) }, liveLimit
	}
	for _, key := range effect.Keys {
		if echoed == nil || key != echoed.key {
			mark(key)
		}
	}
	// The end of a resync has all of the member's copies decided again. The edits that waited for it go first.
	if e.GetResync().GetType() == event.Resync_TYPE_END && current {
		for _, key := range s.undelivered.Keys() {
			if s.isFromLargeFleet(e) {
				s.markLater(key, true, now)
			} else {
				s.mark(key, true)
			}
		}
	}
	for _, sweep := range effect.Sweeps {
		if keys, _, done := s.walk(sweep, "", few); done {
			for _, key := range keys {
				mark(key)
			}
		} else {
			s.core.Index.SetSweep(sweep, "")
			s.traces.addSweep(sweep, why)
			s.sweeping = true
		}
	}
}

// mark makes sure that key is decided again.
func (s *scheduler) mark(key object.Key, urgent bool) {
	t := s.tasks[key]
	switch {
	case t == nil && urgent && len(s.lane(key.Kind, live).ready) < liveLimit:
		t = &task{key: key, class: live}
		s.tasks[key], s.unsaved = t, append(s.unsaved, t)
		s.enqueue(t)
	case t == nil:
		s.setDirty(key, true)
		s.lane(key.Kind, bulk).rewind(index.DirtyPlace(key))
	default:
		// An outstanding task is decided again in any case.
		promoted := urgent && t.class != live
		if promoted {
			t.class = live
		}
		if t.phase == resting && !t.paced || t.phase == queued && (promoted || t.lane.statuses) {
			s.enqueue(t)
		}
	}
}

// noteDelivery keeps undelivered in step with a task's verdict.
func (s *scheduler) noteDelivery(t *task, v *core.Verdict) {
	lacks := func(c *delivery.Copy) bool {
		return c.Destination != nil && (c.State == delivery.Sending || c.State == delivery.Waiting)
	}
	if v.Delivery == nil || !slices.ContainsFunc(v.Delivery.Copies, lacks) {
		s.undelivered.Remove(t.key)
	} else if t.class == live {
		s.undelivered.Add(t.key, struct{}{})
	}
}

// isFromLargeFleet reports whether an event is one that many members may be about to log too.
func (s *scheduler) isFromLargeFleet(e event.Entry) bool {
	// An approval frees any number of keys at once, which belong in the index and not in memory.
	ofMember := e.GetReport() != nil || e.GetResync() != nil || e.GetBrake().GetRef() != nil
	return ofMember && len(s.core.Members()) >= largeFleet
}

func (s *scheduler) reportDelay() time.Duration { return reportDelay(s.core, s.resting.Len()) }

// markLater is mark for a key that waits for the reports of other members.
func (s *scheduler) markLater(key object.Key, urgent bool, now time.Time) {
	t, at := s.tasks[key], now.Add(s.reportDelay())
	if urgent {
		at = now.Add(reportDelay(s.core, 0))
	}
	switch {
	case t == nil && s.resting.Len() >= liveLimit:
		s.mark(key, urgent)
		return
	case t == nil:
		t = &task{key: key, class: bulk, lane: s.lane(key.Kind, bulk)}
		s.tasks[key], s.unsaved = t, append(s.unsaved, t)
		s.rest(t, at)
	case t.phase == queued && t.lane.statuses:
		s.rest(t, at) // It may now need more than a status.
	case t.phase == resting && !t.paced && at.Before(t.wakeAt):
		s.resting.Delete(t)
		s.rest(t, at)
	}
	if urgent && t.phase == resting {
		t.class = live
	}
}

func (s *scheduler) setDirty(key object.Key, dirty bool) {
	switch changed := s.core.Index.SetDirty(key, dirty); {
	case changed && dirty:
		s.dirty++
	case changed:
		s.dirty--
	}
}

// save records the tasks that are only in memory. Call it before each commit.
func (s *scheduler) save() {
	for _, t := range s.unsaved {
		if s.tasks[t.key] == t {
			s.setDirty(t.key, true)
		}
	}
	s.unsaved = nil
}

// backlog counts the keys that are not settled. A sweep counts as one until it is walked.
func (s *scheduler) backlog() int {
	if n := max(s.dirty, len(s.tasks)); n > 0 || !s.sweeping {
		return n
	}
	return 1
}

// walk returns this partition's keys among the next entries of a sweep.
func (s *scheduler) walk(
	sweep index.Sweep, from index.Place, entries int,
) (keys []object.Key, next index.Place, done bool) {
	for key, after := range s.core.Index.Walk(sweep.Range, from) {
		if entries--; entries < 0 {
			return keys, next, false
		}
		next = after
		if s.core.Partition.Owns(key) && (!sweep.Waiting || s.core.Index.Waiting(key)) {
			keys = append(keys, key)
		}
	}
	return keys, next, true
}

// sweep turns part of one sweep into dirty keys. Sweeps take turns.
func (s *scheduler) sweep() {
	sweep, from, ok := s.core.Index.NextSweep(s.lastSweep)
	if !ok {
		s.sweeping, s.lastSweep = s.lastSweep != index.Sweep{}, index.Sweep{}
		return
	}
	s.lastSweep = sweep
	keys, next, done := s.walk(sweep, from, sweptPerStep)
	why := s.traces.ofSweep(sweep, done)
	for _, key := range keys {
		s.traces.add(key, why)
		s.mark(key, false)
	}
	if done {
		s.core.Index.EndSweep(sweep)
	} else {
		s.core.Index.SetSweep(sweep, next)
	}
}

// advance does a bounded amount of work, and returns when there is more; zero if not before the next event.
func (s *scheduler) advance(now time.Time) time.Time {
	for t, ok := s.resting.Min(); ok && !t.wakeAt.After(now); t, ok = s.resting.Min() {
		s.enqueue(t)
	}
	if !s.checkAt.IsZero() && !now.Before(s.checkAt) {
		s.expire(now)
	}
	budget := decisionsPerStep
	for ; budget > 0; budget-- {
		s.releaseStatuses()
		t := s.next()
		if t == nil {
			break
		}
		s.decide(t, now)
	}
	next := api.Earliest(s.checkAt, s.dispatcher.advance(now))
	if s.sweeping {
		s.sweep()
		return now
	}
	if budget == 0 {
		return now
	}
	if t, ok := s.resting.Min(); ok {
		return api.Earliest(t.wakeAt, next)
	}
	return next
}
