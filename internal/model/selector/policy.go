package selector

import (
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
	// Terms are its valid selectors. Those of a namespaced policy all name its own namespace.
	Terms []Term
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
	home := p.Key().Namespace
	for i, s := range p.Spec.ResourceSelectors {
		switch term, err := Compile(s); {
		case err != nil && p.Fault == nil:
			p.Fault = fmt.Errorf("resourceSelectors[%d] is invalid: %w", i, err)
		case err == nil && (home == "" || home == term.Namespace):
			p.Terms = append(p.Terms, term)
		}
	}
	return p
}

// Active reports whether the policy may make new claims.
func (p *Policy) Active() bool { return p.Fault == nil && !p.Meta.GetDeleting() }

// Match says how closely the policy selects an object whose kind is served in these versions.
func (p *Policy) Match(m *object.Meta, versions []string) Closeness {
	best := Mismatch
	for _, t := range p.Terms {
		if slices.Contains(versions, t.Version) {
			best = max(best, t.Match(m))
		}
	}
	return best
}

// Keeps reports whether the policy still selects an object that it has claimed.
// Versions do not count here, so that removing an API version moves no claim.
func (p *Policy) Keeps(m *object.Meta) bool {
	return slices.ContainsFunc(p.Terms, func(t Term) bool { return t.Match(m) != Mismatch })
}

// Names reports whether the policy names an object in full, as it must to preempt.
func (p *Policy) Names(m *object.Meta) bool {
	return slices.ContainsFunc(p.Terms, func(t Term) bool {
		return t.Namespace == m.Key().Namespace && t.Match(m) == ByName
	})
}
