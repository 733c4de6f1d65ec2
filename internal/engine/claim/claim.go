// Package claim decides which policy claims a template.
package claim

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/model/selector"
)

// A Contender is a policy that selects the template.
type Contender struct {
	*selector.Policy
	Closeness selector.Closeness
}

// Rank returns those of the policies that select the template and may claim it, the best first.
func Rank(template *object.Meta, versions []string, policies []*selector.Policy) []Contender {
	var ranked []Contender
	for _, p := range policies {
		if closeness := p.Match(template, versions); closeness != selector.Mismatch && p.Active() {
			ranked = append(ranked, Contender{p, closeness})
		}
	}
	slices.SortFunc(ranked, func(a, b Contender) int {
		return cmp.Or(
			cmp.Compare(scopeRank(a.Policy), scopeRank(b.Policy)),
			cmp.Compare(b.Spec.Priority, a.Spec.Priority),
			cmp.Compare(b.Closeness, a.Closeness),
			cmp.Compare(a.Key().Name, b.Key().Name),
		)
	})
	return ranked
}

// scopeRank is lower for the scope that takes precedence.
func scopeRank(p *selector.Policy) int { return slices.Index(api.Scopes[:], p.Scope()) }

// Lapse says why a template's claim is no longer valid; "" if it is. Owner is the policy with the name that the claim
// gives, or nil.
func Lapse(template *object.Meta, owner *selector.Policy) string {
	switch c := api.MarksOf(template).Claim(); {
	case Orphaned(c, owner):
		return api.Title(c.Policy) + " is gone"
	case !owner.Keeps(template):
		return owner.String() + " no longer selects it"
	}
	return ""
}

// Orphaned reports whether the policy that made a claim is deleted, being deleted, or was created again.
func Orphaned(c api.Claim, owner *selector.Policy) bool {
	return owner == nil || owner.Claim() != c || owner.Meta.GetDeleting()
}

// Preemptor returns the best contender that takes the template from its owner, or nil.
func Preemptor(template *object.Meta, owner *selector.Policy, ranked []Contender) *selector.Policy {
	for _, c := range ranked {
		if c.Preempts() && c.Names(template) && outranks(c.Policy, owner) {
			return c.Policy
		}
	}
	return nil
}

// outranks reports whether a is strong enough to preempt b. A closer selector is not.
func outranks(a, b *selector.Policy) bool {
	return cmp.Or(cmp.Compare(scopeRank(b), scopeRank(a)), cmp.Compare(a.Spec.Priority, b.Spec.Priority)) > 0
}

// A Rival is a policy that selects a template and has not claimed it.
type Rival struct {
	Policy object.Key
	// Lost gives the rule by which it lost.
	Lost string
}

// Rivals says why each contender but the winner does not get the template.
func Rivals(winner *selector.Policy, ranked []Contender, preemption bool) []Rival {
	at := slices.IndexFunc(ranked, func(c Contender) bool { return c.Key() == winner.Key() })
	var rivals []Rival
	for i, c := range ranked {
		switch {
		case i < at || at < 0:
			rivals = append(rivals, Rival{c.Key(), blockedByClaim(c, winner, preemption)})
		case i > at:
			rivals = append(rivals, Rival{c.Key(), lostTo(c, ranked[at])})
		}
	}
	return rivals
}

func lostTo(loser, winner Contender) string {
	switch {
	case scopeRank(loser.Policy) != scopeRank(winner.Policy):
		return "a namespaced policy comes before any cluster policy"
	case loser.Spec.Priority != winner.Spec.Priority:
		return fmt.Sprintf("its priority %d is below %d", loser.Spec.Priority, winner.Spec.Priority)
	case loser.Closeness != winner.Closeness:
		return fmt.Sprintf("at equal priority it selects %v and the winner %v", loser.Closeness, winner.Closeness)
	}
	return "at equal priority and closeness the first name wins"
}

func blockedByClaim(better Contender, owner *selector.Policy, preemption bool) string {
	const prefix = "it would win a new claim, but the template is already claimed and "
	switch {
	case !better.Preempts():
		return prefix + "it does not ask to preempt"
	case !preemption:
		return prefix + "preemption is off (--preemption)"
	case !outranks(better.Policy, owner):
		return prefix + "only a higher priority preempts"
	}
	return prefix + "only a selector with the template's namespace and name preempts"
}
