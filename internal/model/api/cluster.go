package api

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A Member is a Cluster object. Of its status the log keeps only its conditions and the APIs that it serves.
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
	return slices.ContainsFunc(m.Status.APIEnablements, func(e Enablement) bool {
		return e.GroupVersion == groupVersion &&
			slices.ContainsFunc(e.Resources, func(r ServedKind) bool { return r.Kind == gvk.Kind })
	})
}

// ServedVersion returns the first of a kind's versions that the member serves; "" if it serves none.
func (m *Member) ServedVersion(kind schema.GroupKind, versions []string) string {
	for _, version := range versions {
		if m.Serves(kind.WithVersion(version)) {
			return version
		}
	}
	return ""
}

// Ready returns the condition Ready; nil if no courier has written it yet.
func (m *Member) Ready() *metav1.Condition {
	return meta.FindStatusCondition(m.Status.Conditions, ClusterReady)
}

// Zones returns the member's zones, in either spelling.
func (m *Member) Zones() []string {
	if len(m.Spec.Zones) == 0 && m.Spec.Zone != "" {
		return []string{m.Spec.Zone}
	}
	return m.Spec.Zones
}

// Field returns a member's provider, region or zones, by the name that policies use. An unset one has no values.
func (m *Member) Field(name string) []string {
	switch {
	case name == "provider" && m.Spec.Provider != "":
		return []string{m.Spec.Provider}
	case name == "region" && m.Spec.Region != "":
		return []string{m.Spec.Region}
	case name == "zone":
		return m.Zones()
	}
	return nil
}

// Selects reports whether a member meets all of the affinity. A nil affinity selects all.
// It runs for every pair of template and member, so it compiles no selector and formats no reason.
func (a *ClusterAffinity) Selects(m *Member) bool {
	if a == nil {
		return true
	}
	if slices.Contains(a.Exclude, m.Name) || len(a.ClusterNames) > 0 && !slices.Contains(a.ClusterNames, m.Name) {
		return false
	}
	if s := a.LabelSelector; s != nil {
		for key, want := range s.MatchLabels {
			if got, ok := m.Labels[key]; !ok || got != want {
				return false
			}
		}
		if slices.ContainsFunc(s.MatchExpressions, m.failsLabel) {
			return false
		}
	}
	return a.FieldSelector == nil || !slices.ContainsFunc(a.FieldSelector.MatchExpressions, m.failsField)
}

// Miss says which part of the affinity a member fails; "" if it is selected.
func (a *ClusterAffinity) Miss(m *Member) string {
	switch {
	case a.Selects(m):
		return ""
	case slices.Contains(a.Exclude, m.Name):
		return "it is excluded"
	case len(a.ClusterNames) > 0 && !slices.Contains(a.ClusterNames, m.Name):
		return "it is not among clusterNames"
	}
	if s := a.LabelSelector; s != nil {
		for _, key := range slices.Sorted(maps.Keys(s.MatchLabels)) {
			if got, ok := m.Labels[key]; !ok || got != s.MatchLabels[key] {
				return fmt.Sprintf("its labels do not meet %s=%s", key, s.MatchLabels[key])
			}
		}
		if i := slices.IndexFunc(s.MatchExpressions, m.failsLabel); i >= 0 {
			failed := &metav1.LabelSelector{MatchExpressions: s.MatchExpressions[i : i+1]}
			return "its labels do not meet " + metav1.FormatLabelSelector(failed)
		}
	}
	r := a.FieldSelector.MatchExpressions[slices.IndexFunc(a.FieldSelector.MatchExpressions, m.failsField)]
	return fmt.Sprintf("it does not meet %s %s %v", r.Key, r.Operator, r.Values)
}

// As in Karmada, a malformed requirement selects nothing.
func (m *Member) failsLabel(r metav1.LabelSelectorRequirement) bool {
	value, has := m.Labels[r.Key]
	switch r.Operator {
	case metav1.LabelSelectorOpIn:
		return !has || !slices.Contains(r.Values, value)
	case metav1.LabelSelectorOpNotIn:
		return len(r.Values) == 0 || has && slices.Contains(r.Values, value)
	case metav1.LabelSelectorOpExists:
		return len(r.Values) > 0 || !has
	case metav1.LabelSelectorOpDoesNotExist:
		return len(r.Values) > 0 || has
	}
	return true
}

func (m *Member) failsField(r FieldRequirement) bool {
	among := slices.ContainsFunc(m.Field(r.Key), func(f string) bool { return slices.Contains(r.Values, f) })
	switch r.Operator {
	case "In":
		return !among
	case "NotIn":
		return among || len(r.Values) == 0 && r.Key != "zone"
	}
	return true
}
