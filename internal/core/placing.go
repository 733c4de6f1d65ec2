package core

import (
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/bind"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/place"
)

// placement returns a binding's placement, which must not be changed; nil if it has none.
func (c *Core) placement(b *api.Binding) *api.Placement {
	if b == nil || b.Spec.Placement == nil {
		return nil
	}
	p, ok := c.placements.Get(string(b.Spec.Placement))
	if !ok {
		// The schema rules out one that cannot be read.
		if p = new(api.Placement); json.Unmarshal(b.Spec.Placement, p) != nil {
			p = nil
		}
		c.placements.Add(string(b.Spec.Placement), p)
	}
	return p
}

// isWorkload reports whether the template's kind has replicas.
func (d *decider) isWorkload() bool {
	return d.rulebook().interpreter(api.InterpretReplica, d.template.GetRef().GVK()) != nil
}

// place chooses the draft's clusters, so that they go out with the binding's own write. Refreshed says
// that the draft is being made from the template as it is. One that lags behind its template stays
// where it is, since a new cluster could not be given what the others run.
func (d *decider) place(draft *api.Binding, refreshed bool) {
	p := d.placement(draft)
	if p == nil || !bind.Placeable(draft) || !refreshed && !bind.Sealed(draft, d.template) {
		return
	}
	current := api.ParseTargets(draft.Spec.Clusters)
	// To move a finished Job would run it again.
	if len(current) > 0 && !slices.ContainsFunc(current, func(t api.TargetCluster) bool { return d.finished(draft, t.Name) == nil }) {
		d.placed = &place.Result{Targets: current, Scheduled: true, Reason: place.ReasonSuccess, Message: "the Job has finished, and stays where it ran"}
		return
	}
	if draft.Meta == nil {
		current = d.running()
	}
	d.placed = new(place.Place(place.Request{
		UID: d.template.GetUid(), GVK: d.template.GetRef().GVK(), Placement: p, Failover: len(draft.Spec.Failover) > len("{}"),
		Workload: d.isWorkload(), Replicas: draft.Spec.Replicas, Components: draft.Spec.Components != nil, Current: current,
		Rigid: d.Key.Kind == api.Job,
	}, d.Members(), d.explain))
	if err := bind.Place(draft, d.placed.Targets); err != nil {
		d.fail(event.ReasonScheduleFailed, err)
	}
}

// running returns where the template has copies, so that a binding that was deleted by hand comes back as it was.
func (d *decider) running() (targets []api.TargetCluster) {
	for _, m := range d.Members() {
		if h := d.heard()[m.Name].GetHolding(); h.Live() && h.GetTemplateUid() == d.template.GetUid() {
			targets = append(targets, api.TargetCluster{Name: m.Name, Replicas: h.GetReplicas()})
		}
	}
	return targets
}
