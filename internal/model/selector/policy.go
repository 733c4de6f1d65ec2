package selector

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// MaxSelectors bounds what one policy can cost a partition. Swell's CRDs refuse more, and Karmada's do not.
const MaxSelectors = 5000

// A Policy is a policy with its selectors compiled.
type Policy struct {
	*api.Policy
	Set
	// Fault is why the policy is invalid. An invalid policy makes no new claim.
	Fault error
}

// CompilePolicy reads a logged policy. It always returns one; see Fault.
func CompilePolicy(meta *object.Meta, body []byte) *Policy {
	parsed, err := api.ParsePolicy(meta, body)
	p := &Policy{Policy: parsed, Fault: err}
	if n := len(p.Spec.ResourceSelectors); n > MaxSelectors {
		p.Fault = fmt.Errorf("it has %d resourceSelectors and the limit is %d: split it", n, MaxSelectors)
	}
	p.Set, err = CompileSet(meta, p.Spec.ResourceSelectors, p.Spec.ExcludedResources)
	p.Fault = cmp.Or(p.Fault, err)
	return p
}

// Without returns the policy less some of its terms. It does not change p.
func (p *Policy) Without(drop func(Term) bool) *Policy {
	if !slices.ContainsFunc(p.Terms, drop) {
		return p
	}
	less := *p
	less.Terms = slices.DeleteFunc(slices.Clone(p.Terms), drop)
	return &less
}

// Active reports whether the policy may make new claims.
func (p *Policy) Active() bool { return p.Fault == nil && !p.Meta.GetDeleting() }

// Keeps reports whether the policy still selects an object that it has claimed.
// Versions do not count here, so that removing an API version moves no claim.
func (p *Policy) Keeps(m *object.Meta) bool {
	return slices.ContainsFunc(p.Terms, func(t Term) bool { return t.Match(m) != Mismatch }) && p.ExcludedBy(m) == ""
}

// Names reports whether the policy names an object in full, as it must to preempt.
func (p *Policy) Names(m *object.Meta) bool {
	return slices.ContainsFunc(p.Terms, func(t Term) bool {
		return t.Namespace == m.Key().Namespace && t.Match(m) == ByName
	})
}
