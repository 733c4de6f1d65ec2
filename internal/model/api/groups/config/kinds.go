// Package config declares the kinds of config.karmada.io, from which their CRDs are generated.
// +groupName=config.karmada.io
// +versionName=v1alpha1
package config

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/model/api"
)

// ResourceInterpreterCustomization holds Lua rules that interpret one kind of template.
// +kubebuilder:resource:path=resourceinterpretercustomizations,scope=Cluster,shortName=ric,categories=karmada-io
// +kubebuilder:printcolumn:name=Target-API-Version,type=string,JSONPath=`.spec.target.apiVersion`
// +kubebuilder:printcolumn:name=Target-Kind,type=string,JSONPath=`.spec.target.kind`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ResourceInterpreterCustomization struct {
	metav1.TypeMeta   `json:""`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec api.CustomizationSpec `json:"spec"`
}

// ResourceInterpreterWebhookConfiguration names servers that interpret templates.
// +kubebuilder:resource:path=resourceinterpreterwebhookconfigurations,scope=Cluster,categories=karmada-io
type ResourceInterpreterWebhookConfiguration struct {
	metav1.TypeMeta   `json:""`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Webhooks lists the servers and what each one answers.
	Webhooks []api.Webhook `json:"webhooks"`
}
