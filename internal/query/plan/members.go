package plan

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/engine/sim"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/fleet"
	"github.com/swell-io/swell/internal/model/object"
)

func (h *Hub) delivers() bool { return h.cores[0].Delivers() }

// reachMembers takes every member for one that answers, and holds what it was last seen to.
func (h *Hub) reachMembers() {
	if !h.delivers() {
		return
	}
	for _, c := range h.cores {
		for _, m := range c.Fleet() {
			name := m.Cluster.Name
			if name == h.lost {
				continue
			}
			if m.State.GetPhase() != fleet.Member_PHASE_KNOWN && !planned(m.Meta) {
				h.warn("the member %s is not ready, and is taken to hold what it last reported", name)
			}
			c.SupposeKnown(name)
		}
	}
}

func clusterKey(name string) object.Key { return object.Key{Kind: api.Cluster, Name: name} }

// recall notes what members should hold before the documents arrive, since the works will say only what
// they should hold after. Documents in namespaces reach no further than those.
func (h *Hub) recall(ctx context.Context, documents []document) error {
	h.before = map[object.Key]*delivery.Result{}
	if !h.delivers() {
		return nil
	}
	var namespaces []string
	for _, d := range documents {
		namespaces = append(namespaces, d.meta.Key().Namespace)
	}
	slices.Sort(namespaces)
	namespaces = slices.Compact(namespaces)
	if slices.Contains(namespaces, "") {
		namespaces = []string{""}
	}
	for _, c := range h.cores {
		for _, kind := range c.Index.Kinds() {
			for _, namespace := range namespaces {
				for key := range c.Index.Walk(index.CopiedIn(kind, namespace), "") {
					if _, done := h.before[key]; !done && ctx.Err() == nil {
						h.before[key] = c.Decide(key).Delivery
					}
				}
			}
		}
	}
	return context.Cause(ctx)
}

// deliver has the members do a verdict's work. It leaves alone the work that was pending before,
// which the manifests do not cause.
func (h *Hub) deliver(c *core.Core, v *core.Verdict) error {
	if v.Delivery == nil {
		return nil
	}
	for _, one := range v.Delivery.Copies {
		work, was := one.PendingWork(), h.before[v.Key].Copy(one.Cluster).PendingWork()
		if work == nil || was.GetVerb() == work.GetVerb() && was.GetDigest() == work.GetDigest() {
			continue
		}
		h.sim.Version++
		order := event.Order{Decision: v.Work(one.Cluster), Sequence: uint64(h.sim.Version)}
		result := h.member(order.Decision).CarryOut(order)
		if result.GetResult() != event.WorkResult_RESULT_DONE {
			h.waiting[v.Key] = result
			delete(h.dirty, v.Key) // Its result would have it tried again at once.
			continue
		}
		h.worksDone++
		if work.Writes() {
			h.touch(v.Key).sent[one.Cluster] = one
		}
		if v.Key.Kind == event.CRDs.GroupKind() && work.GetVerb() == event.Work_VERB_APPLY {
			defined := c.Resource(definedBy(gjson.GetBytes(c.Index.Body(v.Key), "spec")))
			if err := h.enable(one.Cluster, defined); err != nil {
				return err
			}
		}
	}
	return nil
}

// member returns the member that a work is for. It is given only the copies that the work is about or needs,
// since a plan touches few of them.
func (h *Hub) member(d *event.Decision) *sim.Member {
	name := d.GetWork().GetCluster()
	m := h.members[name]
	if m == nil {
		m = &sim.Member{
			Name: name, Hub: h.sim, Log: h.log, Epoch: h.cores[0].Index.Member(name).GetEpoch(),
			Brake: &event.BrakeSetup{}, WaitsForDependencies: true, Others: h.countCopies(name),
		}
		h.members[name] = m
	}
	m.Copies = map[object.Key]*sim.Copy{}
	keys := []object.Key{d.Key()}
	for _, need := range d.GetWork().GetNeeds() {
		keys = append(keys, need.GetRef().Key())
	}
	for _, key := range keys {
		if c := h.owner(key); c != nil && c.Index.Copy(key, name).GetObserved().Live() {
			known := c.Index.Copy(key, name)
			m.Copies[key] = &sim.Copy{ObservedCopy: known.GetObserved(), Ref: known.GetRef()}
		}
	}
	return m
}

// countCopies counts, Namespaces aside, the copies in a member other than the one that a removal is about.
func (h *Hub) countCopies(cluster string) (n uint32) {
	for _, c := range h.cores {
		for key := range c.Index.Walk(index.CopiedTo(cluster), "") {
			if key.Kind != api.Namespace {
				n++
			}
		}
	}
	return max(n, 1) - 1
}

// enable has a cluster serve more kinds.
func (h *Hub) enable(cluster string, resources ...*event.Resource) error {
	c := h.cores[0]
	meta, body := c.Index.Record(clusterKey(cluster)).GetMeta(), c.Index.Body(clusterKey(cluster))
	m, err := api.ParseMember(body)
	if err != nil {
		return err
	}
	resources = slices.DeleteFunc(slices.Clone(resources), func(r *event.Resource) bool {
		return !r.Served() || m.Serves(r.GetRef().GVK())
	})
	if len(resources) == 0 {
		return nil
	}
	apis, err := json.Marshal(append(m.Status.APIEnablements, event.Enablements(resources)...))
	if err == nil {
		body, err = sjson.SetRawBytes(body, "status.apiEnablements", apis)
	}
	if err == nil {
		meta.Fingerprint += 2
		h.put(meta, body, false)
	}
	return err
}

// enableAll has each cluster that only a manifest tells of serve all that the hub does,
// unless the manifest says what it serves.
func (h *Hub) enableAll() error {
	for _, m := range h.cores[0].Members() {
		if m.Status.APIEnablements == nil && planned(h.cores[0].Index.Record(clusterKey(m.Name)).GetMeta()) {
			h.vague[m.Name] = true
		}
		if h.vague[m.Name] {
			if err := h.enable(m.Name, h.cores[0].Catalog().GetResources()...); err != nil {
				return err
			}
		}
	}
	return nil
}
