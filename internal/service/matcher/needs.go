package matcher

import (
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

// longestRest ends the rest of works that need each other, or of one whose dependency is stuck.
const longestRest = 5 * time.Second

// awaitedNeed returns a dependency of a work that is about to reach the member.
func (d *dispatcher) awaitedNeed(at address, w *event.Work) (need address, found bool) {
	if w.GetVerb() != event.Work_VERB_APPLY || w.GetSeenDigest() == w.GetDigest() {
		return address{}, false
	}
	x := d.core.Index
	for _, prerequisite := range w.GetNeeds() {
		key := prerequisite.GetRef().Key()
		if key.Name == "" || key == at.key {
			continue
		}
		if copied := x.Copy(key, at.cluster); copied.GetObserved().Live() || copied.GetWorkResult() != nil {
			continue
		}
		if d.hasTask(key) || d.startsWith(index.Dirty(key.Kind), index.DirtyPlace(key), key) ||
			d.startsWith(index.PendingWork(at.cluster), index.PendingWorkPlace(at.cluster, key), key) {
			return address{key, at.cluster}, true
		}
	}
	return address{}, false
}

func (d *dispatcher) startsWith(r index.Range, from index.Place, key object.Key) bool {
	for first := range d.core.Index.Walk(r, from) {
		return first == key
	}
	return false
}

// restFor has a work rest until a dependency has arrived, or will not.
func (d *dispatcher) restFor(work *inflightWork, need address, now time.Time) {
	d.move(work, resting, now.Add(longestRest))
	work.need = need.key
	d.needed[need.key] = append(d.needed[need.key], work)
}

// stopResting is for a work that leaves the phase resting.
func (d *dispatcher) stopResting(work *inflightWork) {
	if work.need == (object.Key{}) {
		return
	}
	others := slices.DeleteFunc(d.needed[work.need], func(w *inflightWork) bool { return w == work })
	if len(others) > 0 {
		d.needed[work.need] = others
	} else {
		delete(d.needed, work.need)
	}
	work.need = object.Key{}
}

// wakeUsers takes in a verdict that needs no write. It ends the rests for that key, except in the members where its own
// work has yet to be tried.
func (d *dispatcher) wakeUsers(v *core.Verdict) {
	for _, work := range slices.Clone(d.needed[v.Key]) {
		if c := v.Delivery.Copy(work.cluster); c == nil || !isOnItsWay(c) {
			d.move(work, queued, time.Time{})
		}
	}
}
