package delivery

import (
	"slices"
	"time"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

const (
	// recreateDelay lets a template that is deleted and created in one command take its copies over.
	recreateDelay = 500 * time.Millisecond
	// DependencyDelay is how long a dependency stays after its last workload, whose binding may just be coming back.
	DependencyDelay = 2 * time.Second
)

// hasContents reports whether deleting an object of this kind deletes others with it.
func hasContents(kind object.Kind) bool {
	return kind == api.Namespace || kind == event.CRDs.GroupKind()
}

// handleDeleted decides about a copy whose template is not in the index.
func (p *planner) handleDeleted(c *Copy, m Member) {
	switch t := p.Template; {
	case t.Presence == Unserved && !m.State.OlderCourier():
		p.remove(c, "the hub does not serve its kind")
	case t.Presence != Deleted:
		c.set(Kept, "it is left alone, as "+t.Absence)
		c.undecided = t.Presence == Unlisted
	case p.Bindings.Current != nil:
		c.set(Kept, "its binding was orphaned on purpose")
	case p.Staging != nil && p.Staging.Keeps() != "":
		c.set(Kept, p.Staging.Keeps())
		c.undecided = true
	default:
		p.remove(c, "its template was deleted", t.Causes...)
		c.Delay = recreateDelay
	}
}

// handleUnplaced decides about a copy in a member that its template does not belong in.
func (p *planner) handleUnplaced(c *Copy, m Member) {
	switch current, old := p.Bindings.Current, p.Bindings.Old; {
	case p.current[c.Cluster] != nil:
		c.set(Leaving, "it is removed once its binding is written")
		c.undecided = true
	case current != nil && len(m.Cluster.Status.APIEnablements) == 0:
		// Nothing is placed on such a member, so one that rejoins would lose all that it still runs.
		c.set(Kept, "the member has not said yet what it serves")
		c.undecided = true
	case current != nil:
		p.remove(c, "its binding does not name the cluster", event.Assume(current.Meta), event.Assume(m.Meta))
		if current.Spec.Placement == nil {
			c.Delay = DependencyDelay
		}
		if c.work.GetVerb() == event.Work_VERB_REMOVE {
			c.work.Needs = p.Lookup.Dependents()
			c.work.AwaitsPods = !current.HasPods() && (p.isReplaced(c) || p.Fleet.IsEvicting(c.Cluster))
		}
	case p.Key.Kind == api.Namespace:
		c.set(Kept, "a namespace is removed only with its template")
	case !p.Template.Abandoned:
		c.set(Kept, "it waits for its binding")
		c.undecided = true
	case p.awaitsDeletion(m):
		c.set(Kept, "it holds data, so it stays until its template is gone")
		c.undecided = true
	case len(old) > 0:
		p.remove(c, "its binding was deleted", p.Template.Subject, event.Assume(old[0].Meta))
	default:
		p.remove(c, "it has no binding", p.Template.Subject, p.Lookup.NoBinding())
	}
}

// awaitsDeletion reports whether a protected copy's template is being deleted. Only its end is evidence.
func (p *planner) awaitsDeletion(m Member) bool {
	return p.Template.Meta.GetDeleting() && p.holdsData(m.State, p.Copies[m.Cluster.Name].GetObserved())
}

// purge decides about a copy in a member that is leaving and takes nothing with it.
func (p *planner) purge(c *Copy, m Member) {
	causes := []*event.Assumption{event.Assume(m.Meta)}
	if current := p.Bindings.Current; current != nil {
		causes = append(causes, event.Assume(current.Meta)) // It may have come to preserve the copy.
	}
	p.remove(c, "the cluster is being purged", causes...)
	if c.work != nil {
		c.work.Purge = true
	}
	// A restore can bring back a purge that was asked for long ago. The minute allows for the clocks of two clusters.
	if asked := m.Cluster.DeletionTimestamp; asked != nil {
		c.newerThanPurge = time.Unix(c.Observed.GetCreated(), 0).After(asked.Add(time.Minute))
	}
}

// remove has a copy deleted or, where it is to keep running, released.
func (p *planner) remove(c *Copy, why string, causes ...*event.Assumption) {
	c.Causes = causes
	switch stays := p.reasonToRelease(c); {
	case c.Observed.GetDeleting():
		c.set(Leaving, why+", and the member is deleting it")
	case slices.ContainsFunc(p.Bindings.Old, func(b *api.Binding) bool { return !b.Meta.GetDeleting() }):
		// Only the binding's conditional deletion shows that it was not orphaned on purpose.
		c.set(Leaving, why+", and it goes after its binding")
		c.undecided = true
	case stays != "":
		c.set(Leaving, why+"; "+stays)
		c.work = &event.Work{Verb: event.Work_VERB_RELEASE}
	default:
		c.set(Leaving, why)
		c.work = &event.Work{Verb: event.Work_VERB_REMOVE}
	}
}

// reasonToRelease says why a copy must not be deleted; "" if it may be.
func (p *planner) reasonToRelease(c *Copy) string {
	switch {
	case c.Observed.GetAdopted():
		return "it is left running, since Swell did not create it"
	case p.preserved(c.Observed):
		return "it is left running, as preserveResourcesOnDeletion asks"
	case p.Template.DefinesUnknownKind && c.Member.OlderCourier():
		// Copies of that kind are left alone, so the CRD's deletion would wait for them for ever.
		return "it is left with its objects, since the log has never known their kind"
	case c.record.GetOccupied() != "":
		return "it is left in the member, since " + c.record.GetOccupied()
	}
	return ""
}

// preserved also asks the bindings, since a member that was away has not heard of a change to them.
func (p *planner) preserved(o *event.ObservedCopy) bool {
	preserves := func(b *api.Binding) bool { return b.Preserves() && b.Spec.Resource.UID == o.GetTemplateUid() }
	return o.GetPreserve() || preserves(p.Bindings.Current) || slices.ContainsFunc(p.Bindings.Old, preserves) ||
		p.Bindings.Desired.Preserves() && o.GetTemplateUid() == p.Template.Meta.GetUid()
}
