package core

import (
	"slices"

	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/engine/render"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/model/selector"
)

// Override returns an override policy of either scope, or nil.
func (c *Core) Override(key object.Key) *render.Policy {
	if p, ok := c.overrides.Get(key); ok {
		return p
	}
	record := c.Index.Record(key)
	if record == nil {
		return nil
	}
	p := render.ParsePolicy(record.GetMeta(), c.Index.Body(key))
	c.overrides.Add(key, p)
	return p
}

// Overrides returns the override policies that select a template, in the order in which they apply.
func (c *Core) Overrides(template *object.Meta) []*render.Policy {
	var candidates []*render.Policy
	for _, key := range c.Index.Overrides(template) {
		if p := c.Override(key); p != nil {
			candidates = append(candidates, p)
		}
	}
	return render.Order(template, candidates, c.Resource(template.Key().Kind).GetVersions()...)
}

// aim files an override policy, which may be nil, or takes it out, and marks what it selects.
func (a *applier) aim(p *render.Policy, aims bool) {
	if p == nil {
		return
	}
	key := p.Meta.Key()
	for _, term := range slices.DeleteFunc(slices.Clone(p.Terms), a.beyond) {
		a.Index.Aim(key, term, aims)
		a.sweep(a.Index.Candidates(term, false)...)
	}
	if !p.All {
		return
	}
	a.Index.Aim(key, selector.Term{Namespace: key.Namespace}, aims)
	for _, kind := range a.Index.Kinds() {
		if kind == api.Namespace {
			a.sweep(index.Objects(kind, key.Namespace))
		} else {
			a.sweep(index.BoundIn(kind, key.Namespace))
		}
	}
}
