package core_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/engine/sim"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

var bulk = object.Key{Kind: api.ClusterPropagationPolicy, Name: "bulk"}

// stock puts ConfigMaps of several namespaces, and so of several partitions, on the gold members.
// With web, its settings and the role, each then has 20 copies that count, and may lose 4.
func (f *fleet) stock() (keys []object.Key) {
	for _, m := range f.members {
		m.Brake.Floor = 2
		m.Resync()
	}
	for i := range 17 {
		keys = append(keys, object.Key{Kind: configMap, Namespace: fmt.Sprint("team-", i%6), Name: fmt.Sprint("c", i)})
		f.patchf(keys[i], `{"metadata":{"labels":{"bulk":"yes"}}}`)
	}
	f.patchf(bulk, `{"spec":{"placement":{"clusterAffinity":%s},"resourceSelectors":[
		{"apiVersion":"v1","kind":"ConfigMap","labelSelector":{"matchLabels":{"bulk":"yes"}}}]}}`, gold)
	f.settle()
	return keys
}

// wantBrake settles, and checks how many of the keys east has, and how many removals its Cluster shows as held.
func (f *fleet) wantBrake(keys []object.Key, copies, held int) {
	f.settle()
	east := f.members["east"]
	left := slices.DeleteFunc(slices.Clone(keys), func(key object.Key) bool { return east.Copies[key] == nil })
	if len(left) != copies || int(east.Brake.GetHeld()) != held {
		f.t.Fatalf("east has %d copies and %d held removals, want %d and %d", len(left), east.Brake.GetHeld(), copies, held)
	}
}

// approve logs an approval for a member. Given none, it approves all that is held.
func (f *fleet) approve(name string, some ...api.Approval) {
	a := append(some, api.Approval{})[0]
	a.Time = time.Unix(int64(f.engines[0].position), 0)
	f.members[name].Approve(a)
}

func (f *fleet) tier(name, tier string) { f.join(name, tier, "null", true) }

func (f *fleet) copyIn(name string, key object.Key) *delivery.Copy {
	v, _ := f.engines[0].decide(key)
	return v.Delivery.Copy(name)
}

func TestBrake(t *testing.T) {
	story(t, "all partitions together take one share, and an approval lets the rest go", func(f *fleet) {
		keys := f.stock()
		f.tier("east", "tin")
		f.wantBrake(keys, 13, 13)
		f.pass(24 * time.Hour)
		f.log((&event.Tick{}).Event())
		f.wantBrake(keys, 13, 13)
		f.approve("east")
		f.wantBrake(keys, 0, 0)
	})
	story(t, "an undo turns it off, and the removals that were allowed still count", func(f *fleet) {
		keys := f.stock()
		f.tier("east", "tin")
		f.settle()
		f.tier("east", "gold")
		f.wantBrake(keys, 17, 0)
		f.tier("east", "tin")
		f.wantBrake(keys, 17, 17)
	})
	story(t, "removals stop counting after the window", func(f *fleet) {
		keys := f.stock()
		for _, key := range keys[:4] {
			f.delete(key)
		}
		f.wantBrake(keys, 13, 0)
		f.pass(delivery.BrakeWindow)
		for _, key := range keys[4:8] {
			f.delete(key)
		}
		f.wantBrake(keys, 10, 1) // The share is now of 16 copies.
	})
	story(t, "an approval covers nothing that comes later", func(f *fleet) {
		keys := f.stock()
		f.members["east"].Approve(api.Approval{})
		f.tier("east", "tin")
		f.wantBrake(keys, 13, 13)
		f.members["east"].Approve(api.Approval{})
		f.wantBrake(keys, 13, 13)
	})
	story(t, "an approved removal that was undone needs another approval", func(f *fleet) {
		keys := f.stock()
		f.tier("east", "tin")
		f.settle()
		f.members["east"].down = true
		f.settle()
		f.approve("east")
		f.tier("east", "gold")
		f.members["east"].down = false
		f.wantBrake(keys, 17, 0)
		f.tier("east", "tin")
		f.wantBrake(keys, 13, 13)
	})
	story(t, "an approval outlives an outage of the member", func(f *fleet) {
		keys := f.stock()
		f.tier("east", "tin")
		f.settle()
		f.members["east"].down = true
		f.settle()
		f.approve("east")
		f.wantBrake(keys, 13, 0)
		f.members["east"].down = false
		f.wantBrake(keys, 0, 0)
	})
	story(t, "it stays on through a baseline and a wipe", func(f *fleet) {
		keys := f.stock()
		f.tier("east", "tin")
		f.settle()
		for _, lose := range []func(){f.relist, f.wipe} {
			f.pass(time.Hour)
			lose()
			f.wantBrake(keys, 13, 13)
		}
		f.approve("east")
		f.wantBrake(keys, 0, 0)
	})
	story(t, "a baseline does not start the count anew", func(f *fleet) {
		keys := f.stock()
		f.members["east"].Brake.Recent = 3
		f.relist()
		f.tier("east", "tin")
		f.wantBrake(keys, 16, 16)
	})
	story(t, "an undo that the log missed turns it off at a tick, and then no tick is needed", func(f *fleet) {
		keys := f.stock()
		f.tier("east", "tin")
		f.settle()
		f.tier("east", "gold")
		f.wipe()
		f.wantBrake(keys, 17, 13)
		f.pass(3 * time.Minute)
		f.wantBrake(keys, 17, 0)
		before := f.engines[0].position
		f.pass(24 * time.Hour)
		if f.engines[0].position != before {
			f.t.Fatal("an idle hub logs a tick")
		}
	})
	story(t, "a kind that cannot be listed for a while withdraws nothing", func(f *fleet) {
		keys := f.stock()
		for _, key := range keys {
			f.delete(key)
		}
		f.wantBrake(keys, 13, 13)
		f.engines[0].mark(f.resource(configMap), &event.Marker{Type: event.Marker_TYPE_UNKNOWN, Error: "forbidden"})
		f.members["east"].Resync()
		f.wantBrake(keys, 13, 13)
	})
	story(t, "a held copy that is deleted in the member is held no more", func(f *fleet) {
		keys := f.stock()
		for _, key := range keys[:5] {
			f.delete(key)
		}
		f.wantBrake(keys, 13, 1)
		f.lose("east", keys[slices.IndexFunc(keys, func(key object.Key) bool { return f.members["east"].Copies[key] != nil })])
		f.wantBrake(keys, 12, 0)
	})
	story(t, "an older courier gets its removals as before, and no work for the brake", func(f *fleet) {
		keys := f.stock()
		f.members["east"].Brake, f.sent = nil, nil
		f.members["east"].Resync()
		f.tier("east", "tin")
		f.wantBrake(keys, 0, 0)
		if slices.ContainsFunc(f.sent, func(d *event.Decision) bool { return d.GetWork().ForBrake() || d.GetWork().GetAllowed() }) {
			f.t.Fatalf("it was sent %v", f.sent)
		}
	})
}

// Whatever happens, the partitions agree on the brake, and once everything is approved the fleet is as the hub says.
func TestPropertyPartitionsAgreeOnTheBrake(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFleet(t, anyEngine(t))
		for _, name := range memberNames {
			f.members[name].Brake.Floor = pick[uint32](t, 0, 1)
		}
		f.open()
		for range 6 {
			f.edit()
			f.round(pick(t, api.Cluster, api.ResourceBinding, deployment))
			if f.oneIn(4) {
				f.approve(pick(t, memberNames...))
			}
			f.settle()
			f.wantNothingDue("a key that was left undirtied", true)
			for _, name := range memberNames {
				first := f.engines[0].parts[0].Index.Member(name).GetBrake()
				for _, p := range f.engines[0].parts {
					if other := p.Index.Member(name).GetBrake(); other.String() != first.String() {
						t.Fatalf("the brake of %s is %v in one partition, and %v in another", name, first, other)
					}
				}
			}
		}
		for _, m := range f.members {
			m.down = false
		}
		f.outlastEvictions()
		for range 3 { // A workload's removal can bring that of its dependency.
			for _, name := range memberNames {
				f.approve(name)
			}
			f.settle()
		}
		f.wantDelivered()
	})
}

// verbs returns what was sent to a member about a key, without the work for the brake.
func (f *fleet) verbs(name string, key object.Key) string {
	var verbs []string
	for _, d := range f.sent {
		if w := d.GetWork(); d.Key() == key && w.GetCluster() == name && !w.ForBrake() {
			verbs = append(verbs, w.GetVerb().Word())
		}
	}
	return strings.Join(slices.Compact(verbs), " ")
}

func (f *fleet) wantVerbs(name string, key object.Key, want string) {
	if got := f.verbs(name, key); got != want {
		f.t.Fatalf("%s was sent %q for %v, want %q", name, got, key, want)
	}
}

func TestDeleteOrRelease(t *testing.T) {
	story(t, "a Namespace that contains what is not Swell's is released", func(f *fleet) {
		f.sent = nil
		f.members["east"].Refuse = func(d *event.Decision) *event.WorkResult {
			if d.GetWork().GetVerb() != event.Work_VERB_REMOVE {
				return nil
			}
			return &event.WorkResult{
				Result: event.WorkResult_RESULT_WAITING, Obstacle: event.WorkResult_OBSTACLE_OCCUPIED, Message: "it contains Pod shop/a",
			}
		}
		f.delete(shop)
		f.wantIn(shop)
		f.wantVerbs("east", shop, "remove release")
		f.wantVerbs("west", shop, "remove")
	})
	story(t, "a purge passes the brake, and spares what was adopted or is to be preserved", func(f *fleet) {
		keys, east := f.stock(), f.members["east"]
		stray := object.Key{Kind: object.Kind{Group: "gone.io", Kind: "Stray"}, Name: "a"}
		east.Copies[stray] = &sim.Copy{
			Ref: &object.Ref{Group: "gone.io", Version: "v1", Kind: "Stray", Name: "a"}, ObservedCopy: &event.ObservedCopy{Uid: "a"},
		}
		east.Edit(keys[0], func(o *event.ObservedCopy) { o.Adopted = true })
		east.down = true
		f.patchf(spread, `{"spec":{"preserveResourcesOnDeletion":true}}`)
		f.patchf(clusterKey("east"), `{"metadata":{"annotations":{%q:"1:true"},"finalizers":[%q]}}`, api.PurgeAnnotation, api.PurgeFinalizer)
		f.settle()
		f.delete(clusterKey("east"))
		f.settle()
		east.down, f.sent = false, nil
		f.settle()
		if len(east.Copies) > 0 {
			f.t.Fatalf("east still has %v", east.Copies)
		}
		for key, verb := range map[object.Key]string{keys[0]: "release", web: "release", keys[1]: "remove", shop: "remove", stray: "remove"} {
			f.wantVerbs("east", key, verb)
		}
		f.wantIn(keys[1], "north", "west")
	})
	story(t, "a cluster that leaves without a purge keeps everything", func(f *fleet) {
		f.patchf(clusterKey("east"), `{"metadata":{"finalizers":[%q]}}`, api.PurgeFinalizer)
		f.delete(clusterKey("east"))
		f.wantIn(web, memberNames...)
	})
}
