package api

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// MemberSpec says where a member cluster is and how to reach it.
// +kubebuilder:validation:XValidation:rule="!has(self.zone) || self.zone == \"\" || !has(self.zones) || size(self.zones) == 0",message="give zone or zones, not both"
type MemberSpec struct {
	// ID is the UID of the member's kube-system namespace, so that one cluster is not joined twice.
	ID string `json:"id,omitempty"`
	// SyncMode is Push if the hub's couriers call the member, and Pull if an agent in the member calls them.
	// +kubebuilder:validation:Enum=Push;Pull
	// +kubebuilder:default=Push
	SyncMode string `json:"syncMode,omitempty"`
	// APIEndpoint is the URL of the member's API server.
	// +kubebuilder:validation:Pattern=`^https?://[^/@?#\s]+(/[^?#\s]*)?$`
	APIEndpoint string `json:"apiEndpoint,omitempty"`
	// SecretRef names the hub's Secret with the credentials: caBundle, and token or tls.crt and tls.key.
	SecretRef *SecretRef `json:"secretRef,omitempty"`
	// InsecureSkipTLSVerification accepts any certificate from the member.
	InsecureSkipTLSVerification bool `json:"insecureSkipTLSVerification,omitempty"`
	// ProxyURL is a proxy through which the member is reached. It may hold no password, since Clusters are logged.
	// +kubebuilder:validation:Pattern=`^(https?|socks5)://[^/@?#\s]+/?$`
	ProxyURL string `json:"proxyURL,omitempty"`
	// Provider is the member's cloud.
	Provider string `json:"provider,omitempty"`
	// Region is the member's region.
	Region string `json:"region,omitempty"`
	// Zone is the older spelling of a single entry of zones.
	Zone string `json:"zone,omitempty"`
	// Zones lists the zones that the member spans.
	Zones []string `json:"zones,omitempty"`
	// Taints keep away the templates whose placement does not tolerate them.
	Taints []corev1.Taint `json:"taints,omitempty"`
}

// SecretRef names a Secret at the hub.
type SecretRef struct {
	// Namespace is the Secret's.
	// +required
	// +kubebuilder:validation:MinLength=1
	Namespace string `json:"namespace"`
	// Name is the Secret's.
	// +required
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
}

// MemberStatus is what the member's courier last saw.
type MemberStatus struct {
	// KubernetesVersion is that of the member's API server.
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`
	// APIEnablements lists the APIs that the member serves.
	APIEnablements []Enablement `json:"apiEnablements,omitempty"`
	// Conditions holds Ready, RemovalsHeld, and any that others report.
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// NodeSummary counts the member's nodes.
	NodeSummary *NodeSummary `json:"nodeSummary,omitempty"`
	// ResourceSummary adds up the nodes' resources and the pods' requests.
	ResourceSummary *ResourceSummary `json:"resourceSummary,omitempty"`
	// HeldRemovals lists up to 500 of the removals that wait for `swell approve`.
	HeldRemovals []HeldRemoval `json:"heldRemovals,omitempty"`
}

// NodeSummary counts a member's nodes.
type NodeSummary struct {
	// TotalNum counts all.
	TotalNum int32 `json:"totalNum,omitempty"`
	// ReadyNum counts those that are ready.
	ReadyNum int32 `json:"readyNum,omitempty"`
}

// ResourceSummary is for people. Placement counts node by node.
type ResourceSummary struct {
	// Allocatable is what all nodes offer to pods.
	Allocatable corev1.ResourceList `json:"allocatable,omitempty"`
	// Allocating is what the pods request that have no node yet.
	Allocating corev1.ResourceList `json:"allocating,omitempty"`
	// Allocated is what the pods on nodes request.
	Allocated corev1.ResourceList `json:"allocated,omitempty"`
}

// MaxHeldRemovals is how many a Cluster lists.
const MaxHeldRemovals = 500

// HeldRemoval names a copy whose removal waits for approval.
type HeldRemoval struct {
	// Kind is written as Kind.group, such as Deployment.apps.
	// +required
	Kind string `json:"kind"`
	// Namespace is empty for a cluster-scoped kind.
	Namespace string `json:"namespace,omitempty"`
	// Name is the copy's, and its template's.
	// +required
	Name string `json:"name"`
	// Reason is TooManyRemovals, Unexplained, ProtectedKind or CRDInUse.
	// +required
	Reason string `json:"reason"`
}

// Enablement lists the kinds of one API version.
type Enablement struct {
	// GroupVersion is written as in a manifest, such as apps/v1.
	// +required
	GroupVersion string `json:"groupVersion"`
	// Resources lists its kinds.
	Resources []ServedKind `json:"resources,omitempty"`
}

// ServedKind is one kind that a member serves.
type ServedKind struct {
	// Name is its plural, such as deployments.
	// +required
	Name string `json:"name"`
	// Kind is spelt as in the objects themselves, such as Deployment.
	// +required
	Kind string `json:"kind"`
}
