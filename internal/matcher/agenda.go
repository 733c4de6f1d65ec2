package matcher

import (
	"math"
	"time"

	"github.com/google/btree"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/swell-io/swell/internal/core"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/index"
	"github.com/swell-io/swell/internal/object"
)

// An agenda chooses when each dirty key of a partition is decided. It is told the time and does no I/O but send.
//
// Dirty keys rest in the index. Only those being worked on are tasks in memory: what users have just
// changed, a window of each kind's bulk work, and what waits for a retry.
type agenda struct {
	core   *core.Core
	config Config
	timing prometheus.Observer
	send   func(d *event.Decision, bulk bool) error

	post    *post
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
	// liveLimit is how many live keys of a kind may queue. Beyond it they are bulk work in all but name.
	liveLimit = 1024

	decisionsPerStep = 64
	sweptPerStep     = 1024
)

func newAgenda(c *core.Core, config Config, timing prometheus.Observer, send func(*event.Decision, bool) error) *agenda {
	a := &agenda{
		core: c, config: config, timing: timing, send: send, sweeping: true, post: newPost(c, send),
		tasks: map[object.Key]*task{}, lanes: map[laneID]*lane{}, awaited: map[object.Key]*task{},
		resting: btree.NewG(16, func(a, b *task) bool {
			return a.wakeAt.Before(b.wakeAt) || a.wakeAt.Equal(b.wakeAt) && a.key.Compare(b.key) < 0
		}),
	}
	for _, kind := range c.Index.DirtyKinds() {
		a.dirty += c.Index.Count(index.Dirty(kind), math.MaxInt)
		a.lane(kind, bulk).rewind("")
	}
	for _, trouble := range c.Index.Troubles() {
		a.count(trouble, +1)
	}
	return a
}

// note takes in what an event did. It is current if the partition had read all that came before it.
func (a *agenda) note(e event.Entry, effect core.Effect, current bool, now time.Time) {
	if o := e.GetOutcome(); o != nil {
		a.concluded(o, now)
	}
	a.post.note(e, effect, now)
	change := e.GetChange()
	// A member's word is urgent where it calls for a repair, and not where it tells of work or of progress.
	holding := e.GetReport().GetHolding()
	urgent := current && (change != nil && !change.GetListed() || effect.Changed && (holding.GetDrifted() || holding.GetGone()))
	var echoed *task
	if effect.Changed && change != nil {
		echoed = a.echo(change.GetMeta().Key())
	}
	for _, key := range effect.Keys {
		if echoed == nil || key != echoed.key {
			a.mark(key, urgent)
		}
	}
	for _, s := range effect.Sweeps {
		if keys, _, done := a.walk(s, "", smallSweep); done {
			for _, key := range keys {
				a.mark(key, urgent)
			}
		} else {
			a.core.Index.SetSweep(s, "")
			a.sweeping = true
		}
	}
}

// mark makes sure that key is decided again.
func (a *agenda) mark(key object.Key, urgent bool) {
	t := a.tasks[key]
	switch {
	case t == nil && urgent && len(a.lane(key.Kind, live).ready) < liveLimit:
		t = &task{key: key, class: live}
		a.tasks[key], a.unsaved = t, append(a.unsaved, t)
		a.enqueue(t)
	case t == nil:
		a.setDirty(key, true)
		a.lane(key.Kind, bulk).rewind(index.DirtyPlace(key))
	default:
		// An outstanding task is decided again in any case.
		promoted := urgent && t.class != live
		if promoted {
			t.class = live
		}
		if t.phase == resting && !t.paced || t.phase == queued && promoted {
			a.enqueue(t)
		}
	}
}

func (a *agenda) setDirty(key object.Key, dirty bool) {
	switch changed := a.core.Index.SetDirty(key, dirty); {
	case changed && dirty:
		a.dirty++
	case changed:
		a.dirty--
	}
}

// save records the tasks that are only in memory. Call it before each commit.
func (a *agenda) save() {
	for _, t := range a.unsaved {
		if a.tasks[t.key] == t {
			a.setDirty(t.key, true)
		}
	}
	a.unsaved = nil
}

// backlog counts the keys that are not settled. A sweep counts as one until it is walked.
func (a *agenda) backlog() int {
	if n := max(a.dirty, len(a.tasks)); n > 0 || !a.sweeping {
		return n
	}
	return 1
}

// walk returns this partition's keys among the next entries of a sweep.
func (a *agenda) walk(s index.Sweep, from index.Place, entries int) (keys []object.Key, next index.Place, done bool) {
	for key, after := range a.core.Index.Walk(s.Range, from) {
		if entries--; entries < 0 {
			return keys, next, false
		}
		if next = after; a.core.Partition.Owns(key) && (!s.Waiting || a.core.Index.Waiting(key)) {
			keys = append(keys, key)
		}
	}
	return keys, next, true
}

// sweep turns part of one sweep into dirty keys. Sweeps take turns.
func (a *agenda) sweep() {
	s, from, ok := a.core.Index.NextSweep(a.lastSweep)
	if !ok {
		a.sweeping, a.lastSweep = a.lastSweep != index.Sweep{}, index.Sweep{}
		return
	}
	a.lastSweep = s
	keys, next, done := a.walk(s, from, sweptPerStep)
	for _, key := range keys {
		a.mark(key, false)
	}
	if done {
		a.core.Index.EndSweep(s)
	} else {
		a.core.Index.SetSweep(s, next)
	}
}

// advance does a bounded amount of work, and returns when there is more; zero if not before the next event.
func (a *agenda) advance(now time.Time) time.Time {
	for t, ok := a.resting.Min(); ok && !t.wakeAt.After(now); t, ok = a.resting.Min() {
		a.enqueue(t)
	}
	if !a.checkAt.IsZero() && !now.Before(a.checkAt) {
		a.expire(now)
	}
	budget := decisionsPerStep
	for ; budget > 0; budget-- {
		t := a.next()
		if t == nil {
			break
		}
		a.decide(t, now)
	}
	next := earliest(a.checkAt, a.post.advance(now))
	if a.sweeping {
		a.sweep()
		return now
	}
	if budget == 0 {
		return now
	}
	if t, ok := a.resting.Min(); ok {
		return earliest(t.wakeAt, next)
	}
	return next
}
