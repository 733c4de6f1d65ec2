package core

import (
	"fmt"
	"slices"

	"github.com/swell-io/swell/internal/engine/depend"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/engine/rollout"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// These read what the hub has of staged rollouts: policies, rollouts and snapshots.

// rolloutPolicies returns all that the partition reads, by namespace. It must not be changed.
func (c *Core) rolloutPolicies() map[string][]*rollout.Policy {
	if c.stagePolicies == nil {
		c.stagePolicies = map[string][]*rollout.Policy{}
		for _, scope := range api.Scopes {
			for r := range c.Index.Records(scope.RolloutPolicy) {
				key := r.GetMeta().Key()
				p := rollout.ParsePolicy(r.GetMeta(), c.Index.Body(key))
				c.stagePolicies[key.Namespace] = append(c.stagePolicies[key.Namespace], p)
			}
		}
	}
	return c.stagePolicies
}

// RolloutPolicy returns one of either scope, or nil.
func (c *Core) RolloutPolicy(key object.Key) *rollout.Policy {
	for _, p := range c.rolloutPolicies()[key.Namespace] {
		if p.Meta.Key() == key {
			return p
		}
	}
	return nil
}

// selecting returns the rollout policies that select a template.
func (c *Core) selecting(template *object.Meta) (policies []*rollout.Policy) {
	key, all := template.Key(), c.rolloutPolicies()
	for _, namespace := range slices.Compact([]string{key.Namespace, ""}) {
		for _, p := range all[namespace] {
			if p.Selects(template, c.Resource(key.Kind).GetVersions()) {
				policies = append(policies, p)
			}
		}
	}
	return policies
}

// A stager is the rollout of which a template is a workload, and not merely a dependency.
type stager struct {
	// rollout is zero if there is none.
	rollout object.Key
	// policy is nil where obstacle says why none can be followed.
	policy   *rollout.Policy
	obstacle string
}

// stagerOf takes a template and its binding.
func (c *Core) stagerOf(template *object.Meta, b *api.Binding) (s stager) {
	policies, named := c.selecting(template), rolloutOf(b)
	// To delete, replace or rename a policy must not send a bad revision everywhere, nor forget the stable one.
	stays := func(why string) stager {
		return stager{rollout: named, obstacle: why + ", and its rollout has not ended well: delete " + api.Title(named) +
			" to let the edit go on"}
	}
	if len(policies) == 0 {
		if c.isUnfinished(named, template) {
			return stays("no rollout policy selects it any more")
		}
		return s
	}
	p := policies[0]
	s.rollout = rolloutKey(template.Key().Namespace, p.RolloutName(b.Metadata.Name))
	switch {
	case len(policies) > 1:
		if named.Name != "" {
			s.rollout = named // Its members stay repairable.
		}
		s.obstacle = fmt.Sprintf("both %v and %v select it", p, policies[1])
	case s.rollout != named && c.isUnfinished(named, template):
		return stays(fmt.Sprintf("%v would move it to %s", p, api.Title(s.rollout)))
	case p.Fault != nil:
		s.obstacle = fmt.Sprintf("%v cannot work: %v", p, p.Fault)
	case !c.Resource(s.rollout.Kind).Watched() || !c.Resource(api.ScopeOf(s.rollout.Namespace).Snapshot).Watched():
		s.obstacle = "the hub lacks the CRDs of rollouts: run `swell install`"
	case !c.Partition.Owns(s.rollout) || !c.Partition.Owns(template.Key()):
		s.obstacle = dedicated(template.Key().Kind)
	case !p.Spec.Together && c.followsStaged(b):
		return stager{}
	default:
		s.policy = p
	}
	return s
}

// isUnfinished reports whether a rollout has failed, is under way, or holds back an edit of a template.
func (c *Core) isUnfinished(key object.Key, template *object.Meta) bool {
	r := c.Rollout(key)
	if r == nil || r.Status.Revision == 0 {
		return false
	}
	stable := r.Status.Find(r.Status.Stable)
	return r.Status.Phase != api.Complete || !c.holdsWithNeeds(r, stable, api.NameOf(template.Key()))
}

func dedicated(kind object.Kind) string {
	return kind.String() + " is a dedicated kind, and a rollout has to see all of its objects in one partition"
}

// followsStaged reports whether a binding is that of a dependency of a staged workload, whose rollout it goes with.
// One that has dependencies itself does not count, so that objects which need each other keep their rollouts.
func (c *Core) followsStaged(b *api.Binding) bool {
	return depend.Terms(b) == nil && slices.ContainsFunc(b.Spec.RequiredBy, func(r api.Requirer) bool {
		return c.isStaged(b.Metadata.Namespace, r.Name)
	})
}

// isStaged reports whether the binding of that name names a rollout.
func (c *Core) isStaged(namespace, binding string) bool {
	key := object.Key{Kind: api.ScopeOf(namespace).Binding, Namespace: namespace, Name: binding}
	return c.Index.Record(key).GetMeta().GetMarks()[api.RolloutAnnotation] != ""
}

// stagesAny reports whether rollouts play any part in the partition. If they do not, they cost nothing more.
func (c *Core) stagesAny() bool {
	if c.anyStaged == nil {
		c.anyStaged = new(c.Index.Count(index.AnyStaged(), 1) > 0)
	}
	return *c.anyStaged || len(c.rolloutPolicies()) > 0
}

func rolloutKey(namespace, name string) object.Key {
	return object.Key{Kind: api.ScopeOf(namespace).Rollout, Namespace: namespace, Name: name}
}

// rolloutOf returns the rollout that a binding, which may be nil, names; the zero key if it names none.
func rolloutOf(b *api.Binding) object.Key {
	if name := b.Mark(api.RolloutAnnotation); name != "" {
		return rolloutKey(b.Metadata.Namespace, name)
	}
	return object.Key{}
}

// Rollout returns one that must not be changed; nil if there is none, or if it cannot be read.
func (c *Core) Rollout(key object.Key) *api.Rollout {
	if key.Name == "" {
		return nil
	}
	r, ok := c.rollouts.Get(key)
	if !ok && c.Index.Has(key) {
		r, _ = api.ParseRollout(c.Index.Body(key)) // Its own verdict reports that.
		c.rollouts.Add(key, r)
	}
	return r
}

// stored returns the snapshot of a template that a rollout's revision of this number was the first to have, and its
// metadata. It is nil if the hub has none that can be read.
func (c *Core) stored(r *api.Rollout, template api.ObjectName, number int64) (*rollout.Snapshot, *object.Meta) {
	key := object.Key{
		Kind: api.ScopeOf(r.Namespace).Snapshot, Namespace: r.Namespace, Name: rollout.SnapshotName(r, template, number),
	}
	meta := c.Index.Record(key).GetMeta()
	if meta == nil {
		return nil, nil
	}
	revise := c.reviseRule(template.In(r.Namespace).Kind)
	id := fmt.Sprint(meta.GetFingerprint(), revise)
	s, ok := c.snapshots.Get(id)
	if !ok {
		s = rollout.ParseSnapshot(c.Index.Body(key), r.Namespace, revise)
		c.snapshots.Add(id, s)
	}
	return s, meta
}

// snapshot takes one of a template as it is.
func (c *Core) snapshot(template *object.Meta) *rollout.Snapshot {
	revise, policies := c.reviseRule(template.Key().Kind), c.Overrides(template)
	versions := fmt.Append(nil, "now", template.GetFingerprint(), revise)
	for _, p := range policies {
		versions = fmt.Append(versions, " ", p.Meta.GetFingerprint())
	}
	id := string(versions)
	s, ok := c.snapshots.Get(id)
	if !ok {
		var overrides []rollout.Source
		for _, p := range policies {
			overrides = append(overrides, rollout.Source{Meta: p.Meta, Body: c.Index.Body(p.Meta.Key())})
		}
		s = rollout.Take(rollout.Source{Meta: template, Body: c.Index.Body(template.Key())}, overrides, revise)
		c.snapshots.Add(id, s)
	}
	return s
}

func (c *Core) reviseRule(kind object.Kind) string {
	if !c.Resource(kind).Served() {
		return ""
	}
	return c.rulebook().Delivery(c.Resource(kind).GetRef().GVK()).Revision
}

// holds reports whether a rollout's revision, which may be nil, has a template as it is. It does if there is none.
func (c *Core) holds(r *api.Rollout, revision *api.Revision, name api.ObjectName) bool {
	template, entry := c.Index.Record(name.In(r.Namespace)).GetMeta(), revision.Object(name)
	if template == nil || entry == nil {
		return template == nil
	}
	stored, _ := c.stored(r, name, entry.Snapshot)
	return stored != nil && stored.Content == c.snapshot(template).Content
}

// holdsWithNeeds is holds for a template that exists, and for the dependencies that it has in the revision.
func (c *Core) holdsWithNeeds(r *api.Rollout, revision *api.Revision, name api.ObjectName) bool {
	edited := func(name api.ObjectName) bool { return !c.holds(r, revision, name) }
	entry := revision.Object(name)
	return entry != nil && !edited(name) && !slices.ContainsFunc(entry.Needs, edited)
}

// decideRolloutPolicy only says how the policy stands. What it does is decided for each rollout.
func (c *Core) decideRolloutPolicy(v *Verdict) {
	p := c.RolloutPolicy(v.Key)
	if p == nil {
		v.set(PolicyAbsent, "it does not exist")
		return
	}
	v.set(PolicyActive, "what it selects reaches the members in %d stages", len(p.Spec.Stages))
	for _, t := range p.Terms {
		if r := c.Resource(t.Kind); !t.SpansKinds() && (!r.Served() || !t.Accepts(r.GetVersions())) {
			v.Fail(event.ReasonRolloutBlocked,
				fmt.Errorf("it selects %v in a version that the hub does not serve, and so stages none of that", t.Kind))
		}
	}
	if p.Fault != nil {
		v.Fail(event.ReasonRolloutBlocked, fmt.Errorf("%w, so what it selects is held as it is", p.Fault))
	}
}
