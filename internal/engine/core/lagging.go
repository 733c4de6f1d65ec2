package core

import (
	"slices"

	"github.com/swell-io/swell/internal/engine/bind"
	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/engine/depend"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
)

// These rules serve a template that is edited faster than its binding can be written.

// Content returns a text that changes with each of the user's edits to a verdict's subject, and not with its claim.
func (c *Core) Content(v *Verdict) string {
	meta := c.Index.Record(v.Key).GetMeta()
	return meta.GetDigest() + bind.OtherMarks(meta)
}

// Ownership returns the value of that field with which a decision tolerates edits of its subject; zero if it must not.
// Only one that writes a claim and a binding may. It is for a verdict that has just been made, and for its Diff.
func (c *Core) Ownership(v *Verdict, d *event.Decision) uint64 {
	meta := c.Index.Record(v.Key).GetMeta()
	ends := func(r revision) bool { return r.want == nil || r.seen != nil && r.seen.Meta.GetDeleting() }
	switch {
	case meta == nil || meta.GetDeleting() || !api.IsTemplate(v.Key.Kind) || v.Key.Kind == api.Cluster:
	case d.GetReservation() != nil, len(v.writes) > 0:
	case len(d.GetQuestions()) > 0 || slices.ContainsFunc(v.bindings, ends):
	default:
		return event.Ownership(meta)
	}
	return 0
}

// Removals names what a verdict's writes take away: a claim, clusters and dependencies.
func (v *Verdict) Removals() (names []string) {
	if v.own != nil && v.own.seen.Claim().Exists() && v.own.seen.Claim() != v.own.want.Claim() {
		names = append(names, "claim")
	}
	for _, r := range v.bindings {
		wanted := holdings(r.want)
		for name := range holdings(r.seen) {
			if !wanted[name] {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return names
}

// holdings names the clusters and the dependencies of a binding, which may be nil.
func holdings(b *api.Binding) map[string]bool {
	names := map[string]bool{}
	for cluster := range b.Destinations() {
		names["cluster "+cluster] = true
	}
	for _, term := range depend.Terms(b) {
		name := term.Kind.String() + " " + term.Name
		if term.Labels != nil {
			name += term.Labels.String()
		}
		names[name] = true
	}
	return names
}

// PreparedWork returns the work that is due for a cluster once the verdict's binding is written; nil if there is none.
// It may be sent if a later verdict's Delivery Stores that binding, and its copy StillAwaits the work.
func (v *Verdict) PreparedWork(cluster string) *event.Decision {
	c := v.PreparedCopy(cluster)
	if c == nil {
		return nil
	}
	return &event.Decision{
		Format: event.Format, Position: v.Position, Subject: v.subject, Reason: c.Reason, Work: c.Work(),
	}
}

// PreparedCopy returns the copy whose work that is; nil if there is none.
func (v *Verdict) PreparedCopy(cluster string) *delivery.Copy {
	// Without an answer, or after a rule's failure, the binding does not declare what this version needs.
	if len(v.questions) > 0 || v.Failure == event.ReasonDependenciesFailed {
		return nil
	}
	return v.Delivery.Copy(cluster).Prepared()
}
