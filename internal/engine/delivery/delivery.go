// Package delivery decides what each member cluster gets of one template, and what is taken from it.
//
// Plan is a pure function. For each member it takes these steps in order:
//
//	health     how much is known of the member and its copy          delivery.go
//	placement  whether the copy belongs there, stays or has to go    delivery.go, place.go, remove.go
//	rollout    which version of the template it gets                 staging.go
//	rendering  what the copy looks like in that member               render.go, options.go, apply.go, replace.go
//	ordering   what has to arrive before it, or leave before it      order.go
//	guard      whether a deletion goes ahead, waits or is held       guard.go, evidence.go, brake.go
//
// Place runs before it, and adds evictions (evict.go), workloadAffinity (groups.go) and room (reserve.go) to package
// place.
//
// The template's state is derived from its copies once, at the end (summary.go). record.go and brake.go
// also have the rules by which events change what is known of a member.
//
// Work goes only where the binding at the hub and the desired one agree. So members follow neither a
// placement that a crash could forget, nor an edit by hand that is about to be undone.
package delivery

import (
	"cmp"
	"slices"
	"time"

	"github.com/swell-io/swell/internal/engine/bind"
	"github.com/swell-io/swell/internal/engine/rollout"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/fleet"
)

// Plan returns nil if the template has no binding and no copy, and should have none.
func Plan(in Input) *Result {
	t, b := in.Template, in.Bindings
	unbound := b.Desired == nil && t.Presence == Present && t.Abandoned && t.ShowsStatus
	if b.Desired == nil && b.Old == nil && !t.Everywhere && !unbound && len(in.Copies) == 0 {
		return nil
	}
	p := &planner{
		Input: in, current: b.Current.Destinations(), desired: b.Desired.Destinations(),
		upToDate: b.Current != nil && t.Presence == Present && bind.Stamped(b.Current, t.Meta),
	}
	r := &Result{Placement: in.Placement, in: &p.Input, unbound: unbound, unjoined: p.findUnjoined()}
	for _, m := range in.Members {
		if c := p.planCopy(m); c != nil {
			r.Copies = append(r.Copies, c)
		}
	}
	if in.Placement != nil {
		p.lookAgain(in.Placement.NextLook)
	}
	r.Problem, r.Finalizing, r.NextLook = worstProblem(r), p.finalizing(), p.nextLook
	r.Leaving = p.leaving(r)
	return r
}

// A planner holds what the plans of one template's copies share.
type planner struct {
	Input
	// current and desired are the two bindings' destinations, by cluster.
	current, desired map[string]*api.Destination
	// upToDate is set if the current binding was made from the template as it is.
	upToDate bool

	// In both of these, the template as it is has the key nil.
	renderers    map[*rollout.Snapshot]*renderer
	options      map[*rollout.Snapshot]*event.WriteOptions
	identity     string // The hash of the options' Identity.
	dependencies []*event.Prerequisite
	declaring    *api.Binding // The binding that has those dependencies.
	nextLook     time.Time
}

func (p *planner) findUnjoined() (names []string) {
	for name := range p.desired {
		_, joined := slices.BinarySearchFunc(p.Members, name, func(m Member, name string) int {
			return cmp.Compare(m.Cluster.Name, name)
		})
		if !joined {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// planCopy returns nil for a member that neither has the template nor should.
func (p *planner) planCopy(m Member) *Copy {
	name, record := m.Cluster.Name, p.Copies[m.Cluster.Name]
	destination := p.destination(m)
	if destination == nil && !record.GetObserved().Live() && removalOf(m.State, record) == nil {
		return nil
	}
	c := &Copy{Cluster: name, Destination: destination, Member: m.State, Observed: record.GetObserved(), record: record}
	c.unconfirmed = m.Cluster.Pulled() && destination == nil && !p.confirms(c)
	p.choose(c, m)
	deletes := c.work.GetVerb() == event.Work_VERB_REMOVE
	if c.work != nil {
		p.address(c)
	}
	if deletes {
		p.guard(c)
	} else {
		withdrawRemoval(c)
	}
	if c.work == nil && m.Cluster.Pulled() {
		p.tellSuspension(c)
	}
	c.Eviction = p.evictionNote(c, m)
	return c
}

// tellSuspension lets a remote agent know whether it may repair a copy while it is cut off. It may not where the hub
// would leave a change alone, or would need a Retain rule to judge it.
func (p *planner) tellSuspension(c *Copy) {
	desired, leftAlone := p.Bindings.Desired, c.State == Kept || c.State == Held || c.State == Evicting
	retained := p.Template.Presence == Present && p.Rules.Retains()
	suspended := leftAlone || retained || desired != nil && desired.Suspended(c.Cluster)
	settled := !c.undecided && (leftAlone || c.Destination != nil)
	if c.Member.GetPhase() != fleet.Member_PHASE_KNOWN || !settled || !c.Observed.Live() ||
		c.Observed.GetSuspended() == suspended {
		return
	}
	c.work = &event.Work{Verb: event.Work_VERB_RESUME}
	if suspended {
		c.work.Verb = event.Work_VERB_SUSPEND
	}
	c.aim()
}

func (p *planner) destination(m Member) *api.Destination {
	switch destination := p.desired[m.Cluster.Name]; {
	case m.Purging, p.isFrozen(m.Cluster.Name):
		return nil
	case destination == nil && p.Template.Everywhere:
		return &api.Destination{}
	default:
		return destination
	}
}

// choose decides whether the copy is applied, removed or left alone.
func (p *planner) choose(c *Copy, m Member) {
	switch {
	case c.Destination == nil && !c.Observed.Live():
		c.set(Leaving, "it is gone from the member, so its removal needs no approval any more")
	case m.Purging:
		p.purge(c, m)
	case p.Template.Presence != Present:
		p.handleDeleted(c, m)
	case p.isFrozen(c.Cluster):
		c.set(Evicting, "it keeps running as it is until its eviction ends")
	case c.Destination == nil:
		p.handleUnplaced(c, m)
	default:
		p.apply(c, m)
		p.replaceIfNeeded(c)
	}
}

// address completes a copy's work for its member, and says what keeps it from being done.
func (p *planner) address(c *Copy) {
	if c.Member.GetPhase() != fleet.Member_PHASE_KNOWN {
		c.work = nil
		c.set(Waiting, "no courier has listed the copies in the member yet")
		if c.Member.GetError() != "" {
			c.Reason = c.Member.NoAnswer()
		}
		return
	}
	// The brake's answer about a copy would be lost to a rebuilt index, which may not have that copy yet.
	if c.Member.GetRenewing() && c.work.GetVerb() == event.Work_VERB_REMOVE {
		c.work = nil
		c.set(Waiting, c.Reason+"; it waits until the member's copies have been reported again")
		return
	}
	c.aim()
	if last := c.record.GetWorkResult(); last != nil && last.GetDigest() == c.work.GetDigest() {
		p.showResult(c, last)
	}
	if errs := c.record.GetTransientErrors(); lasts(errs) {
		c.set(Failed, "it is retried, and keeps failing: "+errs.GetMessage())
		c.Failure = event.ReasonSyncFailed
	}
}

// aim has a copy's work name its member, and the copy as it was last reported.
func (c *Copy) aim() {
	c.work.Cluster, c.work.Epoch = c.Cluster, c.Member.GetEpoch()
	if c.Observed.Live() {
		c.work.SeenUid, c.work.SeenDigest = c.Observed.GetUid(), c.Observed.GetDigest()
		c.work.SeenWrapped = c.Observed.GetWrapped()
	}
}

// showResult has the copy's state tell why its work was not done the last time.
func (p *planner) showResult(c *Copy, last *event.WorkResult) {
	c.WorkResult = last
	switch last.GetResult() {
	case event.WorkResult_RESULT_FAILED:
		c.set(Failed, last.GetMessage())
		c.Failure = event.ReasonSyncFailed
		if c.irreplaceable != "" {
			c.Reason = "it is not replaced, since " + c.irreplaceable + ": " + c.Reason
		}
	case event.WorkResult_RESULT_CONFLICT:
		c.set(Conflict, last.GetMessage())
		if p.Template.Everywhere && p.desired[c.Cluster] == nil {
			c.set(Kept, "the member has that namespace already")
		} else if !c.work.GetOverwrite() {
			c.Failure = event.ReasonSyncFailed
		}
	case event.WorkResult_RESULT_WAITING:
		c.set(Waiting, last.GetMessage())
	case event.WorkResult_RESULT_HELD:
		c.set(Held, c.Reason+"; "+last.GetMessage())
	case event.WorkResult_RESULT_UNSPECIFIED, event.WorkResult_RESULT_DONE, event.WorkResult_RESULT_STALE:
	}
}
