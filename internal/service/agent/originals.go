package agent

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/service/agent/copies"
)

// Originals has each copy as Swell wrote it, so that a remote agent can repair it without the hub. They are taken from
// the copies themselves, so an agent that has just started has them too. They outlast sessions, and are only in memory.
//
// The zero Originals is empty. The methods of a nil one do nothing, which is what a pushed member's agent has.
type Originals struct {
	mu    sync.Mutex
	byKey map[object.Key]*original
}

type original struct {
	ref  *object.Ref
	mark api.CopyMark
	// body is nil unless the copy has been seen without drift.
	body []byte
	// suspended says that the hub forbids a repair, and leaving that a work has begun to remove it.
	suspended, leaving bool
	// tries counts the repairs in a row, and the next one waits until due.
	tries int
	due   time.Time
}

// edit calls change with the entry of a key, which it makes if need be.
func (all *Originals) edit(key object.Key, change func(*original)) {
	if all == nil {
		return
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byKey == nil {
		all.byKey = map[object.Key]*original{}
	}
	if all.byKey[key] == nil {
		all.byKey[key] = &original{}
	}
	change(all.byKey[key])
}

// see takes in a copy, and completes what is reported of it.
func (all *Originals) see(o *copies.Object, observed *event.ObservedCopy) {
	all.edit(o.Ref.Key(), func(kept *original) {
		observed.Suspended = kept.suspended
		if !observed.GetDrifted() && (kept.body == nil || kept.mark.String() != o.Mark.String()) {
			kept.ref, kept.mark = o.Ref, *o.Mark
			kept.body, _ = o.Original() // Without one, only the hub can repair the copy.
		}
	})
}

func (all *Originals) setSuspended(key object.Key, suspended bool) {
	all.edit(key, func(kept *original) { kept.suspended = suspended })
}

func (all *Originals) setLeaving(key object.Key, leaving bool) {
	all.edit(key, func(kept *original) { kept.leaving = leaving })
}

// keys returns those that match.
func (all *Originals) keys(matches func(object.Key) bool) (keys []object.Key) {
	all.mu.Lock()
	every := slices.Collect(maps.Keys(all.byKey))
	all.mu.Unlock()
	return slices.DeleteFunc(every, func(key object.Key) bool { return !matches(key) })
}

func (all *Originals) forget(key object.Key) {
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.byKey, key)
}

// beginRepair returns a copy's original; false if it may not be repaired, or not yet again.
func (all *Originals) beginRepair(key object.Key) (from original, ok bool) {
	const slowest = time.Minute
	all.edit(key, func(kept *original) {
		ok = kept.body != nil && !kept.suspended && !kept.leaving && time.Now().After(kept.due)
		if !ok {
			return
		}
		if time.Since(kept.due) > slowest {
			kept.tries = 0
		}
		from, kept.due = *kept, time.Now().Add(backoff.Delay(time.Second, slowest, kept.tries))
		kept.tries++
	})
	return from, ok
}
