package matcher

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/object"
)

// A depot is a desk that delivers. The test is also its couriers, and hub writes are made at once.
type depot struct {
	*desk
	works     map[string][]*event.Decision // By cluster, until they are taken.
	epochs    map[string]uint64
	hubWrites int
	status    map[object.Key][]byte
}

func newDepot(t *testing.T, members ...string) *depot {
	t.Helper()
	d := &depot{desk: newDesk(t), works: map[string][]*event.Decision{}, epochs: map[string]uint64{}, status: map[object.Key][]byte{}}
	d.hub.Deliver()
	d.hub.Apply(`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: shop, name: all}, spec: {
		resourceSelectors: [{apiVersion: v1, kind: ConfigMap}, {apiVersion: apps/v1, kind: Deployment}]}}`)
	for _, name := range members {
		d.hub.Apply(`{apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster, metadata: {name: "` + name + `"}, status: {apiEnablements: [
			{groupVersion: v1, resources: [{kind: ConfigMap}]}, {groupVersion: apps/v1, resources: [{kind: Deployment}]}]}}`)
		d.survey(name)
	}
	return d
}

func (d *depot) log(e *event.Event) {
	d.hub.Append(e)
	d.read(live)
}

// survey finds the member empty.
func (d *depot) survey(name string) {
	d.log((&event.Survey{Type: event.Survey_TYPE_BEGIN, Cluster: name}).Event())
	d.epochs[name] = d.hub.Position()
	d.log((&event.Survey{Type: event.Survey_TYPE_END, Cluster: name, Epoch: d.epochs[name]}).Event())
}

// run lets time go by, carries out what is decided for the hub, and files the work.
func (d *depot) run(span time.Duration) {
	for d.pass(span); len(d.outstanding) > 0; d.pass(0) {
		for len(d.outstanding) > 0 {
			o := d.take()
			switch d.hubWrites += len(o.GetWrites()); {
			case o.GetWork() != nil:
				d.works[o.GetWork().GetCluster()] = append(d.works[o.GetWork().GetCluster()], o.Decision)
			case o.WritesStatus():
				outcome := &event.Outcome{Ref: o.GetSubject().GetRef(), Position: o.GetPosition(), Result: event.Outcome_RESULT_DONE}
				for _, w := range o.GetWrites() {
					d.status[w.GetTarget().GetRef().Key()], outcome.Answers = w.GetBody(), append(outcome.Answers, w.Answer())
				}
				d.log(outcome.Event())
			default:
				d.carryOut(o)
			}
		}
	}
}

// collect returns the work that a member has been sent since the last call.
func (d *depot) collect(cluster string) []*event.Decision {
	d.run(0)
	defer delete(d.works, cluster)
	return d.works[cluster]
}

func (d *depot) report(w *event.Decision, r *event.Report) {
	r.Ref, r.Cluster, r.Epoch = w.GetSubject().GetRef(), w.GetWork().GetCluster(), w.GetWork().GetEpoch()
	d.log(r.Event())
}

func (d *depot) receipt(w *event.Decision, result event.Receipt_Result) {
	d.report(w, &event.Report{Receipt: &event.Receipt{Result: result, Message: result.Word(), Position: w.GetPosition(), Digest: w.GetWork().GetDigest()}})
}

func holdingOf(w *event.Decision) *event.Holding {
	return &event.Holding{Uid: "copy", Generation: 1, TemplateUid: w.GetSubject().GetUid(), Digest: w.GetWork().GetDigest()}
}

func (d *depot) apply(w *event.Decision) {
	d.report(w, &event.Report{Holding: holdingOf(w)})
	d.receipt(w, event.Receipt_RESULT_DONE)
}

// drain applies all that a member is sent, and returns it.
func (d *depot) drain(cluster string) (all []*event.Decision) {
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
	d, random := newDepot(t, numbered(members)...), rand.New(rand.NewPCG(1, 2))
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
					h := holdingOf(w)
					h.Status = fmt.Appendf(nil, `{"observedGeneration":1,"readyReplicas":%d}`, ready)
					at += 1 + random.IntN(20)
					later[at] = append(later[at], func() { d.report(w, &event.Report{Holding: h}) })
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
		want(t, "ready replicas", int(gjson.GetBytes(d.status[key], "readyReplicas").Int()), members*replicas)
	}
	want(t, "what is left", d.backlog()+d.post.owed+len(d.post.parcels)+d.post.timed.Len(), 0)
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
	d := newDepot(t, "east", "hung")
	d.put(live, "ConfigMap", numbered(n)...)
	want(t, "work for the healthy member", len(d.drain("east")), n)
	want(t, "work for the hanging one", len(d.collect("hung")), 2*routeWindow)
	d.put(live, "ConfigMap", numbered(n)...)
	want(t, "edits for the healthy member", len(d.drain("east")), n)

	d.log((&event.Survey{Type: event.Survey_TYPE_UNREACHABLE, Cluster: "hung"}).Event())
	d.run(time.Hour)
	want(t, "work for a member that is away", len(d.collect("hung")), 0)
	d.survey("hung")
	caughtUp := d.drain("hung")
	want(t, "work on its return", len(caughtUp), n)
	for _, w := range caughtUp {
		want(t, "the content", gjson.GetBytes(w.GetWork().GetBody(), "data").Raw, gjson.GetBytes(d.core.Index.Body(w.Key()), "data").Raw)
	}
	d.run(time.Minute)
	want(t, "what is left", d.post.owed+d.pending, 0)
}

func TestWhatIsOwedOutlivesARestart(t *testing.T) {
	const n = 3 * routeWindow
	d := newDepot(t, "east")
	d.put(live, "ConfigMap", numbered(n)...)
	for range 3 {
		d.run(time.Second)
	}
	want(t, "keys left", d.backlog(), 0)
	clear(d.works)
	d.restart()
	want(t, "work after the restart", len(d.drain("east")), n)
	want(t, "what is left", d.post.owed, 0)
}

func TestWorkIsRetriedEverLessOften(t *testing.T) {
	for name, c := range map[string]struct {
		answer      func(*depot, *event.Decision)
		least, most int
	}{
		"lost":    {func(*depot, *event.Decision) {}, 3, 4},
		"failed":  {func(d *depot, w *event.Decision) { d.receipt(w, event.Receipt_RESULT_FAILED) }, 10, 12},
		"waiting": {func(d *depot, w *event.Decision) { d.receipt(w, event.Receipt_RESULT_WAITING) }, 14, 17},
		"undone by the member": {func(d *depot, w *event.Decision) {
			d.apply(w)
			d.run(0)
			h := holdingOf(w)
			h.Drifted = true
			d.report(w, &event.Report{Holding: h})
		}, 14, 17},
	} {
		t.Run(name, func(t *testing.T) {
			d, tries := newDepot(t, "east"), 0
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
	d := newDepot(t, "east")
	d.put(live, "ConfigMap", "a")
	for _, change := range []func(){
		func() { d.put(live, "ConfigMap", "a") },
		func() {
			d.hub.Patch(object.Key{Kind: api.Cluster, Name: "east"}, `{"metadata":{"annotations":{"swell.io/approve":"1:now"}}}`)
		},
	} {
		for range 6 {
			d.run(3 * time.Second)
			d.receipt(d.collect("east")[0], event.Receipt_RESULT_FAILED)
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
	d := newDepot(t, "east")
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
	d.run(unhurried)
	want(t, "work later", d.collect("east")[0].GetWork().GetVerb(), event.Work_VERB_REMOVE)
}
