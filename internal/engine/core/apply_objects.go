package core

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/engine/bind"
	"github.com/swell-io/swell/internal/engine/depend"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/engine/interpret"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/model/selector"
)

// replace stores an object's new state, nil if it is gone, and brings every index that speaks of it up to date.
func (a *applier) replace(before *object.Meta, after *index.Record, body []byte) {
	key := cmp.Or(before, after.GetMeta()).Key()
	store := func() {
		if after == nil {
			a.Index.Remove(before)
		} else {
			a.Index.Put(before, after, body)
		}
	}
	a.Changed = true
	if !api.IsPolicy(key.Kind) {
		a.Index.Remember(key, a.Position())
	}
	switch {
	case api.IsPolicy(key.Kind):
		var old, now *selector.Policy
		if before != nil {
			old = a.Policy(key)
		}
		if before != nil && after != nil && before.GetGeneration() != after.GetMeta().GetGeneration() &&
			a.writtenAfterTakeover(after.GetMeta()) {
			after.Respecified = true
		}
		store()
		a.policies.Remove(key)
		if after != nil {
			now = a.compile(after.GetMeta(), body)
			a.policies.Add(key, now)
		}
		a.policyChanged(key, old, now)
	case api.IsBinding(key.Kind):
		// A binding that cannot be read belongs to no template, and its name counts as taken.
		var old, now *api.Binding
		if before != nil {
			old = a.sharedBinding(key)
		}
		a.fresh.Remove(key)
		if after != nil {
			now, _ = api.ParseBinding(after.GetMeta(), body)
		}
		if now != nil {
			a.noteEvidence(after, old, now)
		}
		store()
		if now != nil && len(body) <= smallBody {
			a.fresh.Add(key, now)
		}
		a.bindingChanged(key, old, now)
		if a.Delivers() {
			a.indexPlacement(old, now)
		}
	case key.Kind == api.Cluster:
		old, standing := a.readCluster(before), a.Standing()
		store()
		now := a.readCluster(after.GetMeta())
		a.clusterChanged(key.Name, old, now, standing)
		a.credentialsChanged(old.Cluster, now.Cluster)
	case key.Kind == api.ClusterTaintPolicy:
		store()
		a.taintPolicies = nil
		a.sweep(index.Objects(api.Cluster, ""))
	case key.Kind == api.WorkloadRebalancer:
		old := a.rebalancer(key)
		store()
		a.rebalancerChanged(key, old, a.rebalancer(key))
	case api.IsRolloutPolicy(key.Kind):
		old := a.RolloutPolicy(key)
		store()
		a.stagePolicies = nil
		a.rolloutPolicyChanged(key, old, a.RolloutPolicy(key))
	case api.IsRollout(key.Kind):
		old := a.Rollout(key)
		store()
		a.rollouts.Remove(key)
		a.rolloutChanged(key, old, a.Rollout(key))
	case api.IsSnapshot(key.Kind):
		old := slices.Clone(a.Index.Body(key))
		store()
		a.snapshotChanged(key, old, body)
	case api.IsOverride(key.Kind):
		if a.Delivers() {
			a.aim(a.Override(key), false)
			a.sweepRollouts(key.Namespace)
		}
		store()
		a.overrides.Remove(key)
		if a.Delivers() {
			a.aim(a.Override(key), true)
		}
		a.referenceChanged(key)
	case api.IsRule(key.Kind):
		old := a.Index.Body(key)
		store()
		a.rules = nil
		a.ruleChanged(key, old, body)
		a.sweepRollouts("")
	default:
		store()
		if api.IsInput(key.Kind) {
			a.referenceChanged(key)
		}
		if api.IsTemplate(key.Kind) && a.Partition.Owns(key) {
			a.templateChanged(key, before, after.GetMeta())
		}
	}
}

func (a *applier) templateChanged(key object.Key, before, after *object.Meta) {
	a.Index.Reclaim(key, before, after)
	a.dirty(key)
	a.touchRollouts(key)
	if after == nil && a.Delivers() {
		a.templateDeleted(before)
	}
	// A deleted policy waits for its last claim to go.
	if old := api.MarksOf(before).Claim(); old.Exists() && old != api.MarksOf(after).Claim() {
		if p := a.Policy(old.Policy); p != nil && p.Meta.GetDeleting() {
			a.dirty(old.Policy)
		}
	}
}

func (a *applier) policyChanged(key object.Key, before, after *selector.Policy) {
	if onlyGotItsID(before, after) {
		a.dirty(key)
		return
	}
	a.Index.Remember(key, a.Position())
	if before != nil {
		for _, term := range a.terms(before) {
			a.Index.Unselect(key, term)
		}
		for _, target := range references(before) {
			a.Index.Refer(key, target, false)
		}
		// While it waited for its overrides, it kept lesser policies from these.
		if len(before.Spec.DependentOverrides) > 0 {
			a.offer(before)
		}
	}
	if after != nil {
		for _, term := range a.terms(after) {
			a.Index.Select(key, term)
		}
		for _, target := range references(after) {
			a.Index.Refer(key, target, true)
		}
		a.offer(after)
	}
	a.sweep(index.Claims(key))
	a.dirty(key)
}

// onlyGotItsID reports whether a policy has been labelled with the ID that its claims had already.
// That changes nothing for its templates, so it is the cause of nothing.
func onlyGotItsID(before, after *selector.Policy) bool {
	if before == nil || after == nil || before.Claim() != after.Claim() {
		return false
	}
	old, now, label := before.Meta, after.Meta, before.Scope().PolicyIDLabel
	return old.GetLabels()[label] == "" && now.GetLabels()[label] != "" && old.GetUid() == now.GetUid() &&
		old.GetDigest() == now.GetDigest() && old.GetDeleting() == now.GetDeleting()
}

// terms returns those of a policy's terms that can select something in this partition.
func (c *Core) terms(p *selector.Policy) []selector.Term {
	if len(p.Spec.ResourceSelectors) > selector.MaxSelectors {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.Terms), c.beyond)
}

// beyond reports whether a term can select nothing in this partition.
func (c *Core) beyond(t selector.Term) bool {
	p := c.Partition
	return !t.SpansKinds() && (!api.IsTemplate(t.Kind) || !p.Kinds.Has(t.Kind)) ||
		t.Namespace != "" && p.Layout.Shard(t.Namespace) != p.Shard
}

func references(p *selector.Policy) []object.Key {
	if class, ok := p.PriorityClass(); ok {
		return append(p.Overrides(), class)
	}
	return p.Overrides()
}

// offer marks the templates that a policy might claim.
func (a *applier) offer(p *selector.Policy) {
	for _, term := range a.terms(p) {
		keys, ranges := a.Index.Offered(term)
		for _, key := range keys {
			a.dirty(key)
		}
		for _, r := range ranges {
			a.Sweeps = append(a.Sweeps, index.Sweep{Range: r, Waiting: true})
		}
		if p.Preempts() {
			a.offerNamed(term)
		}
	}
}

// offerNamed marks the templates that a term names in full, claimed or not.
func (a *applier) offerNamed(term selector.Term) {
	for _, kind := range a.kindsOf(term) {
		if named := (object.Key{Kind: kind, Namespace: term.Namespace, Name: term.Name}); a.Index.Has(named) {
			a.dirty(named)
		}
	}
}

// kindsOf returns the kind that a term names, or the hub's kinds of templates that its wildcard covers.
func (c *Core) kindsOf(term selector.Term) (kinds []object.Kind) {
	if !term.SpansKinds() {
		return []object.Kind{term.Kind}
	}
	for _, r := range c.catalog.GetResources() {
		if term.Covers(r.Kind()) && api.IsTemplate(r.Kind()) {
			kinds = append(kinds, r.Kind())
		}
	}
	return kinds
}

// referenceChanged marks the templates of the policies that name an override policy or a priority class.
func (a *applier) referenceChanged(target object.Key) {
	for _, key := range a.Index.Referrers(target) {
		if p := a.Policy(key); p != nil {
			a.offer(p)
			a.sweep(index.Claims(key))
		}
	}
}

func (a *applier) bindingChanged(key object.Key, before, after *api.Binding) {
	moved := before == nil || after == nil || before.Template() != after.Template()
	for _, b := range []*api.Binding{before, after} {
		if b == nil || b == before && !moved {
			continue
		}
		if moved {
			a.Index.Link(b.Template(), key.Name, b == after)
		}
		a.Index.Remember(b.Template(), a.Position())
		a.dirty(b.Template())
	}

	if before != nil && moved {
		a.workNameFreed(before.Template())
	}

	if sameNeeds(before, after) {
		return
	}
	for _, term := range depend.Terms(before) {
		a.Index.Unrequire(key, term)
		a.needChanged(term)
	}
	for _, term := range depend.Terms(after) {
		a.Index.Require(key, term, needOf(after))
		a.needChanged(term)
	}
}

func needOf(b *api.Binding) *index.Need {
	return &index.Need{
		Binding: b.Metadata.Name, BindingId: b.Metadata.Labels[b.Scope().BindingIDLabel], Clusters: b.Spec.Clusters,
		Overwrite: b.Spec.ConflictResolution == api.ConflictOverwrite, Preserve: b.Preserves(),
		WithEvicting: bind.WithEvicting(b),
	}
}

// sameNeeds spares a workload's dependencies when it is merely refreshed.
func sameNeeds(a, b *api.Binding) bool {
	return a != nil && b != nil && a.Spec.PropagateDeps == b.Spec.PropagateDeps &&
		a.Meta.GetDeleting() == b.Meta.GetDeleting() &&
		a.Metadata.Annotations[api.DependenciesAnnotation] == b.Metadata.Annotations[api.DependenciesAnnotation] &&
		proto.Equal(needOf(a), needOf(b))
}

func (a *applier) needChanged(term selector.Term) {
	if term.Name == "" {
		a.sweep(a.Index.Candidates(term, false)...)
	} else if key := (object.Key{Kind: term.Kind, Namespace: term.Namespace, Name: term.Name}); a.Index.Has(key) {
		a.dirty(key)
	}
}

// ruleChanged marks every object of the kinds that a rule was or now is for.
func (a *applier) ruleChanged(key object.Key, bodies ...[]byte) {
	book := interpret.NewRulebook(false)
	for _, body := range bodies {
		book.AddObject(key, body)
	}
	for _, r := range a.catalog.GetResources() {
		if api.IsTemplate(r.Kind()) && book.Covers(r.GetRef().GVK()) {
			a.sweep(index.Objects(r.Kind(), ""))
		}
	}
}
