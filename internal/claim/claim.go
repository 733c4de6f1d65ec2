// Package claim decides which policy holds a template.
package claim

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/object"
	"github.com/swell-io/swell/internal/selector"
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
			cmp.Compare(reach(a.Policy), reach(b.Policy)),
			cmp.Compare(b.Spec.Priority, a.Spec.Priority),
			cmp.Compare(b.Closeness, a.Closeness),
			cmp.Compare(a.Key().Name, b.Key().Name),
		)
	})
	return ranked
}

// reach is lower for the scope that takes precedence.
func reach(p *selector.Policy) int { return slices.Index(api.Scopes[:], p.Scope()) }

// Lapse says why a template's claim no longer holds; "" if it does. Holder is the policy that
// bears the claim's name, or nil.
func Lapse(template *object.Meta, holder *selector.Policy) string {
	switch c := api.MarksOf(template).Claim(); {
	case Orphaned(c, holder):
		return api.Title(c.Policy) + " is gone"
	case !holder.Keeps(template):
		return holder.String() + " no longer selects it"
	}
	return ""
}

// Orphaned reports whether the policy that made a claim is gone or going.
func Orphaned(c api.Claim, holder *selector.Policy) bool {
	return holder == nil || holder.Claim() != c || holder.Meta.GetDeleting()
}

// Preemptor returns the best contender that takes the template from its holder, or nil.
func Preemptor(template *object.Meta, holder *selector.Policy, ranked []Contender) *selector.Policy {
	for _, c := range ranked {
		if c.Preempts() && c.Names(template) && outranks(c.Policy, holder) {
			return c.Policy
		}
	}
	return nil
}

// outranks reports whether a is strong enough to preempt b. A closer selector is not.
func outranks(a, b *selector.Policy) bool {
	return cmp.Or(cmp.Compare(reach(b), reach(a)), cmp.Compare(a.Spec.Priority, b.Spec.Priority)) > 0
}

// A Rival is a policy that selects a template and does not hold it.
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
			rivals = append(rivals, Rival{c.Key(), heldAgainst(c, winner, preemption)})
		case i > at:
			rivals = append(rivals, Rival{c.Key(), lostTo(c, ranked[at])})
		}
	}
	return rivals
}

func lostTo(loser, winner Contender) string {
	switch {
	case reach(loser.Policy) != reach(winner.Policy):
		return "a namespaced policy comes before any cluster policy"
	case loser.Spec.Priority != winner.Spec.Priority:
		return fmt.Sprintf("its priority %d is below %d", loser.Spec.Priority, winner.Spec.Priority)
	case loser.Closeness != winner.Closeness:
		return fmt.Sprintf("at equal priority it selects %v and the winner %v", loser.Closeness, winner.Closeness)
	}
	return "at equal priority and closeness the first name wins"
}

func heldAgainst(better Contender, holder *selector.Policy, preemption bool) string {
	const held = "it would win a new claim, but a claim holds and "
	switch {
	case !better.Preempts():
		return held + "it does not ask to preempt"
	case !preemption:
		return held + "preemption is off (--preemption)"
	case !outranks(better.Policy, holder):
		return held + "only a higher priority preempts"
	}
	return held + "only a selector with the template's namespace and name preempts"
}
