package api

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The keys of the taints that have a meaning of their own.
const (
	// NotReadyTaint and UnreachableTaint are Karmada's. A placement that tolerates either for NoSchedule gives new
	// replicas to a member that does not answer.
	NotReadyTaint    = "cluster.karmada.io/not-ready"
	UnreachableTaint = "cluster.karmada.io/unreachable"
	// CordonTaint is set by `swell cordon`, as by karmadactl.
	CordonTaint = "cluster.karmada.io/unschedulable"
	// DrainTaint is set by `swell drain`. It moves what can move without a gap.
	DrainTaint = "swell.io/drain"
)

// Cordoned returns a member's taints with CordonTaint.
func Cordoned(taints []corev1.Taint) []corev1.Taint { return withTaint(taints, CordonTaint) }

// Drained returns them with CordonTaint and DrainTaint.
func Drained(taints []corev1.Taint) []corev1.Taint { return withTaint(Cordoned(taints), DrainTaint) }

// Uncordoned returns them with neither.
func Uncordoned(taints []corev1.Taint) []corev1.Taint {
	return slices.DeleteFunc(slices.Clone(taints), func(t corev1.Taint) bool {
		return t.Effect == corev1.TaintEffectNoSchedule && (t.Key == CordonTaint || t.Key == DrainTaint)
	})
}

func withTaint(taints []corev1.Taint, key string) []corev1.Taint {
	taint := corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule}
	if slices.ContainsFunc(taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) }) {
		return taints
	}
	return append(slices.Clip(taints), taint)
}

// TaintPolicySpec says which taints follow from which conditions of a cluster.
type TaintPolicySpec struct {
	// TargetClusters selects the clusters. Without it the policy is for all.
	TargetClusters *ClusterAffinity `json:"targetClusters,omitempty"`
	// AddOnConditions adds the taints when all of its entries hold. An empty list never does.
	// +kubebuilder:validation:MaxItems=64
	AddOnConditions []MatchCondition `json:"addOnConditions,omitempty"`
	// RemoveOnConditions removes the taints when all of its entries hold. An empty list never does.
	// +kubebuilder:validation:MaxItems=64
	RemoveOnConditions []MatchCondition `json:"removeOnConditions,omitempty"`
	// Taints lists the taints.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.key == b.key && a.effect == b.effect))",message="each pair of key and effect may appear once"
	// +required
	Taints []PolicyTaint `json:"taints"`
}

// MatchCondition compares the status of one of a cluster's conditions with a list.
// It does not hold for a cluster that lacks the condition.
type MatchCondition struct {
	// ConditionType is the condition's type, such as Ready.
	// +required
	ConditionType string `json:"conditionType"`
	// Operator says whether the status must be among the values or must not.
	// +kubebuilder:validation:Enum=In;NotIn
	// +required
	Operator string `json:"operator"`
	// StatusValues is the list. Quote True and False in YAML.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:items:Enum=True;False;Unknown
	// +required
	StatusValues []metav1.ConditionStatus `json:"statusValues"`
}

// PolicyTaint is a taint that a ClusterTaintPolicy manages.
type PolicyTaint struct {
	// Key has the form of a label's key.
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$`
	// +required
	Key string `json:"key"`
	// Effect is NoSchedule to keep new objects away, or NoExecute to evict too.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=10
	// +kubebuilder:validation:Enum=NoSchedule;NoExecute
	// +required
	Effect corev1.TaintEffect `json:"effect"`
	// Value has the form of a label's value.
	// +kubebuilder:validation:Pattern=`^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$`
	Value string `json:"value,omitempty"`
}
