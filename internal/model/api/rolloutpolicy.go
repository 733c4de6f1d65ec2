package api

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// RolloutPolicySpec says which templates reach their members in stages, and what those are.
type RolloutPolicySpec struct {
	// ResourceSelectors select the templates, as in a propagation policy. At most one policy may select a template.
	// +required
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	ResourceSelectors []ResourceSelector `json:"resourceSelectors"`
	// Stages are gone through in order. A member is in the first that selects it.
	// +required
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	Stages []Stage `json:"stages"`
	// ProgressDeadline is how long a member may take to become healthy. The default is 10m.
	ProgressDeadline *metav1.Duration `json:"progressDeadline,omitempty"`
	// UnhealthyTolerance is how long a member that was healthy may be unhealthy. The default is 30s.
	UnhealthyTolerance *metav1.Duration `json:"unhealthyTolerance,omitempty"`
	// OnFailure is Halt, the default, or Rollback.
	// +kubebuilder:validation:Enum=Halt;Rollback
	OnFailure string `json:"onFailure,omitempty"`
	// MaxUnreachable is how many members of each stage may be passed over because they do not answer: a number, or a
	// percentage that is rounded down. The default is none.
	MaxUnreachable *intstr.IntOrString `json:"maxUnreachable,omitempty"`
	// Together makes one rollout of all that the policy selects in a namespace.
	Together bool `json:"together,omitempty"`
	// OnDependencyChange says whether a workload's pods are replaced when one of its ConfigMaps or Secrets changes.
	// With Restart, the default, they are, so that a stage tries the new content.
	// +kubebuilder:validation:Enum=Restart;Keep
	OnDependencyChange string `json:"onDependencyChange,omitempty"`
	// HistoryLimit is how many revisions are kept, besides older ones that a member still runs. The default is 5.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10
	HistoryLimit int32 `json:"historyLimit,omitempty"`
}

// A Stage is some members that get a revision at about the same time.
type Stage struct {
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`
	// Clusters selects its members. Without it, the stage has all that no earlier one selects.
	Clusters *ClusterAffinity `json:"clusters,omitempty"`
	// Soak is how long all of them must stay healthy before the stage is passed.
	Soak *metav1.Duration `json:"soak,omitempty"`
	// MaxUpdating is how many of them may be on their way to health at once: a number, or a percentage that is rounded
	// down to no less than one. The default is all.
	MaxUpdating *intstr.IntOrString `json:"maxUpdating,omitempty"`
	// Approval is Automatic, the default, or Manual. The stage then waits for `swell rollout promote`.
	// +kubebuilder:validation:Enum=Automatic;Manual
	Approval string `json:"approval,omitempty"`
}
