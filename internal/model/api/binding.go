package api

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/swell-io/swell/internal/model/object"
)

// A Binding is a ResourceBinding or a ClusterResourceBinding, reduced to the fields that Swell
// reads or writes. A patch is the difference between two of these, so it cannot touch any other.
type Binding struct {
	// Meta is nil for a binding that does not exist at the hub yet.
	Meta *object.Meta `json:"-"`

	APIVersion string          `json:"apiVersion"`
	Kind       string          `json:"kind"`
	Metadata   BindingMetadata `json:"metadata"`
	Spec       Fields          `json:"spec"`
	// Status is only read. The log keeps only the little of it that decisions need: see object.Read.
	Status jsontext.Value `json:"status,omitzero"`
}

// BindingMetadata is a binding's metadata.
type BindingMetadata struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace,omitzero"`
	Marks
	Finalizers []string                `json:"finalizers,omitempty"`
	Owners     []metav1.OwnerReference `json:"ownerReferences,omitempty"`
}

// Fields is a binding's spec. Raw values are canonical JSON.
type Fields struct {
	Resource ObjectReference `json:"resource"`

	// From the template.
	Replicas            int32          `json:"replicas,omitzero"`
	ReplicaRequirements jsontext.Value `json:"replicaRequirements,omitzero"`
	Components          jsontext.Value `json:"components,omitzero"`

	// From the policy.
	Placement          jsontext.Value            `json:"placement,omitzero"`
	Failover           jsontext.Value            `json:"failover,omitzero"`
	Suspension         map[string]jsontext.Value `json:"suspension,omitzero"`
	PropagateDeps      bool                      `json:"propagateDeps,omitzero"`
	SchedulerName      string                    `json:"schedulerName,omitzero"`
	ConflictResolution string                    `json:"conflictResolution,omitzero"`
	Preserve           *bool                     `json:"preserveResourcesOnDeletion,omitzero"`
	SchedulePriority   jsontext.Value            `json:"schedulePriority,omitzero"`
	AffinityGroups     map[string]string         `json:"workloadAffinityGroups,omitempty"`

	// From the workloads that need the template.
	RequiredBy []Requirer `json:"requiredBy,omitempty"`

	// From the scheduler, which is Swell with --deliver and Karmada's otherwise.
	Clusters     jsontext.Value `json:"clusters,omitzero"`
	Evictions    jsontext.Value `json:"gracefulEvictionTasks,omitzero"`
	RescheduleAt string         `json:"rescheduleTriggeredAt,omitzero"`
}

// A Requirer is a workload's binding, whose clusters a dependency follows.
type Requirer struct {
	Namespace string         `json:"namespace,omitzero"`
	Name      string         `json:"name"`
	Clusters  jsontext.Value `json:"clusters,omitzero"`
}

// ParseBinding reads a logged binding.
func ParseBinding(meta *object.Meta, body []byte) (*Binding, error) {
	b := &Binding{Meta: meta}
	if err := json.Unmarshal(body, b); err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", Title(meta.Key()), err)
	}
	b.Metadata.Marks = b.Metadata.Clone()
	return b, nil
}

// Clone returns a copy whose marks and finalizers can be edited, and whose other fields replaced.
func (b *Binding) Clone() *Binding {
	clone := *b
	clone.Metadata.Marks = b.Metadata.Clone()
	clone.Metadata.Finalizers = slices.Clone(b.Metadata.Finalizers)
	return &clone
}

// Scope returns the binding's scope.
func (b *Binding) Scope() *Scope { return ScopeOf(b.Metadata.Namespace) }

// Key returns the binding's own key.
func (b *Binding) Key() object.Key {
	return object.Key{Kind: b.Scope().Binding, Namespace: b.Metadata.Namespace, Name: b.Metadata.Name}
}

// Owner returns the reference to the binding's template, or nil if it was orphaned.
func (b *Binding) Owner() *metav1.OwnerReference {
	return metav1.GetControllerOfNoCopy(&metav1.ObjectMeta{OwnerReferences: b.Metadata.Owners})
}

// Template returns the key of the binding's template, which is always in the binding's namespace.
// The owner counts before the spec, so that a hand-edited spec.resource is repaired.
func (b *Binding) Template() object.Key {
	apiVersion, kind, name := b.Spec.Resource.APIVersion, b.Spec.Resource.Kind, b.Spec.Resource.Name
	if owner := b.Owner(); owner != nil {
		apiVersion, kind, name = owner.APIVersion, owner.Kind, owner.Name
	}
	return object.Key{
		Kind: schema.FromAPIVersionAndKind(apiVersion, kind).GroupKind(), Namespace: b.Metadata.Namespace, Name: name,
	}
}

// SetFinalizer adds or removes a finalizer and keeps the order of the rest.
func (b *Binding) SetFinalizer(name string, present bool) {
	switch i := slices.Index(b.Metadata.Finalizers, name); {
	case present && i < 0:
		b.Metadata.Finalizers = append(b.Metadata.Finalizers, name)
	case !present && i >= 0:
		b.Metadata.Finalizers = slices.Delete(b.Metadata.Finalizers, i, i+1)
	}
}

// Ref refers to the binding at the hub. It is nil for a nil or new binding.
func (b *Binding) Ref() *object.Ref {
	if b == nil {
		return nil
	}
	return b.Meta.GetRef()
}
