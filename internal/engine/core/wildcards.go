package core

import (
	"slices"

	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/model/selector"
)

// These say which of a policy's selectors count: wildcards only with delivery, and only for what users wrote.

// compile reads a policy. Without delivery a wildcard selects nothing, as in Karmada.
func (c *Core) compile(meta *object.Meta, body []byte) *selector.Policy {
	p := selector.CompilePolicy(meta, body)
	if c.Delivers() {
		return p
	}
	return p.Without(selector.Term.HasWildcard)
}

// switchWildcards files the policies with wildcards anew, after delivery was turned on or off.
func (a *applier) switchWildcards() {
	a.policies.Purge()
	for _, scope := range api.Scopes {
		for _, key := range a.keysOf(index.Objects(scope.Policy, "")) {
			whole := selector.CompilePolicy(a.Index.Record(key).GetMeta(), a.Index.Body(key))
			if slices.ContainsFunc(whole.Terms, selector.Term.HasWildcard) {
				a.policyChanged(key, whole, a.Policy(key))
			}
		}
	}
}

// hubsOwn is why only a selector with an object's kind and name takes it.
const hubsOwn = "it belongs to the hub itself, so only a selector with its kind and name takes it"

// BelongsToHub reports whether the hub made an object for itself, or keeps a member's credentials in it.
func (c *Core) BelongsToHub(m *object.Meta) bool {
	key := m.Key()
	if key.Kind == object.Secret {
		for _, member := range c.loadClusters().all {
			if credentialsOf(member.Cluster) == key {
				return true
			}
		}
	}
	return selector.MadeByHub(m, func() []byte { return c.Index.Body(key) })
}

// credentialsOf returns the zero Key for a cluster that is nil or names no Secret.
func credentialsOf(cluster *api.Member) object.Key {
	if cluster == nil || cluster.Spec.SecretRef == nil {
		return object.Key{}
	}
	return object.Key{Kind: object.Secret, Namespace: cluster.Spec.SecretRef.Namespace, Name: cluster.Spec.SecretRef.Name}
}

// credentialsChanged marks the Secrets that a cluster has ceased or begun to name.
func (a *applier) credentialsChanged(before, after *api.Member) {
	was, now := credentialsOf(before), credentialsOf(after)
	for _, key := range []object.Key{was, now} {
		if was != now && a.Index.Has(key) {
			a.dirty(key)
		}
	}
}

// narrow returns a policy with only the selectors that may take a template. If it may have lost some, why says so.
func (c *Core) narrow(p *selector.Policy, template *object.Meta) (narrowed *selector.Policy, why string) {
	switch {
	case p == nil:
		return nil, ""
	case c.BelongsToHub(template):
		return p.Without(func(t selector.Term) bool { return t.Name == "" || t.AnyKind() }), hubsOwn
	case !slices.ContainsFunc(p.Terms, selector.Term.AnyKind):
		return p, ""
	}
	why = selector.Derived(template, func() []byte { return c.Index.Body(template.Key()) })
	if why == "" {
		return p, ""
	}
	return p.Without(selector.Term.AnyKind), "a wildcard leaves it out, as " + why
}

// LeftOut says why a policy does not select a template that one of its selectors matches; "" if there is no such case.
func (c *Core) LeftOut(p *selector.Policy, template *object.Meta) string {
	versions := c.Resource(template.Key().Kind).GetVersions()
	narrowed, why := c.narrow(p, template)
	switch source := p.ExcludedBy(template); {
	case (selector.Set{Terms: p.Terms}).Match(template, versions) == selector.Mismatch:
		return ""
	case source != "":
		return source + " excludes it"
	case narrowed.Match(template, versions) == selector.Mismatch:
		return why
	}
	return ""
}
