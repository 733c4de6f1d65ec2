package matcher

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/testing/logtest"
)

// A fleetHarness is a harness that delivers. Hub writes are made at once, and the test says when members do their work.
type fleetHarness struct {
	*harness
	works     map[string][]*event.Decision // By cluster, until they are taken.
	hubWrites int
}

func newFleetHarness(t *testing.T, members ...string) *fleetHarness {
	t.Helper()
	d := &fleetHarness{harness: newHarness(t), works: map[string][]*event.Decision{}}
	d.hub.Deliver()
	d.hub.Apply(`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: shop, name: all}, spec: {
		resourceSelectors: [{apiVersion: v1, kind: ConfigMap}, {apiVersion: apps/v1, kind: Deployment}]}}`)
	for _, name := range members {
		d.hub.Join(name, "{}")
	}
	d.read(live)
	return d
}

func (d *fleetHarness) memberOf(w *event.Decision) *logtest.Member {
	return d.hub.Members[w.GetWork().GetCluster()]
}

// run lets time go by, carries out what is decided for the hub, and files the work.
func (d *fleetHarness) run(span time.Duration) {
	for d.pass(span); len(d.outstanding) > 0; d.pass(0) {
		for len(d.outstanding) > 0 {
			o := d.take()
			d.hubWrites += len(o.GetWrites())
			if cluster := o.GetWork().GetCluster(); cluster != "" {
				d.works[cluster] = append(d.works[cluster], o.Decision)
			} else {
				d.carryOut(o)
			}
		}
	}
}

// collect returns the work that a member has been sent since the last call.
func (d *fleetHarness) collect(cluster string) []*event.Decision {
	d.run(0)
	defer delete(d.works, cluster)
	return d.works[cluster]
}

// result has a work end without being done.
func (d *fleetHarness) result(w *event.Decision, result event.WorkResult_Result) {
	d.memberOf(w).Report(&event.Report{Ref: w.GetSubject().GetRef(), WorkResult: &event.WorkResult{
		Result: result, Message: result.Word(), Position: w.GetPosition(), Digest: w.GetWork().GetDigest(),
	}})
	d.read(live)
}

func (d *fleetHarness) apply(w *event.Decision) {
	d.memberOf(w).CarryOut(event.Order{Decision: w})
	d.read(live)
}

// edit changes the copy that a work has made.
func (d *fleetHarness) edit(w *event.Decision, edit func(*event.ObservedCopy)) {
	d.memberOf(w).Edit(w.Key(), edit)
	d.read(live)
}

// drain applies all that a member is sent, and returns it.
func (d *fleetHarness) drain(cluster string) (all []*event.Decision) {
	for batch := d.collect(cluster); len(batch) > 0; batch = d.collect(cluster) {
		for _, w := range batch {
			d.apply(w)
		}
		all = append(all, batch...)
	}
	return all
}

// rollOut has members take up to half a second to apply a Deployment, and up to three more to ready
// its replicas one by one. It returns the hub writes for each Deployment.
func rollOut(t *testing.T, members int) float64 {
	t.Helper()
	const deployments, replicas, tick = 4, 3, 50 * time.Millisecond
	d, random := newFleetHarness(t, numbered(members)...), rand.New(rand.NewPCG(1, 2))
	for _, name := range numbered(deployments) {
		d.hub.Apply(fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: shop, name: %q}, spec: {replicas: %d}}`, name, replicas))
	}
	d.read(live)
	later := map[int][]func(){}
	for now := range int(20 * time.Second / tick) {
		for _, name := range numbered(members) {
			for _, w := range d.works[name] {
				at := now + random.IntN(10)
				later[at] = append(later[at], func() { d.apply(w) })
				for ready := 1; ready <= replicas; ready++ {
					status := fmt.Appendf(nil, `{"observedGeneration":1,"readyReplicas":%d}`, ready)
					at += 1 + random.IntN(20)
					later[at] = append(later[at], func() { d.edit(w, func(o *event.ObservedCopy) { o.Status = status }) })
				}
			}
		}
		clear(d.works)
		for _, step := range later[now] {
			step()
		}
		d.run(tick)
	}
	for _, name := range numbered(deployments) {
		key := object.Key{Kind: object.Kind{Group: "apps", Kind: "Deployment"}, Namespace: "shop", Name: name}
		want(t, "ready replicas", int(gjson.GetBytes(d.hub.Binder.Hub.Get(key).JSON, "status.readyReplicas").Int()), members*replicas)
	}
	want(t, "what is left", d.backlog()+d.dispatcher.pending+len(d.dispatcher.inflight)+d.dispatcher.timed.Len(), 0)
	return float64(d.hubWrites) / deployments
}

func TestHubWritesDoNotGrowWithMembers(t *testing.T) {
	few, many := rollOut(t, 10), rollOut(t, 100)
	t.Logf("hub writes for each Deployment: %.1f with 2 members, %.1f with 10, %.1f with 100", rollOut(t, 2), few, many)
	if many > few {
		t.Fatalf("a Deployment costs %.1f hub writes with 100 members, and %.1f with 10", many, few)
	}
}

func TestAHangingMemberFillsOnlyItsOwnWindows(t *testing.T) {
	const n = 5 * routeWindow
	d := newFleetHarness(t, "east", "hung")
	d.put(live, "ConfigMap", numbered(n)...)
	want(t, "work for the healthy member", len(d.drain("east")), n)
	want(t, "work for the hanging one", len(d.collect("hung")), 2*routeWindow)
	d.put(live, "ConfigMap", numbered(n)...)
	want(t, "edits for the healthy member", len(d.drain("east")), n)

	d.hub.Members["hung"].Disconnect("it hangs")
	d.read(live)
	d.run(time.Hour)
	want(t, "work for a member that is away", len(d.collect("hung")), 0)
	d.hub.Members["hung"].Resync()
	d.read(live)
	caughtUp := d.drain("hung")
	want(t, "work on its return", len(caughtUp), n)
	for _, w := range caughtUp {
		want(t, "the content", gjson.GetBytes(w.GetWork().GetBody(), "data").Raw, gjson.GetBytes(d.core.Index.Body(w.Key()), "data").Raw)
	}
	d.run(time.Minute)
	want(t, "what is left", d.dispatcher.pending+d.pending, 0)
}

func TestAnEditDuringAResyncIsDeliveredFirst(t *testing.T) {
	d, names := newFleetHarness(t, "east"), numbered(3*routeWindow)
	d.hub.Members["east"].Disconnect("it is away")
	d.put(bulk, "ConfigMap", names...)
	d.run(time.Second)
	d.put(live, "ConfigMap", names[len(names)-1])
	d.run(time.Second)
	d.hub.Members["east"].Resync()
	d.read(live)
	want(t, "the first work", d.collect("east")[0].Key().Name, names[len(names)-1])
}

func TestASlowMemberIsSentOnlyLostWorkAgain(t *testing.T) {
	d := newFleetHarness(t, "east")
	d.put(live, "ConfigMap", numbered(20)...)
	works := d.collect("east")
	for _, w := range works[1:] {
		d.run(workOverdue / 2)
		d.apply(w)
		want(t, "repeats while results come", len(d.collect("east")), 0)
	}
	d.run(2 * workOverdue)
	repeats := d.collect("east")
	want(t, "repeats at the end", len(repeats), 1)
	want(t, "the repeat", repeats[0].Key(), works[0].Key())
}

func TestPendingWorkOutlivesARestart(t *testing.T) {
	const n = 3 * routeWindow
	d := newFleetHarness(t, "east")
	d.put(live, "ConfigMap", numbered(n)...)
	for range 3 {
		d.run(time.Second)
	}
	want(t, "keys left", d.backlog(), 0)
	clear(d.works)
	d.restart()
	want(t, "work after the restart", len(d.drain("east")), n)
	want(t, "what is left", d.dispatcher.pending, 0)
}

func TestWorkIsRetriedEverLessOften(t *testing.T) {
	for name, c := range map[string]struct {
		answer      func(*fleetHarness, *event.Decision)
		least, most int
	}{
		"lost":    {func(*fleetHarness, *event.Decision) {}, 3, 4},
		"failed":  {func(d *fleetHarness, w *event.Decision) { d.result(w, event.WorkResult_RESULT_FAILED) }, 10, 12},
		"waiting": {func(d *fleetHarness, w *event.Decision) { d.result(w, event.WorkResult_RESULT_WAITING) }, 14, 17},
		"undone by the member": {func(d *fleetHarness, w *event.Decision) {
			d.apply(w)
			d.run(0)
			d.edit(w, func(o *event.ObservedCopy) { o.Drifted = true })
		}, 14, 17},
	} {
		t.Run(name, func(t *testing.T) {
			d, tries := newFleetHarness(t, "east"), 0
			d.put(live, "ConfigMap", "a")
			for range 2 * time.Minute / firstRetry {
				for _, w := range d.collect("east") {
					tries++
					c.answer(d, w)
				}
				d.run(firstRetry)
			}
			if tries < c.least || tries > c.most {
				t.Fatalf("%d tries in two minutes, want %d to %d", tries, c.least, c.most)
			}
		})
	}
}

func TestAnEditOrAClustersChangeEndsTheWaitForARetry(t *testing.T) {
	d := newFleetHarness(t, "east")
	d.put(live, "ConfigMap", "a")
	for _, change := range []func(){
		func() { d.put(live, "ConfigMap", "a") },
		func() {
			d.hub.Patch(object.Key{Kind: api.Cluster, Name: "east"}, `{"metadata":{"annotations":{"note":"changed"}}}`)
		},
	} {
		for range 6 {
			d.run(3 * time.Second)
			d.result(d.collect("east")[0], event.WorkResult_RESULT_FAILED)
		}
		want(t, "work before the change", len(d.collect("east")), 0)
		change()
		d.read(live)
		d.run(0)
		want(t, "work after it", len(d.works["east"]), 1)
	}
	want(t, "warnings", slices.ContainsFunc(d.notices, func(n *event.Notice) bool { return n.GetReason() == event.ReasonSyncFailed }), true)
}

func TestADependencyStaysAMomentAfterItsLastWorkload(t *testing.T) {
	d := newFleetHarness(t, "east")
	use := func(configMap string) {
		d.hub.Apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: shop, name: web}, spec: {template: {spec: {volumes: [{name: v, configMap: {name: ` + configMap + `}}]}}}}`)
		d.read(live)
	}
	d.hub.Apply(`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: shop, name: all}, spec: {
		propagateDeps: true, resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}]}}`)
	d.put(live, "ConfigMap", "a")
	use("a")
	want(t, "work at first", len(d.drain("east")), 2)
	use("b")
	want(t, "work at once", len(d.drain("east")), 1)
	d.run(delivery.DependencyDelay)
	want(t, "work later", d.collect("east")[0].GetWork().GetVerb(), event.Work_VERB_REMOVE)
}
