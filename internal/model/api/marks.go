package api

import (
	"maps"
	"strconv"

	"github.com/swell-io/swell/internal/model/object"
)

// Karmada's labels, annotations and finalizers, beside those of a Scope.
const (
	ClaimedByLabel             = "resourcetemplate.karmada.io/claimed-by"
	SkipNamespaceLabel         = "namespace.karmada.io/skip-auto-propagation"
	DependedByPrefix           = "resourcebinding.karmada.io/depended-by-"
	DependenciesAnnotation     = "resourcebinding.karmada.io/dependencies"
	ConflictAnnotation         = "work.karmada.io/conflict-resolution"
	TemplateUIDAnnotation      = "resourcetemplate.karmada.io/uid"
	BindingNamespaceAnnotation = "resourcebinding.karmada.io/namespace"
	DependenciesFinalizer      = "karmada.io/binding-dependencies-distributor"
)

// Swell's marks. Each value starts with its format's version and a colon.
const (
	// DigestAnnotation on a binding is the digest of the template that it was made from.
	DigestAnnotation = "swell.io/digest"
	// MarksAnnotation on a binding is a hash of the template's Karmada marks other than its claim, if any.
	MarksAnnotation = "swell.io/marks"
	// LazyAnnotation on a template is its digest when a lazy policy claimed it.
	LazyAnnotation = "swell.io/lazy"
	// LeavingAnnotation on a binding lists, with commas, the members that it has left and that may still have a copy.
	LeavingAnnotation = "swell.io/leaving"
	// ReplacedAnnotation on a binding lists the members that it was evicted from, once it ran elsewhere in their place.
	ReplacedAnnotation = "swell.io/replaced"
	// SteadyAnnotation on a binding says that its replicas avoid a member that the weights would give them to.
	// It is a hash of the placement and the number of replicas, and the division is kept while those stay the same.
	SteadyAnnotation = "swell.io/steady"
	// RescheduledAnnotation on a binding is the last rescheduleTriggeredAt that was acted on.
	RescheduledAnnotation = "swell.io/rescheduled"
	// UnhealthyAnnotation on a binding with application failover lists CLUSTER=TIME, with commas, for unhealthy copies.
	UnhealthyAnnotation = "swell.io/unhealthy"
	// PreservedAnnotation on a binding has, as JSON, the labels of its last eviction's statePreservation.
	PreservedAnnotation = "swell.io/preserved"
	// RolloutAnnotation, on a binding, names the rollout that stages its template.
	RolloutAnnotation = "swell.io/rollout"
	// RestartAnnotation, on a pod template, is a RevisedObject's Restart. The binding repeats it, so that the end of a
	// rollout policy replaces no pod.
	RestartAnnotation = "swell.io/restarted-for-revision"
	// SnapshotLabel is on the Secret of a snapshot, which is never propagated.
	SnapshotLabel = "swell.io/snapshot"
	// MarkFormat is the version of those values.
	MarkFormat = 1
)

// OwnCRDLabel tells the CRDs that Swell installed from Karmada's.
const OwnCRDLabel = "swell.io/crd"

// OwnsCRD reports whether a CRD at the hub is Swell's. The label alone does not say so: it survives
// when Karmada's CRD is applied over Swell's. That brings an annotation which Swell's never has.
func OwnsCRD(labels, annotations map[string]string) bool {
	_, replaced := annotations["controller-gen.kubebuilder.io/version"]
	return labels[OwnCRDLabel] != "" && !replaced
}

// DigestKey is the Secret that holds the key for Secrets' digests. It is never propagated.
var DigestKey = object.Key{Kind: object.Secret, Namespace: "kube-system", Name: "swell-digest-key"}

// IsSwellsOwn reports whether Swell keeps an object at the hub for itself.
func IsSwellsOwn(key object.Key) bool {
	return key == DigestKey || key == TakeoverRecord || key == GatewaySecret
}

// Versioned returns value with the format's version in front, as Swell's annotations store it.
func Versioned(value string) string { return strconv.Itoa(MarkFormat) + ":" + value }

// Marks are an object's labels and those of its annotations that are Karmada's or Swell's.
type Marks struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
}

// MarksOf returns an object's marks. They are shared with it: Clone them before a change.
func MarksOf(m *object.Meta) Marks { return Marks{m.GetLabels(), m.GetMarks()} }

// Clone returns a copy whose maps can be written.
func (m Marks) Clone() Marks {
	clone := Marks{make(map[string]string, len(m.Labels)+2), make(map[string]string, len(m.Annotations)+3)}
	maps.Copy(clone.Labels, m.Labels)
	maps.Copy(clone.Annotations, m.Annotations)
	return clone
}

// Equal reports whether both hold the same entries.
func (m Marks) Equal(other Marks) bool {
	return maps.Equal(m.Labels, other.Labels) && maps.Equal(m.Annotations, other.Annotations)
}

// A Claim names the policy that owns a template. The zero Claim is none.
type Claim struct {
	Policy object.Key
	ID     string
}

// Exists reports whether there is a claim.
func (c Claim) Exists() bool { return c.ID != "" }

// Claim reads the claim. If there are two, a namespaced policy's wins over a cluster policy's.
func (m Marks) Claim() Claim {
	for _, s := range Scopes {
		if id := m.Labels[s.PolicyIDLabel]; id != "" {
			namespace, name := m.Annotations[s.NamespaceAnnotation], m.Annotations[s.NameAnnotation]
			return Claim{object.Key{Kind: s.Policy, Namespace: namespace, Name: name}, id}
		}
	}
	return Claim{}
}

// SetClaim replaces whatever claims there are with c.
func (m Marks) SetClaim(c Claim) {
	for _, s := range Scopes {
		delete(m.Labels, s.PolicyIDLabel)
		delete(m.Annotations, s.NameAnnotation)
		delete(m.Annotations, s.NamespaceAnnotation)
	}
	if !c.Exists() {
		return
	}
	s := ScopeOf(c.Policy.Namespace)
	m.Labels[s.PolicyIDLabel] = c.ID
	m.Annotations[s.NameAnnotation] = c.Policy.Name
	if s.NamespaceAnnotation != "" {
		m.Annotations[s.NamespaceAnnotation] = c.Policy.Namespace
	}
}
