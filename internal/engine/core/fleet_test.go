package core_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/engine/sim"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

var (
	job         = object.Kind{Group: "batch", Kind: "Job"}
	volumeClaim = object.Kind{Kind: "PersistentVolumeClaim"}
	statefulSet = object.Kind{Group: "apps", Kind: "StatefulSet"}
	memberNames = []string{"east", "north", "west"}
)

// A fleet is a world that delivers, to simulated members.
type fleet struct {
	*world
	members map[string]*member
	sent    []*event.Decision
	// evidenceLost says that a binding was deleted by hand or gave way to a new template's, or that a member was
	// unjoined. The hub's record of removals for a member that was away is then gone, so those may need approval.
	evidenceLost bool
	// answer stands in for what a binder looks up. It may be nil.
	answer func(*event.Question) []byte
}

type member struct {
	*sim.Member
	down bool
}

func newFleet(t *rapid.T, engines ...*engine) *fleet {
	settings := event.DefaultSettings()
	settings.Deliver = true
	catalog := newCatalog(settings)
	for _, k := range []object.Kind{api.Cluster, api.Namespace, job, volumeClaim, statefulSet} {
		catalog.Resources = append(catalog.Resources, &event.Resource{
			Ref: &object.Ref{Group: k.Group, Version: "v1", Kind: k.Kind, Resource: k.Kind}, Versions: []string{"v1"},
			Namespaced: k != api.Cluster && k != api.Namespace, Own: k == api.Cluster, Skipped: k == api.Cluster,
		})
	}
	f := &fleet{world: &world{editor: editor{newHub(catalog), t}, engines: engines}, members: map[string]*member{}}
	for _, name := range memberNames {
		f.members[name] = &member{Member: &sim.Member{
			Name: name, Hub: f.Hub, Log: f.log, Copies: map[object.Key]*sim.Copy{},
			Brake:                &event.BrakeSetup{Share: 0.2, Floor: 1000, ProtectedKinds: api.DefaultProtectedKinds},
			WaitsForDependencies: true, Applied: becomeReady,
		}}
	}
	return f
}

func becomeReady(c *sim.Copy) {
	if c.Replicas != nil {
		c.Status = fmt.Appendf(nil, `{"readyReplicas":%d,"replicas":%[1]d}`, c.GetReplicas())
	}
}

func (f *fleet) log(e *event.Event) uint64 {
	for _, engine := range f.engines {
		engine.log(e)
	}
	return f.engines[0].position
}

func (f *fleet) joined(name string) bool {
	return f.Meta(object.Key{Kind: api.Cluster, Name: name}) != nil
}

// resync does what couriers do for each member of which the index knows too little.
func (f *fleet) resync() {
	for _, name := range memberNames {
		m, known := f.members[name], f.engines[0].parts[0].Index.Member(name)
		switch {
		case !f.joined(name):
			m.Epoch = 0
		case m.down && (m.Epoch != 0 || known.GetPhase() == 0):
			m.Disconnect("down")
		case !m.down && (m.Epoch == 0 || known.GetEpoch() != m.Epoch):
			m.Resync()
		}
	}
}

func (f *fleet) lose(name string, key object.Key) {
	f.members[name].Edit(key, func(o *event.ObservedCopy) { o.Gone = true })
}

// work has a member carry out a work, and fails if that takes a copy from where it belongs.
// It reports false for a removal that waits for another, which may be held for ever.
func (f *fleet) work(d *event.Decision) (progress bool) {
	w, key := d.GetWork(), d.Key()
	m := f.members[w.GetCluster()]
	if m.down && w.GetEpoch() != 0 || !f.joined(w.GetCluster()) {
		return true
	}
	old := m.Copies[key]
	result := m.CarryOut(event.Order{Decision: d, Sequence: f.engines[0].position})
	f.t.Logf("%s of %v in %s: %s: %v", w.GetVerb().Word(), key, w.GetCluster(), d.GetReason(), result)
	belongs := f.binding(key).Destinations()[w.GetCluster()] != nil && !f.Meta(clusterKey(w.GetCluster())).GetDeleting()
	if old != nil && m.Copies[key] == nil && belongs && old.GetTemplateUid() == f.Meta(key).GetUid() {
		f.t.Fatalf("%v is removed from %s, where its binding places it", key, w.GetCluster())
	}
	return w.GetVerb() != event.Work_VERB_REMOVE || result.GetResult() != event.WorkResult_RESULT_WAITING ||
		result.GetObstacle() == event.WorkResult_OBSTACLE_OCCUPIED
}

func clusterKey(name string) object.Key { return object.Key{Kind: api.Cluster, Name: name} }

// status returns a field of a template's status at the hub.
func (f *fleet) status(key object.Key, field string) int64 {
	return gjson.GetBytes(f.Get(key).JSON, "status."+field).Int()
}

// binding returns a template's binding at the hub, unless that is being deleted.
func (f *fleet) binding(template object.Key) *api.Binding {
	for _, key := range f.Keys(api.ResourceBinding, api.ClusterResourceBinding) {
		if b := must(api.ParseBinding(f.Meta(key), f.Get(key).Body)); b.Template() == template && !b.Meta.GetDeleting() {
			return b
		}
	}
	return nil
}

// due returns all that a key's verdict calls for.
func due(e *engine, key object.Key) []*event.Decision {
	v, d := e.decide(key)
	if d == nil {
		d = must(e.owner(key).Status(v))
	}
	if d == nil {
		return v.Works()
	}
	return append(v.Works(), d)
}

func (f *fleet) carry(d *event.Decision) (progress bool) {
	switch {
	case d.GetWork() != nil:
		f.sent = append(f.sent, d)
		return f.work(d)
	case d.WritesStatus(), d.GetReservation() != nil, d.GetQuestions() != nil:
		outcome, _ := (&sim.Binder{Hub: f.Hub, Log: f.log, Answer: f.answer}).CarryOut(event.Order{Decision: d}) // A failure is in the outcome.
		f.log(outcome.Event())
	default:
		f.world.carry(d, math.MaxInt)
	}
	return true
}

// round decides the dirty keys, and no others, and reports whether any called for something.
func (f *fleet) round(lagging ...object.Kind) (busy bool) {
	f.watch(lagging...)
	f.resync()
	e := f.engines[0]
	for _, key := range slices.SortedFunc(maps.Keys(e.dirty), object.Key.Compare) {
		decisions := due(e, key)
		if decisions == nil {
			delete(e.dirty, key)
		}
		for _, d := range decisions {
			busy = f.carry(d) || busy
		}
	}
	return busy
}

// pass lets time go by, and logs a tick if a timer is then due.
func (f *fleet) pass(d time.Duration) {
	due := false
	for _, e := range f.engines {
		e.now = e.now.Add(d)
		for _, p := range e.parts {
			due = due || !p.Index.FirstTimer().IsZero() && !e.now.Before(p.Index.FirstTimer())
		}
	}
	if due {
		f.log((&event.Tick{}).Event())
	}
}

// dueWithin reports whether a timer will end so soon.
func (f *fleet) dueWithin(d time.Duration) bool {
	e := f.engines[0]
	return slices.ContainsFunc(e.parts, func(p *part) bool {
		return !p.Index.FirstTimer().IsZero() && p.Index.FirstTimer().Sub(e.now) <= d
	})
}

// retryEvery is how long a round takes, as often as a matcher retries work that waits.
const retryEvery = 15 * time.Second

func (f *fleet) settle() {
	for range 40 {
		if !f.round() && !f.dueWithin(delivery.DataGrace) {
			return
		}
		f.pass(retryEvery)
	}
	f.t.Fatalf("the fleet does not settle: %v", slices.Collect(maps.Keys(f.engines[0].dirty)))
}

// subjects adds the templates that only members remember.
func (f *fleet) subjects() []object.Key {
	keys := f.world.subjects()
	for name, m := range f.members {
		keys = append(keys, clusterKey(name))
		keys = slices.AppendSeq(keys, maps.Keys(m.Copies))
	}
	slices.SortFunc(keys, object.Key.Compare)
	return slices.Compact(keys)
}
