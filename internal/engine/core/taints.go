package core

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/swell-io/swell/internal/engine/failover"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// TaintPolicies returns the hub's ClusterTaintPolicies, from the oldest to the newest. They must not be changed.
func (c *Core) TaintPolicies() []api.TaintPolicySpec {
	if c.taintPolicies != nil {
		return *c.taintPolicies
	}
	records := slices.SortedStableFunc(c.Index.Records(api.ClusterTaintPolicy), func(a, b *index.Record) int {
		return cmp.Compare(a.GetMeta().GetCreated(), b.GetMeta().GetCreated())
	})
	c.taintPolicies = new([]api.TaintPolicySpec)
	for _, r := range records {
		var policy struct {
			Spec api.TaintPolicySpec `json:"spec"`
		}
		// Its schema rules out one that cannot be read.
		if json.Unmarshal(c.Index.Body(r.GetMeta().Key()), &policy) == nil && !r.GetMeta().GetDeleting() {
			*c.taintPolicies = append(*c.taintPolicies, policy.Spec)
		}
	}
	return *c.taintPolicies
}

// decideTaints gives a Cluster the taints that its conditions call for.
func (c *Core) decideTaints(v *Verdict) {
	i, joined := c.loadClusters().find(v.Key.Name)
	// With only some of the policies, an earlier one could have the last word.
	if !joined || c.Resource(api.ClusterTaintPolicy).Watched() && !c.Known(api.ClusterTaintPolicy) {
		return
	}
	m := c.clusters.all[i].Cluster
	if alarm := c.Standing().Alarm(); alarm != "" && c.Standing().IsSilent(m.Name) && c.Standing().IsEvicting(m.Name) {
		v.notices = append(v.notices, Notice{Warning: true, Always: true, Reason: event.ReasonEvictionsHeldBack,
			Message: alarm})
	}
	taints := failover.Taints(m, c.TaintPolicies())
	if len(taints)+len(m.Spec.Taints) == 0 || reflect.DeepEqual(taints, m.Spec.Taints) {
		return
	}
	var patch struct {
		Spec struct {
			Taints []corev1.Taint `json:"taints"`
		} `json:"spec"`
	}
	var names []string
	for _, taint := range taints {
		patch.Spec.Taints, names = append(patch.Spec.Taints, taint), append(names, taint.ToString())
	}
	body, _ := json.Marshal(patch) // The taints were read from JSON.
	v.writes = append(v.writes, timed(&event.Write{Verb: event.Write_VERB_PATCH, Target: v.subject, Body: body}))
	change := fmt.Sprintf("its taints are now [%s]", strings.Join(names, ", "))
	v.Reason += "; " + change
	if !slices.EqualFunc(taints, m.Spec.Taints, func(a, b corev1.Taint) bool { return a.MatchTaint(&b) }) {
		v.notices = append(v.notices, Notice{OnWrite: true, Reason: event.ReasonTainted, Message: change})
	}
}

// decideTaintPolicy only says how the policy stands. What it does is decided for each Cluster.
func (c *Core) decideTaintPolicy(v *Verdict, meta *object.Meta) {
	if meta == nil {
		v.set(PolicyAbsent, "it does not exist")
	} else {
		v.set(PolicyActive, "it taints the clusters that it selects, as their conditions change")
	}
}
