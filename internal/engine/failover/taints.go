package failover

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/swell-io/swell/internal/model/api"
)

// Taints returns the taints that a member should have, given the ClusterTaintPolicies from the oldest to the newest.
// As in Karmada, a later policy has the last word, and a taint stays until some policy removes it.
// Each NoExecute taint gets a timeAdded, from which tolerationSeconds count.
func Taints(m *api.Member, policies []api.TaintPolicySpec) []corev1.Taint {
	taints := slices.Clone(m.Spec.Taints)
	for _, p := range policies {
		if !p.TargetClusters.Selects(m) {
			continue
		}
		adds, removes := holds(m, p.AddOnConditions), holds(m, p.RemoveOnConditions)
		for _, managed := range p.Taints {
			same := func(t corev1.Taint) bool { return t.Key == managed.Key && t.Effect == managed.Effect }
			switch had := slices.IndexFunc(m.Spec.Taints, same); {
			case removes:
				taints = slices.DeleteFunc(taints, same)
			case !adds || slices.ContainsFunc(taints, same):
			case had >= 0:
				taints = append(taints, m.Spec.Taints[had]) // An earlier policy has removed it, which must not reset its time.
			default:
				taints = append(taints, corev1.Taint{
					Key: managed.Key, Value: managed.Value, Effect: managed.Effect, TimeAdded: api.NowTime(),
				})
			}
		}
	}
	for i, t := range taints {
		if isNoExecute(t) && t.TimeAdded == nil {
			taints[i].TimeAdded = api.NowTime()
		}
	}
	// The same taints in another order would be written for ever.
	position := func(t corev1.Taint) uint {
		return uint(slices.IndexFunc(m.Spec.Taints, func(old corev1.Taint) bool { return old.MatchTaint(&t) }))
	}
	slices.SortStableFunc(taints, func(a, b corev1.Taint) int { return cmp.Compare(position(a), position(b)) })
	return taints
}

func holds(m *api.Member, conditions []api.MatchCondition) bool {
	fails := func(c api.MatchCondition) bool {
		own := meta.FindStatusCondition(m.Status.Conditions, c.ConditionType)
		return own == nil || slices.Contains(c.StatusValues, own.Status) != (c.Operator == "In")
	}
	return len(conditions) > 0 && !slices.ContainsFunc(conditions, fails)
}
