package core_test

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/swell-io/swell/internal/engine/sim"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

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
