package core_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

func TestApprovals(t *testing.T) {
	story(t, "one is narrowed, and another keeps the rest", func(f *fleet) {
		keys := f.stock()
		f.store()
		f.tier("east", "tin")
		f.wantBrake(keys, 13, 15)
		f.approve("east", api.Approval{Kind: "ConfigMap", Name: "none"})
		f.wantBrake(keys, 13, 15)
		f.approve("east", api.Approval{Kind: "ConfigMap"})
		f.wantBrake(keys, 0, 2)
		f.approve("east", api.Approval{Namespace: "shop", Keep: true})
		f.wantBrake(keys, 0, 0)
		f.wantVerbs("east", orders, "apply release")
	})
	story(t, "one covers no data that the operator was not shown", func(f *fleet) {
		keys := f.stock()
		f.store()
		f.tier("east", "tin")
		f.settle()
		f.approve("east", api.Approval{Shown: []string{api.ShownAs(db)}})
		f.wantIn(db, "north", "west")
		f.wantBrake(keys, 13, 14)
		f.approve("east", api.Approval{Shown: []string{api.ShownAs(db)}, More: true})
		f.wantBrake(keys, 0, 1)
	})
	story(t, "one that comes after a wipe, while the member is away, is not lost", func(f *fleet) {
		f.store()
		f.tier("east", "tin")
		f.settle()
		f.members["east"].down = true
		f.wipe()
		f.approve("east", api.Approval{Shown: []string{api.ShownAs(orders)}, Keep: true})
		f.members["east"].down = false
		f.wantIn(orders, "north", "west")
		f.wantVerbs("east", orders, "apply release")
	})
	story(t, "a held removal keeps no binding", func(f *fleet) {
		keys := f.stock()
		for _, key := range keys {
			f.delete(key)
		}
		f.wantBrake(keys, 13, 13)
		f.wantBindings(2)
	})
}

// young gives east the default limits, and has its new copies count as short-lived.
func (f *fleet) young() {
	east := f.members["east"]
	east.Brake.Floor, east.Now = delivery.DefaultFloor, func() time.Time { return f.engines[0].now }
	east.Resync()
	f.patchf(bulk, `{"spec":{"placement":{"clusterAffinity":%s},"resourceSelectors":[
		{"apiVersion":"v1","kind":"ConfigMap","labelSelector":{"matchLabels":{"bulk":"yes"}}}]}}`, gold)
}

// hurry settles without letting time pass.
func (f *fleet) hurry() {
	for f.round() {
	}
}

func (f *fleet) create(n int) (keys []object.Key) {
	for i := range n {
		keys = append(keys, object.Key{Kind: configMap, Namespace: "shop", Name: fmt.Sprint("c", i)})
		f.patchf(keys[i], `{"metadata":{"labels":{"bulk":"yes"}}}`)
	}
	f.hurry()
	return keys
}

func TestWhatTheBrakeCounts(t *testing.T) {
	story(t, "objects that come and go do not add up", func(f *fleet) {
		f.young()
		var keys []object.Key
		for range 8 {
			keys = f.create(6)
			for _, key := range keys {
				f.delete(key)
			}
			f.hurry()
		}
		f.wantBrake(keys, 0, 0)
	})
	story(t, "many that go at once do, however young", func(f *fleet) {
		f.young()
		keys := f.create(30)
		for _, key := range keys {
			f.delete(key)
		}
		f.wantBrake(keys, 20, 20)
	})
	story(t, "finished Jobs do not", func(f *fleet) {
		f.young()
		f.members["east"].Now = nil
		var keys []object.Key
		for i := range 15 {
			keys = append(keys, object.Key{Kind: job, Namespace: "shop", Name: fmt.Sprint("j", i)})
			f.patchf(keys[i], `{"spec":{"parallelism":3}}`)
		}
		f.settle()
		for _, key := range keys {
			f.members["east"].Edit(key, func(o *event.ObservedCopy) {
				o.Status = []byte(`{"conditions":[{"status":"True","type":"Complete"}]}`)
			})
			f.delete(key)
		}
		f.wantBrake(keys, 0, 0)
	})
	story(t, "a small member loses at most half to a mistyped label", func(f *fleet) {
		f.young()
		keys := f.create(5)
		f.tier("east", "tin")
		f.wantBrake(keys, 1, 1) // With web, its settings and the role, it had eight.
	})
	story(t, "but all that a user deletes", func(f *fleet) {
		f.young()
		keys := f.create(5)
		for _, key := range keys {
			f.delete(key)
		}
		f.wantBrake(keys, 0, 0)
	})
}
