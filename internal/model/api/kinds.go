package api

import (
	"slices"

	"github.com/swell-io/swell/internal/model/object"
)

// The kinds that decisions read.
var (
	PropagationPolicy        = object.Kind{Group: "policy.karmada.io", Kind: "PropagationPolicy"}
	ClusterPropagationPolicy = object.Kind{Group: "policy.karmada.io", Kind: "ClusterPropagationPolicy"}
	OverridePolicy           = object.Kind{Group: "policy.karmada.io", Kind: "OverridePolicy"}
	ClusterOverridePolicy    = object.Kind{Group: "policy.karmada.io", Kind: "ClusterOverridePolicy"}
	ResourceBinding          = object.Kind{Group: "work.karmada.io", Kind: "ResourceBinding"}
	ClusterResourceBinding   = object.Kind{Group: "work.karmada.io", Kind: "ClusterResourceBinding"}
	Customization            = object.Kind{Group: "config.karmada.io", Kind: "ResourceInterpreterCustomization"}
	WebhookConfiguration     = object.Kind{Group: "config.karmada.io", Kind: "ResourceInterpreterWebhookConfiguration"}
	Cluster                  = object.Kind{Group: "cluster.karmada.io", Kind: "Cluster"}
	ClusterTaintPolicy       = object.Kind{Group: "policy.karmada.io", Kind: "ClusterTaintPolicy"}
	WorkloadRebalancer       = object.Kind{Group: "apps.karmada.io", Kind: "WorkloadRebalancer"}
	RolloutPolicy            = object.Kind{Group: "swell.io", Kind: "RolloutPolicy"}
	ClusterRolloutPolicy     = object.Kind{Group: "swell.io", Kind: "ClusterRolloutPolicy"}
	StagedRollout            = object.Kind{Group: "swell.io", Kind: "StagedRollout"}
	ClusterStagedRollout     = object.Kind{Group: "swell.io", Kind: "ClusterStagedRollout"}
	Snapshot                 = object.Kind{Group: "swell.io", Kind: "TemplateSnapshot"}
	ClusterSnapshot          = object.Kind{Group: "swell.io", Kind: "ClusterTemplateSnapshot"}
	Namespace                = object.Kind{Kind: "Namespace"}
	Job                      = object.Kind{Group: "batch", Kind: "Job"}
	PriorityClass            = object.Kind{Group: "scheduling.k8s.io", Kind: "PriorityClass"}
)

// Required lists the kinds without which Swell cannot work.
var Required = []object.Kind{PropagationPolicy, ClusterPropagationPolicy, ResourceBinding, ClusterResourceBinding}

// Global lists the cluster-scoped kinds that decisions read in every namespace.
var Global = []object.Kind{
	ClusterPropagationPolicy, ClusterOverridePolicy, Customization, WebhookConfiguration, PriorityClass, Cluster,
	ClusterTaintPolicy, WorkloadRebalancer, ClusterRolloutPolicy,
}

// ForDelivery lists the kinds that only delivery reads. They are left to Karmada where the API is Karmada's.
var ForDelivery = []object.Kind{
	Cluster, ClusterTaintPolicy, WorkloadRebalancer,
	RolloutPolicy, ClusterRolloutPolicy, StagedRollout, ClusterStagedRollout, Snapshot, ClusterSnapshot,
}

// IsPolicy reports whether kind is a propagation policy of either scope.
func IsPolicy(kind object.Kind) bool {
	return kind == PropagationPolicy || kind == ClusterPropagationPolicy
}

// IsBinding reports whether kind is a binding of either scope.
func IsBinding(kind object.Kind) bool {
	return kind == ResourceBinding || kind == ClusterResourceBinding
}

// IsOverride reports whether kind is an override policy of either scope.
func IsOverride(kind object.Kind) bool {
	return kind == OverridePolicy || kind == ClusterOverridePolicy
}

// IsRolloutPolicy reports whether kind is a rollout policy of either scope.
func IsRolloutPolicy(kind object.Kind) bool {
	return kind == RolloutPolicy || kind == ClusterRolloutPolicy
}

// IsRollout reports whether kind is a rollout of either scope.
func IsRollout(kind object.Kind) bool { return kind == StagedRollout || kind == ClusterStagedRollout }

// IsSnapshot reports whether kind is a snapshot of either scope.
func IsSnapshot(kind object.Kind) bool { return kind == Snapshot || kind == ClusterSnapshot }

// IsState reports whether Swell itself makes the objects of kind, to keep its state at the hub.
func IsState(kind object.Kind) bool { return IsBinding(kind) || IsRollout(kind) || IsSnapshot(kind) }

// IsRule reports whether objects of kind say how to interpret templates.
func IsRule(kind object.Kind) bool { return kind == Customization || kind == WebhookConfiguration }

// IsInput reports whether decisions about other objects read kind. Such a kind is watched even if it is skipped.
func IsInput(kind object.Kind) bool {
	return IsState(kind) || kind == PropagationPolicy || kind == OverridePolicy || kind == RolloutPolicy ||
		slices.Contains(Global, kind)
}

// IsTemplate reports whether objects of kind can be propagated.
func IsTemplate(kind object.Kind) bool { return kind == PriorityClass || !IsInput(kind) }

// A Scope holds all that differs between the namespaced API and its cluster-scoped counterpart.
type Scope struct {
	Policy, Override, Binding        object.Kind
	RolloutPolicy, Rollout, Snapshot object.Kind
	// Bindings is the collection of them, in the version that Swell's own CRDs serve.
	Bindings *object.Ref

	PolicyIDLabel       string
	NameAnnotation      string
	NamespaceAnnotation string // Empty for the cluster scope.
	PolicyFinalizer     string
	BindingIDLabel      string
	BindingFinalizer    string
	// BindingNameAnnotation is on a copy.
	BindingNameAnnotation string
}

// Scopes lists the namespaced scope, which takes precedence, and then the cluster scope.
var Scopes = [2]*Scope{{
	Policy: PropagationPolicy, Override: OverridePolicy, Binding: ResourceBinding,
	RolloutPolicy: RolloutPolicy, Rollout: StagedRollout, Snapshot: Snapshot,
	Bindings:              bindings(ResourceBinding, "resourcebindings"),
	PolicyIDLabel:         "propagationpolicy.karmada.io/permanent-id",
	NameAnnotation:        "propagationpolicy.karmada.io/name",
	NamespaceAnnotation:   "propagationpolicy.karmada.io/namespace",
	PolicyFinalizer:       "karmada.io/propagation-policy-controller",
	BindingIDLabel:        "resourcebinding.karmada.io/permanent-id",
	BindingFinalizer:      "karmada.io/binding-controller",
	BindingNameAnnotation: "resourcebinding.karmada.io/name",
}, {
	Policy: ClusterPropagationPolicy, Override: ClusterOverridePolicy, Binding: ClusterResourceBinding,
	RolloutPolicy: ClusterRolloutPolicy, Rollout: ClusterStagedRollout, Snapshot: ClusterSnapshot,
	Bindings:              bindings(ClusterResourceBinding, "clusterresourcebindings"),
	PolicyIDLabel:         "clusterpropagationpolicy.karmada.io/permanent-id",
	NameAnnotation:        "clusterpropagationpolicy.karmada.io/name",
	PolicyFinalizer:       "karmada.io/cluster-propagation-policy-controller",
	BindingIDLabel:        "clusterresourcebinding.karmada.io/permanent-id",
	BindingFinalizer:      "karmada.io/cluster-resource-binding-controller",
	BindingNameAnnotation: "clusterresourcebinding.karmada.io/name",
}}

// Inputs returns the kinds that decisions read in this scope.
func (s *Scope) Inputs() []object.Kind {
	return []object.Kind{s.Policy, s.Override, s.Binding, s.RolloutPolicy, s.Rollout, s.Snapshot}
}

func bindings(kind object.Kind, resource string) *object.Ref {
	return &object.Ref{Group: kind.Group, Version: "v1alpha2", Kind: kind.Kind, Resource: resource}
}

// ScopeOf returns the scope of an object in namespace.
func ScopeOf(namespace string) *Scope {
	if namespace == "" {
		return Scopes[1]
	}
	return Scopes[0]
}

// Secrets is the collection of them.
var Secrets = &object.Ref{Version: "v1", Kind: "Secret", Resource: "secrets"}

// Namespaces is the collection of them.
var Namespaces = &object.Ref{Version: "v1", Kind: "Namespace", Resource: "namespaces"}
