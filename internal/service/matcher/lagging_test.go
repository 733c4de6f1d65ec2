package matcher

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

var (
	webKey     = object.Key{Kind: object.Kind{Group: "apps", Kind: "Deployment"}, Namespace: "shop", Name: "web"}
	webBinding = object.Key{Kind: api.ResourceBinding, Namespace: "shop", Name: "web-deployment"}
)

// An editHarness has one Deployment, divided over east and west, which is edited before any decision is carried out.
type editHarness struct {
	*fleetHarness
	edits int64
}

func newEditHarness(t *testing.T) *editHarness {
	t.Helper()
	d := &editHarness{fleetHarness: newFleetHarness(t, "east", "west")}
	d.hub.Apply(`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy,
		metadata: {namespace: shop, name: all},
		spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], placement: {replicaScheduling:
		{replicaSchedulingType: Divided, replicaDivisionPreference: Weighted}}}}`)
	d.hub.Apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: shop, name: web}, spec: {replicas: 2}}`)
	d.read(live)
	return d
}

func (d *editHarness) edit(replicas int64) {
	d.edits++
	d.hub.Patch(webKey, fmt.Sprintf(`{"spec": {"replicas": %d, "minReadySeconds": %d}}`, replicas, d.edits))
}

func (d *editHarness) perform(o event.Order) {
	if o.GetWork() != nil {
		d.apply(o.Decision)
	} else {
		d.carryOut(o)
	}
}

// step lets 100 ms pass, makes an edit, and then carries out all that was decided before it.
func (d *editHarness) step(replicas int64) {
	d.pass(100 * time.Millisecond)
	d.edit(replicas)
	for range len(d.outstanding) {
		d.perform(d.take())
	}
	d.read(live)
}

// has returns a number of a member's copy; zero if there is no copy.
func (d *editHarness) has(cluster, field string) int64 {
	if c := d.hub.Members[cluster].Copies[webKey]; c != nil {
		return gjson.GetBytes(c.Body, field).Int()
	}
	return 0
}

func (d *editHarness) copies() int {
	return len(d.hub.Members["east"].Copies) + len(d.hub.Members["west"].Copies)
}

func (d *editHarness) binding(path string) gjson.Result {
	if d.hub.Binder.Hub.Meta(webBinding) == nil {
		return gjson.Result{}
	}
	return gjson.GetBytes(d.hub.Binder.Hub.Get(webBinding).JSON, path)
}

func TestARemovalThatAnEditUndoesIsNotMade(t *testing.T) {
	d := newEditHarness(t)
	for range 10 {
		d.step(2)
	}
	// One replica leaves one member without any.
	for i := range int64(100) {
		d.step(1 + i%10/9)
		want(t, "the clusters of the binding", d.binding("spec.clusters.#").Int(), 2)
	}
	for range 40 {
		d.step(1)
	}
	want(t, "the copies, once the removal has lasted", d.copies(), 1)
}

func TestTheBindingStandsStillForARemoval(t *testing.T) {
	d := newEditHarness(t)
	for range 10 {
		d.step(2)
	}
	// The courier takes as long as three of the binder's decisions.
	var removals []event.Order
	for range 60 {
		d.pass(100 * time.Millisecond)
		d.outstanding = slices.DeleteFunc(d.outstanding, func(o event.Order) bool {
			removes := o.GetWork().GetVerb() == event.Work_VERB_REMOVE
			if removes {
				removals = append(removals, o)
			}
			return removes
		})
		if len(removals) > 0 && d.now.Sub(removals[0].Time) >= 300*time.Millisecond {
			d.perform(removals[0])
			removals = removals[1:]
		}
		d.edit(1)
		for range len(d.outstanding) {
			d.perform(d.take())
		}
		d.read(live)
	}
	want(t, "the copies", d.copies(), 1)
}

// Decisions and work come late, twice and in any order, and the matcher restarts.
func TestRapidEditsOnlyMoveForward(t *testing.T) {
	for seed := range uint64(4) {
		d, random := newEditHarness(t), rand.New(rand.NewPCG(seed, 0))
		var past []event.Order
		var bound, applied int64
		stored := map[int64]bool{0: true}
		check := func() {
			t.Helper()
			replicas, edit := d.binding("spec.replicas").Int(), d.has("east", "spec.minReadySeconds")
			if replicas < bound || edit < applied {
				t.Fatalf("seed %d: the binding went from %d to %d, and east from %d to %d",
					seed, bound, replicas, applied, edit)
			}
			bound, applied, stored[replicas] = replicas, edit, true
			if share := d.has("east", "spec.replicas"); !stored[2*share] || edit > 0 && share != edit {
				t.Fatalf("seed %d: east has the edit %d with %d replicas, and the hub stored %v",
					seed, edit, share, stored)
			}
		}
		for step := range 300 {
			d.pass(200 * time.Millisecond)
			d.edit(2 * (d.edits + 1))
			random.Shuffle(len(d.outstanding), reflect.Swapper(d.outstanding))
			for range random.IntN(len(d.outstanding) + 1) {
				past = append(past, d.take())
				d.perform(past[len(past)-1])
				check()
			}
			if len(past) > 0 && random.IntN(3) == 0 {
				d.perform(past[max(0, len(past)-1-random.IntN(8))])
				check()
			}
			d.read(live)
			if step == 150 {
				d.restart()
			}
		}
		if applied < d.edits-50 {
			t.Errorf("seed %d: east has the edit %d of %d", seed, applied, d.edits)
		}
		for range 200 {
			d.pass(200 * time.Millisecond)
			for len(d.outstanding) > 0 {
				d.perform(d.take())
				check()
			}
		}
		want(t, "the edit in east at the end", applied, d.edits)
		want(t, "the verdicts that are kept", len(d.dispatcher.lagging), 0)
	}
}
