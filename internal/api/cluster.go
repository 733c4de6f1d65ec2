package api

import (
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A Member is a Cluster object. Of its status the log keeps only the APIs that it serves.
// It is shared between decisions and must not be changed.
type Member struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec   MemberSpec   `json:"spec"`
	Status MemberStatus `json:"status"`
}

// ParseMember reads a Cluster, from the log or from the hub.
func ParseMember(body []byte) (*Member, error) {
	m := &Member{}
	if err := json.Unmarshal(body, m); err != nil {
		return nil, fmt.Errorf("a Cluster cannot be read: %w", err)
	}
	return m, nil
}

// Serves reports whether the member was last seen to serve a kind in that version.
func (m *Member) Serves(gvk schema.GroupVersionKind) bool {
	groupVersion := gvk.GroupVersion().String()
	return slices.ContainsFunc(m.Status.APIEnablements, func(e APIEnablement) bool {
		return e.GroupVersion == groupVersion && slices.ContainsFunc(e.Resources, func(r APIResource) bool { return r.Kind == gvk.Kind })
	})
}

// Zones returns the member's zones, in either spelling.
func (m *Member) Zones() []string {
	if len(m.Spec.Zones) == 0 && m.Spec.Zone != "" {
		return []string{m.Spec.Zone}
	}
	return m.Spec.Zones
}

// Miss says which part of the affinity a member fails; "" if it is selected. A nil affinity selects all.
func (a *ClusterAffinity) Miss(m *Member) string {
	switch {
	case a == nil:
		return ""
	case slices.Contains(a.Exclude, m.Name):
		return "it is excluded"
	case len(a.ClusterNames) > 0 && !slices.Contains(a.ClusterNames, m.Name):
		return "it is not among clusterNames"
	}
	if a.LabelSelector != nil {
		selector, err := metav1.LabelSelectorAsSelector(a.LabelSelector)
		if err != nil {
			return "the labelSelector is invalid: " + err.Error()
		}
		requirements, _ := selector.Requirements()
		for _, r := range requirements {
			if !r.Matches(labels.Set(m.Labels)) {
				return "its labels do not meet " + r.String()
			}
		}
	}
	if a.FieldSelector != nil {
		for _, r := range a.FieldSelector.MatchExpressions {
			if !r.holds(m) {
				return fmt.Sprintf("it does not meet %s %s %v", r.Key, r.Operator, r.Values)
			}
		}
	}
	return ""
}

func (r FieldRequirement) holds(m *Member) bool {
	fields := map[string][]string{"provider": {m.Spec.Provider}, "region": {m.Spec.Region}, "zone": m.Zones()}[r.Key]
	return slices.ContainsFunc(fields, func(f string) bool { return slices.Contains(r.Values, f) }) == (r.Operator == "In")
}
