package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/engine/sim"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// maxRounds is far above the longest chain of dependencies. It only ends a core that never settles.
const maxRounds = 100

// settle decides what is dirty and carries it out, until nothing is. Time then passes up to the next step of an
// eviction, until there is none.
func (h *Hub) settle(ctx context.Context) error {
	began := h.clock
	for range maxRounds {
		if err := h.finishWork(ctx); err != nil {
			return err
		}
		var next time.Time
		for _, c := range h.cores {
			next = api.Earliest(next, c.Index.FirstTimer())
		}
		if next.IsZero() {
			break
		}
		if next.After(h.clock) {
			h.clock, h.takes = next, next.Sub(began)
		}
		h.log((&event.Tick{}).Event())
	}
	return nil
}

// finishWork tries work that waits again after the rest. If that does not help, time passes until the core stops
// waiting.
func (h *Hub) finishWork(ctx context.Context) error {
	for deadline := h.clock.Add(2 * delivery.DependencyTimeout); ; {
		before := h.worksDone
		if err := h.decideDirty(ctx); err != nil || len(h.waiting) == 0 || h.clock.After(deadline) {
			return err
		}
		if h.worksDone == before {
			h.passTime()
		}
		for key := range h.waiting {
			h.dirty[key] = true
		}
		clear(h.waiting)
	}
}

// passTime warns of the work that waits, and logs a tick for when a matcher would try it again.
func (h *Hub) passTime() {
	for _, key := range slices.SortedFunc(maps.Keys(h.waiting), object.Key.Compare) {
		if w := h.waiting[key]; w.GetObstacle() == event.WorkResult_OBSTACLE_DEPENDENCY && h.shows(key) {
			h.warn("%s is delayed by up to %.0f minutes: %s, which is not sent before it",
				api.Title(key), delivery.DependencyTimeout.Minutes(), w.GetMessage())
		}
	}
	h.clock = h.clock.Add(30 * time.Second)
	h.log((&event.Tick{}).Event())
}

func (h *Hub) decideDirty(ctx context.Context) error {
	for round := 0; len(h.dirty) > 0; round++ {
		keys := slices.SortedFunc(maps.Keys(h.dirty), object.Key.Compare)
		if round == maxRounds {
			return fmt.Errorf("the decisions about %v do not come to an end", keys[0])
		}
		for _, key := range keys {
			delete(h.dirty, key)
			if err := cmp.Or(context.Cause(ctx), h.decide(key)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (h *Hub) decide(key object.Key) error {
	if api.IsPolicy(key.Kind) || key.Kind == api.WorkloadRebalancer || api.IsRollout(key.Kind) ||
		api.IsRolloutPolicy(key.Kind) {
		return nil // What is decided about these changes nothing else, or not the end of it.
	}
	c := h.owner(key)
	v := c.Decide(key)
	if v.Delivery != nil && v.Delivery.Placement != nil {
		c.Index.SetTimer(key, v.Delivery.Placement.NextLook)
	}
	d, err := core.Diff(v)
	if d != nil || v.State.Failing() || v.WaitsFor != "" || v.Delivery != nil || h.before[key] != nil {
		// Later verdicts only say that things are as they should be.
		if p := h.touch(key); p.reason == "" && d != nil {
			p.reason = v.Reason
		}
	}
	switch {
	case err != nil:
		return err
	case d.GetWrites() == nil && d.GetReservation() == nil:
		return h.deliver(c, v)
	}
	_, err = (&sim.Binder{Hub: h.sim, Log: h.log}).CarryOut(event.Order{Decision: d})
	return err
}
