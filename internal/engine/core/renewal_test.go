package core_test

import (
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/swell-io/swell/internal/engine/sim"
	"github.com/swell-io/swell/internal/model/event"
)

// renew logs a routine baseline, and calls meanwhile after each of its steps.
func (f *fleet) renew(meanwhile func()) {
	catalog := proto.CloneOf(f.catalog)
	catalog.Routine = true
	f.log(catalog.Event())
	eachKind := func(step func(*engine, *event.Resource)) {
		for _, r := range catalog.GetResources() {
			for _, e := range f.engines {
				step(e, r)
			}
		}
		meanwhile()
	}
	eachMember := func(step func(*sim.Member)) {
		for _, name := range memberNames {
			if m := f.members[name]; m.Epoch != 0 && f.joined(name) {
				step(m.Member)
			}
		}
	}
	eachKind(func(e *engine, r *event.Resource) {
		e.mark(r, &event.Marker{Type: event.Marker_TYPE_LIST, Renewal: true})
	})
	eachMember((*sim.Member).BeginRenewal)
	meanwhile()
	f.watch()
	eachKind(func(e *engine, r *event.Resource) { e.endList(f.hub, r) })
	eachMember((*sim.Member).EndResync)
}

func TestARoutineBaseline(t *testing.T) {
	story(t, "holds up no edit", func(f *fleet) {
		replicas := 6
		f.renew(func() {
			replicas++
			f.scale(replicas, settings.Name)
			f.settle()
			f.wantDelivered()
		})
	})
	story(t, "finds a deletion that the watch has missed", func(f *fleet) {
		f.lose("east", reader)
		f.Store.(*sim.Memory).Lose(reader)
		f.renew(func() {})
		if f.engines[0].owner(reader).Index.Has(reader) {
			f.t.Fatalf("%v is still known", reader)
		}
	})
	story(t, "lets a removal wait for its end, and then needs no approval", func(f *fleet) {
		step := 0
		f.renew(func() {
			if step++; step == 2 {
				f.delete(web)
			}
			f.settle()
			if f.members["east"].Copies[web] == nil {
				f.t.Fatalf("%v is removed in step %d", web, step)
			}
		})
		f.settle()
		f.wantDelivered()
	})
	story(t, "needs no approval to remove a copy that arrived after its template had gone", func(f *fleet) {
		step := 0
		f.renew(func() {
			if step++; step != 2 {
				return
			}
			f.lose("east", reader)
			late := due(f.engines[0], reader)[0]
			late.Causes = nil // The courier has checked them already.
			f.delete(reader)
			f.settle()
			f.work(late)
			if f.members["east"].Copies[reader] == nil {
				f.t.Fatal("the late copy has not arrived")
			}
		})
		f.settle()
		f.wantDelivered()
	})
	regionStory(t, "puts off a reservation until the earlier ones show", func(r *region) {
		r.renew(func() {})
		app := r.deploy("shop", 3, byRoom)
		for range 5 {
			r.burst()
		}
		r.wantShares(app, "")
		r.run(time.Minute)
		r.wantShares(app, "east:1 north:1 west:1")
	})
}

func TestPropertyARoutineBaselineTellsAllThatDeliveryReads(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		old, young := newEngine(1, nil, ""), newEngine(1, nil, "")
		f := newFleet(t, old).open()
		step := func() {
			for range pick(t, 0, 1, 2) {
				f.edit()
				f.round()
			}
		}
		step()
		young.position, young.now, f.engines = old.position, old.now, append(f.engines, young)
		f.renew(step)
		for range 3 {
			f.wantSameDecisions(old, young)
			step()
		}
		f.settle()
		f.wantDelivered()
		f.wantNothingDue("a key that was left undirtied", true)
	})
}
