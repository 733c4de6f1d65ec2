package api

import (
	"slices"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Operation is a question that an interpreter answers about a template.
type Operation string

// The operations that binding asks, of rules and of webhooks.
const (
	InterpretReplica    Operation = "InterpretReplica"
	InterpretComponent  Operation = "InterpretComponent"
	InterpretDependency Operation = "InterpretDependency"
)

// The operations that delivery asks, of rules alone.
const (
	ReviseReplica   Operation = "ReviseReplica"
	Retain          Operation = "Retain"
	InterpretStatus Operation = "InterpretStatus"
	AggregateStatus Operation = "AggregateStatus"
	InterpretHealth Operation = "InterpretHealth"
)

// CustomizationSpec is the spec of a ResourceInterpreterCustomization: Lua rules for one kind.
type CustomizationSpec struct {
	// Target is the kind that the rules interpret.
	// +required
	Target CustomizationTarget `json:"target"`
	// Customizations holds at most one script per operation.
	// +required
	Customizations Customizations `json:"customizations"`
}

// CustomizationTarget names one version of a kind.
type CustomizationTarget struct {
	// APIVersion is a group and version, such as apps/v1.
	// +required
	APIVersion string `json:"apiVersion"`
	// Kind is spelt as in the objects themselves, such as Deployment.
	// +required
	Kind string `json:"kind"`
}

// Customizations lists every script that Karmada knows, so that its files are accepted as they are.
type Customizations struct {
	// ReplicaResource defines GetReplicas(object), which returns a count and what one replica needs.
	// +optional
	ReplicaResource *Script `json:"replicaResource,omitempty"`
	// ComponentResource defines GetComponents(object), which returns the parts of a workload.
	// +optional
	ComponentResource *Script `json:"componentResource,omitempty"`
	// DependencyInterpretation defines GetDependencies(object), which returns the objects it needs.
	// +optional
	DependencyInterpretation *Script `json:"dependencyInterpretation,omitempty"`
	// Retention defines Retain(desired, observed), which keeps what the member has set.
	// +optional
	Retention *Script `json:"retention,omitempty"`
	// ReplicaRevision defines ReviseReplica(object, replicas), which sets a member's share.
	// +optional
	ReplicaRevision *Script `json:"replicaRevision,omitempty"`
	// StatusReflection defines ReflectStatus(observed), which returns what a binding shows of a copy.
	// +optional
	StatusReflection *Script `json:"statusReflection,omitempty"`
	// StatusAggregation defines AggregateStatus(object, items), which sums the copies' status up.
	// +optional
	StatusAggregation *Script `json:"statusAggregation,omitempty"`
	// HealthInterpretation defines InterpretHealth(observed), which says whether a copy is healthy.
	// +optional
	HealthInterpretation *Script `json:"healthInterpretation,omitempty"`
}

// Script is the rule for one operation.
type Script struct {
	// LuaScript is Lua 5.1 source that defines the operation's function.
	// +required
	LuaScript string `json:"luaScript"`
}

// Script returns the Lua source for op, or "" if there is none.
func (s CustomizationSpec) Script(op Operation) string {
	var script *Script
	switch op {
	case InterpretReplica:
		script = s.Customizations.ReplicaResource
	case InterpretComponent:
		script = s.Customizations.ComponentResource
	case InterpretDependency:
		script = s.Customizations.DependencyInterpretation
	case ReviseReplica:
		script = s.Customizations.ReplicaRevision
	case Retain:
		script = s.Customizations.Retention
	case InterpretStatus:
		script = s.Customizations.StatusReflection
	case AggregateStatus:
		script = s.Customizations.StatusAggregation
	case InterpretHealth:
		script = s.Customizations.HealthInterpretation
	}
	if script == nil {
		return ""
	}
	return script.LuaScript
}

// Webhook is one entry of a ResourceInterpreterWebhookConfiguration.
type Webhook struct {
	// Name identifies the webhook within its configuration.
	// +required
	Name string `json:"name"`
	// ClientConfig says where the webhook listens and which authority signed its certificate.
	// +required
	ClientConfig admissionregistrationv1.WebhookClientConfig `json:"clientConfig"`
	// Rules lists what the webhook answers. One match is enough.
	// +optional
	Rules []WebhookRule `json:"rules,omitempty"`
	// TimeoutSeconds bounds one call. It is 10 if unset.
	// +optional
	TimeoutSeconds *int32 `json:"timeoutSeconds,omitempty"`
	// InterpreterContextVersions lists the protocol versions that the webhook speaks, and must include v1alpha1.
	// +required
	InterpreterContextVersions []string `json:"interpreterContextVersions"`
}

// WebhookRule matches where each of its lists holds the value in question or "*".
type WebhookRule struct {
	// Operations holds names such as InterpretReplica.
	// +required
	Operations []Operation `json:"operations"`
	// APIGroups holds group names, with "" for the core group.
	// +required
	APIGroups []string `json:"apiGroups"`
	// APIVersions holds versions without their group, such as v1.
	// +required
	APIVersions []string `json:"apiVersions"`
	// Kinds holds names such as Deployment.
	// +required
	Kinds []string `json:"kinds"`
}

// Handles reports whether the webhook offers to answer op for objects of this kind.
func (w Webhook) Handles(op Operation, gvk schema.GroupVersionKind) bool {
	return slices.ContainsFunc(w.Rules, func(r WebhookRule) bool {
		return listedOrWildcard(r.Operations, op) && listedOrWildcard(r.APIGroups, gvk.Group) &&
			listedOrWildcard(r.APIVersions, gvk.Version) && listedOrWildcard(r.Kinds, gvk.Kind)
	})
}

func listedOrWildcard[S ~string](list []S, value S) bool {
	return slices.Contains(list, value) || slices.Contains(list, "*")
}

// Dependency names objects that must go wherever a template goes.
type Dependency struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	// Name, if set, wins over LabelSelector.
	Name          string                `json:"name,omitempty"`
	LabelSelector *metav1.LabelSelector `json:"labelSelector,omitempty"`
}
