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
	Namespace                = object.Kind{Kind: "Namespace"}
	Job                      = object.Kind{Group: "batch", Kind: "Job"}
	PriorityClass            = object.Kind{Group: "scheduling.k8s.io", Kind: "PriorityClass"}
)

// Required lists the kinds without which Swell cannot work.
var Required = []object.Kind{PropagationPolicy, ClusterPropagationPolicy, ResourceBinding, ClusterResourceBinding}

// Global lists the cluster-scoped kinds that decisions read in every namespace.
var Global = []object.Kind{
	ClusterPropagationPolicy, ClusterOverridePolicy, Customization, WebhookConfiguration, PriorityClass, Cluster,
	ClusterTaintPolicy, WorkloadRebalancer,
}

// ForDelivery lists the kinds that only delivery reads. They are left to Karmada where the API is Karmada's.
var ForDelivery = []object.Kind{Cluster, ClusterTaintPolicy, WorkloadRebalancer}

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

// IsRule reports whether objects of kind say how to interpret templates.
func IsRule(kind object.Kind) bool { return kind == Customization || kind == WebhookConfiguration }

// IsInput reports whether decisions about other objects read kind. Such a kind is watched even if it is skipped.
func IsInput(kind object.Kind) bool {
	return IsBinding(kind) || kind == PropagationPolicy || kind == OverridePolicy || slices.Contains(Global, kind)
}

// IsTemplate reports whether objects of kind can be propagated.
func IsTemplate(kind object.Kind) bool { return kind == PriorityClass || !IsInput(kind) }

// A Scope holds all that differs between the namespaced API and its cluster-scoped counterpart.
type Scope struct {
	Policy, Override, Binding object.Kind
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
	Bindings:              bindings(ClusterResourceBinding, "clusterresourcebindings"),
	PolicyIDLabel:         "clusterpropagationpolicy.karmada.io/permanent-id",
	NameAnnotation:        "clusterpropagationpolicy.karmada.io/name",
	PolicyFinalizer:       "karmada.io/cluster-propagation-policy-controller",
	BindingIDLabel:        "clusterresourcebinding.karmada.io/permanent-id",
	BindingFinalizer:      "karmada.io/cluster-resource-binding-controller",
	BindingNameAnnotation: "clusterresourcebinding.karmada.io/name",
}}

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

// Namespaces is the collection of them.
var Namespaces = &object.Ref{Version: "v1", Kind: "Namespace", Resource: "namespaces"}
