package matcher

import (
	"fmt"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/testing/logtest"
)

func TestAStatusIsWrittenAtOnceAndThenEverLessOften(t *testing.T) {
	d := newFleetHarness(t, "east")
	d.hub.Apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: shop, name: web}, spec: {replicas: 1000}}`)
	d.read(live)
	d.run(time.Millisecond)
	d.run(time.Millisecond)
	d.drain("east")
	applied := d.hubWrites
	d.run(afterWork)
	want(t, "statuses a moment after the copy has arrived", d.hubWrites-applied, 2)
	d.run(time.Minute)
	ready := func(n int) {
		d.hub.Members["east"].Ready(webKey, n)
		d.read(live)
	}
	atHub := func() int {
		return int(gjson.GetBytes(d.hub.Binder.Hub.Get(webKey).JSON, "status.readyReplicas").Int())
	}

	ready(1)
	d.run(0)
	want(t, "ready replicas at once", atHub(), 1)
	before := d.hubWrites
	for n := 2; n <= 100; n++ {
		ready(n)
		d.run(100 * time.Millisecond)
	}
	d.run(slowestStatus)
	want(t, "ready replicas at the end", atHub(), 100)
	if writes := d.hubWrites - before; writes > 2*10 {
		t.Fatalf("100 changes in ten seconds cost %d writes of the template and its binding", writes)
	}
}

func TestANewBindingOfBulkWorkGetsOneStatus(t *testing.T) {
	for c, writesWhileSending := range map[class]int{bulk: 0, live: 1} {
		d := newFleetHarness(t, "east", "west")
		d.put(c, "ConfigMap", "a")
		d.run(0)
		before := d.hubWrites
		d.run(workOverdue / 2)
		want(t, fmt.Sprint("statuses while the work is on its way, in class ", c), d.hubWrites-before, writesWhileSending)
		d.drain("east")
		d.drain("west")
		d.run(time.Second)
		d.run(time.Minute)
		want(t, "statuses in all", d.hubWrites-before, writesWhileSending+1)
	}

	d := newFleetHarness(t, "hung")
	d.put(bulk, "ConfigMap", "a")
	d.run(0)
	before := d.hubWrites
	d.run(longHold)
	want(t, "statuses while a member hangs", d.hubWrites-before, 1)
}

func TestAConflictIsNotShownAsOnItsWayAfterAResync(t *testing.T) {
	d := newFleetHarness(t, "east")
	d.put(bulk, "ConfigMap", "a")
	d.result(d.collect("east")[0], event.WorkResult_RESULT_CONFLICT)
	for range 5 {
		d.run(time.Second)
	}
	clear(d.works)
	before := d.hubWrites
	d.hub.Members["east"].Resync()
	d.read(live)
	again := d.collect("east")[0]
	d.run(time.Second)
	d.result(again, event.WorkResult_RESULT_CONFLICT)
	d.run(time.Second)
	want(t, "writes at the hub", d.hubWrites-before, 0)
}

func TestWorkThatHasFailedIsTriedAgainAfterARenewal(t *testing.T) {
	d := newFleetHarness(t, "east")
	d.put(live, "ConfigMap", "a")
	for range 12 {
		d.run(slowestFailed)
		d.result(d.collect("east")[0], event.WorkResult_RESULT_CONFLICT)
	}
	d.hub.Members["east"].BeginRenewal()
	d.hub.Members["east"].EndResync()
	d.read(live)
	want(t, "works", len(d.collect("east")), 1)
}

func TestBulkCopiesGoBeforeTheirFirstStatuses(t *testing.T) {
	const n = 3 * busyLane
	d := newFleetHarness(t, "east")
	d.put(bulk, "ConfigMap", numbered(n)...)
	works := d.collect("east")
	bound := d.hubWrites
	for _, w := range works[:n/2] {
		d.apply(w)
	}
	d.run(time.Second)
	want(t, "statuses while half of the copies are missing", d.hubWrites-bound, 0)
	for _, w := range works[n/2:] {
		d.apply(w)
	}
	for range 3 {
		d.run(time.Second)
	}
	want(t, "statuses at the end", d.hubWrites-bound, n)
	want(t, "what is left", d.backlog()+len(d.deferred), 0)
}

func TestAHubThatIsSlowToTakeStatusesHoldsUpNoCopy(t *testing.T) {
	const n = 3 * window
	for _, members := range []int{1, largeFleet} {
		d := newFleetHarness(t, numbered(members)...)
		d.put(bulk, "ConfigMap", numbered(2*n)...)
		d.run(time.Minute)
		made := d.drain("000")
		for _, name := range numbered(members) {
			d.drain(name)
		}
		for range 3 {
			d.run(time.Minute)
		}
		// repairs has a member lose some copies, and counts those that come back. The hub answers no status.
		var statuses []event.Order
		repairs := func(works []*event.Decision) (repaired int) {
			for _, w := range works {
				d.memberOf(w).Edit(w.Key(), func(o *event.ObservedCopy) { o.Gone = true })
			}
			d.read(bulk)
			d.pass(bulkHold + shortHold)
			for ; len(d.outstanding) > 0; d.pass(0) {
				if o := d.take(); o.WritesStatus() {
					statuses = append(statuses, o)
				} else {
					d.apply(o.Decision)
					repaired++
				}
			}
			return repaired
		}
		want(t, "copies repaired at first", repairs(made[:n]), n)
		want(t, "statuses that the hub has yet to take", len(statuses), window)
		d.pass(time.Second)
		want(t, "other copies repaired meanwhile", repairs(made[n:]), n)
		d.pass(time.Second)
		want(t, "copies repaired whose status is queued", repairs(made[n:]), n)

		d.outstanding = statuses
		for range 5 {
			d.run(time.Minute)
		}
		want(t, "what is left", d.backlog()+d.dispatcher.pending, 0)
	}
}

func TestAStatusThatIsSentAgainStaysInItsLane(t *testing.T) {
	d := newFleetHarness(t, "east")
	d.put(bulk, "ConfigMap", numbered(window)...)
	for _, w := range d.collect("east") {
		d.apply(w)
	}
	d.pass(3 * slowestNews) // The hub answers none.
	if len(d.outstanding) < 2*window {
		t.Fatalf("only %d statuses were sent", len(d.outstanding))
	}
	d.outstanding = nil
	d.put(bulk, "ConfigMap", "later")
	d.expect("later")
}

func TestARenewalNeitherHastensNorLosesARemoval(t *testing.T) {
	d := newFleetHarness(t, "east")
	d.put(live, "ConfigMap", "a")
	key, east := d.drain("east")[0].Key(), d.hub.Members["east"]
	east.Brake.Share = 0 // A removal then starts with a request to the brake.
	east.Resync()
	d.read(live)
	d.run(time.Minute)
	renew := func() {
		east.BeginRenewal()
		east.EndResync()
		d.read(live)
	}
	d.hub.Delete(key)
	d.read(live)
	want(t, "requests at once", len(d.collect("east")), 0)
	renew()
	want(t, "requests after a renewal", len(d.collect("east")), 0)
	d.run(time.Second)
	want(t, "requests after the delay", len(d.collect("east")), 1)
	renew() // The courier drops that request, which is of the last epoch.
	d.run(time.Second)
	want(t, "requests after another renewal", len(d.collect("east")), 1)
}

func TestKeysThatKeepFailingDelayNoFirstStatus(t *testing.T) {
	d := newFleetHarness(t, "east")
	d.run(time.Minute)
	d.put(bulk, "ConfigMap", numbered(2*busyLane)...)
	for d.pass(0); len(d.outstanding) > 0; d.pass(0) {
		d.answer(d.take(), event.Outcome_RESULT_FAILED)
	}
	d.put(bulk, "ConfigMap", "sound")
	d.drain("east")
	want(t, "keys that fail", d.failing, 2*busyLane)
	want(t, "statuses that wait for them", len(d.deferred), 0)
}

func TestWorkRestsWhileItsDependencyIsOnItsWay(t *testing.T) {
	for name, end := range map[string]func(*fleetHarness, *event.Decision){
		"it arrives":   (*fleetHarness).apply,
		"it conflicts": func(d *fleetHarness, w *event.Decision) { d.result(w, event.WorkResult_RESULT_CONFLICT) },
		"it is stuck":  func(d *fleetHarness, _ *event.Decision) { d.run(longestRest[live]) },
	} {
		t.Run(name, func(t *testing.T) {
			d := newFleetHarness(t, "east")
			d.hub.Apply(`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: shop, name: all},
				spec: {propagateDeps: true, resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}]}}`)
			d.put(live, "ConfigMap", "a")
			d.hub.Apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: shop, name: web},
				spec: {template: {spec: {volumes: [{name: a, configMap: {name: a}}, {name: b, configMap: {name: absent}}]}}}}`)
			d.read(live)
			first := d.collect("east")
			want(t, "works at first", len(first), 1)
			want(t, "the first", first[0].Key().Name, "a")
			end(d, first[0])
			then := d.collect("east")
			want(t, "works then", len(then), 1)
			want(t, "the second", then[0].Key(), webKey)
			want(t, "works that rest", len(d.dispatcher.needed), 0)
		})
	}
}

func TestWorkDoesNotRestForADependencyThatNoLongerHasAny(t *testing.T) {
	d := newFleetHarness(t, "east")
	d.hub.Apply(`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: shop, name: all},
		spec: {propagateDeps: true, resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}]}}`)
	d.hub.Apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: shop, name: web},
		spec: {template: {spec: {volumes: [{name: a, configMap: {name: a}}]}}}}`)
	d.read(bulk)
	want(t, "works at first", len(d.collect("east")), 1)

	// The index is from before the ConfigMap was deleted, and another matcher has had the partition since.
	d.core.Index.SetPendingWork("east", logtest.ConfigMap("shop", "a"), true)
	d.restart()
	d.hub.Members["east"].Resync()
	d.read(bulk)
	d.run(time.Second)
	want(t, "works then", len(d.collect("east")), 1)
}
