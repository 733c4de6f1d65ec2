package claim_test

import (
	"fmt"
	"testing"

	"github.com/swell-io/swell/internal/engine/claim"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/model/selector"
)

var secrets = &object.Ref{Version: "v1", Kind: "Secret"}

// policy names the Secret "s" in a namespace, and asks to preempt.
func policy(home, uid, namespace string, priority int) *selector.Policy {
	kind := api.ScopeOf(home).Policy
	meta := &object.Meta{Ref: &object.Ref{Group: kind.Group, Kind: kind.Kind, Namespace: home, Name: "p"}, Uid: uid}
	return selector.CompilePolicy(meta, fmt.Appendf(nil,
		`{"spec":{"preemption":"Always","priority":%d,"resourceSelectors":[{"apiVersion":"v1","kind":"Secret","namespace":%q,"name":"s"}]}}`, priority, namespace))
}

func TestScopeCountsBeforePriorityInPreemption(t *testing.T) {
	template := &object.Meta{Ref: secrets.At("shop", "s")}
	for name, c := range map[string]struct {
		rival, holder *selector.Policy
		want          bool
	}{
		"namespaced over a higher cluster policy": {policy("shop", "1", "", 0), policy("", "2", "shop", 9), true},
		"cluster over a lower namespaced policy":  {policy("", "1", "shop", 9), policy("shop", "2", "", 0), false},
		"cluster over a lower cluster policy":     {policy("", "1", "shop", 9), policy("", "2", "shop", 0), true},
		"the same, with no namespace named":       {policy("", "1", "", 9), policy("", "2", "shop", 0), false},
	} {
		ranked := claim.Rank(template, []string{"v1"}, []*selector.Policy{c.holder, c.rival})
		if got := claim.Preemptor(template, c.holder, ranked) == c.rival; got != c.want {
			t.Errorf("%s: preempts is %t", name, got)
		}
	}
}

func TestAClaimDoesNotPassToANamesake(t *testing.T) {
	holder, marks := policy("shop", "1", "", 0), api.Marks{}.Clone()
	marks.SetClaim(holder.Claim())
	template := &object.Meta{Ref: secrets.At("shop", "s"), Labels: marks.Labels, Marks: marks.Annotations}
	if got := claim.Lapse(template, holder); got != "" {
		t.Errorf("the holder's claim lapses: %s", got)
	}
	if got, want := claim.Lapse(template, policy("shop", "2", "", 0)), "PropagationPolicy shop/p is gone"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
