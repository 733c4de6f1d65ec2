package core_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/swell-io/swell/internal/engine/failover"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/swell-io/swell/internal/engine/bind"
	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/engine/sim"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

var (
	web      = object.Key{Kind: deployment, Namespace: "shop", Name: "web"}
	settings = object.Key{Kind: configMap, Namespace: "shop", Name: "settings"}
	reader   = object.Key{Kind: clusterRole, Name: "reader"}
	shop     = object.Key{Kind: api.Namespace, Name: "shop"}
	stamp    = object.Key{Kind: api.OverridePolicy, Namespace: "shop", Name: "stamp"}
	spread   = object.Key{Kind: api.ClusterPropagationPolicy, Name: "spread"}
)

func (f *fleet) join(name, tier, taints string, serves bool) {
	apis := `{"groupVersion":"v1","resources":[{"kind":"ConfigMap"},{"kind":"PersistentVolumeClaim"}]},{"groupVersion":"example.com/v1","resources":[{"kind":"Widget"}]},{"groupVersion":"apiextensions.k8s.io/v1","resources":[{"kind":"CustomResourceDefinition"}]},{"groupVersion":"rbac.authorization.k8s.io/v1","resources":[{"kind":"ClusterRole"}]}`
	if serves {
		apis += `,{"groupVersion":"apps/v1","resources":[{"kind":"Deployment"},{"kind":"StatefulSet"}]},{"groupVersion":"batch/v1","resources":[{"kind":"Job"}]}`
	}
	f.patchf(clusterKey(name), `{"metadata":{"labels":{"tier":%q}},"spec":{"taints":%s},"status":{"apiEnablements":[%s]}}`, tier, taints, apis)
}

const gold = `{"labelSelector":{"matchLabels":{"tier":"gold"}}}`

func (f *fleet) place(affinity, scheduling, constraints string) {
	f.patchf(spread, `{"spec":{"propagateDeps":true,"placement":{"clusterAffinity":%s,"replicaScheduling":%s,"spreadConstraints":%s},"resourceSelectors":[
		{"apiVersion":"apps/v1","kind":"Deployment"},{"apiVersion":"batch/v1","kind":"Job"},{"apiVersion":"rbac.authorization.k8s.io/v1","kind":"ClusterRole"}]}}`,
		affinity, scheduling, constraints)
}

func (f *fleet) scale(replicas int, configMap string) {
	f.patchf(web, `{"spec":{"replicas":%d,"template":{"spec":{"volumes":[{"name":"v","configMap":{"name":%q}}]}}}}`, replicas, configMap)
}

// open makes a settled fleet in which every member has web, its settings, a role and the namespace.
func (f *fleet) open() *fleet {
	for _, name := range memberNames {
		f.join(name, "gold", "null", true)
	}
	f.patchf(shop, `{}`)
	f.patchf(settings, `{}`)
	f.patchf(reader, `{}`)
	f.scale(6, settings.Name)
	f.place("null", "{}", "null")
	f.relist()
	f.settle()
	return f
}

func (f *fleet) edit() {
	t, name := f.t, pick(f.t, memberNames...)
	m := f.members[name]
	switch pick(t, "cluster", "cluster", "policy", "template", "template", "override", "delete", "unbind", "outage", "tamper", "baseline") {
	case "cluster":
		f.join(name, pick(t, "gold", "tin"), pick(t, "null", "null", `[{"key":"k","effect":"NoExecute"}]`), !f.oneIn(4))
	case "policy":
		f.place(pick(t, "null", gold), pick(t, "null", "{}"), pick(t, "null", `[{"maxGroups":2,"minGroups":2}]`))
	case "template":
		f.evidenceLost = f.evidenceLost || f.Meta(web) == nil || f.Meta(settings) == nil || f.Meta(reader) == nil
		f.scale(pick(t, 0, 1, 2, 7), pick(t, settings.Name, "other"))
		f.patchf(pick(t, settings, reader, shop), `{"metadata":{"labels":{"edit":"%d"}}}`, f.Version)
	case "override":
		f.patchf(stamp, `{"spec":{"resourceSelectors":[{"apiVersion":"v1","kind":"ConfigMap"}],"overrideRules":[
			{"targetCluster":%s,"overriders":{"labelsOverrider":[{"operator":"add","value":{"stamp":"%d"}}]}}]}}`, gold, f.Version)
	case "delete":
		key := pick(t, web, settings, reader, stamp, spread, clusterKey(name))
		t.Logf("delete %v", key)
		f.evidenceLost = f.evidenceLost || key == clusterKey(name)
		f.delete(key)
	case "unbind":
		if b := f.binding(pick(t, web, settings, reader)); b != nil {
			t.Logf("delete %v", b.Key())
			f.evidenceLost = true
			f.delete(b.Key())
		}
	case "outage":
		m.down = !m.down
		t.Logf("%s is down: %v", name, m.down)
	case "tamper":
		key := pick(t, web, settings, shop)
		if h := m.Copies[key]; h != nil && f.oneIn(2) {
			f.lose(name, key)
		} else if h != nil {
			m.Edit(key, func(o *event.ObservedCopy) { o.Drifted = true })
		}
	case "baseline":
		f.relist()
	}
}

// wantDelivered holds the members that answer against the hub, without the core's help.
func (f *fleet) wantDelivered() {
	if slices.ContainsFunc([]object.Key{web, settings, reader}, func(key object.Key) bool { return f.binding(key).Evictions() != nil }) {
		f.outlastEvictions()
	}
	for i := 0; f.evidenceLost && i < 2; i++ { // A workload's removal can bring that of its dependency.
		for _, name := range memberNames {
			f.approve(name)
		}
		f.settle()
	}
	everyone := true
	for _, name := range memberNames {
		if !f.joined(name) || f.members[name].down {
			everyone = everyone && !f.joined(name)
			continue
		}
		for _, key := range f.subjects() {
			f.wantCopy(name, key)
		}
	}
	for _, key := range f.Keys(api.ResourceBinding, api.ClusterResourceBinding) {
		if everyone && f.Meta(key).GetDeleting() {
			f.t.Fatalf("%v does not go", key)
		}
	}
	if b := f.binding(web); everyone && b != nil && bind.Stamped(b, f.Meta(web)) {
		var sum int64
		for name, d := range b.Destinations() {
			if d.Evicting { // Without its policy an eviction does not end.
				continue
			}
			if !delivery.LostPolicy(b) {
				sum += int64(d.Replicas)
			} else if h := f.members[name].Copies[web]; h != nil && f.joined(name) {
				sum += int64(h.GetReplicas())
			}
		}
		if got := f.status(web, "readyReplicas"); got != sum {
			f.t.Fatalf("the hub says that %d replicas are ready, want %d", got, sum)
		}
	}
}

// outlastEvictions is for members whose pods never become healthy.
func (f *fleet) outlastEvictions() {
	for range 2 { // One may have yet to begin.
		f.settle()
		f.pass(failover.DefaultGrace + time.Minute)
	}
	f.settle()
}

func (f *fleet) wantCopy(name string, key object.Key) {
	b, h := f.binding(key), f.members[name].Copies[key]
	destination := b.Destinations()[name]
	switch {
	case destination == nil && key != shop:
		if h != nil {
			f.t.Fatalf("%s has %v, which does not belong there", name, key)
		}
		return
	case key != shop && !bind.Stamped(b, f.Meta(key)):
		return // Its policy was deleted, and then it was edited.
	case delivery.LostPolicy(b):
		return // It stays as it was delivered, which may be not at all.
	case h == nil || h.GetDrifted() || h.GetTemplateUid() != f.Meta(key).GetUid():
		f.t.Fatalf("%s has %v as %v", name, key, h)
	case key == web && h.GetReplicas() != destination.Replicas:
		f.t.Fatalf("%s runs %d replicas, want %d", name, h.GetReplicas(), destination.Replicas)
	}
	want := map[string]string{"edit": f.Meta(key).GetLabels()["edit"], "stamp": ""}
	if key == settings && f.Meta(stamp) != nil && f.Meta(clusterKey(name)).GetLabels()["tier"] == "gold" {
		want["stamp"] = gjson.GetBytes(f.Get(stamp).Body, "spec.overrideRules.0.overriders.labelsOverrider.0.value.stamp").Str
	}
	for label, value := range want {
		if got := gjson.GetBytes(h.Body, "metadata.labels."+label).Str; got != value {
			f.t.Fatalf("%s has %v with %s=%q, want %q", name, key, label, got, value)
		}
	}
}

func (f *fleet) wantNothingDue(who string, status bool) {
	for _, key := range f.subjects() {
		for _, d := range due(f.engines[0], key) {
			waits := len(d.GetWork().GetNeeds()) > 0 && f.engines[0].dirty[key] && d.GetWork().GetAllowed()
			if !waits && (status || !d.WritesStatus()) {
				f.t.Fatalf("%s would act on a settled fleet: %v", who, d)
			}
		}
	}
}

// wipe loses the log and the indexes.
func (f *fleet) wipe() {
	now := f.engines[0].now
	f.engines = []*engine{anyEngine(f.t)}
	f.engines[0].now = now
	f.relist()
	f.resync()
}

func TestPropertyMembersComeToHoldWhatTheHubSays(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFleet(t, anyEngine(t)).open()
		for range 6 {
			for range pick(t, 1, 1, 3) {
				if f.edit(); f.oneIn(2) {
					f.round(pick(t, api.Cluster, api.ResourceBinding, deployment, api.OverridePolicy))
				}
			}
			f.settle()
			f.wantDelivered()
			f.wantNothingDue("a key that was left undirtied", true)
		}
		// An old apply may come late. That is undone, and no old removal takes what belongs.
		for _, d := range rapid.Permutation(slices.Clone(f.sent)).Draw(t, "order") {
			f.work(d)
		}
		for _, m := range f.members {
			m.down = false
		}
		f.settle()
		f.wantDelivered()
		f.wipe()
		f.wantNothingDue("a rebuild", false)
	})
}

func TestPropertyBaselineAndResyncsTellAllThatDeliveryReads(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		old, young := newEngine(1, nil, ""), newEngine(1, nil, "")
		f := newFleet(t, old).open()
		for range 4 {
			f.edit()
			f.round()
		}
		young.position, young.now, f.engines = old.position, old.now, append(f.engines, young)
		f.relist()
		for range 3 {
			old.reopen()
			for _, key := range f.subjects() {
				if a, b := due(old, key), due(young, key); !slices.EqualFunc(a, b, func(a, b *event.Decision) bool { return proto.Equal(a, b) }) {
					t.Fatalf("decisions differ:\n%v\n%v", a, b)
				}
			}
			f.edit()
			f.round()
		}
	})
}

// story runs a test on a settled fleet, once for each of a few layouts.
func story(t *testing.T, name string, test func(f *fleet)) {
	t.Helper()
	passed := map[int]bool{}
	t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
		if e := anyEngine(t); !passed[len(e.parts)] {
			test(newFleet(t, e).open())
			passed[len(e.parts)] = true
		}
	}))
}

// wantIn settles, and checks which members have a template.
func (f *fleet) wantIn(key object.Key, want ...string) {
	f.settle()
	got := slices.DeleteFunc(slices.Clone(memberNames), func(name string) bool { return f.members[name].Copies[key] == nil })
	if !slices.Equal(got, want) {
		f.t.Fatalf("%v is in %v, want %v", key, got, want)
	}
}

func (f *fleet) wantNoRemoval() {
	for _, d := range f.sent {
		if d.GetWork().GetVerb() == event.Work_VERB_REMOVE {
			f.t.Fatalf("%v is deleted from %s", d.Key(), d.GetWork().GetCluster())
		}
	}
}

func (f *fleet) wantBindings(n int) {
	if got := f.Keys(api.ResourceBinding); len(got) != n {
		f.t.Fatalf("the hub has the bindings %v, want %d", got, n)
	}
}

func TestDelivery(t *testing.T) {
	story(t, "a deleted policy removes nothing, and then a deleted binding does", func(f *fleet) {
		f.delete(spread)
		f.wantIn(web, memberNames...)
		f.delete(f.binding(web).Key())
		f.wantIn(web)
		f.wantIn(settings)
		if ready := f.status(web, "readyReplicas"); ready != 0 {
			f.t.Fatalf("the hub says that %d replicas are ready", ready)
		}
	})
	story(t, "without its policy a copy is still repaired, and a member that leaves is missed", func(f *fleet) {
		f.delete(spread)
		f.settle()
		f.lose("east", web)
		f.wantIn(web, memberNames...)
		f.delete(clusterKey("west"))
		f.wantAtHub(f.binding(web).Key(), `status.aggregatedStatus.2.[clusterName,appliedMessage]`, `["west","the cluster has not joined"]`)
		f.wantAtHub(f.binding(web).Key(), fullyApplied, "False")
	})
	story(t, "only a pulled member's agent is told of a suspension, also after it has forgotten", func(f *fleet) {
		wantTold := func(want ...string) {
			f.settle()
			got := slices.DeleteFunc(slices.Clone(memberNames), func(name string) bool { return !f.members[name].Copies[web].GetSuspended() })
			if !slices.Equal(got, want) {
				f.t.Fatalf("%v know of a suspension, want %v", got, want)
			}
		}
		f.patchf(clusterKey("east"), `{"spec":{"syncMode":"Pull"}}`)
		f.patchf(spread, `{"spec":{"suspension":{"dispatching":true}}}`)
		wantTold("east")
		f.members["east"].Copies[web].Suspended = false
		f.members["east"].Resync()
		wantTold("east")
		f.patchf(spread, `{"spec":{"suspension":null}}`)
		wantTold()
	})
	story(t, "an agent is told not to repair what the hub would leave alone", func(f *fleet) {
		wantTold := func(want bool) {
			if f.settle(); f.members["east"].Copies[web].GetSuspended() != want {
				f.t.Fatalf("the agent is told: %v, want %v", !want, want)
			}
		}
		f.patchf(clusterKey("east"), `{"spec":{"syncMode":"Pull"}}`)
		wantTold(false)
		rule := object.Key{Kind: api.Customization, Name: "retain"}
		f.patchf(rule, `{"spec":{"target":{"apiVersion":"apps/v1","kind":"Deployment"},
			"customizations":{"retention":{"luaScript":"function Retain(desired, observed) return desired end"}}}}`)
		wantTold(true)
		f.delete(rule)
		wantTold(false)
		f.delete(spread)
		f.settle()
		f.patchf(web, `{"spec":{"minReadySeconds":7}}`)
		wantTold(true)
		f.delete(web)
		f.wantIn(web)
	})
	story(t, "a pulled member cannot fail a template that was never placed on it", func(f *fleet) {
		f.patchf(clusterKey("west"), `{"spec":{"syncMode":"Pull"}}`)
		west, madeUp := f.members["west"], *f.members["west"].Copies[web]
		f.place(`{"exclude":["west"]}`, "{}", "null")
		f.wantIn(web, "east", "north")
		madeUp.ObservedCopy = &event.ObservedCopy{Uid: "made-up", TemplateUid: "guessed", Digest: "any", Adopted: true}
		west.Copies[web] = &madeUp
		west.Edit(web, func(*event.ObservedCopy) {})
		west.Report(&event.Report{Ref: madeUp.Ref, WorkResult: &event.WorkResult{Result: event.WorkResult_RESULT_FAILED, Message: "its own words"}})
		v, _ := f.engines[0].decide(web)
		if c := v.Delivery.Copy("west"); c.Reason != "its own words" || v.Delivery.Problem != nil {
			f.t.Fatalf("the copy has the reason %q, and the template the problem %v", c.Reason, v.Delivery.Problem)
		}
	})
	story(t, "a claimed template keeps its copies when its binding is deleted", func(f *fleet) {
		before := f.members["east"].Copies[web].GetUid()
		f.delete(f.binding(web).Key())
		if f.wantIn(web, memberNames...); f.members["east"].Copies[web].GetUid() != before {
			f.t.Fatal("the copy was made anew")
		}
	})
	story(t, "a member that is away keeps the binding but not a namesake waiting", func(f *fleet) {
		f.members["west"].down = true
		f.delete(web)
		f.wantIn(web, "west")
		f.wantBindings(2)
		f.scale(6, settings.Name)
		f.wantIn(web, memberNames...)
	})
	story(t, "what was never in a member that is away goes at once", func(f *fleet) {
		f.place(`{"exclude":["west"]}`, "{}", "null")
		f.wantIn(web, "east", "north")
		f.members["west"].down = true
		f.wipe()
		f.delete(web)
		f.wantIn(web)
		f.wantBindings(1)
	})
	story(t, "a copy that could not be listed when its template was deleted goes once it is found", func(f *fleet) {
		west := f.members["west"]
		unlisted := west.Copies[reader]
		delete(west.Copies, reader)
		west.ListError = "ClusterRoles cannot be listed"
		west.Resync()
		f.delete(reader)
		f.wantIn(reader)
		west.Copies[reader] = unlisted
		west.Edit(reader, func(*event.ObservedCopy) {})
		f.wantIn(reader)
	})
	story(t, "an orphaned binding keeps its copies for a namesake", func(f *fleet) {
		before := f.members["east"].Copies[web].GetUid()
		f.patchf(f.binding(web).Key(), `{"metadata":{"ownerReferences":null}}`)
		f.delete(web)
		f.round(api.ResourceBinding)
		f.wantIn(web, memberNames...)
		f.scale(6, settings.Name)
		if f.wantIn(web, memberNames...); f.members["east"].Copies[web].GetUid() != before {
			f.t.Fatal("the copy was made anew")
		}
		f.wantDelivered()
	})
	story(t, "a finished Job runs neither again nor elsewhere", func(f *fleet) {
		task := object.Key{Kind: job, Namespace: "shop", Name: "task"}
		f.place(gold, "null", `[{"maxGroups":1}]`)
		f.patchf(task, `{"spec":{"parallelism":1}}`)
		f.settle()
		where := slices.Collect(maps.Keys(f.binding(task).Destinations()))[0]
		f.members[where].Edit(task, func(o *event.ObservedCopy) {
			o.Status = []byte(`{"conditions":[{"lastTransitionTime":"2026-01-01T00:00:00Z","status":"True","type":"Complete"}]}`)
		})
		f.members[where].Edit(task, func(o *event.ObservedCopy) { o.Status, o.Gone = nil, true })
		f.wantIn(task)
		f.wipe()
		f.wantIn(task)
		f.join(where, "tin", "null", true)
		f.wantIn(task)
	})
	story(t, "a divided Job stays as it is when a member comes to fit", func(f *fleet) {
		task := object.Key{Kind: job, Namespace: "shop", Name: "task"}
		f.place(`{"exclude":["west"]}`, "{}", "null")
		f.patchf(task, `{"spec":{"parallelism":6,"completions":12}}`)
		f.wantIn(task, "east", "north")
		f.place("null", "{}", "null")
		f.wantIn(web, memberNames...)
		f.wantIn(task, "east", "north")
		f.place(`{"exclude":["east"]}`, "{}", "null")
		f.wantIn(task, "north", "west")
	})
	story(t, "a namespace that is made again keeps its copies", func(f *fleet) {
		before := f.members["east"].Copies[shop].GetUid()
		f.delete(shop)
		f.patchf(shop, `{}`)
		f.settle()
		if f.wantDelivered(); f.members["east"].Copies[shop].GetUid() != before {
			f.t.Fatal("the copy was made anew")
		}
	})
	story(t, "a preserved workload's dependency stays in a member that had not heard of that", func(f *fleet) {
		f.members["west"].down = true
		f.patchf(spread, `{"spec":{"preserveResourcesOnDeletion":true}}`)
		f.settle()
		f.delete(web)
		f.settle()
		f.members["west"].down, f.sent = false, nil
		f.wantIn(settings)
		f.wantNoRemoval()
	})
	story(t, "a preserved copy stays in a member that was away when its policy and binding were deleted", func(f *fleet) {
		f.members["west"].down = true
		f.patchf(spread, `{"spec":{"preserveResourcesOnDeletion":true}}`)
		f.settle()
		f.delete(spread)
		f.settle()
		f.delete(f.binding(web).Key())
		f.settle()
		f.members["west"].down, f.sent = false, nil
		f.wantIn(web)
		f.wantNoRemoval()
	})
	story(t, "a CRD that went before the log began is held", func(f *fleet) {
		crd := event.CRDs.At("", "cogs.example.com")
		f.catalog.Resources = append(f.catalog.Resources, &event.Resource{Ref: event.CRDs, Versions: []string{"v1"}})
		f.members["east"].Copies[crd.Key()] = &sim.Copy{Ref: crd, ObservedCopy: &event.ObservedCopy{Uid: "copy", TemplateUid: "gone"}}
		f.wipe()
		f.wantHeld(crd.Key(), event.Hold_HOLD_UNEXPLAINED)
		f.wantNoRemoval()
	})
	story(t, "a member that rejoins keeps what it runs", func(f *fleet) {
		west, before := clusterKey("west"), maps.Clone(f.members["west"].Copies)
		f.delete(west)
		f.settle()
		f.patchf(west, `{}`)
		f.settle()
		f.join("west", "gold", "null", true)
		f.settle()
		for key, h := range before {
			if now := f.members["west"].Copies[key]; now == nil || now.GetUid() != h.GetUid() {
				f.t.Fatalf("%v was removed", key)
			}
		}
	})
	story(t, "delivery can be turned on for what is bound", func(f *fleet) {
		for _, on := range []bool{false, true} {
			f.catalog.Settings.Deliver, f.catalog.Baseline = on, 1
			f.log(f.catalog.Event())
		}
		f.settle()
		f.join("west", "gold", `[{"key":"k","effect":"NoExecute"}]`, true)
		f.outlastEvictions()
		f.wantIn(web, "east", "north")
	})
}
