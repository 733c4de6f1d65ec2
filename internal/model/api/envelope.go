package api

import (
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/swell-io/swell/internal/model/object"
)

// The wrapper kinds. An envelope is a template like any other, but its copy in a member is the object in it. The hub
// only stores that object, so an APIService or a webhook has no effect there.
var (
	Envelope        = object.Kind{Group: "swell.io", Kind: "Envelope"}
	ClusterEnvelope = object.Kind{Group: "swell.io", Kind: "ClusterEnvelope"}
)

// EnvelopeVersion is the API version of both wrapper kinds.
const EnvelopeVersion = "v1alpha1"

// IsEnvelope reports whether kind is an envelope of either scope.
func IsEnvelope(kind object.Kind) bool { return kind == Envelope || kind == ClusterEnvelope }

// The CRDs' rules are in scripts/crdgen/envelope.go. A rule sees neither the envelope's namespace nor the scope of a
// kind, so delivery has to check that an Envelope holds a namespaced object of its own namespace.

// EnvelopeSpec holds the object that members get.
type EnvelopeSpec struct {
	// Object is one whole object, which may be neither a Secret nor an envelope. Its API group, kind and name cannot be
	// changed. In an Envelope it is in the Envelope's namespace, and in a ClusterEnvelope it is cluster-scoped.
	// +required
	// +kubebuilder:validation:EmbeddedResource
	// +kubebuilder:pruning:PreserveUnknownFields
	Object runtime.RawExtension `json:"object"`
}
