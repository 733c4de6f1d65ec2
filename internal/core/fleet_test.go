package core_test

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/core"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/object"
)

var (
	job         = object.Kind{Group: "batch", Kind: "Job"}
	memberNames = []string{"east", "north", "west"}
)

// A fleet is a world that delivers, with members and their couriers in memory.
type fleet struct {
	*world
	members map[string]*member
	// status has the last that was written of each object.
	status map[object.Key][]byte
	sent   []*event.Decision
}

type member struct {
	down   bool
	epoch  uint64 // Zero without a survey.
	copies map[object.Key]*held
}

type held struct {
	*event.Holding
	ref  *object.Ref
	body []byte
}

func newFleet(t *rapid.T, engines ...*engine) *fleet {
	settings := event.DefaultSettings()
	settings.Deliver = true
	catalog := newCatalog(settings)
	for _, k := range []object.Kind{api.Cluster, api.Namespace, job} {
		catalog.Resources = append(catalog.Resources, &event.Resource{
			Ref: &object.Ref{Group: k.Group, Version: "v1", Kind: k.Kind, Resource: k.Kind}, Versions: []string{"v1"},
			Namespaced: k == job, Own: k == api.Cluster, Skipped: k == api.Cluster,
		})
	}
	f := &fleet{
		world:   &world{editor: editor{&hub{catalog: catalog, objects: map[object.Key]*state{}}, t}, engines: engines},
		members: map[string]*member{}, status: map[object.Key][]byte{},
	}
	for _, name := range memberNames {
		f.members[name] = &member{copies: map[object.Key]*held{}}
	}
	return f
}

func (f *fleet) log(e *event.Event) {
	for _, engine := range f.engines {
		engine.log(e)
	}
}

func (f *fleet) joined(name string) bool {
	return f.meta(object.Key{Kind: api.Cluster, Name: name}) != nil
}

// survey does what couriers do for each member of which the index knows too little.
func (f *fleet) survey() {
	for _, name := range memberNames {
		m, known := f.members[name], f.engines[0].parts[0].Index.Member(name)
		switch {
		case !f.joined(name):
			m.epoch = 0
		case m.down && (m.epoch != 0 || known.GetPhase() == 0):
			m.epoch = 0
			f.log((&event.Survey{Type: event.Survey_TYPE_UNREACHABLE, Cluster: name, Error: "down"}).Event())
		case !m.down && (m.epoch == 0 || known.GetEpoch() != m.epoch):
			f.log((&event.Survey{Type: event.Survey_TYPE_BEGIN, Cluster: name}).Event())
			m.epoch = f.engines[0].position
			for _, key := range slices.SortedFunc(maps.Keys(m.copies), object.Key.Compare) {
				f.report(name, m.copies[key])
			}
			f.log((&event.Survey{Type: event.Survey_TYPE_END, Cluster: name, Epoch: m.epoch}).Event())
		}
	}
}

func (f *fleet) report(name string, h *held) {
	if m := f.members[name]; m.epoch != 0 && !m.down {
		f.log((&event.Report{Ref: h.ref, Cluster: name, Epoch: m.epoch, Holding: proto.CloneOf(h.Holding)}).Event())
	}
}

func (f *fleet) lose(name string, key object.Key) {
	h := f.members[name].copies[key]
	delete(f.members[name].copies, key)
	h.Gone = true
	f.report(name, h)
}

// work does what a courier does.
func (f *fleet) work(d *event.Decision) {
	w, key := d.GetWork(), d.Key()
	m := f.members[w.GetCluster()]
	old := m.copies[key]
	if old == nil {
		old = &held{}
	}
	if m.down || !f.joined(w.GetCluster()) || m.epoch != w.GetEpoch() || old.GetUid() != w.GetSeenUid() || old.GetDigest() != w.GetSeenDigest() {
		return
	}
	f.t.Logf("%s of %v in %s: %s", w.GetVerb().Word(), key, w.GetCluster(), d.GetReason())
	if w.GetVerb() != event.Work_VERB_APPLY {
		for _, a := range append(slices.Clone(d.GetCauses()), d.GetSubject()) {
			if (a != d.GetSubject() || a.GetUid() == "") && !a.Holds(f.meta(a.GetRef().Key())) {
				return
			}
		}
		if slices.ContainsFunc(w.GetNeeds(), func(user *event.Prerequisite) bool { return m.copies[user.GetRef().Key()] != nil }) {
			return
		}
		if b := f.binding(key); b.Destinations()[w.GetCluster()] != nil && old.GetTemplateUid() == f.meta(key).GetUid() {
			f.t.Fatalf("%v is removed from %s, where its binding places it", key, w.GetCluster())
		}
		f.lose(w.GetCluster(), key)
		return
	}
	h := &held{ref: d.GetSubject().GetRef(), body: w.GetBody(), Holding: &event.Holding{
		Uid: old.GetUid(), TemplateUid: d.GetSubject().GetUid(), Digest: w.GetDigest(), Preserve: w.GetPreserve(), Status: old.GetStatus(),
	}}
	if replicas := gjson.GetBytes(h.body, "spec.replicas"); replicas.Exists() {
		h.Replicas, h.Status = new(int32(replicas.Int())), fmt.Appendf(nil, `{"readyReplicas":%d,"replicas":%[1]d}`, replicas.Int())
	}
	if h.GetUid() == "" {
		h.Uid = fmt.Sprint("copy-", f.engines[0].position)
	}
	m.copies[key] = h
	f.report(w.GetCluster(), h)
}

// binding returns a template's binding at the hub, unless that is being deleted.
func (f *fleet) binding(template object.Key) *api.Binding {
	for _, key := range f.keys(api.ResourceBinding, api.ClusterResourceBinding) {
		if b := must(api.ParseBinding(f.meta(key), f.objects[key].body)); b.Template() == template && !b.Meta.GetDeleting() {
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
		return core.Works(v)
	}
	return append(core.Works(v), d)
}

func (f *fleet) carry(d *event.Decision) {
	switch {
	case d.GetWork() != nil:
		f.sent = append(f.sent, d)
		f.work(d)
	case d.WritesStatus():
		o := &event.Outcome{Ref: d.GetSubject().GetRef(), Result: event.Outcome_RESULT_DONE}
		for _, w := range d.GetWrites() {
			if target := w.GetTarget().GetRef().Key(); w.GetTarget().Holds(f.meta(target)) {
				f.status[target], o.Answers = w.GetBody(), append(o.Answers, w.Answer())
				f.patch(target, fmt.Appendf(nil, `{"status":%s}`, w.GetBody()))
			}
		}
		f.log(o.Event())
	default:
		f.world.carry(d, math.MaxInt)
	}
}

// round decides the dirty keys, and no others, and reports whether any called for something.
func (f *fleet) round(lagging ...object.Kind) (busy bool) {
	f.watch(lagging...)
	f.survey()
	e := f.engines[0]
	for _, key := range slices.SortedFunc(maps.Keys(e.dirty), object.Key.Compare) {
		decisions := due(e, key)
		if decisions == nil {
			delete(e.dirty, key)
		}
		for _, d := range decisions {
			f.carry(d)
		}
		busy = busy || decisions != nil
	}
	return busy
}

func (f *fleet) settle() {
	for range 30 {
		if !f.round() {
			return
		}
	}
	f.t.Fatalf("the fleet does not settle: %v", slices.Collect(maps.Keys(f.engines[0].dirty)))
}

// subjects adds the templates that only members remember.
func (f *fleet) subjects() []object.Key {
	keys := f.world.subjects()
	for _, m := range f.members {
		keys = slices.AppendSeq(keys, maps.Keys(m.copies))
	}
	slices.SortFunc(keys, object.Key.Compare)
	return slices.Compact(keys)
}
