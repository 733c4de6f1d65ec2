package matcher

import (
	"cmp"
	"slices"
	"time"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A dependency's binding is written after its workload's. So a new workload's work would reach the member first, only
// to be told to wait and be sent again. Instead it rests while the dependency is on its way. This only saves requests:
// the agent still checks the dependencies.

// longestRest ends the rest of a work whose dependency is stuck. In bulk, a dependency may long wait for its turn.
var longestRest = [...]time.Duration{live: 2 * time.Second, bulk: 2 * time.Minute}

// awaitedNeed returns a dependency of a work that is about to reach the member.
func (d *dispatcher) awaitedNeed(at address, w *event.Work) (need object.Key, found bool) {
	if w.GetVerb() != event.Work_VERB_APPLY || w.GetSeenDigest() == w.GetDigest() {
		return object.Key{}, false
	}
	x := d.core.Index
	for _, prerequisite := range w.GetNeeds() {
		key := prerequisite.GetRef().Key()
		// Works that need each other must not all rest.
		own := d.inflight[key][at.cluster]
		if key.Name == "" || key == at.key || own != nil && own.need != (object.Key{}) {
			continue
		}
		if copied := x.Copy(key, at.cluster); copied.GetObserved().Live() || copied.GetWorkResult() != nil {
			continue
		}
		if d.hasTask(key) || d.startsWith(index.Dirty(key.Kind), index.DirtyPlace(key), key) ||
			d.startsWith(index.PendingWork(at.cluster), index.PendingWorkPlace(at.cluster, key), key) {
			return key, true
		}
	}
	return object.Key{}, false
}

func (d *dispatcher) startsWith(r index.Range, from index.Place, key object.Key) bool {
	for first := range d.core.Index.Walk(r, from) {
		return first == key
	}
	return false
}

// restFor has a work rest until a dependency has arrived, or will not.
func (d *dispatcher) restFor(work *inflightWork, need object.Key, c class, now time.Time) {
	d.move(work, resting, now.Add(longestRest[c]))
	work.need = need
	if d.needed[need] == nil {
		d.needed[need] = map[*inflightWork]bool{}
	}
	d.needed[need][work] = true
}

// stopResting is for a work that leaves the phase resting.
func (d *dispatcher) stopResting(work *inflightWork) {
	if work.need == (object.Key{}) {
		return
	}
	delete(d.needed[work.need], work)
	if len(d.needed[work.need]) == 0 {
		delete(d.needed, work.need)
	}
	work.need = object.Key{}
}

// wakeUsers ends the rests for a verdict's key in the members that have it. If no write of its binding is about to be
// made, it also ends them wherever the key has no work that has yet to be tried.
func (d *dispatcher) wakeUsers(v *core.Verdict, writing bool) {
	d.wake(v.Key, func(cluster string) bool {
		c := v.Delivery.Copy(cluster)
		return c != nil && c.Observed.Live() || !writing && (c == nil || !isOnItsWay(c))
	})
}

// wakeUsersIn is for a key that has turned out to have no work for a member. Without a task, no verdict would follow.
func (d *dispatcher) wakeUsersIn(at address) {
	if !d.hasTask(at.key) {
		d.wake(at.key, func(cluster string) bool { return cluster == at.cluster })
	}
}

func (d *dispatcher) wake(need object.Key, in func(cluster string) bool) {
	var woken []*inflightWork
	for work := range d.needed[need] {
		if in(work.cluster) {
			woken = append(woken, work)
		}
	}
	slices.SortFunc(woken, func(a, b *inflightWork) int {
		return cmp.Or(a.key.Compare(b.key), cmp.Compare(a.cluster, b.cluster))
	})
	for _, work := range woken {
		d.move(work, queued, time.Time{})
	}
}
