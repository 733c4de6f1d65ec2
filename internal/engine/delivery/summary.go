package delivery

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/swell-io/swell/internal/engine/place"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/fleet"
	"github.com/swell-io/swell/internal/model/object"
)

func worstProblem(r *Result) *Problem {
	switch p := r.Placement; {
	case p == nil || p.Scheduled:
	case !p.AwaitedUntil.IsZero():
		return &Problem{WaitsFor: "a member's capacity", Message: p.Message}
	case p.Reason == place.ReasonNoRoom:
		return &Problem{WaitsFor: "room", Failure: event.ReasonScheduleFailed, Message: "it waits for room: " + p.Message}
	default:
		return &Problem{Failure: event.ReasonScheduleFailed, Message: "it cannot be placed: " + p.Message}
	}
	progress := r.in.progress()
	if progress != nil && progress.Failure != "" {
		return &Problem{Failure: progress.Failure, Message: progress.Message}
	}
	if failure := firstOf(r.Copies, func(c *Copy) bool { return c.Failure != "" }); failure != nil {
		return failure
	}
	if progress != nil {
		return &Problem{WaitsFor: "its rollout", Message: progress.Message}
	}
	return firstOf(r.Copies, func(c *Copy) bool { return c.State == Waiting || c.State == Held })
}

// firstOf describes the first copy that matches, and counts the others. It returns nil if none does.
func firstOf(copies []*Copy, matches func(*Copy) bool) *Problem {
	var first *Copy
	more := 0
	for _, c := range copies {
		switch {
		case !matches(c) || c.unconfirmed:
		case first == nil:
			first = c
		default:
			more++
		}
	}
	if first == nil {
		return nil
	}
	where := first.Cluster
	if more > 0 {
		where = fmt.Sprintf("%s (and %d more)", where, more)
	}
	problem := &Problem{Failure: first.Failure, Message: "in " + where + ": " + first.Reason}
	if first.Failure == "" {
		problem.WaitsFor = "the member " + first.Cluster
	}
	return problem
}

// finalizing keeps a deleted binding for as long as a member may have a copy that goes with it. One whose template
// gets another binding goes at once, since its successor must not wait for a member that is away.
func (p *planner) finalizing() (waits map[object.Key]string) {
	for _, b := range p.Bindings.Old {
		if !b.Meta.GetDeleting() || p.Bindings.Current != nil || !p.endsCopies(b) {
			continue
		}
		if cluster := p.firstUnclean(b); cluster != "" {
			if waits == nil {
				waits = map[object.Key]string{}
			}
			waits[b.Key()] = cluster
		}
	}
	return waits
}

// endsCopies reports whether the copies go with a deleted binding, or may.
func (p *planner) endsCopies(b *api.Binding) bool {
	t := p.Template
	if t.Presence != Present {
		return t.Presence == Deleted || t.Presence == Unlisted
	}
	return t.Abandoned && b.Spec.Resource.UID == t.Meta.GetUid() && p.Key.Kind != api.Namespace
}

// firstUnclean returns a member that has a copy, or that the binding names and whose copies are not known.
// A binding does not wait for an operator, nor for what waits for its own template to go. Nor does it keep a deleted
// namespace for a member that is away, unless only the binding says that the copy is to be preserved.
func (p *planner) firstUnclean(b *api.Binding) string {
	named := namedClusters(b)
	for _, m := range p.Members {
		name := m.Cluster.Name
		away := m.State.GetPhase() == fleet.Member_PHASE_AWAY || m.State.GetPhase() == fleet.Member_PHASE_UNKNOWN
		preserves := b.Preserves() && !p.Copies[name].GetObserved().GetPreserve()
		blocksNamespace := away && !preserves && p.Lookup.NamespaceTerminating()
		if removalOf(m.State, p.Copies[name]).Held() || p.awaitsDeletion(m) || blocksNamespace {
			continue
		}
		// A purge reads from the binding whether to preserve a copy, but nothing waits for a purge that cannot begin.
		unknown := named.Has(name) && !m.State.Rebuilt().Listed() && !m.Purging
		if unknown || mayHave(b, name, p.Copies[name].GetObserved()) {
			return name
		}
	}
	return ""
}

// confirms reports whether the hub knows of anything that ties a copy to its template, or has no such template.
func (p *planner) confirms(c *Copy) bool {
	t := p.Template
	placed := func(b *api.Binding) bool { return b != nil && mayHave(b, c.Cluster, c.Observed) }
	return t.Presence != Present || c.Observed.GetTemplateUid() == t.Meta.GetUid() ||
		placed(p.Bindings.Current) || slices.ContainsFunc(p.Bindings.Old, placed)
}

// mayHave reports whether a member's copy is one that a binding may have put there. A member's word alone does not show
// that: it could keep another team's namespace from being deleted, by reporting any name in it.
func mayHave(b *api.Binding, cluster string, o *event.ObservedCopy) bool {
	return o.Live() && (o.GetTemplateUid() == b.Spec.Resource.UID || namedClusters(b).Has(cluster))
}

// namedClusters returns the clusters that a binding sends its template to, and those that it is leaving.
func namedClusters(b *api.Binding) sets.Set[string] {
	return sets.KeySet(b.Destinations()).Insert(b.Leaving()...)
}
