package core

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/engine/depend"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/engine/rollout"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A staging implements delivery.Staging for one template.
type staging struct {
	core     *Core
	key      object.Key
	name     api.ObjectName
	template *object.Meta // Nil if it is absent.
	stager
	// own is nil until the hub has the template's own rollout. Rollouts has that, and those that it is a dependency of.
	own      *assignment
	rollouts []*assignment
	// plans has those of its dependencies that were needed.
	plans map[object.Key]*delivery.Result
}

// An assignment says which revision of one rollout each member runs.
type assignment struct {
	*api.Rollout

	members map[string]api.RolloutMember
	// current says that the newest revision has the template as it is, with its dependencies.
	current bool
}

// stagingOf takes a template and its binding, either of which may be nil. It returns nil if no rollout has a say.
func (c *Core) stagingOf(key object.Key, template *object.Meta, b *api.Binding) *staging {
	if !c.stagesAny() {
		return nil
	}
	s := &staging{core: c, key: key, name: api.NameOf(key), template: template}
	keys := c.keysOf(index.Revising(key))
	if template != nil && b != nil {
		s.stager = c.stagerOf(template, b)
	}
	if !slices.Contains(keys, s.rollout) {
		keys = append(keys, s.rollout)
	}
	for _, k := range keys {
		r := c.Rollout(k)
		if r == nil || k != s.rollout && !dependsOn(r, s.name) {
			continue
		}
		a := &assignment{Rollout: r, members: rollout.Assigned(&r.Status)}
		a.current = c.holdsWithNeeds(r, r.Status.Find(r.Status.Revision), s.name)
		if s.rollouts = append(s.rollouts, a); k == s.rollout {
			s.own = a
		}
	}
	if s.rollouts == nil && s.rollout.Name == "" && (b == nil || len(b.Spec.RequiredBy) == 0) {
		return nil
	}
	return s
}

// dependsOn reports whether a revision in use has an object that needs a template.
func dependsOn(r *api.Rollout, name api.ObjectName) bool {
	return slices.ContainsFunc(r.Status.InUse(), func(revision *api.Revision) bool {
		return slices.ContainsFunc(revision.Objects,
			func(o api.RevisedObject) bool { return slices.Contains(o.Needs, name) })
	})
}

// omits reports whether a rollout that is under way does not list a member, which has none of its workloads so far.
func (a *assignment) omits(cluster string) bool {
	_, listed := a.members[cluster]
	return !listed && a.Status.Underway() && a.Status.Blocked == ""
}

// revision returns the revision that a rollout gives a member for this template; nil if it gives none.
func (s *staging) revision(a *assignment, cluster string) *api.Revision {
	if m, listed := a.members[cluster]; listed {
		return a.Status.Find(m.Revision)
	}
	decides := func(other *assignment) bool { return !other.omits(cluster) }
	// A workload is about to be listed in its stage. A dependency follows the rollouts that have the member, if any do.
	if a.omits(cluster) && (a == s.own || slices.ContainsFunc(s.rollouts, decides)) {
		return nil
	}
	return a.Status.Find(a.Status.Stable)
}

// Pin implements delivery.Staging. Where rollouts that share a dependency disagree, the earliest version wins.
func (s *staging) Pin(cluster string, d *api.Destination) (pin delivery.Pin) {
	if s.foresees() {
		return pin
	}
	var oldest *object.Meta
	assigned := false
	for _, a := range s.rollouts {
		revision := s.revision(a, cluster)
		entry := revision.Object(s.name)
		if entry == nil {
			continue
		}
		stored, meta := s.core.stored(a.Rollout, s.name, entry.Snapshot)
		if stored == nil || rollout.RunsOnce(s.key.Kind) && stored.Template.UID != s.template.GetUid() {
			continue
		}
		if assigned = true; a == s.own {
			pin.Revision, pin.Updating = revision, a.members[cluster].Phase == api.MemberUpdating
			pin.Needs, pin.Restart = s.prerequisites(entry.Needs), entry.Restart
		}
		earlier := stored.Content != s.core.snapshot(s.template).Content
		if earlier && (oldest == nil || meta.GetCreated() < oldest.GetCreated()) {
			pin.Snapshot, oldest, pin.Behind = stored, meta, s.behind(a, revision, cluster)
		} else if a == s.own && (!a.current || rollout.Differs(s.name, a.Status.Find(a.Status.Revision), revision)) {
			pin.Behind = cmp.Or(pin.Behind, s.behind(a, revision, cluster))
		}
	}
	staged := func(binding string) bool { return s.core.isStaged(s.key.Namespace, binding) }
	switch {
	case s.rollout.Name != "" && pin.Revision == nil:
		return delivery.Pin{Frozen: true, Behind: s.behind(s.own, nil, cluster)}
	case !assigned && slices.ContainsFunc(d.RequiredBy, staged):
		others := d.Placed || slices.ContainsFunc(d.RequiredBy, func(binding string) bool { return !staged(binding) })
		return delivery.Pin{Frozen: true, FirstCopy: others, Behind: "no revision that the member runs has it as it is"}
	case pin.Restart != 0 && !pin.Updating:
		s.deferRestart(cluster, &pin)
	}
	return pin
}

// foresees reports whether this is a plan of an edit, which shows what the members get in the end.
func (s *staging) foresees() bool {
	edited := func(a *assignment) bool { return !a.current }
	return s.core.supposed && s.obstacle == "" && (s.rollouts == nil || slices.ContainsFunc(s.rollouts, edited))
}

// behind says why a member does not get the template as it is. The rollout and the revision may each be nil.
func (s *staging) behind(a *assignment, revision *api.Revision, cluster string) string {
	has := "it keeps what it has"
	if revision != nil {
		has = fmt.Sprintf("it keeps revision %d", revision.Number)
	}
	if a != nil && a != s.own {
		has += " of " + api.Title(a.Key())
	}
	switch {
	case s.obstacle != "":
		return has + ": " + s.obstacle
	case a == nil, a.Status.Blocked == "" && (!a.current || a.Status.Recording):
		return has + ": the last edit is about to become a revision"
	}
	return has + ": " + rollout.Wait(&a.Status, cluster)
}

func (s *staging) prerequisites(names []api.ObjectName) (needs []*event.Prerequisite) {
	for _, name := range names {
		if key := name.In(s.key.Namespace); s.core.Resource(key.Kind).Watched() {
			needs = append(needs, &event.Prerequisite{Ref: s.core.Resource(key.Kind).GetRef().At(key.Namespace, key.Name)})
		}
	}
	return needs
}

// Progress implements delivery.Staging. It leaves out a rollout that changes nothing for this template.
func (s *staging) Progress() *delivery.Progress {
	if s.obstacle != "" {
		return &delivery.Progress{Failure: event.ReasonRolloutBlocked, Message: s.obstacle}
	}
	if s.own == nil || s.foresees() {
		return nil
	}
	status := &s.own.Status
	switch changed := rollout.Differs(s.name, status.Find(status.Revision), status.Find(status.Stable)); {
	case status.Blocked != "":
		return &delivery.Progress{Failure: event.ReasonRolloutBlocked, Message: status.Blocked}
	case !s.own.current || !changed || status.Phase == api.Complete:
		return nil
	case status.Phase == api.Halted && !status.Recording:
		return &delivery.Progress{Failure: event.ReasonRolloutHalted, Message: status.Message}
	case status.Phase == api.RolledBack && !status.Recording:
		return &delivery.Progress{Failure: event.ReasonRolledBack, Message: status.Message}
	}
	return &delivery.Progress{Message: status.Message}
}

// mark has a binding name its rollout, and declare what the revisions in use need besides. Current may be nil.
func (s *staging) mark(desired, current *api.Binding) error {
	if s == nil {
		desired.SetMark(api.RolloutAnnotation, "")
		return nil
	}
	desired.SetMark(api.RolloutAnnotation, s.rollout.Name)
	if s.rollout.Name == "" || s.foresees() {
		return nil
	}
	if s.own == nil {
		return depend.Extend(desired, current, nil)
	}
	status := &s.own.Status
	if stable := status.Find(status.Stable).Object(s.name); stable != nil && stable.Restart != 0 {
		desired.SetMark(api.RestartAnnotation, strconv.FormatInt(stable.Restart, 10))
	}
	if status.Stable != 0 {
		current = nil // Otherwise nothing but the binding knows what the members' copies need.
	}
	var needs []api.Dependency
	for _, revision := range status.InUse() {
		// For the template as it is, the binding has them already, and perhaps by a selector.
		if entry := revision.Object(s.name); entry != nil && !s.core.holds(s.own.Rollout, revision, s.name) {
			for _, need := range s.prerequisites(entry.Needs) {
				ref := need.GetRef()
				needs = append(needs, api.Dependency{
					APIVersion: ref.APIVersion(), Kind: ref.GetKind(), Namespace: ref.GetNamespace(), Name: ref.GetName(),
				})
			}
		}
	}
	return depend.Extend(desired, current, needs)
}

// Staging says how rollouts bear on a verdict's template.
type Staging struct {
	// Rollouts are its own, and those that it is a dependency of. They must not be changed.
	Rollouts []*api.Rollout
	// Own is the one that stages the template itself, if any.
	Own *api.Rollout
	// Policy is set for an edit that a plan supposes, which would go through that policy's stages.
	Policy *rollout.Policy
}

func (s *staging) describe() (d Staging) {
	if s == nil {
		return d
	}
	for _, a := range s.rollouts {
		d.Rollouts = append(d.Rollouts, a.Rollout)
	}
	if s.own != nil {
		d.Own = s.own.Rollout
	}
	if s.foresees() {
		d.Policy = s.policy
	}
	return d
}
