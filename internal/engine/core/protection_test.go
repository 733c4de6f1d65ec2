package core_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/engine/sim"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

var (
	orders  = object.Key{Kind: volumeClaim, Namespace: "shop", Name: "orders"}
	db      = object.Key{Kind: statefulSet, Namespace: "shop", Name: "db"}
	storage = object.Key{Kind: api.ClusterPropagationPolicy, Name: "storage"}
)

// store puts a volume claim and a StatefulSet on the gold members.
func (f *fleet) store() {
	f.patchf(orders, `{}`)
	f.patchf(db, `{"spec":{"replicas":1}}`)
	f.patchf(storage, `{"spec":{"placement":{"clusterAffinity":%s},"resourceSelectors":[
		{"apiVersion":"v1","kind":"PersistentVolumeClaim"},{"apiVersion":"apps/v1","kind":"StatefulSet"},
		{"apiVersion":"example.com/v1","kind":"Widget"},
		{"apiVersion":"apiextensions.k8s.io/v1","kind":"CustomResourceDefinition"}]}}`, gold)
	f.settle()
}

// wantHeld settles, and checks why east's copy waits for approval.
func (f *fleet) wantHeld(key object.Key, want event.Hold) {
	f.settle()
	if got := f.engines[0].owner(key).Index.Hold("east", key); got != want || f.members["east"].Copies[key] == nil {
		f.t.Fatalf("east has %v as %v, with %v; want %v", key, f.members["east"].Copies[key], got, want)
	}
}

// keeps returns a function that settles, and checks that east still has the very same copy.
func (f *fleet) keeps(key object.Key) (check func()) {
	uid := f.members["east"].Copies[key].GetUid()
	return func() {
		f.settle()
		if c := f.members["east"].Copies[key]; c == nil || c.GetUid() != uid {
			f.t.Fatalf("east has %v as %v, want the copy %s", key, c, uid)
		}
	}
}

// backUp returns a function that takes the hub back to its present state, as a bridge would then log it.
func (f *fleet) backUp() (restore func()) {
	saved := map[object.Key]*sim.Object{}
	for _, key := range f.Keys() {
		saved[key] = f.Get(key)
	}
	return func() {
		memory := f.Store.(*sim.Memory)
		for _, key := range f.Keys() {
			memory.Lose(key)
		}
		for _, key := range slices.SortedFunc(maps.Keys(saved), object.Key.Compare) {
			memory.Put(saved[key])
		}
		f.unseen = nil
		f.relist()
	}
}

func (f *fleet) refuseChanges(key object.Key) {
	east := f.members["east"]
	east.Refuse = func(d *event.Decision) *event.WorkResult {
		have := east.Copies[key]
		if d.Key() != key || d.GetWork().GetVerb() != event.Work_VERB_APPLY || have == nil {
			return nil
		}
		return &event.WorkResult{
			Result: event.WorkResult_RESULT_FAILED, Obstacle: event.WorkResult_OBSTACLE_IMMUTABLE, Message: "immutable",
		}
	}
}

func TestATemplateThatIsMadeAgain(t *testing.T) {
	story(t, "it takes its copy over", func(f *fleet) {
		kept := f.keeps(web)
		f.delete(web)
		f.scale(6, settings.Name)
		kept()
		f.wantDelivered()
	})
	story(t, "it stays in a member that takes nothing new", func(f *fleet) {
		kept := f.keeps(web)
		f.join("east", "gold", `[{"key":"k","effect":"NoSchedule"}]`, true)
		f.settle()
		f.delete(web)
		f.scale(6, settings.Name)
		kept()
		f.wantHeld(web, event.Hold_HOLD_UNSPECIFIED)
	})
	story(t, "a copy with data waits for it", func(f *fleet) {
		f.store()
		kept := []func(){f.keeps(orders), f.keeps(db)}
		f.delete(orders)
		f.delete(db)
		for range 10 { // No time passes.
			f.round()
		}
		f.store()
		for _, check := range kept {
			check()
		}
	})
	story(t, "its data is held if it then goes with its namespace, before anything is decided", func(f *fleet) {
		f.store()
		f.delete(storage)
		f.settle()
		f.delete(orders)
		for range 10 { // The brake allows the removal, and no time passes.
			f.round()
		}
		f.patchf(orders, `{}`)
		f.delete(shop)
		f.delete(orders)
		f.wantHeld(orders, event.Hold_HOLD_PROTECTED)
	})
	story(t, "a StatefulSet with another immutable field is replaced without its pods", func(f *fleet) {
		f.store()
		f.refuseChanges(db)
		f.delete(db)
		f.sent = nil
		f.store()
		f.wantVerbs("east", db, "apply remove apply")
		f.wantVerbs("west", db, "apply")
		if !slices.ContainsFunc(f.sent, func(d *event.Decision) bool { return d.GetWork().GetOrphan() }) {
			f.t.Fatal("its pods went with it")
		}
	})
	story(t, "a volume claim is not, and fails", func(f *fleet) {
		f.store()
		f.refuseChanges(orders)
		f.delete(orders)
		f.patchf(orders, `{}`)
		f.timeUntil(time.Hour, func() bool { return false })
		f.wantVerbs("east", orders, "apply")
		if c := f.copyIn("east", orders); c.State != delivery.Failed ||
			c.Reason != "it is not replaced, since it holds data: immutable" {
			f.t.Fatalf("it is %s: %s", c.State, c.Reason)
		}
	})
}

func TestProtectedKinds(t *testing.T) {
	story(t, "a copy goes with its own template", func(f *fleet) {
		f.store()
		f.delete(orders)
		f.wantIn(orders)
	})
	story(t, "also where only the hub has a record of that", func(f *fleet) {
		f.store()
		f.delete(orders)
		f.wipe()
		f.wantIn(orders)
	})
	story(t, "and after a deletion in the foreground", func(f *fleet) {
		f.store()
		binding := f.binding(orders).Key()
		f.patchf(orders, `{"metadata":{"finalizers":["foregroundDeletion"]}}`)
		f.delete(orders)
		f.delete(binding)
		f.wantIn(orders, memberNames...)
		if f.Meta(binding) != nil {
			f.t.Fatal("the template waits for its binding, which waits for the template")
		}
		f.patchf(orders, `{"metadata":{"finalizers":null}}`)
		f.wantIn(orders)
	})
	for name, mistake := range map[string]func(*fleet){
		"a change of placement": func(f *fleet) { f.tier("east", "tin") },
		"an eviction": func(f *fleet) {
			f.join("east", "gold", `[{"key":"k","effect":"NoExecute"}]`, true)
			f.outlastEvictions()
		},
		"a deleted binding": func(f *fleet) {
			f.delete(storage)
			f.settle()
			f.delete(f.binding(orders).Key())
		},
		"a deleted namespace": func(f *fleet) {
			f.patchf(shop, `{"metadata":{"finalizers":["kubernetes"]}}`)
			f.delete(shop)
			f.delete(orders)
		},
	} {
		story(t, name+" holds it, through a wipe and a year, and stops nothing else", func(f *fleet) {
			f.store()
			kept := f.keeps(orders)
			mistake(f)
			f.wantHeld(orders, event.Hold_HOLD_PROTECTED)
			f.delete(reader)
			f.wantIn(reader)
			f.members["east"].Brake.Held = 0 // Even the Cluster's condition is lost.
			f.wipe()
			f.pass(365 * 24 * time.Hour)
			if f.Meta(shop).GetDeleting() { // The hub still shows the cause.
				f.wantHeld(orders, event.Hold_HOLD_PROTECTED)
			} else {
				f.wantHeld(orders, event.Hold_HOLD_UNEXPLAINED)
			}
			kept()
			f.approve("east")
			f.settle()
			f.wantVerbs("east", orders, "apply remove")
		})
	}
	story(t, "a lost dependency holds it", func(f *fleet) {
		f.patchf(orders, `{}`)
		f.patchf(web, `{"spec":{"template":{"spec":{"volumes":[{"name":"v","persistentVolumeClaim":{"claimName":"orders"}}]}}}}`)
		f.wantIn(orders, memberNames...)
		f.delete(web)
		f.wantHeld(orders, event.Hold_HOLD_PROTECTED)
		f.delete(orders)
		f.wantIn(orders)
	})
	story(t, "a StatefulSet that would take its claims with it is held too", func(f *fleet) {
		f.store()
		f.members["east"].Edit(db, func(o *event.ObservedCopy) { o.OwnsClaims = true })
		f.tier("east", "tin")
		f.tier("west", "tin")
		f.wantHeld(db, event.Hold_HOLD_PROTECTED)
		f.wantIn(db, "east", "north")
	})
	story(t, "a namespace that was made again since does not explain it", func(f *fleet) {
		f.store()
		f.members["east"].down = true
		f.settle()
		f.delete(orders)
		f.delete(shop)
		f.patchf(shop, `{}`)
		f.settle()
		f.members["east"].down = false
		f.wantHeld(orders, event.Hold_HOLD_PROTECTED)
	})
	story(t, "a deleted namespace does not wait for a member that is away", func(f *fleet) {
		f.store()
		f.members["east"].down = true
		f.delete(orders)
		f.settle()
		f.wantBindings(4)
		f.patchf(shop, `{"metadata":{"finalizers":["kubernetes"]}}`)
		f.delete(shop)
		f.settle()
		f.wantBindings(3)
		f.members["east"].down = false
		f.wantHeld(orders, event.Hold_HOLD_PROTECTED)
	})
	story(t, "a CRD that had objects is held with them", func(f *fleet) {
		crd := f.define()
		f.delete(crd)
		f.delete(gadget)
		f.wantHeld(gadget, event.Hold_HOLD_CRD_IN_USE)
		f.wantHeld(crd, event.Hold_HOLD_CRD_IN_USE)

		// To apply them again does not get round that by a replacement.
		kept := f.keeps(gadget)
		f.refuseChanges(gadget)
		f.patchf(crd, `{}`)
		f.patchf(gadget, `{}`)
		kept()
	})
	story(t, "also in a member that missed that an object was made again", func(f *fleet) {
		crd := f.define()
		f.members["east"].down = true
		f.delete(gadget)
		f.patchf(gadget, `{}`)
		f.settle()
		f.delete(crd)
		f.delete(gadget)
		f.settle()
		f.members["east"].down = false
		f.wantHeld(gadget, event.Hold_HOLD_CRD_IN_USE)
	})
}

var gadget = object.Key{Kind: widget, Namespace: "shop", Name: "gadget"}

// define delivers a CRD and its object gadget, and returns the CRD's key.
func (f *fleet) define() object.Key {
	crd := f.resource(widget).CRD().Key()
	f.resource(widget).Custom = true
	f.catalog.Resources = append(f.catalog.Resources, &event.Resource{Ref: event.CRDs, Versions: []string{"v1"}})
	f.relist()
	f.patchf(crd, `{}`)
	f.patchf(gadget, `{}`)
	f.store()
	return crd
}

func TestARestoredHub(t *testing.T) {
	for name, andThen := range map[string]func(*fleet){"with the log": func(*fleet) {}, "without it": (*fleet).wipe} {
		story(t, "every removal is held, "+name, func(f *fleet) {
			f.place(`{"exclude":["east"]}`, "{}", "null")
			f.settle()
			restore := f.backUp()
			f.place("null", "{}", "null")
			f.store()
			kept := f.keeps(orders)
			f.sent = nil
			restore()
			andThen(f)
			for _, key := range []object.Key{web, settings, reader, db, orders} {
				f.wantHeld(key, event.Hold_HOLD_UNEXPLAINED)
			}
			f.store()
			kept()
			f.wantHeld(orders, event.Hold_HOLD_UNSPECIFIED)
			f.wantNoRemoval()
		})
	}
	story(t, "a copy that the member lists late is held too", func(f *fleet) {
		east, stray := f.members["east"], object.Key{Kind: configMap, Namespace: "shop", Name: "stray"}
		east.Copies[stray] = &sim.Copy{
			Ref:          f.resource(configMap).GetRef().At("shop", "stray"),
			ObservedCopy: &event.ObservedCopy{Uid: "copy", TemplateUid: "lost"},
		}
		east.Edit(stray, func(*event.ObservedCopy) {})
		f.wantHeld(stray, event.Hold_HOLD_UNEXPLAINED)
	})
	story(t, "one that was on its way when its template was deleted is not", func(f *fleet) {
		f.store()
		late := f.sent[slices.IndexFunc(f.sent, func(d *event.Decision) bool { return d.Key() == db })]
		f.delete(db)
		f.wantIn(db)
		f.work(late)
		f.wantIn(db)
		f.wantVerbs(late.GetWork().GetCluster(), db, "apply remove")
	})
	story(t, "a purge that comes back spares what was created since", func(f *fleet) {
		f.store()
		f.members["east"].Edit(orders, func(o *event.ObservedCopy) { o.Created = f.Now().Add(time.Hour).Unix() })
		f.patchf(clusterKey("east"), `{"metadata":{"annotations":{%q:"1:true"},"finalizers":[%q]}}`,
			api.PurgeAnnotation, api.PurgeFinalizer)
		f.delete(clusterKey("east"))
		f.wantHeld(orders, event.Hold_HOLD_UNEXPLAINED)
		f.wantIn(db, "north", "west")
	})
	story(t, "a move that a member missed stays explained when the template is deleted", func(f *fleet) {
		f.members["east"].down = true
		f.place(`{"exclude":["east"]}`, "{}", "null")
		f.settle()
		f.wipe()
		f.delete(web)
		f.settle()
		f.members["east"].down = false
		f.wantIn(web)
	})
	story(t, "a binding stops waiting for a member that turns out to have no copy", func(f *fleet) {
		east := f.members["east"]
		east.down = true
		f.place(`{"exclude":["east"]}`, "{}", "null")
		f.settle()
		f.wipe()
		f.delete(web)
		f.settle()
		delete(east.Copies, web)
		delete(east.Copies, reader)
		east.down = false
		f.settle()
		f.wantDelivered()
		if left := f.binding(reader).Leaving(); left != nil {
			f.t.Fatalf("the role's binding is still leaving %v", left)
		}
	})
	story(t, "a move that a member missed is not taken for one", func(f *fleet) {
		f.members["east"].down = true
		f.place(`{"exclude":["east"]}`, "{}", "null")
		f.settle()
		f.wipe()
		f.members["east"].down = false
		f.wantIn(web, "north", "west")
		if left := f.binding(web).Leaving(); left != nil {
			f.t.Fatalf("its binding is still leaving %v", left)
		}
	})
}

// Whatever else happens, and with no approval, a volume claim that nobody deletes keeps its first copies.
func TestPropertyDataOutlivesEveryAccident(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFleet(t, anyEngine(t)).open()
		restore := f.backUp()
		f.store()
		kept := f.keeps(orders)
		for range 8 {
			switch pick(t, "edit", "edit", "restore", "wipe", "git", "unbind", "replace", "namespace") {
			case "edit":
				f.edit()
			case "restore":
				restore()
			case "wipe":
				f.wipe()
			case "git":
				f.patchf(shop, `{}`)
				f.store()
			case "unbind":
				f.delete(storage)
				if b := f.binding(orders); b != nil {
					f.delete(b.Key())
				}
			case "replace":
				f.delete(orders)
				f.round()
				f.patchf(orders, `{}`)
			case "namespace":
				f.delete(shop)
				f.delete(orders)
			}
			f.round(pick(t, api.Cluster, api.ResourceBinding, volumeClaim))
			if f.oneIn(2) {
				kept()
			}
		}
		kept()
	})
}
