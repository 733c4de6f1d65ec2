package selector

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// A Set is what a propagation policy or an override policy selects.
type Set struct {
	// Terms are its valid selectors. Those of a namespaced policy all name its own namespace.
	Terms []Term
	// Exclusions win over every term.
	Exclusions []Exclusion
}

// CompileSet compiles a policy's selectors and exclusions. With an error it still returns the valid ones.
func CompileSet(policy *object.Meta, selectors []api.ResourceSelector, excluded []api.ExcludedResource) (Set, error) {
	var set Set
	var fault error
	home := policy.Key().Namespace
	for i, s := range selectors {
		switch term, err := Compile(s); {
		case err != nil:
			fault = cmp.Or(fault, fmt.Errorf("resourceSelectors[%d] is invalid: %w", i, err))
		case home == "":
			set.Terms = append(set.Terms, term)
		case term.Reaches(home):
			term.Namespace = home
			set.Terms = append(set.Terms, term)
		}
	}
	var err error
	set.Exclusions, err = compileExclusions(policy, excluded)
	return set, cmp.Or(fault, err)
}

// Match says how closely the set selects an object whose kind is served in these versions.
func (s Set) Match(m *object.Meta, versions []string) Closeness {
	best := Mismatch
	for _, t := range s.Terms {
		if t.Accepts(versions) {
			best = max(best, t.Match(m))
		}
	}
	if best != Mismatch && s.ExcludedBy(m) != "" {
		return Mismatch
	}
	return best
}

// ExcludedBy returns the Source of the first exclusion that matches an object; "" if none does.
func (s Set) ExcludedBy(m *object.Meta) string {
	if at := slices.IndexFunc(s.Exclusions, func(e Exclusion) bool { return e.Matches(m) }); at >= 0 {
		return s.Exclusions[at].Source
	}
	return ""
}
